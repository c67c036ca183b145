// Package prettyjson writes the JSON that commands print.
package prettyjson

import (
	"encoding/json"
	"io"
)

// Write indents the value, and leaves <, > and & as they are.
func Write[T any](value T, w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
