package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/org/mcp-skills-server/internal/source/verify"
)

const manifestVersion = 1

// manifest marks an entry as complete. Syncing thousands of files would make each
// fetch take seconds, so their checksums reveal a power cut's damage instead.
type manifest struct {
	Version  int    `json:"version"`
	Source   string `json:"source"`
	Revision string `json:"revision"`
	// Files maps a path to "SIZE:CRC32", or to "link:" and the CRC32 of a link's target.
	Files map[string]string `json:"files"`
	// Signatures let each later use check the revision against the signers of that day.
	Signatures []verify.Signature `json:"signatures,omitempty"`
}

func writeManifest(s *cacheEntry, sourceName string, known map[string]string) error {
	files, err := checksums(s.tree(), known)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(manifest{Version: manifestVersion, Source: sourceName, Revision: s.revision, Files: files, Signatures: s.signatures})
	if err != nil {
		return err
	}
	pending := manifestOf(s.dir) + ".new"
	if err := os.WriteFile(pending, encoded, 0o600); err != nil {
		return err
	}
	return os.Rename(pending, manifestOf(s.dir))
}

func readManifest(file string) (manifest, error) {
	var m manifest
	encoded, err := os.ReadFile(file)
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(encoded, &m); err != nil {
		return m, err
	}
	if m.Version != manifestVersion || m.Revision == "" {
		return m, errors.New("unknown manifest format")
	}
	return m, nil
}

// matches reports whether every listed file is intact. Further files do no harm:
// an agent that runs a skill's script in place may leave some.
func (m manifest) matches(tree string) bool {
	actual, err := checksums(tree, nil)
	if err != nil {
		return false
	}
	for name, sum := range m.Files {
		if actual[name] != sum {
			return false
		}
	}
	return true
}

// checksums does not read the files whose sums are known.
func checksums(tree string, known map[string]string) (map[string]string, error) {
	sums := map[string]string{}
	buffer := make([]byte, 32<<10)
	err := filepath.WalkDir(tree, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		// JSON cannot hold a name that is not UTF-8.
		name := string([]rune(filepath.ToSlash(file[len(tree):])))
		switch {
		case known[name] != "":
			sums[name] = known[name]
		case entry.Type().IsRegular():
			sums[name], err = checksumFile(file, buffer)
		case entry.Type() == fs.ModeSymlink:
			var target string
			target, err = os.Readlink(file)
			sums[name] = fmt.Sprintf("link:%08x", crc32.ChecksumIEEE([]byte(target)))
		}
		return err
	})
	return sums, err
}

func checksumFile(name string, buffer []byte) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	sum := crc32.NewIEEE()
	// Hiding the file's WriteTo method makes CopyBuffer use the buffer.
	size, err := io.CopyBuffer(sum, struct{ io.Reader }{file}, buffer)
	return fmt.Sprintf("%d:%08x", size, sum.Sum32()), err
}
