package rpc

import (
	"bytes"
	"encoding/json"
	"iter"

	exact "github.com/segmentio/encoding/json"
)

// go-sdk decodes with the same library and matches keys by exact case. Doing likewise means that the middleware and
// the handlers can never read one message in two ways.
const decodeFlags = exact.DontMatchCaseInsensitiveStructFields | exact.DontCopyRawMessage

// Unmarshal decodes as go-sdk does. A json.RawMessage in the result is a part of data.
func Unmarshal(data []byte, into any) error {
	_, err := exact.Parse(data, into, decodeFlags)
	return err
}

// UnmarshalStrict also refuses unknown members.
func UnmarshalStrict(data []byte, into any) error {
	_, err := exact.Parse(data, into, decodeFlags|exact.DisallowUnknownFields)
	return err
}

// Text returns the value of a valid JSON string, or "" for anything else.
func Text(raw json.RawMessage) string { return string(unquote(raw)) }

func unquote(raw []byte) []byte {
	switch {
	case len(raw) == 0 || raw[0] != '"':
		return nil
	case bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1]
	}
	return exact.Unescape(raw)
}

// measure returns the length of the JSON value that data begins with, surrounding space included, its depth, and about
// how many values it holds.
func measure(data []byte) (length, deepest, values int) {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i += stringLength(data[i:]) - 1
		case '{', '[':
			depth++
			values++
			deepest = max(deepest, depth)
		case '}', ']':
			if depth--; depth < 0 {
				return i, deepest, values
			}
		case ',':
			if depth == 0 {
				return i, deepest, values
			}
			values++
		}
	}
	return len(data), deepest, values
}

// stringLength measures the string that data begins with, quotes included.
func stringLength(data []byte) int {
	end := 1 + bytes.IndexByte(data[1:], '"')
	if end > 0 && data[end-1] != '\\' {
		return end + 1
	}
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(data)
}

// members yields the names and values of a valid JSON object, and nothing for another value. Decoding a message into
// structs would check each level's text again, which costs a cached call 4% more.
func members(object []byte) iter.Seq2[[]byte, json.RawMessage] {
	return func(yield func([]byte, json.RawMessage) bool) {
		if !isObject(object) {
			return
		}
		for start := bytes.IndexByte(object, '"'); start >= 0; start = bytes.IndexByte(object, '"') {
			name := object[start : start+stringLength(object[start:])]
			object = object[start+len(name):]
			object = object[bytes.IndexByte(object, ':')+1:]
			length, _, _ := measure(object)
			if !yield(unquote(name), bytes.TrimSpace(object[:length])) {
				return
			}
			object = object[length:]
		}
	}
}

func isObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }
