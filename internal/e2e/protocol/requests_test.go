package protocol_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// waitingOnUser returns a session with a request that cannot finish until the client answers the question.
func waitingOnUser(t *testing.T, r route, args ...string) (w *wire, id int, pendingRequest harness.Message) {
	t.Helper()
	w = r.open(t, append(args, "--skills-dir", skills(t))...)
	w.capabilities = object{"elicitation": object{}}
	id = w.shake().ask("tools/call", loadDeploy())
	return w, id, w.expect("elicitation/create")
}

func TestCancellingWithdrawsTheQuestionAndSendsNoReply(t *testing.T) {
	t.Parallel()
	eachRoute(t, sessionRoutes(), func(t *testing.T, r route) {
		for _, method := range []string{"notifications/cancelled", "requests/cancel"} {
			w, id, pendingRequest := waitingOnUser(t, r)
			w.notify(method, object{"requestId": id})
			harness.Contains(t, string(w.expect("notifications/cancelled").Params), `"requestId":`+string(pendingRequest.ID))
			w.answer(pendingRequest, chooseSite())
			w.call("ping", nil).Decode(t, &object{})
			if w.received(`"id":` + strconv.Itoa(id) + ",") {
				t.Errorf("%s: the cancelled request was answered", method)
			}
		}
	})
}

func TestQuestionsOfConcurrentRequestsAreNotMixedUp(t *testing.T) {
	t.Parallel()
	eachRoute(t, sessionRoutes(), func(t *testing.T, r route) {
		w, first, firstPending := waitingOnUser(t, r)
		w.send(w.encode(first, "tools/call", loadDeploy()))
		w.reply(first).WantError(t, -32600, "ERR_MCP_301")

		second := w.ask("tools/call", loadDeploy())
		w.answer(w.expect("elicitation/create"), object{"action": "accept", "content": object{"skill": "payments/deploy"}})
		harness.Contains(t, w.reply(second).Raw, "Push the ledger.")
		w.answer(firstPending, chooseSite())
		harness.Contains(t, w.reply(first).Raw, "Push the site.")
	})
}

func TestBadMessagesGetJSONRPCErrorsAndTheNextIsServed(t *testing.T) {
	t.Parallel()
	ping := func(params string) string { return `{"jsonrpc":"2.0","id":7,"method":"ping","params":` + params + `}` }
	cases := []struct {
		name, text   string
		code, status int
		cause        string
	}{
		{"bad JSON", `{"jsonrpc":`, -32700, 400, "ERR_MCP_301"},
		{"not an object", `42`, -32600, 400, "ERR_MCP_301"},
		{"no jsonrpc", `{"id":7,"method":"ping"}`, -32600, 400, "ERR_MCP_301"},
		{"null id", `{"jsonrpc":"2.0","id":null,"method":"ping"}`, -32600, 400, "ERR_MCP_301"},
		{"method in another case", `{"jsonrpc":"2.0","id":7,"Method":"ping"}`, -32600, 400, "ERR_MCP_301"},
		{"params by position", ping(`[1]`), -32602, 400, "ERR_MCP_303"},
		{"unknown method", `{"jsonrpc":"2.0","id":7,"method":"tools/run"}`, -32601, 200, "ERR_MCP_302"},
		{"missing params", `{"jsonrpc":"2.0","id":7,"method":"tools/call"}`, -32602, 200, "ERR_MCP_303"},
		{"mistyped params", `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":5}}`, -32602, 200, "ERR_MCP_303"},
		{"deep", ping(strings.Repeat(`{"a":`, 70) + "1" + strings.Repeat("}", 70)), -32600, 400, "ERR_MCP_307"},
		{"wide", ping(`{"a":[` + strings.Repeat("0,", 100_001) + `0]}`), -32600, 400, "ERR_MCP_307"},
		{"large", ping(`{"a":"` + strings.Repeat("x", 220<<10) + `"}`), -32600, 413, "ERR_MCP_307"},
		{"empty batch", `[]`, -32600, 400, "ERR_MCP_301"},
	}
	eachRoute(t, sessionRoutes(), func(t *testing.T, r route) {
		w := r.open(t, "--demo", "--max-message-size", "210KiB").shake()
		for _, tc := range cases {
			posted := w.send(tc.text)
			if r.transport == overSession && posted.status != tc.status {
				t.Errorf("%s: HTTP status %d, want %d", tc.name, posted.status, tc.status)
			}
			w.await("an error for "+tc.name, func(m harness.Message) bool { return m.Error != nil })[0].WantError(t, tc.code, tc.cause)
		}
		w.call("ping", nil).Decode(t, &object{})
	})
}

func TestParamsThatNoHandlerCouldAcceptAreRefusedEarly(t *testing.T) {
	t.Parallel()
	server, bulk := harness.StartHTTP(t, "--demo"), strings.Repeat("x", 2<<20)
	server.Call(t, "tools/call", object{"name": "search_skills", "arguments": object{"query": bulk}}).WantError(t, -32600, "ERR_MCP_307")
	server.Call(t, "ping", object{"padding": bulk}).Decode(t, &object{})
	if got := server.Post(t, harness.Request(t, nil, "notifications/cancelled", object{"reason": bulk})); got.Body != "" {
		t.Errorf("a notification was answered: %s", got.Body)
	}
}

func TestAMistypedParameterIsNamedInJSONsTerms(t *testing.T) {
	t.Parallel()
	server := harness.StartHTTP(t, "--demo")
	for _, tc := range []struct {
		method string
		params object
		want   string
	}{
		{"tools/call", object{"name": 5}, `"name" must be a string`},
		{"tools/list", object{"cursor": true}, `"cursor" must be a string`},
		{"tools/list", object{"_meta": object{"x": json.Number("1e999")}}, `"_meta.x" must be a number that fits in 64 bits`},
		{"skills/get", object{"uri": []int{}}, `"uri" must be a string`},
		{"prompts/get", object{"name": "x", "arguments": "a"}, `"arguments" must be an object`},
		{"prompts/get", object{"name": "x", "arguments": object{"a": 1}}, `"arguments.a" must be a string`},
		{"completion/complete", object{"ref": 3}, `"ref" must be an object`},
		{"tools/call", object{"name": "x", "inputResponses": object{"a": 5}}, `a value must be an object`},
		{
			"initialize", object{"protocolVersion": "2025-11-25", "capabilities": object{}, "clientInfo": object{"name": "a", "icons": []int{5}}},
			`"clientInfo.icons.0" must be an object`,
		},
	} {
		reply := server.Call(t, tc.method, tc.params)
		reply.WantError(t, -32602, "ERR_MCP_303")
		if want := "In the params of " + tc.method + ", " + tc.want; reply.Error.Message != want {
			t.Errorf("got %q, want %q", reply.Error.Message, want)
		}
	}
	listed := server.Call(t, "tools/call", object{"name": "load_skill", "arguments": []int{1}})
	harness.Contains(t, string(listed.Result), "Invalid arguments: they must be a JSON object", `"isError":true`)
}

func TestEachMessageOfABatchIsObservedAndLimitedByItself(t *testing.T) {
	t.Parallel()
	server := harness.StartHTTP(t, "--demo", "--max-batch-size", "40", "--rate-limit", "5")
	batch := func(size int) harness.Response {
		var pings []string
		for id := range size {
			pings = append(pings, harness.Request(t, id, "ping", nil))
		}
		return server.Post(t, "["+strings.Join(pings, ",")+"]")
	}
	batch(41).Reply(t).WantError(t, -32600, "ERR_MCP_307")

	replies := batch(40).Messages(t)
	replies[0].Decode(t, &object{})
	if limited := strings.Count(fmt.Sprint(replies), "ERR_MCP_309"); len(replies) != 40 || limited == 0 {
		t.Errorf("%d replies, with %d mentions of the rate limit", len(replies), limited)
	}
	awaitMetric(t, server, 40, samples, "mcp_method_name", "ping")
}

func TestABatchAnswersOnlyItsRequests(t *testing.T) {
	t.Parallel()
	server := harness.StartHTTP(t, "--demo")
	note := harness.Request(t, nil, "notifications/initialized", nil)
	wantStatus(t, server.Post(t, "["+note+"]").Status, http.StatusAccepted)
	replies := server.Post(t, "["+note+",1,"+harness.Request(t, 1, "list_tools", nil)+","+harness.Request(t, 2, "initialize", harness.InitializeParams(legacy))+"]").Messages(t)
	if len(replies) != 3 {
		t.Fatalf("got %d replies", len(replies))
	}
	replies[0].WantError(t, -32600, "ERR_MCP_301")
	harness.Contains(t, replies[1].Raw, "commit-message")
	replies[2].WantError(t, -32600, "ERR_MCP_301")
}

func TestHeadersMustAgreeWithTheBody(t *testing.T) {
	t.Parallel()
	w := route{overStateless, modern}.open(t, "--skills-dir", skills(t))
	call := w.encode(1, "tools/call", object{"name": "review"})
	bare := harness.Request(t, 1, "tools/list", nil)
	const version, method, name = "MCP-Protocol-Version", "Mcp-Method", "Mcp-Name"
	for _, tc := range []struct {
		body         string
		headers      []string
		status, code int
	}{
		{call, []string{version, modern, method, "tools/call", name, "review"}, 200, 0},
		{call, []string{version, modern, method, "tools/call", name, "=?base64?cmV2aWV3?="}, 200, 0},
		{call, []string{version, modern, method, "tools/call", name, "deploy"}, 400, -32020},
		{call, []string{version, modern, method, "tools/call"}, 400, -32020},
		{call, []string{version, modern, method, "tools/list", name, "review"}, 400, -32020},
		{call, []string{version, legacy}, 400, -32020},
		{call, nil, 400, -32020},
		{bare, []string{version, modern, method, "tools/list"}, 400, -32602},
		{bare, []string{version, "2023-01-01"}, 400, -32602},
		{bare, []string{version, "2099-01-01"}, 400, -32022},
		{bare, []string{"Content-Type", "text/plain"}, 415, -32600},
		{w.encode(1, "tools/run", nil), []string{version, modern, method, "tools/run"}, 404, -32601},
	} {
		response := w.server.Post(t, tc.body, tc.headers...)
		code := 0
		if reply := response.Reply(t); reply.Error != nil {
			code = reply.Error.Code
		}
		if response.Status != tc.status || code != tc.code {
			t.Errorf("%q: got HTTP %d with %d, want %d with %d", tc.headers, response.Status, code, tc.status, tc.code)
		}
	}
}

func TestHostsFollowThePublicURLAndBrowsersGetCORS(t *testing.T) {
	t.Parallel()
	server := harness.StartHTTP(t, "--demo", "--listen", harness.FreeAddress(t), "--public-url", "https://skills.example.com/mcp",
		"--allowed-host", "*.svc.cluster.local", "--allowed-origin", "https://app.example.com")
	if got := server.Ready["url"]; got != "https://skills.example.com/mcp" {
		t.Errorf("the ready line names %q", got)
	}
	ping := harness.Request(t, 1, "ping", nil)
	for host, want := range map[string]int{
		"skills.example.com": 200, "SKILLS.example.com:443": 200, "skills.tools.svc.cluster.local": 200, "localhost:1": 200,
		"skills.example.com.other.test": 403, "svc.cluster.local": 403,
	} {
		if got := server.Post(t, ping, "Host", host).Status; got != want {
			t.Errorf("Host %s: got %d, want %d", host, got, want)
		}
		wantStatus(t, server.Get(t, "/metrics", "Host", host).Status, want)
		wantStatus(t, server.Get(t, "/readyz", "Host", host).Status, http.StatusOK)
	}

	preflight := server.Do(t, http.MethodOptions, "/mcp", "", "Origin", "https://app.example.com", "Access-Control-Request-Method", "POST")
	wantStatus(t, preflight.Status, http.StatusNoContent)
	harness.Contains(t, preflight.Header.Get("Access-Control-Allow-Headers"), "Authorization", "Mcp-Session-Id", "Mcp-Name")
	allowed := server.Post(t, ping, "Origin", "https://app.example.com").Header
	harness.Contains(t, allowed.Get("Access-Control-Allow-Origin")+allowed.Get("Access-Control-Expose-Headers"), "https://app.example.com", "Mcp-Session-Id")
	for _, origin := range []string{"https://other.test", "null", "http://app.example.com"} {
		for _, path := range []string{"/mcp", "/sse"} {
			wantStatus(t, server.Get(t, path, "Origin", origin).Status, http.StatusForbidden)
		}
	}
}
