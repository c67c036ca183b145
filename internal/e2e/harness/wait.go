package harness

import (
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/devtools/launch"
)

// Timeout is how long any wait lasts. It is generous, because only a failing test uses it up.
const Timeout = 45 * time.Second

const pollInterval = 10 * time.Millisecond

// Eventually polls until done is true. what completes "timed out waiting for ...".
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Timeout); !done(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// FreeAddress returns a loopback address that was free a moment ago, for a program that cannot be given port 0.
func FreeAddress(t testing.TB) string {
	t.Helper()
	addresses, err := launch.FreeAddresses(1)
	Must(t, err)
	return addresses[0]
}

// Contains fails the test, and lets it go on, for each part that text lacks.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

// Lacks fails the test, and lets it go on, for each part that text holds.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("unexpected %q in:\n%s", part, text)
		}
	}
}

// InOrder fails the test unless text holds the parts one after another.
func InOrder(t testing.TB, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Errorf("%q is missing or out of order in:\n%s", part, text)
			return
		}
	}
}

// capture is a process's output, which can be read while it is written.
type capture struct {
	mu   sync.Mutex
	text strings.Builder
}

func (c *capture) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.Write(data)
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

// Equal fails the test unless got and want are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
