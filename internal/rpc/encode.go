package rpc

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	exact "github.com/segmentio/encoding/json"
)

// Buffers lends the memory for one reply at a time. Its zero value is ready.
type Buffers struct{ pool sync.Pool }

// Get returns an empty buffer.
func (b *Buffers) Get() *[]byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return buffer
	}
	return new([]byte)
}

// Put takes back a buffer that nothing refers to any more.
func (b *Buffers) Put(buffer *[]byte) {
	const largestKept = 256 << 10
	if *buffer = (*buffer)[:0]; cap(*buffer) <= largestKept {
		b.pool.Put(buffer)
	}
}

// AppendResult encodes a result as the SDK does, with text in its first "text" member, which must be empty.
func AppendResult[T any](buf []byte, result T, text string) []byte {
	const member = `"text":"`
	start := len(buf)
	buf, err := exact.Append(buf, result, exact.SortMapKeys)
	at := bytes.Index(buf[start:], []byte(member+`"`))
	if err != nil || at < 0 {
		panic("rpc: the result has no empty text member")
	}
	at += start + len(member)
	rest := append(make([]byte, 0, 256), buf[at:]...)
	return append(appendEscaped(buf[:at], text), rest...)
}

// appendEscaped is the library's escaping, eight bytes at a time. A byte at a time, it is the largest cost of a load that
// is not cached.
func appendEscaped(buf []byte, text string) []byte {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	buf = slices.Grow(buf, len(text)+len(text)/8)
	if utf8.ValidString(text) && !strings.Contains(text, "\u2028") && !strings.Contains(text, "\u2029") {
		for len(text) >= 8 {
			word := binary.LittleEndian.Uint64([]byte(text[:8]))
			buf = binary.LittleEndian.AppendUint64(buf, word)
			// The lowest bit that is set marks the first control character, quote or backslash.
			special := ((word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) &^ word & highs
			if special == 0 {
				text = text[8:]
				continue
			}
			clean := bits.TrailingZeros64(special) / 8
			switch buf = buf[:len(buf)-8+clean]; text[clean] {
			case '\n':
				buf = append(buf, '\\', 'n')
			case '"', '\\':
				buf = append(buf, '\\', text[clean])
			default:
				buf = appendUnquoted(buf, text[clean:clean+1])
			}
			text = text[clean+1:]
		}
		for ; text != "" && !utf8.RuneStart(text[0]); text = text[1:] {
			buf = append(buf, text[0])
		}
	}
	return appendUnquoted(buf, text)
}

func appendUnquoted(buf []byte, text string) []byte {
	quoted := exact.AppendEscape(buf, text, 0)
	return append(quoted[:len(buf)], quoted[len(buf)+1:len(quoted)-1]...)
}
