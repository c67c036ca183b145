// Package treefs reads the files of a source's tree, on disk or not, without ever opening a FIFO or a device.
package treefs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/org/mcp-skills-server/internal/slashpath"
)

var ErrNotRegular = errors.New("not a regular file")

// Storage reads a tree: from FS if that is set, else from the disk.
type Storage struct{ FS fs.FS }

// Join appends a slash-separated path, which may be empty, to a clean one.
func (s Storage) Join(dir, rel string) string {
	switch {
	case rel == "":
		return dir
	case s.FS != nil:
		return path.Join(dir, rel)
	}
	const separator = string(filepath.Separator)
	return strings.TrimSuffix(dir, separator) + separator + filepath.FromSlash(rel)
}

func (s Storage) Dir(name string) string {
	if s.FS != nil {
		return path.Dir(name)
	}
	return filepath.Dir(name)
}

// Contains reports whether name is dir or lies below it.
func (s Storage) Contains(dir, name string) bool {
	if s.FS != nil {
		return dir == "." || slashpath.InFolder(dir, name+"/")
	}
	return Within(dir, name)
}

// Relative returns the slash-separated path from dir to name, which is "" for dir itself.
func (s Storage) Relative(dir, name string) string {
	rel, err := filepath.Rel(dir, name)
	if err != nil || rel == "." {
		return ""
	}
	return filepath.ToSlash(rel)
}

func (s Storage) ReadDir(dir string) ([]fs.DirEntry, error) {
	if s.FS != nil {
		return fs.ReadDir(s.FS, dir)
	}
	return os.ReadDir(dir)
}

// Stat fails for anything but a regular file. Call it before open, so that a
// FIFO or a device is never opened.
func (s Storage) Stat(name string) (FileStat, error) {
	if s.FS != nil {
		return fileStatOf(fs.Stat(s.FS, name))
	}
	return StatFile(name)
}

func (s Storage) Open(name string) (io.ReadCloser, error) {
	if s.FS != nil {
		return s.FS.Open(name)
	}
	return openFile(name)
}

// Read fills buffer with the start of a file, and returns the part that it filled.
func (s Storage) Read(name string, buffer []byte) ([]byte, error) {
	file, err := s.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	n, err := Fill(file, buffer)
	return buffer[:n], err
}

// Fill is io.ReadFull for a reader that may end early.
func Fill(reader io.Reader, buffer []byte) (int, error) {
	n, err := io.ReadFull(reader, buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return n, err
}

// FileStat is what the file system says about a file. While it stays the same, the
// file is not read again.
type FileStat struct {
	Size     int64
	modified int64
	changed  int64
	inode    uint64
	Mode     fs.FileMode
}

func fileStatOf(info fs.FileInfo, err error) (FileStat, error) {
	if err != nil {
		return FileStat{}, err
	}
	if !info.Mode().IsRegular() {
		return FileStat{}, ErrNotRegular
	}
	modified := info.ModTime().UnixNano()
	return FileStat{Size: info.Size(), modified: modified, changed: modified, Mode: info.Mode()}, nil
}

// IgnoringLinks leaves out the change time, which a new hard link to the file moves.
func (s FileStat) IgnoringLinks() FileStat {
	s.changed = s.modified
	return s
}

// Settled reports whether a write after now is sure to change the file stat. File
// times advance in ticks, which are seconds long on some file systems.
func (s FileStat) Settled(now time.Time) bool {
	tick := 50 * time.Millisecond
	if s.changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, s.changed)).Abs() > tick
}

// Exhausted reports whether an error is about this process rather than a file.
func Exhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM)
}

// Reason is an error's text without its path, which clients must not see.
func Reason(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return err.Error()
}

// Within reports whether path is dir or lies below it. Both are clean and absolute.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator)))
	return ok && (rest == "" || rest[0] == filepath.Separator)
}
