package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/source"
)

// A labelledQuery is one line of the query file.
type labelledQuery struct {
	Text     string   `json:"query"`
	Relevant []string `json:"relevant"` // folder names
	Set      string   `json:"set"`
	Task     string   `json:"task"` // queries of one task stay in one fold
}

func readQueries(name string) ([]labelledQuery, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var queries []labelledQuery
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\uFEFF"))) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var q labelledQuery
		if err := json.Unmarshal(line, &q); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
		if q.Text == "" || q.Relevant == nil {
			return nil, fmt.Errorf(`%s:%d: a line needs "query" and "relevant"`, name, number)
		}
		if q.Set = cmp.Or(q.Set, "queries"); len(q.Relevant) > 0 {
			q.Task = cmp.Or(q.Task, q.Relevant[0])
		}
		queries = append(queries, q)
	}
	if len(queries) == 0 {
		return nil, fmt.Errorf("%s holds no queries", name)
	}
	return queries, nil
}

func folderOf(s *catalog.Skill) string { return path.Base(s.ID) }

// checkLabels catches a query file that belongs to another pool.
func checkLabels(view *catalog.View, queries []labelledQuery) error {
	folders := map[string]bool{}
	for _, s := range view.Skills() {
		folders[folderOf(s)] = true
	}
	for _, q := range queries {
		for _, folder := range q.Relevant {
			if folders[folder] {
				return nil
			}
		}
	}
	return errors.New("no relevant folder of any query is in the pool")
}

func loadPool(name string) (*catalog.Snapshot, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return loader.LoadOnce(source.Folder(name, ""), loader.Rules{})
	}
	dir, err := os.MkdirTemp("", "search-eval")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := unpackSkills(name, dir); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return loader.LoadOnce(source.Folder(dir, ""), loader.Rules{})
}

// unpackSkills writes each FOLDER/SKILL.md of an archive to dir.
func unpackSkills(archive, dir string) error {
	data, err := os.ReadFile(archive)
	if err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !fs.ValidPath(path.Clean(header.Name)) || path.Base(header.Name) != "SKILL.md" {
			continue
		}
		text, err := io.ReadAll(files)
		if err != nil {
			return err
		}
		if err := writeSkill(filepath.Join(dir, path.Base(path.Dir(header.Name))), text); err != nil {
			return err
		}
	}
}

func writeSkill(dir string, text []byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "SKILL.md"), text, 0o600)
}
