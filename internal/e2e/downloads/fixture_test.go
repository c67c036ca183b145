package downloads_test

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const (
	wellKnown  = "/.well-known/agent-skills/"
	indexPath  = wellKnown + "index.json"
	recordFile = ".mcp-skills-pull.json"
	script     = "#!/bin/sh\necho refunded\n"
)

// longPath does not fit the name field of a tar header.
var longPath = "references/" + strings.Repeat("deeply-nested/", 8) + "notes.md"

func refundFiles() harness.Files {
	return harness.Files{
		"SKILL.md": harness.Skill("refund", "Refund an order.", "Run scripts/run.sh."), "scripts/run.sh": script,
		"assets/logo.bin": "\x00\xff\x01", "references/été 日本.md": "Accents.\r\n", longPath: "Long.",
	}
}

// teamSkills has two skills called deploy, and one whose id needs escaping.
func teamSkills(t *testing.T) string {
	t.Helper()
	dir := harness.Skills(t, "audit", "payments/deploy", "platform/deploy")
	refundFiles().WriteTo(t, filepath.Join(dir, "payments", "refund"))
	harness.Files{
		"payments/refund/.env":       "PASSWORD=withheld",
		"équipe un/50% #1?/SKILL.md": harness.Skill("odd", strings.Repeat("🙂", 1000), "Odd."),
	}.WriteTo(t, dir)
	return dir
}

func serve(t *testing.T, dir string, args ...string) *harness.Server {
	t.Helper()
	return harness.StartHTTP(t, append([]string{"--skills-dir", dir}, args...)...)
}

// rescan returns once the server serves what is on disk.
func rescan(t *testing.T, server *harness.Server) {
	t.Helper()
	harness.Contains(t, server.Call(t, "tools/call", harness.Object{"name": "refresh_skills"}).Raw, "revision")
}

type entry struct {
	Name, Type, Description, URL, Digest, ID, SkillDigest string
	Size                                                  int
	Pinned                                                bool
}

func readIndex(t *testing.T, server *harness.Server, path string, headers ...string) map[string]entry {
	t.Helper()
	var index struct{ Skills []entry }
	harness.Must(t, json.Unmarshal([]byte(wantStatus(t, server.Get(t, path, headers...), http.StatusOK).Body), &index))
	byName := map[string]entry{}
	for _, e := range index.Skills {
		byName[e.Name] = e
	}
	harness.Equal(t, "distinct names", len(byName), len(index.Skills))
	return byName
}

func wantStatus(t *testing.T, response harness.Response, status int) harness.Response {
	t.Helper()
	if response.Status != status {
		t.Fatalf("HTTP %d, want %d: %.300q", response.Status, status, response.Body)
	}
	return response
}

func digest(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

// unpack returns an archive's files, and checks that only scripts are executable.
func unpack(t *testing.T, archive string) harness.Files {
	t.Helper()
	plain, err := gzip.NewReader(strings.NewReader(archive))
	harness.Must(t, err)
	files := harness.Files{}
	for entries := tar.NewReader(plain); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		harness.Must(t, err)
		if header.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(entries)
			harness.Must(t, err)
			files[header.Name] = string(content)
			harness.Equal(t, header.Name+" is executable", header.Mode == 0o755, strings.HasPrefix(string(content), "#!"))
		}
	}
}

// filesIn returns a folder's files, less the record of a pull.
func filesIn(t *testing.T, dir string) harness.Files {
	t.Helper()
	files := harness.Files{}
	harness.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == recordFile {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	harness.Must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// guardedServer lets everyone see audit and the two skills of payments, and returns the token of such a caller.
func guardedServer(t *testing.T, dir string, args ...string) (server *harness.Server, token string) {
	t.Helper()
	tokens := filepath.Join(t.TempDir(), "tokens.yaml")
	token = harness.Command{Args: []string{"token", "create", "--tokens-file", tokens, "--subject", "reader"}}.Output(t)
	policy := harness.File(t, "policy.yaml", "version: 1\nrules:\n  - {skills: [audit, payments/refund, payments/deploy], everyone: true}\n")
	return serve(t, dir, append([]string{"--tokens-file", tokens, "--policy-file", policy}, args...)...), strings.TrimSpace(token)
}
