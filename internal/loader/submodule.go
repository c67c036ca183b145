package loader

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/textfile"
)

type submodule struct {
	catalog.Note
	folder *folder
}

// missingSubmodules reports the submodules whose folders are empty.
// Git stores no empty folder, so in a git source each of them is one.
func (s *scanner) missingSubmodules() []submodule {
	modules := config.New()
	if text, ok := s.walk.readSmall(s.Join(s.walk.root, ".gitmodules")); ok {
		_ = config.NewDecoder(bytes.NewReader(textfile.Decode(text))).Decode(modules) // what was read before a mistake still helps
	}
	addresses := map[string]string{}
	for _, module := range modules.Section("submodule").Subsections {
		addresses[s.Join(s.walk.root, path.Clean(module.Option("path")))] = module.Option("url")
	}
	var missing []submodule
	for real, f := range s.walk.folders {
		if len(f.listing) > 0 || f.err != nil || f.passed != "" {
			continue
		}
		if address, declared := addresses[real]; declared || s.info.Kind == source.KindGit && s.mount == "" {
			n := submoduleMissing(slashpath.Join(s.info.Prefix, f.path), s.submoduleSource(address), s.info.Kind)
			missing = append(missing, submodule{n.At(f.path), f})
		}
	}
	slices.SortFunc(missing, func(a, b submodule) int { return strings.Compare(a.File, b.File) })
	return missing
}

// submoduleSource writes a submodule's address as --source takes it, without credentials.
func (s *scanner) submoduleSource(address string) string {
	if strings.HasPrefix(address, ".") {
		if s.info.Kind != source.KindGit {
			return "git+URL"
		}
		parent, _, _ := strings.Cut(strings.TrimPrefix(s.info.Name, "git+"), "#")
		parent = strings.TrimSuffix(parent, "/") + "/"
		for address = path.Clean(address); strings.HasPrefix(address, "../"); address = address[len("../"):] {
			parent = parent[:strings.LastIndexAny(strings.TrimSuffix(parent, "/"), "/:")+1]
		}
		address = parent + address
	}
	return source.Redact("git+" + cmp.Or(address, "URL"))
}
