//go:build unix

package treefs

import (
	"errors"
	"io"
	"io/fs"

	"golang.org/x/sys/unix"
)

// StatFile includes the inode and the change time, which tell apart files that
// were copied with their modification time.
func StatFile(name string) (FileStat, error) {
	var info unix.Stat_t
	if err := uninterrupted(func() error { return unix.Stat(name, &info) }); err != nil {
		return FileStat{}, err
	}
	if info.Mode&unix.S_IFMT != unix.S_IFREG {
		return FileStat{}, ErrNotRegular
	}
	return FileStat{
		Size:     info.Size,
		modified: info.Mtim.Nano(),
		changed:  info.Ctim.Nano(),
		inode:    info.Ino,
		Mode:     fs.FileMode(info.Mode).Perm(),
	}, nil
}

// openFile takes one system call where os.Open takes up to six. O_NONBLOCK keeps
// it from hanging on a FIFO that replaced the file since StatFile.
func openFile(name string) (io.ReadCloser, error) {
	var fd int
	err := uninterrupted(func() (err error) {
		fd, err = unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	return descriptor(fd), nil
}

type descriptor int

func (d descriptor) Read(buffer []byte) (n int, err error) {
	err = uninterrupted(func() (err error) {
		n, err = unix.Read(int(d), buffer)
		return err
	})
	if n == 0 && err == nil && len(buffer) > 0 {
		return 0, io.EOF
	}
	return max(n, 0), err
}

func (d descriptor) Close() error { return unix.Close(int(d)) }

func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
