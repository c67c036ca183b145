// Package unpack writes files that came from a remote into one directory,
// within limits and never outside it.
package unpack

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// MaxDepth is how many parts a path may have.
	MaxDepth = 64
	// MaxPathBytes bounds a path, and the target of a link.
	MaxPathBytes = 1024
	// maxNameBytes is what file systems allow one part of a path.
	maxNameBytes = 255
)

// Limits bound one revision of one source.
type Limits struct {
	// Bytes bounds the download, and separately what it unpacks to.
	Bytes int64
	// Entries bounds the files, folders and links.
	Entries int
}

// CheckBytes refuses a size past the limit. The subject is what has that size.
func (l Limits) CheckBytes(subject string, size int64) error {
	if size < 0 || size > l.Bytes {
		return Refuse("%s is larger than the limit of %d bytes; make it smaller or raise --source-max-size", subject, l.Bytes)
	}
	return nil
}

// CheckEntries refuses a number of entries past the limit.
func (l Limits) CheckEntries(count int) error {
	if count > l.Entries {
		return Refuse("it has more than %d files and folders; remove some or raise --source-max-files", l.Entries)
	}
	return nil
}

// Reader returns a reader that fails once r has yielded more than the limit.
func (l Limits) Reader(subject string, r io.Reader) io.Reader {
	return &limitedReader{r: r, limits: l, subject: subject}
}

type limitedReader struct {
	r       io.Reader
	limits  Limits
	subject string
	read    int64
}

func (r *limitedReader) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	r.read += int64(n)
	if tooLarge := r.limits.CheckBytes(r.subject, r.read); tooLarge != nil {
		return 0, tooLarge
	}
	return n, err
}

// RefusedError says that the content itself cannot be taken, so that fetching the
// same revision again would not help.
type RefusedError struct{ reason string }

// Refuse returns a *RefusedError.
func Refuse(format string, args ...any) error { return &RefusedError{fmt.Sprintf(format, args...)} }

func (r *RefusedError) Error() string { return r.reason }

// Writer fills a directory. Names are slash-separated, and a later entry
// replaces an earlier one. Links are kept as they are written, even those that
// lead outside: nothing is written through them, and the catalog reports them.
type Writer struct {
	root    *os.Root
	limits  Limits
	entries int
	bytes   int64
	// folders are known to be real directories, not links to them.
	folders map[string]bool
	// originals are the paths of the files that Reuse took, by name.
	originals map[string]string
}

// NewWriter opens an empty directory.
func NewWriter(dir string, limits Limits) (*Writer, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &Writer{root: root, limits: limits, folders: map[string]bool{".": true}, originals: map[string]string{}}, nil
}

// Close releases the directory.
func (w *Writer) Close() error { return w.root.Close() }

// Limits returns the limits that the writer applies.
func (w *Writer) Limits() Limits { return w.limits }

// Written returns how many entries and bytes were taken.
func (w *Writer) Written() (entries int, bytes int64) { return w.entries, w.bytes }

// Folder makes a directory.
func (w *Writer) Folder(name string) error {
	name, err := clean(name)
	if err != nil {
		return err
	}
	if w.folders[name] {
		// A repeated entry is counted too, or a small download could repeat it without end.
		return w.count()
	}
	return w.makeFolder(name)
}

// File writes exactly size bytes of content. Only the executable bit of its mode is kept.
func (w *Writer) File(name string, executable bool, size int64, content io.Reader) error {
	if err := w.addBytes(size); err != nil {
		return err
	}
	return w.create(name, func(name string) error { return w.write(name, executable, size, content) })
}

func (w *Writer) addBytes(size int64) error {
	if err := w.limits.CheckBytes("the unpacked content", size); err != nil {
		return err
	}
	w.bytes += size
	return w.limits.CheckBytes("the unpacked content", w.bytes)
}

// write never opens an existing file, which another revision may share.
func (w *Writer) write(name string, executable bool, size int64, content io.Reader) error {
	mode := fs.FileMode(0o644)
	if executable {
		mode = 0o755
	}
	file, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, content, size)
	return errors.Join(err, file.Close())
}

// Replace is Reuse for a name that is already counted.
func (w *Writer) Replace(name string, executable bool, original *os.File, info fs.FileInfo) error {
	w.entries--
	return w.Reuse(name, executable, original, info)
}

// Link makes a symbolic link.
func (w *Writer) Link(name, target string) error {
	if target == "" || len(target) > MaxPathBytes || strings.ContainsRune(target, 0) {
		return Refuse("the link %.200q has no usable target", name)
	}
	return w.create(name, func(name string) error { return w.root.Symlink(filepath.FromSlash(target), name) })
}

// copyFile stands in for a hard link, which would let one name change another's content.
func (w *Writer) copyFile(name, original string) error {
	original, err := clean(original)
	if err != nil {
		return err
	}
	info, err := w.root.Lstat(original)
	if err != nil || !info.Mode().IsRegular() {
		return Refuse("the hard link %.200q does not lead to an earlier file", name)
	}
	file, err := w.root.Open(original)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return w.File(name, info.Mode()&0o100 != 0, info.Size(), file)
}

func (w *Writer) count() error {
	w.entries++
	return w.limits.CheckEntries(w.entries)
}

// create makes the entry's parents, then the entry, in place of whatever had its name.
func (w *Writer) create(name string, makeEntry func(name string) error) error {
	name, err := clean(name)
	if err != nil {
		return err
	}
	if name == "." {
		return Refuse("a file or link has no name")
	}
	if err := w.count(); err != nil {
		return err
	}
	if err := w.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	delete(w.originals, name)
	if err := makeEntry(name); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := w.remove(name); err != nil {
		return err
	}
	return makeEntry(name)
}

func (w *Writer) makeFolder(name string) error {
	if w.folders[name] {
		return nil
	}
	err := w.create(name, func(name string) error {
		err := w.root.Mkdir(name, 0o755)
		if errors.Is(err, fs.ErrExist) {
			// Where case is ignored, the folder may exist under another spelling.
			if info, err := w.root.Lstat(name); err == nil && info.IsDir() {
				return nil
			}
		}
		return err
	})
	w.folders[name] = err == nil
	return err
}

func (w *Writer) remove(name string) error {
	if w.folders[name] {
		w.folders = map[string]bool{".": true}
	}
	return w.root.RemoveAll(name)
}

// clean returns the name as a path inside the directory. A leading "/" or "./",
// which archivers often write, means the directory itself.
func clean(name string) (string, error) {
	if len(name) > MaxPathBytes {
		return "", Refuse("the path %.100q... is longer than %d bytes", name, MaxPathBytes)
	}
	parts := strings.Split(name, "/")
	if slices.ContainsFunc(parts, func(part string) bool { return len(part) > maxNameBytes }) {
		return "", Refuse("a part of the path %.100q... is longer than %d bytes", name, maxNameBytes)
	}
	cleaned := path.Clean(strings.TrimLeft(name, "/"))
	if slices.Contains(parts, "..") || strings.ContainsRune(name, 0) || !filepath.IsLocal(cleaned) {
		return "", Refuse("the path %.200q does not stay inside the source", name)
	}
	if strings.Count(cleaned, "/") >= MaxDepth {
		return "", Refuse("the path %.200q is more than %d folders deep", name, MaxDepth)
	}
	return cleaned, nil
}
