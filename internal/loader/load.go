package loader

import (
	"slices"
	"time"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/lint"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/treefs"
)

// parsed is the outcome of parsing one version of a SKILL.md.
type parsed struct {
	doc        *skill.Document // nil if it is beyond repair
	digest     string          // of doc.Text
	findings   []skill.Finding
	secrets    []skill.Finding
	references []catalog.Reference
}

// loaded is one skill folder after a scan, and what the next scan may reuse.
type loaded struct {
	id, path  string
	real      string
	skillFile string
	plugin    catalog.Plugin
	archive   string // the path in the source of the archive that holds it, if one does

	raw         content
	latest      *parsed // from the file as it is now; nil if that was not read
	served      *parsed // nil if the skill is skipped
	brokenSince time.Time
	supporting  map[string]content
	manifests   []content

	files     []catalog.File // its own, without URIs
	emptyDirs []string
	nested    []string // the paths in the source of the skills directly inside it
	notes     []catalog.Note
	cause     *catalog.Note // why it is skipped, or is about to be
	skill     *catalog.Skill
}

// folderLoader loads one skill folder.
type folderLoader struct {
	*scanner
	*loaded
	last *loaded // as the previous scan left it
}

func (s *scanner) load(f *folder) *loaded {
	l := folderLoader{scanner: s, loaded: &loaded{id: f.id, path: f.path, real: f.real, skillFile: f.skillFile}, last: s.before.folder(f.path)}
	if l.last == nil {
		l.last = &loaded{}
	}
	if !slashpath.Valid(l.id) {
		l.fail(badFileName().At(f.skillFile))
		return l.loaded
	}
	list := s.walk.collect(f)
	stats, ok := l.measure(list)
	if !ok {
		l.fail(tooManyFiles().At(f.skillFile))
		return l.loaded
	}
	if !l.loadMain(list) {
		return l.loaded
	}
	l.loadSupporting(list.files, stats)
	l.loadManifests(f)
	l.plugin, l.emptyDirs = s.pluginOf(f), list.emptyDirs
	for _, nested := range list.nested {
		l.nested = append(l.nested, nested.path)
	}
	for _, n := range list.notes {
		l.report(n)
	}
	return l.loaded
}

// report records a finding unless it is waived, and says whether it did.
func (l folderLoader) report(n catalog.Note) bool {
	if n.Skill = l.id; l.rules.waives(n.Finding) {
		return false
	}
	l.notes = append(l.notes, n)
	return true
}

// fail records why the skill cannot be served.
func (l folderLoader) fail(cause catalog.Note) {
	cause.Skill, cause.Severity = l.id, skill.SeverityError
	l.cause = &cause
	if !slices.Contains(l.notes, cause) {
		l.notes = append(l.notes, cause)
	}
}

// measure stats the supporting files, and drops those that cannot be served
// from the list. It reports whether the skill is within its limits.
func (l folderLoader) measure(list *listing) ([]treefs.FileStat, bool) {
	if list.overLimit() {
		return nil, false
	}
	var stats []treefs.FileStat
	var total int64
	list.files = slices.DeleteFunc(list.files, func(file listedFile) bool {
		at, err := l.stat(file.real, l.last.supporting[file.path])
		switch {
		case err != nil:
			l.walk.noteError(err)
			list.refuse(file.path, unreadable(err))
		case l.walk.serverFiles.isAt(file.real):
			list.refuse(file.path, serverFile())
		case at.Size > MaxFileSize:
			list.refuse(file.path, fileTooLarge(at.Size, MaxFileSize))
		default:
			stats, total = append(stats, at), total+at.Size
			return false
		}
		return true
	})
	return stats, total <= MaxSkillSize
}

// loadMain chooses the version of SKILL.md to serve, if any. It reports false
// if the skill's other files must not be served either, even by a parent.
func (l folderLoader) loadMain(list *listing) bool {
	skipNote := list.mainNote
	if skipNote == nil {
		skipNote = l.readMain(list.main)
	}
	if skipNote != nil {
		l.fail(skipNote.At(l.skillFile))
		l.keepLastGood()
		return true
	}
	clean := true
	for _, f := range l.latest.secrets {
		if l.report(catalog.Note{Finding: f}) && clean {
			l.fail(catalog.Note{Finding: f})
			clean = false
		}
	}
	if !clean {
		return false // without the parser's findings, which quote the file and so might show the credential
	}
	for _, f := range l.latest.findings {
		l.report(catalog.Note{Finding: f})
	}
	if l.latest.doc != nil {
		l.served = l.latest
		return true
	}
	l.fail(catalog.Note{Finding: l.latest.findings[0]})
	l.keepLastGood()
	if l.served == nil {
		// As a file of the skill around it, it may still be of use: a template, say.
		l.loadSupporting([]listedFile{{l.skillFile, list.main}}, []treefs.FileStat{l.raw.stat})
	}
	return true
}

// keepLastGood rides out a file that is half written. A fetched tree never is.
func (l folderLoader) keepLastGood() {
	if l.last.served == nil || l.info.Kind.Remote() {
		return
	}
	since := l.last.brokenSince
	if since.IsZero() {
		since = l.started
	}
	if l.started.Sub(since) < GracePeriod {
		l.served, l.brokenSince = l.last.served, since
		l.report(lastGoodVersion().At(l.skillFile))
	}
}

// readMain sets latest, reading and parsing only what changed, or says why not.
func (l folderLoader) readMain(real string) *catalog.Note {
	at, err := l.stat(real, l.last.raw)
	reusable := l.last.latest != nil && l.last.skillFile == l.skillFile
	switch {
	case err != nil:
		return l.readErrorNote(err)
	case l.walk.serverFiles.isAt(real):
		return new(serverFile())
	case at.Size > skill.MaxBytes:
		return new(fileTooLarge(at.Size, skill.MaxBytes))
	case reusable && l.last.raw.current(at):
		l.raw, l.latest = l.last.raw, l.last.latest
		return nil
	}
	buffer := l.buffer()
	defer l.buffers.Put(buffer)
	space := buffer[:]
	if at.Size > BufferSize {
		space = make([]byte, at.Size)
	}
	// Reading no further than the file stat saves a system call. A file that has
	// grown since has a new file stat, and is read again by the next scan.
	raw, err := l.Read(real, space[:at.Size])
	if err != nil {
		return l.readErrorNote(err)
	}
	if source.IsLFSPointer(raw) {
		return new(lfsPointer())
	}
	l.raw = content{real: real, stat: at, settled: at.Settled(l.started), digest: treefs.Digest(raw)}
	if reusable && l.last.raw.digest == l.raw.digest {
		l.latest = l.last.latest
	} else {
		l.latest = l.rules.Parsed.get(parseKey{l.raw.digest, slashpath.Base(l.id), l.skillFile}, func() *parsed { return l.parse(raw) })
	}
	return nil
}

func (l folderLoader) readErrorNote(err error) *catalog.Note {
	l.walk.noteError(err)
	return new(unreadable(err))
}

// parse uses raw as scratch space once it has read it.
func (l folderLoader) parse(raw []byte) *parsed {
	l.reparsed.Add(1)
	p := &parsed{digest: l.raw.digest}
	p.doc, p.findings = skill.Parse(raw, skill.ParseOptions{Folder: slashpath.Base(l.id), FileName: l.skillFile, Strict: l.rules.Strict})
	if p.doc != nil && !slices.ContainsFunc(p.findings, func(f skill.Finding) bool { return f.Rule == skill.RuleEncoding }) {
		p.secrets = lint.SecretsInText(l.skillFile, raw)
	} else {
		p.secrets = lint.Secrets(l.skillFile, raw)
	}
	if p.doc != nil && p.doc.Text != string(raw) {
		rewritten, body := p.doc.ToolText, p.doc.Body
		if len(body) <= len(raw) && string(raw[len(raw)-len(body):]) == body {
			rewritten = rewritten[:len(rewritten)-len(body)]
		}
		if len(p.secrets) == 0 { // the repair may have uncovered one
			p.secrets = lint.SecretsInText(l.skillFile, append(raw[:0], rewritten...))
		}
		p.digest = treefs.Digest(append(raw[:0], p.doc.Text...))
	}
	if p.doc != nil {
		p.references = catalog.FindReferences(p.doc.Body)
	}
	// A file that was broken and then put back is the version still being served.
	if held := l.last.served; p.doc != nil && held != nil && held.doc.ToolText == p.doc.ToolText && held.doc.WrittenName == p.doc.WrittenName && held.digest == p.digest {
		p.doc = held.doc
	}
	return p
}

func (l folderLoader) loadSupporting(files []listedFile, stats []treefs.FileStat) {
	for i, file := range files {
		c := l.last.supporting[file.path]
		if !c.current(stats[i]) {
			var err error
			if c, err = l.inspect(file, stats[i]); err != nil {
				l.report(l.readErrorNote(err).At(file.path))
				continue
			}
		}
		if l.supporting == nil {
			l.supporting = make(map[string]content, len(files))
		}
		l.supporting[file.path] = c
		withheld := false
		for _, problem := range c.problems() {
			withheld = l.report(problem.At(file.path)) || !isWaivable(problem) || withheld
		}
		if !withheld {
			l.files = append(l.files, l.fileOf(file.path, c))
		}
	}
}
