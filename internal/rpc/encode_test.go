package rpc

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	exact "github.com/segmentio/encoding/json"
)

func TestAppendResultEncodesAsTheLibraryDoes(t *testing.T) {
	type result struct {
		URI   string `json:"uri"`
		Text  string `json:"text"`
		After string `json:"after"`
	}
	common := []string{"a", "word ", "a longer run of plain text", "\n", `"`, `\`, "\t", "\r", "\x00", "\x1f", " ", "!", "#", "[", "]", "\x7f", "<", "é", "—", "日本", "😀"}
	rare := []string{"\u2028", "\u2029", "\xff", "\xe2\x80"}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 5000 {
		pieces := common
		if round%10 == 0 {
			pieces = slices.Concat(rare, common)
		}
		var text strings.Builder
		for range random.IntN(40) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		value := result{URI: `"text":""`, After: strings.Repeat("x", round%400)}
		got := AppendResult([]byte("kept"), value, text.String())
		value.Text = text.String()
		if want, _ := exact.Append([]byte("kept"), value, exact.SortMapKeys); string(got) != string(want) {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	}
}
