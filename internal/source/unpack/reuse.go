package unpack

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// Reuse is File for content that an earlier revision has on disk. It makes a hard link where the mode and the file
// system allow, and otherwise a copy.
func (w *Writer) Reuse(name string, executable bool, original *os.File, info fs.FileInfo) error {
	if err := w.addBytes(info.Size()); err != nil {
		return err
	}
	return w.create(name, func(name string) error {
		w.originals[name] = original.Name()
		if executable == (info.Mode()&0o100 != 0) {
			if err := hardLink(original.Name(), w.root, name); err == nil || errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		return w.write(name, executable, info.Size(), io.NewSectionReader(original, 0, info.Size()))
	})
}

// Original returns the path of the file that Reuse took for a name, or "".
func (w *Writer) Original(name string) string { return w.originals[name] }
