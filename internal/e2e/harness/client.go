package harness

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

// Client describes a go-sdk client. The zero value speaks the newest protocol version.
type Client struct {
	// Version is the protocol version to ask for.
	Version string
	Options *mcp.ClientOptions
	// Headers are names and values in turn, sent with every HTTP request.
	Headers []string
}

// Connect opens a session over Streamable HTTP. headers are names and values in turn.
func (s *Server) Connect(t testing.TB, headers ...string) *mcp.ClientSession {
	t.Helper()
	return Client{Headers: headers}.HTTP(t, s.URL)
}

// HTTP opens a session with the Streamable HTTP endpoint at url.
func (c Client) HTTP(t testing.TB, url string) *mcp.ClientSession {
	t.Helper()
	return c.Connect(t, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: c.httpClient(t), MaxRetries: -1})
}

// SSE opens a session with the 2024-11-05 transport at url.
func (c Client) SSE(t testing.TB, url string) *mcp.ClientSession {
	t.Helper()
	return c.Connect(t, &mcp.SSEClientTransport{Endpoint: url, HTTPClient: c.httpClient(t)})
}

// Stdio starts the server and opens a session with it.
func (c Client) Stdio(t testing.TB, command Command) (*mcp.ClientSession, *Process) {
	t.Helper()
	process := command.Start(t)
	return c.Connect(t, &mcp.IOTransport{Reader: &stdoutReader{process: process, closed: make(chan struct{})}, Writer: process.Stdin}), process
}

// Connect opens a session over any transport, and closes it when the test ends.
func (c Client) Connect(t testing.TB, transport mcp.Transport) *mcp.ClientSession {
	t.Helper()
	// The SSE transport ties its stream to this context, so it must outlive the call.
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	defer time.AfterFunc(Timeout, cancel).Stop()
	session, err := mcpclient.Connect(ctx, "e2e", c.Version, transport, c.Options)
	Must(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

func (c Client) httpClient(t testing.TB) *http.Client {
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: mcpclient.HeaderTransport{Next: transport, Headers: c.Headers}}
}

// stdoutReader reads a process's stdout as it is captured.
type stdoutReader struct {
	process *Process
	read    int
	closed  chan struct{}
}

func (f *stdoutReader) Read(into []byte) (int, error) {
	for {
		exited := f.process.Exited()
		if n := copy(into, f.process.Stdout()[f.read:]); n > 0 {
			f.read += n
			return n, nil
		}
		if exited {
			return 0, io.EOF
		}
		select {
		case <-f.closed:
			return 0, io.EOF
		case <-time.After(time.Millisecond):
		}
	}
}

func (f *stdoutReader) Close() error {
	close(f.closed)
	return nil
}

// CallTool calls a tool. A protocol error ends the test; a tool's own failure is in the result.
func CallTool(t testing.TB, session *mcp.ClientSession, name string, arguments Object) *mcp.CallToolResult {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Timeout)
	defer cancel()
	params := &mcp.CallToolParams{Name: name}
	if arguments != nil {
		params.Arguments = arguments
	}
	result, err := session.CallTool(ctx, params)
	Must(t, err)
	return result
}

// Text joins a result's text content.
func Text(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			parts = append(parts, text.Text)
		}
	}
	return strings.Join(parts, "\n")
}

// ToolNames lists the session's tools, through every page.
func ToolNames(t testing.TB, session *mcp.ClientSession) []string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Timeout)
	defer cancel()
	var names []string
	for tool, err := range session.Tools(ctx, nil) {
		Must(t, err)
		names = append(names, tool.Name)
	}
	return names
}
