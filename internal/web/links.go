package web

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/web/markdown"
)

// links makes the site's addresses. A file is named in the query, since an id and a file's path both hold slashes.
type links struct{ base string }

// To returns the link to a path of the site.
func (l links) To(sitePath string) string { return l.base + sitePath }

func (l links) about(route, id, file string) string {
	address := url.URL{Path: route + id}
	if file != "" {
		address.RawQuery = "file=" + strings.ReplaceAll(url.QueryEscape(file), "%2F", "/")
	}
	return l.To(address.String())
}

func (l links) skill(id string) string          { return l.about(pathSkills, id, "") }
func (l links) file(id, file string) string     { return l.about(pathSkills, id, file) }
func (l links) source(id, file string) string   { return l.file(id, file) + "&source" }
func (l links) written(id string) string        { return l.source(id, skill.FileName) + "=written" }
func (l links) download(id, file string) string { return l.about(pathDownload, id, file) }

func (s *Site) mcpURL() string { return s.opts.PublicURL + "/mcp" }

// linkResolver resolves the references in one file of a skill, through the caller's view.
type linkResolver struct {
	links links
	view  *catalog.View
	skill *catalog.Skill
	// dir is the file's folder within the skill, and dirs are all the skill's folders.
	dir  string
	dirs []string
}

func (r linkResolver) resolve(reference string) (markdown.Target, bool) {
	if strings.HasPrefix(reference, catalog.Scheme) {
		sk, file, ok := r.view.Locate(reference)
		if !ok {
			return markdown.Target{}, false
		}
		return r.target(sk, file), true
	}
	if sk, file, ok := r.view.Follow(r.skill, r.dir, reference); ok {
		return r.target(sk, file.Path), true
	}
	if fromRoot, ok := skill.CutSkillFolder(reference); ok {
		return r.find(path.Clean(fromRoot))
	}
	if reference == "" || path.IsAbs(reference) {
		return markdown.Target{}, false
	}
	if target, ok := r.find(path.Join(r.dir, reference)); ok {
		return target, true
	}
	// Agents read every path from the skill's folder, so authors write them that way in any file.
	return r.find(path.Clean(reference))
}

// find takes a path from the skill's folder, which may lead into another skill.
func (r linkResolver) find(file string) (markdown.Target, bool) {
	if _, isDir := slices.BinarySearch(r.dirs, file); isDir {
		return markdown.Target{Page: r.links.skill(r.skill.ID) + "#files"}, true
	}
	whole := path.Join(r.skill.ID, file)
	if strings.Count(whole, "/") > 4*catalog.MaxDepth {
		return markdown.Target{}, false
	}
	for id := whole; id != "."; id = path.Dir(id) {
		if sk := r.view.ByID(id); sk != nil {
			inside := strings.TrimPrefix(whole[len(id):], "/")
			if _, exists := r.view.File(sk, inside); exists || inside == "" {
				return r.target(sk, inside), true
			}
		}
	}
	return markdown.Target{}, false
}

func (r linkResolver) target(sk *catalog.Skill, filePath string) markdown.Target {
	file, isFile := r.view.File(sk, filePath)
	if !isFile || filePath == skill.FileName {
		return markdown.Target{Page: r.links.skill(sk.ID), Lines: r.links.written(sk.ID)}
	}
	target := markdown.Target{Page: r.links.file(sk.ID, filePath), Lines: r.links.source(sk.ID, filePath), IsFile: true}
	if isPicture(file) {
		target.Picture = r.links.download(sk.ID, filePath)
	}
	return target
}
