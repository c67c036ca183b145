package upstream

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/treefs"
)

func archivePath(dir, digest string) string {
	return filepath.Join(dir, "archives", strings.TrimPrefix(digest, "sha256:"))
}

// copyVerified fails if what it has copied does not have the digest.
func copyVerified(to io.Writer, from io.Reader, digest string) error {
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, hash), from); err != nil {
		return err
	}
	if fmt.Sprintf("sha256:%x", hash.Sum(nil)) != digest {
		return errors.New("the archive does not match its digest")
	}
	return nil
}

// openArchive verifies a kept archive, and deletes one that is damaged.
func openArchive(dir, digest string) (*os.File, error) {
	file, err := os.Open(archivePath(dir, digest))
	if err != nil {
		return nil, err
	}
	if err = copyVerified(io.Discard, file, digest); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return file, nil
}

// download keeps a skill's archive, unless it is kept already.
func (c *connection) download(ctx context.Context, entry discovery.Entry) error {
	if !isSafePath(entry.ID) || !treefs.IsDigest(entry.Digest) {
		return errors.New("the index gives it no usable id and digest")
	}
	name := archivePath(c.dir, entry.Digest)
	if _, err := os.Stat(name); err == nil {
		return nil
	}
	response, err := c.do(ctx, http.MethodGet, discovery.ArchivePath(entry.ID), nil, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return readFailure(response).err
	}
	return replaceFile(name, func(w io.Writer) error {
		return copyVerified(w, c.options.Limits.Reader("the archive", response.Body), entry.Digest)
	})
}

// sweepArchives deletes the archives that the listing does not use. It spares those of a download that another process
// may be making.
func (l *listing) sweepArchives(previous *listing) {
	const inProgress = time.Hour
	keep := map[string]bool{}
	for _, sk := range previous.Skills {
		keep[archivePath(l.dir, sk.Digest)] = false
	}
	for _, sk := range l.Skills {
		keep[archivePath(l.dir, sk.Digest)] = true
	}
	entries, _ := os.ReadDir(filepath.Join(l.dir, "archives")) // What stays goes at a later change.
	for _, entry := range entries {
		name := filepath.Join(l.dir, "archives", entry.Name())
		if wanted, known := keep[name]; !wanted {
			if info, err := entry.Info(); known || err == nil && time.Since(info.ModTime()) > inProgress {
				_ = os.Remove(name)
			}
		}
	}
}
