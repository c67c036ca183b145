package loader

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/textfile"
)

const (
	claudePlugin = ".claude-plugin"
	skillsFolder = "skills"
)

// pluginFolder is what the manifests in one folder say.
type pluginFolder struct {
	name, manifest string
	marketplace    []marketplaceEntry
}

type marketplaceEntry struct {
	Name string
	// Source is a path, or an object for a plugin that is kept elsewhere. Skills is a path or a list of them.
	Source, Skills json.RawMessage
}

// pluginOf finds the nearest folder above a skill that a manifest or a marketplace calls a plugin.
// Failing that, the folder that holds "skills" is taken for one.
func (s *scanner) pluginOf(home *folder) catalog.Plugin {
	var guess catalog.Plugin
	dirs := s.walk.ancestors(home.real)
	for up, dir := range dirs {
		found := s.pluginFolder(dir)
		if found.manifest != "" {
			return catalog.Plugin{Name: found.name, Real: dir, FromSkill: slashpath.Climb(up), Manifest: found.manifest}
		}
		for _, entry := range found.marketplace {
			if below, ok := entry.root(s.walk.Relative(dir, home.real)); ok {
				return catalog.Plugin{Name: entry.Name, Real: dirs[up-below], FromSkill: slashpath.Climb(up - below), Manifest: claudePlugin}
			}
		}
		if guess.Real == "" && up > 1 && filepath.Base(dirs[up-1]) == skillsFolder {
			guess = catalog.Plugin{Real: dir, FromSkill: slashpath.Climb(up)}
			if dir != s.walk.root && !isDotfile(filepath.Base(dir)) && s.walk.inside(dir) {
				guess.Name = filepath.Base(dir)
			}
		}
	}
	return guess
}

// root returns how many levels below the marketplace the entry's plugin lies, if it has the skill.
func (e marketplaceEntry) root(skillPath string) (levels int, ok bool) {
	var source string
	if json.Unmarshal(e.Source, &source) != nil {
		return 0, false
	}
	var skills []string
	if json.Unmarshal(e.Skills, &skills) != nil || len(skills) == 0 {
		skills = []string{"."}
	}
	if source = path.Clean(source); source != "." {
		levels = 1 + strings.Count(source, "/")
	}
	holds := func(dir string) bool { return dir == "." || slashpath.InFolder(dir, skillPath+"/") }
	return levels, holds(source) && slices.ContainsFunc(skills, func(dir string) bool { return holds(path.Join(source, dir)) })
}

// ancestors lists a real folder and those above it in the tree. A folder source that is
// a plugin's "skills" folder also looks one level up, for the plugin's name and place.
func (w *walk) ancestors(real string) []string {
	dirs := []string{real}
	for real != w.root && w.inside(real) {
		real = w.Dir(real)
		dirs = append(dirs, real)
	}
	if w.mayLeave && real == w.root && filepath.Base(real) == skillsFolder {
		dirs = append(dirs, w.Dir(real))
	}
	return dirs
}

// pluginFolder reads a folder's manifests once in a scan.
func (s *scanner) pluginFolder(dir string) pluginFolder {
	walked := s.walk.folders[dir]
	if walked != nil && !walked.mayBePlugin {
		return pluginFolder{}
	}
	manifests := slices.DeleteFunc([]string{claudePlugin, ".codex-plugin", ".cursor-plugin", ".github/plugin", "."}, func(manifest string) bool {
		top, _, _ := strings.Cut(manifest, "/")
		if top == "." { // other programs call their files plugin.json too
			return walked == nil || !walked.has("plugin.json") || !walked.has(skillsFolder)
		}
		return walked != nil && !walked.has(top)
	})
	if len(manifests) == 0 {
		return pluginFolder{}
	}
	return s.plugins.get(dir, func() (found pluginFolder) {
		for _, manifest := range manifests {
			var declared struct {
				Name    string
				Plugins []marketplaceEntry
			}
			if s.readManifest(dir, path.Join(manifest, "plugin.json"), &declared) {
				if found.name, found.manifest = declared.Name, manifest; found.name == "" {
					found.name = filepath.Base(dir)
				}
				break
			}
			if s.readManifest(dir, path.Join(manifest, "marketplace.json"), &declared) {
				found.marketplace = append(found.marketplace, declared.Plugins...)
			}
		}
		return found
	})
}

// readManifest reports whether the file is there. One that is not JSON still marks its folder as a plugin.
func (s *scanner) readManifest(dir, name string, into any) bool {
	file := s.Join(dir, name)
	text, ok := s.walk.readSmall(file)
	if ok {
		s.walk.noteReached(s.Dir(file))
		_ = json.Unmarshal(textfile.Decode(text), into)
	}
	return ok
}
