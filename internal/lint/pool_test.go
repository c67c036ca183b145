//go:build publicdata

package lint

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/org/mcp-skills-server/internal/skill"
)

type poolFile struct {
	folder string
	raw    []byte
}

func readPool(tb testing.TB) (files []poolFile, size int64) {
	tb.Helper()
	err := filepath.WalkDir(os.Getenv("SKILLS_POOL"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != skill.FileName {
			return err
		}
		raw, err := os.ReadFile(path)
		files, size = append(files, poolFile{filepath.Base(filepath.Dir(path)), raw}), size+int64(len(raw))
		return err
	})
	if err != nil || len(files) == 0 {
		tb.Fatalf("set SKILLS_POOL to a folder of skills: %v", err)
	}
	return files, size
}

func TestEveryPoolSkillCanBeServed(t *testing.T) {
	files, _ := readPool(t)
	repaired := 0
	for _, file := range files {
		doc, findings := skill.Parse(file.raw, skill.ParseOptions{Folder: file.folder})
		if secrets := Secrets(skill.FileName, file.raw); doc == nil || len(secrets) > 0 {
			t.Errorf("%s: %v %v", file.folder, findings, secrets)
			continue
		}
		if doc.Repaired {
			repaired++
		} else if doc.Text != string(file.raw) {
			t.Errorf("%s was changed with no finding", file.folder)
		}
		if again, why := skill.Parse([]byte(doc.Text), skill.ParseOptions{Strict: true}); again == nil || string(again.Frontmatter) != string(doc.Frontmatter) {
			t.Errorf("%s does not read back the same: %v", file.folder, why)
		}
	}
	t.Logf("%d skills, %d repaired", len(files), repaired)
}

// BenchmarkPool times each step over the whole pool, on one core.
func BenchmarkPool(b *testing.B) {
	files, size := readPool(b)
	docs := make([]*skill.Document, len(files))
	parse := func(i int) { docs[i], _ = skill.Parse(files[i].raw, skill.ParseOptions{Folder: files[i].folder}) }
	for i := range files {
		if parse(i); docs[i] == nil {
			b.Fatalf("%s is skipped", files[i].folder)
		}
	}
	var checker Checker
	for _, step := range []struct {
		name string
		run  func(i int)
	}{
		{"Parse", parse},
		{"Secrets", func(i int) { Secrets(skill.FileName, files[i].raw) }},
		{"Rewrite", func(i int) { skill.Rewrite(docs[i].ToolText, skill.Paths{SkillDir: "/skill", ProjectRoot: "/project"}) }},
		{"Check", func(i int) { checker.Check(Subject{Doc: docs[i], Requirements: skill.Requirements(docs[i], nil, "")}) }},
	} {
		b.Run(step.name, func(b *testing.B) {
			b.SetBytes(size)
			b.ReportAllocs()
			for b.Loop() {
				for i := range files {
					step.run(i)
				}
			}
		})
	}
}
