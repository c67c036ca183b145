package web

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/textfile"
	"github.com/org/mcp-skills-server/internal/web/markdown"
)

const (
	concurrentRenders = 4
	maxPreviewBytes   = skill.MaxBytes
	maxPreviewLines   = 10000
	maxPictureBytes   = 8 << 20
)

// document is one file as its page shows it: rendered, as numbered lines, as a picture, or not at all.
type document struct {
	File       catalog.File
	Rendered   *markdown.Document
	Lines      []line
	PictureURL string
	// Note says why less is shown than the caller may expect.
	Note string
	// Only Markdown has the first two.
	RenderedURL, SourceURL, DownloadURL string
	// WrittenURL is set for a SKILL.md that was repaired, and AsWritten if that is the text shown.
	WrittenURL string
	AsWritten  bool
}

type line struct {
	Number int
	Text   string
}

func (s *Site) documentOf(req *request, sk *catalog.Skill, file catalog.File) (document, error) {
	doc := document{File: file, DownloadURL: s.links.download(sk.ID, file.Path)}
	switch {
	case isPicture(file):
		doc.PictureURL = doc.DownloadURL
		return doc, nil
	case file.Size > maxPreviewBytes && file.Path != skill.FileName:
		doc.Note = "This file is too large to show. Download it instead."
		return doc, nil
	}
	if err := s.renders.Acquire(req.ctx, 1); err != nil {
		return doc, err
	}
	defer s.renders.Release(1)
	data, err := s.readFile(req, sk, file)
	if err != nil {
		return doc, err
	}
	if data = textfile.Decode(data); !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		doc.Note = "This file is not UTF-8 text. Download it instead."
		return doc, nil
	}
	text := string(data)
	if file.Path == skill.FileName && sk.Repaired {
		doc.WrittenURL = s.links.written(sk.ID)
		if doc.AsWritten = req.r.URL.Query().Get("source") == "written"; doc.AsWritten {
			frontmatter, firstLine := sk.Document.Source()
			text = strings.Repeat("\n", firstLine-1) + frontmatter + sk.Body
		}
	}

	if extension := strings.ToLower(path.Ext(file.Path)); extension == ".md" || extension == ".markdown" {
		doc.RenderedURL, doc.SourceURL = s.links.file(sk.ID, file.Path), s.links.source(sk.ID, file.Path)
		if !req.r.URL.Query().Has("source") {
			if doc.Rendered = s.renderMarkdown(req.view, sk, file, text); doc.Rendered != nil {
				return doc, nil
			}
			doc.Note = "This file is too intricate to render, so here is its source."
		}
	}
	for content := range strings.Lines(text) {
		if len(doc.Lines) == maxPreviewLines {
			doc.Note = "These are the first " + number(maxPreviewLines) + " lines. Download the file for the rest."
			break
		}
		doc.Lines = append(doc.Lines, line{Number: len(doc.Lines) + 1, Text: strings.TrimRight(content, "\r\n")})
	}
	if text == "" {
		doc.Note = "This file is empty."
	}
	return doc, nil
}

// renderMarkdown returns nil for text that would cost too much.
func (s *Site) renderMarkdown(view *catalog.View, sk *catalog.Skill, file catalog.File, text string) *markdown.Document {
	if file.Path == skill.FileName {
		text = sk.Body
	} else {
		text = fenceFrontmatter(text)
	}
	resolver := linkResolver{links: s.links, view: view, skill: sk, dir: path.Dir(file.Path), dirs: view.Dirs(sk)}
	rendered, err := markdown.Render(text, resolver.resolve)
	if err != nil {
		return nil
	}
	return &rendered
}

// fenceFrontmatter makes a code block of what Markdown would take for a rule and a heading.
func fenceFrontmatter(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if rest, opens := strings.CutPrefix(text, "---\n"); opens {
		if frontmatter, body, closes := strings.Cut(rest, "\n---\n"); closes {
			return "~~~~~~\n" + frontmatter + "\n~~~~~~\n" + body
		}
	}
	return text
}

// isPicture leaves out SVG, which can hold scripts.
func isPicture(file catalog.File) bool {
	return file.Size <= maxPictureBytes && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, file.MIME)
}
