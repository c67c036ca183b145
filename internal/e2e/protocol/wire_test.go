// Package protocol_test checks what the binary says on the wire, in every version and on every transport.
package protocol_test

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

type object = harness.Object

const (
	modern = "2026-07-28"
	legacy = "2025-11-25"

	overStdio     = "stdio"
	overSession   = "session"
	overStateless = "stateless"
	overSSE       = "sse"
)

// route is one way of talking to the server.
type route struct{ transport, version string }

func (r route) String() string { return r.transport + "-" + r.version }

func everyRoute() []route {
	var routes []route
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", legacy, modern} {
		routes = append(routes, route{overStdio, version}, route{overStateless, version})
		if version != modern {
			routes = append(routes, route{overSession, version}, route{overSSE, version})
		}
	}
	return routes
}

// wire is a client that sends raw messages and collects all that comes back, by whichever stream.
type wire struct {
	route
	t       *testing.T
	process *harness.Process
	// server takes the next HTTP request; a test may point it at another replica.
	server  *harness.Server
	headers []string
	// capabilities are offered in the handshake, or in each modern request.
	capabilities object

	// rootURI is the root that the client gives when asked, and asked lists what converse was asked.
	rootURI string
	asked   []string

	sessionID, endpoint string
	lastID, linesRead   int

	// transcript holds each message sent, after ">", and each one taken, after "<".
	transcript strings.Builder

	mu    sync.Mutex
	inbox []string
}

// open starts a server with args and connects, without a handshake.
func (r route) open(t *testing.T, args ...string) *wire {
	t.Helper()
	if r.transport == overStdio {
		return &wire{route: r, t: t, process: harness.StartStdio(t, args...).Process, capabilities: object{}}
	}
	return r.dial(t, harness.StartHTTP(t, args...))
}

func (r route) dial(t *testing.T, server *harness.Server, headers ...string) *wire {
	t.Helper()
	w := &wire{route: r, t: t, process: server.Process, server: server, headers: headers, capabilities: object{}}
	if r.transport == overSSE {
		w.stream("/sse")
		harness.Eventually(t, "the endpoint event", func() bool {
			w.mu.Lock()
			defer w.mu.Unlock()
			return w.endpoint != ""
		})
	}
	return w
}

// shake completes the handshake, if the route has one.
func (w *wire) shake() *wire {
	w.t.Helper()
	if w.version != modern && w.transport != overStateless {
		w.call("initialize", w.initializeParams()).Decode(w.t, &object{})
		w.notify("notifications/initialized", nil)
	}
	return w
}

func (w *wire) initializeParams() object {
	return object{"protocolVersion": w.version, "capabilities": w.capabilities, "clientInfo": object{"name": "wire", "version": "1"}}
}

func (w *wire) encode(id int, method string, params object) string {
	if w.version != modern {
		if params == nil {
			return harness.Request(w.t, id, method, nil)
		}
		return harness.Request(w.t, id, method, params)
	}
	meta := object{"io.modelcontextprotocol/protocolVersion": modern, "io.modelcontextprotocol/clientCapabilities": w.capabilities}
	extra, _ := params["_meta"].(object)
	maps.Copy(meta, extra)
	withMeta := object{}
	maps.Copy(withMeta, params)
	withMeta["_meta"] = meta
	return harness.Request(w.t, id, method, withMeta)
}

// ask sends a request and returns its id.
func (w *wire) ask(method string, params object) int {
	w.t.Helper()
	w.lastID++
	w.send(w.encode(w.lastID, method, params))
	return w.lastID
}

func (w *wire) call(method string, params object) harness.Message {
	w.t.Helper()
	return w.reply(w.ask(method, params))
}

func (w *wire) notify(method string, params object) {
	w.t.Helper()
	if params == nil {
		params = object{}
	}
	w.send(harness.Request(w.t, nil, method, params))
}

func (w *wire) answer(pendingRequest harness.Message, result object) {
	w.t.Helper()
	data, err := json.Marshal(object{"jsonrpc": "2.0", "id": pendingRequest.ID, "result": result})
	harness.Must(w.t, err)
	w.send(string(data))
}

// send returns once the server has taken the message, with the HTTP response if there is one.
func (w *wire) send(text string) *roundTrip {
	w.t.Helper()
	w.transcript.WriteString("> " + text + "\n")
	switch w.transport {
	case overStdio:
		_, err := io.WriteString(w.process.Stdin, text+"\n")
		harness.Must(w.t, err)
		return nil
	case overSSE:
		return w.do(http.MethodPost, w.endpoint, text)
	}
	var headers []string
	var head struct {
		Method string
		Params struct{ Name, URI string }
	}
	if json.Unmarshal([]byte(text), &head) == nil && w.version == modern && head.Method != "" {
		headers = []string{"Mcp-Method", head.Method, "Mcp-Name", head.Params.Name + head.Params.URI}
	}
	posted := w.do(http.MethodPost, "/mcp", text, headers...)
	if id := posted.header.Get("Mcp-Session-Id"); id != "" && w.transport == overSession {
		w.sessionID = id
	}
	return posted
}

// roundTrip is an HTTP response whose body goes to the wire's inbox.
type roundTrip struct {
	status int
	header http.Header
	ended  chan struct{}
	close  func() error
	// gaveUp says that the client's own timeout ended the response, which must not pass for the server closing it.
	gaveUp bool
}

func (e *roundTrip) hasEnded() bool {
	select {
	case <-e.ended:
		return !e.gaveUp
	default:
		return false
	}
}

func (w *wire) stream(path string, headers ...string) *roundTrip {
	w.t.Helper()
	return w.do(http.MethodGet, path, "", headers...)
}

func (w *wire) do(method, path, body string, headers ...string) *roundTrip {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.server.Base+path, strings.NewReader(body))
	harness.Must(w.t, err)
	usual := []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Mcp-Session-Id", w.sessionID}
	if w.transport != overSSE {
		usual = append(usual, "MCP-Protocol-Version", w.version)
	}
	for pair := range slices.Chunk(slices.Concat(usual, w.headers, headers), 2) {
		if pair[1] != "" {
			request.Header.Set(pair[0], pair[1])
		}
	}
	response, err := w.server.Client.Do(request) //nolint:bodyclose // collect closes it.
	harness.Must(w.t, err)
	e := &roundTrip{status: response.StatusCode, header: response.Header, ended: make(chan struct{}), close: response.Body.Close}
	go func() {
		defer close(e.ended)
		e.gaveUp = os.IsTimeout(w.collect(response.Body))
	}()
	return e
}

func (w *wire) collect(body io.ReadCloser) error {
	defer body.Close()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		line := strings.TrimPrefix(lines.Text(), "data: ")
		w.mu.Lock()
		switch {
		case strings.HasPrefix(line, "/"):
			w.endpoint = line
		case strings.HasPrefix(line, "{"), strings.HasPrefix(line, "["):
			w.inbox = append(w.inbox, line)
		}
		w.mu.Unlock()
	}
	return lines.Err()
}

// take removes and returns the first line received so far that matches.
func (w *wire) take(matches func(line string) bool) (string, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.transport == overStdio {
		lines := strings.Split(w.process.Stdout(), "\n")
		w.inbox, w.linesRead = append(w.inbox, lines[w.linesRead:len(lines)-1]...), len(lines)-1
	}
	i := slices.IndexFunc(w.inbox, matches)
	if i < 0 {
		return "", false
	}
	line := w.inbox[i]
	w.transcript.WriteString("< " + line + "\n")
	w.inbox = slices.Delete(w.inbox, i, i+1)
	return line, true
}

func (w *wire) await(what string, matches func(harness.Message) bool) []harness.Message {
	w.t.Helper()
	var line string
	harness.Eventually(w.t, what, func() (found bool) {
		line, found = w.take(func(line string) bool { return slices.ContainsFunc(harness.ParseMessages(w.t, line), matches) })
		return found
	})
	return harness.ParseMessages(w.t, line)
}

func isReplyTo(id int) func(harness.Message) bool {
	return func(m harness.Message) bool { return m.Method == "" && string(m.ID) == strconv.Itoa(id) }
}

func (w *wire) reply(id int) harness.Message {
	w.t.Helper()
	return w.await("the reply to request "+strconv.Itoa(id), isReplyTo(id))[0]
}

func (w *wire) expect(method string) harness.Message {
	w.t.Helper()
	return w.await(method, func(m harness.Message) bool { return m.Method == method })[0]
}

// received reports whether text is in a message that has arrived and was not taken yet.
func (w *wire) received(text string) bool {
	_, found := w.take(func(line string) bool { return strings.Contains(line, text) })
	return found
}

// follow opens whatever carries change notifications, and reports whether the route has such a thing.
func (w *wire) follow(uris ...string) bool {
	w.t.Helper()
	if w.version == modern {
		w.ask("subscriptions/listen", object{"notifications": object{
			"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true, "resourceSubscriptions": append([]string{}, uris...),
		}})
		w.expect("notifications/subscriptions/acknowledged")
		return true
	}
	for _, uri := range uris {
		if w.call("resources/subscribe", object{"uri": uri}).Error != nil {
			return false
		}
	}
	return w.transport == overStdio || w.transport == overSSE || w.stream("/mcp").status == http.StatusOK
}

func (w *wire) expectListChanges() {
	w.t.Helper()
	for _, list := range []string{"tools", "prompts", "resources"} {
		w.expect("notifications/" + list + "/list_changed")
	}
}

// skills has two skills that share the name "deploy", so that loading it makes the server ask the user.
func skills(t *testing.T) string {
	t.Helper()
	return harness.Files{
		"review/SKILL.md":           harness.Skill("review", "Review a change.", "Read [the list](references/list.md), then `docs/plan.md`."),
		"review/references/list.md": "Tests pass.\n",
		"web/deploy/SKILL.md":       harness.Skill("deploy", "Deploy the site.", "Push the site."),
		"payments/deploy/SKILL.md":  harness.Skill("deploy", "Deploy the ledger.", "Push the ledger."),
	}.Write(t)
}

const reviewURI = "skill://review/SKILL.md"

func loadDeploy() object { return object{"name": "load_skill", "arguments": object{"skill": "deploy"}} }

func chooseSite() object { return object{"action": "accept", "content": object{"skill": "web/deploy"}} }

func addSkill(t *testing.T, dir, name string) {
	t.Helper()
	harness.Files{name + "/SKILL.md": harness.Skill(name, "A new skill.", "New.")}.WriteTo(t, dir)
}

func editReview(t *testing.T, dir, body string) {
	t.Helper()
	harness.Files{"review/SKILL.md": harness.Skill("review", "Review a change.", body)}.WriteTo(t, dir)
}

func eachRoute(t *testing.T, routes []route, test func(*testing.T, route)) {
	t.Helper()
	for _, r := range routes {
		t.Run(r.String(), func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

func sessionRoutes() []route {
	return []route{{overStdio, legacy}, {overSession, legacy}, {overSSE, legacy}}
}

func wantStatus(t *testing.T, got, want int) {
	t.Helper()
	if got != want {
		t.Errorf("HTTP status %d, want %d", got, want)
	}
}

func awaitMetric(t *testing.T, server *harness.Server, want float64, name string, labels ...string) {
	t.Helper()
	harness.Eventually(t, name+" "+strings.Join(labels, " ")+" to be "+strconv.Itoa(int(want)), func() bool {
		return server.Metrics(t).Sum(name, labels...) == want
	})
}
