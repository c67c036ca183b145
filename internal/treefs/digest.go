package treefs

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return FormatDigest(sum[:])
}

func FormatDigest(sum []byte) string { return "sha256:" + hex.EncodeToString(sum) }

// IsDigest reports whether text has the form of a Digest, which makes it safe in a file's name.
func IsDigest(text string) bool {
	digits, ok := strings.CutPrefix(text, "sha256:")
	return ok && len(digits) == 2*sha256.Size && strings.Trim(digits, "0123456789abcdef") == ""
}
