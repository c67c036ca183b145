//go:build !unix

package unpack

import (
	"errors"
	"os"
)

func hardLink(string, *os.Root, string) error { return errors.ErrUnsupported }
