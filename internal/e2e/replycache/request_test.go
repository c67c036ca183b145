package replycache

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const (
	latest   = "2026-07-28"
	stranger = "stranger" // has no token
	withLogs = "with logs"
)

// testRequest is everything that a client can choose about a request. Members of objects are held as JSON text.
type testRequest struct {
	caller, version, session      string
	method, target, extraParam    string
	arguments, cursor             string
	capabilities, client, ownMeta string
	header                        [2]string
	batch                         bool
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

// mostly returns usual four times in five, so that most questions are good ones.
func mostly[T any](w *world, usual T, others ...T) T {
	if w.random.IntN(5) > 0 || len(others) == 0 {
		return usual
	}
	return oneOf(w, others...)
}

// aspects each draw one part of a question, given those before it.
func (w *world) aspects() []func(*testRequest) {
	return []func(*testRequest){
		func(q *testRequest) {
			q.caller = mostly(w, oneOf(w, "root", "ann", "bob", "cyd"), "root", "bob", "cyd", stranger)
		},
		func(q *testRequest) {
			q.version = oneOf(w, latest, latest, latest, latest, "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", mostly(w, "", "2031-01-01"))
		},
		func(q *testRequest) { q.session = oneOf(w, "", "", "", "plain", withLogs) },
		func(q *testRequest) {
			q.method = oneOf(w, "tools/call", "tools/call", "tools/call", "resources/read", "resources/read", "tools/list", "tools/list",
				"skills/list", "skills/get", "prompts/get", "prompts/list", "resources/list", "resources/templates/list", "resources/directory/read")
		},
		func(q *testRequest) { q.target = w.target(q.method) },
		func(q *testRequest) { q.arguments = w.arguments(q) },
		func(q *testRequest) { q.cursor = mostly(w, "", "", "", "nonsense", w.cursor()) },
		func(q *testRequest) {
			q.extraParam = mostly(w, "", `"unknown":1`, `"Name":"pay"`, `"requestState":"x"`, `"taskId":"x"`, `"name":7`, `"name":null`, `"cursor":null`, `"_meta":null`)
		},
		func(q *testRequest) { q.capabilities = mostly(w, "{}", `{"roots":{}}`, `{"elicitation":{}}`, "7", "") },
		func(q *testRequest) {
			q.client = mostly(w, `{"name":"one","version":"1"}`, `{"name":"two","version":"1"}`, `"two"`, "")
		},
		func(q *testRequest) {
			q.ownMeta = mostly(w, "", `"progressToken":1`, `"progressToken":"p"`, `"progressToken":{}`, `"progressToken":null`, `"progressToken":1e999`,
				`"io.modelcontextprotocol/logLevel":"debug"`, `"io.modelcontextprotocol/logLevel":"loud"`,
				`"example.com/tag":1`, `"example.com/tag":{"a":[2]}`, `"example.com/tag":1e999`, `"example.com/tag":1e999,"example.com/tag":1`,
				`"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"`, `"traceparent":1e999`, `"baggage":[1e999]`, `"tracestate":7`)
		},
		func(q *testRequest) {
			q.header = mostly(w, [2]string{"X-Other", "1"}, [2]string{"Accept", "application/json"}, [2]string{"Accept", "text/event-stream"},
				[2]string{"Mcp-Name", "other"}, [2]string{"Mcp-Method", "ping"}, [2]string{"Mcp-Protocol-Version", "2025-06-18"},
				[2]string{"Origin", "https://elsewhere.example"}, [2]string{"Content-Type", "text/plain"})
		},
		func(q *testRequest) { q.batch = mostly(w, false, q.version < "2025-06-18") },
	}
}

func (w *world) newRequest() testRequest {
	var q testRequest
	for _, draw := range w.aspects() {
		draw(&q)
	}
	return q
}

// vary changes one aspect.
func (w *world) vary(q testRequest) testRequest {
	for {
		varied, draw := q, oneOf(w, w.aspects()...)
		for range 20 {
			if draw(&varied); varied != q {
				return varied
			}
		}
	}
}

func (w *world) skillID() string {
	return oneOf(w, "shared/long", "shared/files", "shared/old", "shared/edited", "shared/edited", "shared/review", "payments/review", "payments/refund", "hr/pay")
}

func (w *world) cursor() string { return oneOf(w, append([]string{""}, w.cursors...)...) }

func (w *world) target(method string) string {
	id := w.skillID()
	_, name, _ := strings.Cut(id, "/")
	switch method {
	case "tools/call":
		return oneOf(w, name, name, name, "load_skill", "load_skill", oneOf(w, "read_skill_file", "check_skill"))
	case "prompts/get":
		return name
	case "resources/read", "skills/get":
		return mostly(w, "skill://"+id+"/SKILL.md", "skill://shared/files/references/notes.md", "skill://shared/%66iles/SKILL.md", "skill://none/SKILL.md")
	case "resources/directory/read":
		return "skill://" + id
	}
	return ""
}

func (w *world) arguments(q *testRequest) string {
	id := w.skillID()
	switch {
	case q.target == "read_skill_file":
		return fmt.Sprintf(`{"skill":%q,"path":"references/notes.md"}`, id)
	case strings.HasSuffix(q.target, "_skill"):
		return mostly(w, fmt.Sprintf(`{"skill":%q}`, oneOf(w, id, id, "review")), fmt.Sprintf(`{"skill":"long","cursor":%q}`, w.cursor()), "{}")
	case q.method == "tools/call":
		return mostly(w, oneOf(w, "", "{}"), fmt.Sprintf(`{"cursor":%q}`, w.cursor()), `{"cursor":7}`, "null")
	case q.method == "prompts/get":
		return oneOf(w, "", `{"arguments":"one"}`, `{"arguments":"two"}`)
	}
	return ""
}

type members []string

func (m *members) add(key, value string) {
	if value != "" && value != `""` {
		*m = append(*m, fmt.Sprintf("%q:%s", key, value))
	}
}

// object is empty if there are no members.
func (m members) object(more string) string {
	if more != "" {
		m = append(m, more)
	}
	if len(m) == 0 {
		return ""
	}
	return "{" + strings.Join(m, ",") + "}"
}

func (q testRequest) encode(t *testing.T, n int) (body string, headers []string) {
	quoted := func(text string) string { return fmt.Sprintf("%q", text) }
	var meta, params members
	if q.version != "" {
		headers = []string{"Mcp-Protocol-Version", q.version}
	}
	if q.version >= latest {
		headers = append(headers, "Mcp-Method", q.method, "Mcp-Name", q.target)
		meta.add("io.modelcontextprotocol/protocolVersion", quoted(q.version))
		meta.add("io.modelcontextprotocol/clientCapabilities", q.capabilities)
		meta.add("io.modelcontextprotocol/clientInfo", q.client)
	}
	if strings.HasPrefix(q.target, "skill://") {
		params.add("uri", quoted(q.target))
	} else {
		params.add("name", quoted(q.target))
	}
	params.add("arguments", q.arguments)
	params.add("cursor", quoted(q.cursor))
	params.add("_meta", meta.object(q.ownMeta))

	request := func(id any) string {
		return strings.Replace(harness.Request(t, id, q.method, json.RawMessage(cmp.Or(params.object(q.extraParam), "null"))), `,"params":null`, "", 1)
	}
	if body = request(n); q.batch {
		body = "[" + body + "," + request(fmt.Sprint("again ", n)) + "]"
	}
	return body, append(headers, q.header[:]...)
}
