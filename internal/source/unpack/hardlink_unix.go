//go:build unix

package unpack

import (
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// hardLink opens the folder through the root, so that no symbolic link leads the new name out of it.
func hardLink(original string, root *os.Root, name string) error {
	folder, err := root.Open(path.Dir(name))
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	return unix.Linkat(unix.AT_FDCWD, original, int(folder.Fd()), path.Base(name), 0)
}
