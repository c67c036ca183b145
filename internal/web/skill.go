package web

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/lint"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/source"
)

const (
	// The files past this many are folded away.
	unfoldedFiles = 12
	shownSimilar  = 5
)

type skillPage struct {
	Skill             *catalog.Skill
	Crumbs, Tags      []facet
	Document          document
	Files, MoreFiles  []fileLink
	InMoreFiles, Held bool
	Similar           []notedSkill
	FileCount         int
	Findings          findingList
	// Servers are the MCP servers that the skill says it needs.
	Servers       []string
	From          sourceSummary
	ToolName      string
	Ask           snippet
	Copies        []snippet
	ArchiveURL    string
	ShowsMainFile bool
	// Blocked is the reason, which only administrators get this far to see.
	Blocked   string
	FormerIDs []string
	Use       skillUse
}

type fileLink struct {
	Folder, Name, URL string
	Size              int64
	Current           bool
}

type sourceSummary struct {
	Kind, Address string
	// RevisionName says what Revision is: a commit or a digest.
	RevisionName, Revision string
}

func (s *Site) showSkill(req *request) error {
	if address := s.otherAddress(req, strings.TrimSuffix(req.r.PathValue("id"), "/")); address != "" {
		http.Redirect(req.w, req.r, address, http.StatusSeeOther)
		return nil
	}
	sk, file, err := s.requestedFile(req)
	if err != nil {
		return err
	}
	content := skillPage{
		Skill: sk, From: summarizeSource(sk.Source, sk.SourceRevision, req.admin), ToolName: req.view.ToolName(sk),
		ArchiveURL: s.links.download(sk.ID, ""), Copies: s.copyCommands(req.agentsView, sk), ShowsMainFile: file.Path == skill.FileName,
	}
	if content.Document, err = s.documentOf(req, sk, file); err != nil {
		return err
	}
	content.Blocked, _ = req.agentsView.BlockReason(sk)
	content.FormerIDs = req.view.FormerIDs(sk)
	content.Use = s.useOf(req, sk)
	content.Ask = snippet{Label: "Ask a connected agent", Text: "Use the " + content.ToolName + " skill"}
	content.Tags, content.Held = s.tagLinks(tagsOf(sk)), isHeld(sk)
	segments := strings.Split(sk.ID, "/")
	for i, name := range segments[:len(segments)-1] {
		content.Crumbs = append(content.Crumbs, facet{Name: name, URL: s.listURL(listQuery{Folder: strings.Join(segments[:i+1], "/")})})
	}
	for _, needed := range sk.Requirements() {
		if needed.Declared && !slices.Contains(content.Servers, needed.Server) {
			content.Servers = append(content.Servers, needed.Server)
		}
	}
	files := s.fileLinks(req.view, sk, file.Path)
	unfolded := min(len(files), unfoldedFiles)
	content.Files, content.MoreFiles, content.FileCount = files[:unfolded], files[unfolded:], len(files)
	content.InMoreFiles = slices.ContainsFunc(content.MoreFiles, func(f fileLink) bool { return f.Current })
	content.Findings = listFindings(req.view.Findings(sk), func(f skill.Finding) finding { return s.describeFinding(req.view, sk, f) })
	if content.ShowsMainFile {
		content.Similar = s.similarTo(req, sk)
	}

	title := sk.Title()
	if !content.ShowsMainFile {
		title = file.Path + " · " + title
	}
	s.render(req, http.StatusOK, page{Template: "skill", Title: title, Section: "skills", Content: content})
	return nil
}

// otherAddress returns where to find what id means if it is no skill's: a folder, or a skill that was renamed.
func (s *Site) otherAddress(req *request, id string) string {
	view := req.view
	if _, skipped := req.skipped(id); skipped || view.ByID(id) != nil {
		return ""
	}
	if id == "" || slices.ContainsFunc(view.Skills(), func(sk *catalog.Skill) bool { return strings.HasPrefix(sk.ID, id+"/") }) {
		return s.listURL(listQuery{Folder: id})
	}
	if renamed := view.Renamed(id); len(renamed) == 1 {
		return s.links.skill(renamed[0].ID)
	}
	return ""
}

func (s *Site) similarTo(req *request, sk *catalog.Skill) (similar []notedSkill) {
	ctx, cancel := context.WithTimeout(req.ctx, probeTimeout)
	defer cancel()
	hits, _ := s.opts.Search.Similar(ctx, req.agentsView, sk) // The page does without them.
	for _, hit := range hits[:min(len(hits), shownSimilar)] {
		similar = append(similar, notedSkill{hit.Skill, placeOf(hit.Skill)})
	}
	return similar
}

// requestedFile finds the skill in the path, and the file in the query or else SKILL.md.
func (s *Site) requestedFile(req *request) (*catalog.Skill, catalog.File, error) {
	id, filePath := strings.TrimSuffix(req.r.PathValue("id"), "/"), req.r.URL.Query().Get("file")
	if filePath == "" {
		filePath = skill.FileName
	}
	sk := req.view.ByID(id)
	if sk != nil {
		if file, ok := req.view.File(sk, filePath); ok {
			return sk, file, nil
		}
	}
	auditIfHidden(req, id, filePath)
	if sk == nil {
		return nil, catalog.File{}, noSuchSkill(req, id)
	}
	return nil, catalog.File{}, failure(http.StatusNotFound, "No such file", errcode.New(errcode.FileNotInSkill, "The skill has no file at this path").
		WithFix("The skill's page lists its files."))
}

// auditIfHidden is the one look past the caller's view, and nothing that it learns reaches the answer.
func auditIfHidden(req *request, id, filePath string) {
	all := req.view.Snapshot().View(catalog.Everything)
	if sk := all.ByID(id); sk != nil {
		if _, exists := all.File(sk, filePath); exists || !req.view.Contains(sk) {
			req.record.Denied(id, "hidden by policy")
		}
	}
}

// skipped keeps a clash for administrators, since it names another skill and its source.
func (req *request) skipped(id string) (catalog.Skipped, bool) {
	skipped, ok := req.view.Skipped(id)
	return skipped, ok && (req.admin || skipped.Cause.Rule != lint.RuleClash)
}

func noSuchSkill(req *request, id string) error {
	if sk, err := req.view.Blocked(id); err != nil {
		req.record.Denied(sk.ID, "blocked")
		return err
	}
	if skipped, ok := req.skipped(id); ok {
		problem := skipped.Problem()
		if !req.admin { // Its details hold a path on the server.
			problem = errcode.New(problem.Code, "%s", problem.Message).With("Skill", id).With("File", skill.FileName).WithFix(problem.Fix)
		}
		return failure(http.StatusNotFound, "This skill was skipped", problem)
	}
	return failure(http.StatusNotFound, "No such skill", errcode.New(errcode.ToolNotFound, "There is no skill here that you can see").
		WithFix("Search the catalog for it. If it is yours and did not load, `"+buildinfo.Name+" lint` says why."))
}

// fileLinks lists SKILL.md first.
func (s *Site) fileLinks(view *catalog.View, sk *catalog.Skill, current string) []fileLink {
	var listed []fileLink
	for _, file := range view.Files(sk) {
		split := strings.LastIndexByte(file.Path, '/') + 1
		link := fileLink{Folder: file.Path[:split], Name: file.Path[split:], URL: s.links.file(sk.ID, file.Path), Size: file.Size, Current: file.Path == current}
		if file.Path == skill.FileName {
			link.URL = s.links.skill(sk.ID)
			listed = slices.Insert(listed, 0, link)
		} else {
			listed = append(listed, link)
		}
	}
	return listed
}

// summarizeSource gives a folder's path to administrators alone.
func summarizeSource(info source.Info, revision string, admin bool) sourceSummary {
	switch info.Kind {
	case source.KindGit:
		return sourceSummary{Kind: "Git repository", Address: strings.TrimPrefix(info.Name, "git+"), RevisionName: "Commit", Revision: revision}
	case source.KindOCI:
		return sourceSummary{Kind: "OCI artifact", Address: info.Name, RevisionName: "Artifact", Revision: revision}
	case source.KindServer:
		return sourceSummary{Kind: "Skills server", Address: info.Name, RevisionName: "Revision", Revision: revision}
	case source.KindEmbedded:
		return sourceSummary{Kind: "Built-in examples"}
	}
	folder := sourceSummary{Kind: "Folder on the server"}
	if admin {
		folder.Address = info.Name
	}
	return folder
}
