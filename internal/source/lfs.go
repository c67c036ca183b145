package source

import (
	"bytes"
	"regexp"
	"strconv"
)

// MaxLFSPointerBytes is the limit that Git LFS sets on a pointer.
const MaxLFSPointerBytes = 1024

// LFSPointer is what git stores in place of a file that is kept in Git LFS.
type LFSPointer struct {
	// OID is the SHA-256 of the content, in hex.
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

const lfsPointer = `^version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*$`

// ParseLFSPointer reads a whole file.
func ParseLFSPointer(content []byte) (LFSPointer, bool) {
	if len(content) > MaxLFSPointerBytes || !bytes.HasPrefix(content, []byte("version https://git-lfs.")) {
		return LFSPointer{}, false
	}
	match := regexp.MustCompile(lfsPointer).FindSubmatch(content)
	if match == nil {
		return LFSPointer{}, false
	}
	size, err := strconv.ParseInt(string(match[2]), 10, 64)
	return LFSPointer{OID: string(match[1]), Size: size}, err == nil
}

// IsLFSPointer reports whether a whole file is only a pointer.
func IsLFSPointer(content []byte) bool {
	_, ok := ParseLFSPointer(content)
	return ok
}
