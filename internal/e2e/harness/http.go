package harness

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

// Server is a server that listens for HTTP.
type Server struct {
	*Process
	// URL is the MCP endpoint, and Base is the same without "/mcp".
	URL, Base string
	// Ready holds the members of the ready line.
	Ready map[string]string
	// Client sends the requests. Replace it to trust a test's certificate.
	Client *http.Client
}

// StartHTTP starts the server with args on a free port, and waits until it is ready.
func StartHTTP(t testing.TB, args ...string) *Server {
	t.Helper()
	return Command{Args: args}.HTTP(t)
}

// HTTP starts the server on a free port, unless Args has its own --listen, and waits until it is ready.
func (c Command) HTTP(t testing.TB) *Server {
	t.Helper()
	c.Args = slices.Concat([]string{"--transport", "http", "--listen", "127.0.0.1:0"}, c.Args)
	server := &Server{Process: c.Start(t), Client: &http.Client{Transport: &http.Transport{}, Timeout: Timeout}}
	t.Cleanup(server.Client.CloseIdleConnections)
	server.Ready = server.WaitReady(t)
	server.URL = server.Ready["url"]
	server.Base = strings.TrimSuffix(server.URL, "/mcp")
	// With --public-url the ready line's URL leads elsewhere, and "listen" is the real address.
	if address := server.Ready["listen"]; address != "" {
		scheme := "http://"
		if slices.Contains(c.Args, "--tls-cert-file") {
			scheme = "https://"
		}
		server.Base, server.URL = scheme+address, scheme+address+"/mcp"
	}
	return server
}

// Response is an HTTP response, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Do sends a request to a path of the server, or to a whole URL. headers are names and values in turn, and may
// include Host.
func (s *Server) Do(t testing.TB, method, path, body string, headers ...string) Response {
	t.Helper()
	if strings.HasPrefix(path, "/") {
		path = s.Base + path
	}
	return send(t, s.Client, method, path, body, headers)
}

// Get is Do for a GET.
func (s *Server) Get(t testing.TB, path string, headers ...string) Response {
	t.Helper()
	return s.Do(t, http.MethodGet, path, "", headers...)
}

// Post sends body to the MCP endpoint as a client would.
func (s *Server) Post(t testing.TB, body string, headers ...string) Response {
	t.Helper()
	return s.Do(t, http.MethodPost, s.URL, body, append(mcpclient.PostHeaders(), headers...)...)
}

// Call posts one request, with no session unless headers names one, and returns its reply.
func (s *Server) Call(t testing.TB, method string, params any, headers ...string) Message {
	t.Helper()
	return s.Post(t, Request(t, 1, method, params), headers...).Reply(t)
}

// Get fetches any URL, such as one on the admin port.
func Get(t testing.TB, url string, headers ...string) Response {
	t.Helper()
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: Timeout}
	return send(t, client, http.MethodGet, url, "", headers)
}

func send(t testing.TB, client *http.Client, method, url, body string, headers []string) Response {
	t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	Must(t, err)
	mcpclient.SetHeaders(request, headers)
	response := mcpclient.ReadResponse(client.Do(request))
	Must(t, response.Err)
	return Response{Status: response.Status, Header: response.Header, Body: string(response.Body)}
}

// Messages decodes a body of JSON or of server-sent events.
func (r Response) Messages(t testing.TB) []Message {
	t.Helper()
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "text/event-stream") {
		return ParseMessages(t, strings.TrimSpace(r.Body))
	}
	var messages []Message
	for line := range strings.Lines(r.Body) {
		if data, ok := strings.CutPrefix(line, "data:"); ok && strings.TrimSpace(data) != "" {
			messages = append(messages, ParseMessages(t, strings.TrimSpace(data))...)
		}
	}
	return messages
}

// Reply returns the body's last message, which follows any notifications.
func (r Response) Reply(t testing.TB) Message {
	t.Helper()
	messages := r.Messages(t)
	if len(messages) == 0 {
		t.Fatalf("HTTP %d with no reply: %s", r.Status, r.Body)
	}
	return messages[len(messages)-1]
}

// Bearer returns the header that carries a token, before any more names and values.
func Bearer(token string, more ...string) []string {
	return append([]string{"Authorization", "Bearer " + token}, more...)
}
