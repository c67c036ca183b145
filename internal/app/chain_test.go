package app

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/org/mcp-skills-server/internal/budget"
	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/internal/rpc"
)

func TestAFaultyHandlerFailsOneRequestAndRevealsNothing(t *testing.T) {
	for name, handler := range map[string]func(context.Context) error{
		"panic": func(context.Context) error { panic("open /srv/private") },
		"error": func(context.Context) error { return errors.New("open /srv/private") },
	} {
		s := newTestServer(t).withHandler(handler)
		failed := s.post(t.Context(), legacyCall).Body.String()
		wantText(t, failed, `"code":-32603`, "ERR_MCP_313")
		if strings.Contains(failed, "/srv") {
			t.Errorf("%s: the cause reached the client: %s", name, failed)
		}
		wantText(t, s.post(t.Context(), ping).Body.String(), `"result":{}`)
	}
}

func TestAPanicOnAnyRouteIsAFailure(t *testing.T) {
	for _, pattern := range []string{"/hooks/refresh", discovery.Path, "/connect"} {
		s := newTestServer(t)
		routes := s.mainRoutes()
		route := routes[slices.IndexFunc(routes, func(r httpx.Route) bool { return r.Pattern == pattern })]
		route.Handler = func(http.ResponseWriter, *httpx.Request) error { panic("open /srv/private") }
		s.Handler = s.httpChain()(route)
		if got := s.do(httptest.NewRequest(http.MethodGet, pattern, nil)); got.Code != http.StatusInternalServerError || strings.Contains(got.Body.String(), "/srv") {
			t.Errorf("%s: got HTTP %d: %s", pattern, got.Code, got.Body)
		}
		wantText(t, s.metrics(), "mcp_server_panics_total 1", `mcp_server_operation_duration_seconds_count{error_type="500"`)
	}
}

func TestPreflightsAndMetadataAreSampledButProbesAreNot(t *testing.T) {
	s := newTestServer(t)
	preflight := httptest.NewRequest(http.MethodOptions, "/mcp", nil)
	preflight.Header.Set("Origin", "http://example.com")
	s.do(preflight)
	s.do(httptest.NewRequest(http.MethodGet, "/.well-known/oauth-protected-resource", nil))
	s.do(httptest.NewRequest(http.MethodGet, "/healthz", nil))
	got := regexp.MustCompile(`(?m)^mcp_server_operation_duration_seconds_count.*method_name="([^"]+)".* [1-9]$`).FindAllStringSubmatch(s.metrics(), -1)
	if len(got) != 2 || got[0][1] != "http/preflight" || got[1][1] != "web/metadata" {
		t.Errorf("sampled %q", got)
	}
}

func TestABadSessionIDIsRateLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestServer(t, "--rate-limit", "1")
		for _, want := range []int{http.StatusNotFound, http.StatusTooManyRequests} {
			request := newPost(t.Context(), strings.NewReader(ping))
			request.Header.Set(rpc.HeaderSession, "made up")
			if got := s.do(request).Code; got != want {
				t.Errorf("got HTTP %d, want %d", got, want)
			}
		}
	})
}

func TestATimeoutHasItsErasCodeAndStopsTheWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for call, code := range map[string]string{legacyCall: "-32001", modernCall: "-32603"} {
			work := newBlocked()
			wantText(t, newTestServer(t).withHandler(work.handle).post(t.Context(), call).Body.String(), `"code":`+code, "ERR_MCP_306")
			<-work.stopped
		}
	})
}

// late is a body that arrives after a pause.
type late struct {
	io.Reader
	pause time.Duration
}

func (l late) Read(into []byte) (int, error) {
	time.Sleep(l.pause)
	return l.Reader.Read(into)
}

func TestAliasesAreTimedOutAndCached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestServer(t, "--request-timeout", "1s")
		wantText(t, s.do(newPost(t.Context(), late{strings.NewReader(aliasCall), 2 * time.Second})).Body.String(), "ERR_MCP_306")
		for range 3 {
			wantText(t, s.post(t.Context(), aliasCall).Body.String(), `"content"`)
		}
		wantText(t, s.metrics(), `mcp_server_reply_cache_total{result="hit"} 2`, `mcp_skills_invocations_total{skill="commit-message"} 3`)
		for range 2 {
			wantText(t, s.post(t.Context(), `{"jsonrpc":"2.0","id":1,"method":"list_tools"}`).Body.String(), `"tools"`)
		}
		wantText(t, s.metrics(), `mcp_server_reply_cache_total{result="hit"} 3`)
	})
}

func TestOverloadIsShedByClassAndAClosedRequestStopsItsWork(t *testing.T) {
	work := newBlocked()
	s := newTestServer(t, "--max-requests", "1").withHandler(work.handle)
	ctx, hangUp := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.post(ctx, modernCall) })
	<-work.started
	for _, call := range []string{legacyCall, aliasCall} {
		if shed := s.post(t.Context(), call); shed.Code != http.StatusServiceUnavailable || shed.Header().Get("Retry-After") == "" {
			t.Errorf("%s: got HTTP %d with %v", call, shed.Code, shed.Header())
		}
	}
	search := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"search_skills","arguments":{"query":"commit"}}}`
	for _, call := range []string{initialize, search} {
		wantText(t, s.post(t.Context(), call).Body.String(), `"result"`)
	}
	hangUp()
	<-work.stopped
	running.Wait()
	wantText(t, s.post(t.Context(), ping).Body.String(), `"result":{}`)
}

// stalledReader takes no reply until it is let go, and then fails with err.
type stalledReader struct {
	*httptest.ResponseRecorder
	writing, letGo chan struct{}
	err            error
}

func (r stalledReader) Write(data []byte) (int, error) {
	close(r.writing)
	<-r.letGo
	return len(data), r.err
}

// stall returns once the reply to body is being written.
func (s testServer) stall(t *testing.T, body string, err error) (finish func()) {
	stalled := stalledReader{httptest.NewRecorder(), make(chan struct{}), make(chan struct{}), err}
	var running sync.WaitGroup
	running.Go(func() { s.ServeHTTP(stalled, newPost(t.Context(), strings.NewReader(body))) })
	<-stalled.writing
	return func() {
		close(stalled.letGo)
		running.Wait()
	}
}

func TestABatchCountsOnlyWhatItDelivered(t *testing.T) {
	s := newTestServer(t)
	batch := "[" + strings.Repeat(loadCall+",", 19) + loadCall + "]"
	counted := `mcp_skills_invocations_total{skill="commit-message"} `
	finish := s.stall(t, batch, io.ErrClosedPipe)
	wantText(t, s.metrics(), counted+"0")
	finish()
	wantText(t, s.metrics(), counted+"0", `mcp_server_requests_total{outcome="cancelled",slo="call"} 20`)

	// A reader that holds the budget leaves a long batch only what needs none.
	s = newTestServer(t, "--large-reply-budget", "1MiB", "--max-batch-size", "200")
	lists := `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	defer s.stall(t, "["+strings.Repeat(lists+",", 199)+lists+"]", nil)()
	delivered := strings.Count(s.post(t.Context(), "["+strings.Repeat(loadCall+",", 199)+loadCall+"]").Body.String(), `"result"`)
	if delivered == 0 || delivered == 200 {
		t.Fatalf("%d loads were delivered", delivered)
	}
	wantText(t, s.metrics(), counted+strconv.Itoa(delivered)+"\n")
}

func TestAStalledReaderHoldsNoHandlerAndNoProcessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, huge := newTestServer(t, "--max-requests", "1", "--reply-cache-size", "0"), aliasCall+strings.Repeat(" ", budget.Modest)
		began := time.Now()
		for range runtime.GOMAXPROCS(0) {
			defer s.stall(t, huge, nil)()
		}
		wantText(t, s.post(t.Context(), huge).Body.String(), `"result"`)
		if waited := time.Since(began); waited > 0 {
			t.Errorf("huge bodies waited %s for stalled readers", waited)
		}
	})
}

func TestAFileOverTheBudgetIsRefusedWithTheFix(t *testing.T) {
	s := newTestServer(t)
	s.cfg.Transport.LargeReplyBudget = 10
	s.stdio.Dispatcher.Handler = s.mcpChain()
	got := s.post(t.Context(), `{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"skill://release-notes/references/style.md"}}`)
	wantText(t, got.Body.String(), `"error"`, "at most 10 over MCP", "--large-reply-budget")
}

func TestAStreamCannotKeepALargeRequest(t *testing.T) {
	s := newTestServer(t, "--max-streams", "2")
	listen := `{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{},` + modernMeta + `}}`
	request := newPost(t.Context(), strings.NewReader(listen+strings.Repeat(" ", budget.Small)))
	request.Header.Set(rpc.HeaderVersion, rpc.LatestVersion)
	request.Header.Set(rpc.HeaderMethod, rpc.MethodListen)
	wantText(t, s.do(request).Body.String(), "holds at most 65536 bytes")

	request = httptest.NewRequest(http.MethodGet, "/sse", nil)
	request.Header.Set("Padding", strings.Repeat("x", 64<<10))
	if got := s.do(request); got.Code != http.StatusServiceUnavailable {
		t.Errorf("got HTTP %d", got.Code)
	}
}

func TestAClientCannotNameTheMethodsThatStandForHTTPRequests(t *testing.T) {
	s := newTestServer(t)
	for _, method := range []string{rpc.MethodStream, rpc.MethodDeleteSession} {
		wantText(t, s.post(t.Context(), `{"jsonrpc":"2.0","id":1,"method":"`+method+`"}`).Body.String(), `"code":-32601`)
		if got := s.post(t.Context(), `{"jsonrpc":"2.0","method":"`+method+`"}`); got.Code != http.StatusAccepted || got.Body.Len() > 0 {
			t.Errorf("%s: got HTTP %d: %s", method, got.Code, got.Body)
		}
	}
}

const readChunk = 256 << 10

// deadlines is a client that sends a chunk at a time, each after the same pause.
type deadlines struct {
	*httptest.ResponseRecorder
	body     io.Reader
	pause    time.Duration
	deadline time.Time
	sent     int
}

func (d *deadlines) SetReadDeadline(deadline time.Time) error {
	d.deadline = deadline
	return nil
}

func (d *deadlines) Read(into []byte) (int, error) {
	if d.sent%readChunk == 0 {
		time.Sleep(d.pause)
	}
	if time.Now().After(d.deadline) {
		return 0, os.ErrDeadlineExceeded
	}
	n, err := d.body.Read(into[:min(len(into), readChunk-d.sent%readChunk)])
	d.sent += n
	return n, err
}

func TestALargeBodyMayBeSlowButNotStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestServer(t, "--read-timeout", "10s", "--request-timeout", "30s")
		for pause, want := range map[time.Duration]int{
			7 * time.Second:  http.StatusOK,
			9 * time.Second:  http.StatusRequestTimeout, // Each of the four chunks is in time, but the whole is not.
			11 * time.Second: http.StatusRequestTimeout,
		} {
			client := &deadlines{
				ResponseRecorder: httptest.NewRecorder(), pause: pause, deadline: time.Now().Add(10 * time.Second),
				body: strings.NewReader(ping + strings.Repeat(" ", 3*readChunk)),
			}
			if s.ServeHTTP(client, newPost(t.Context(), client)); client.Code != want {
				t.Errorf("with pauses of %s: got HTTP %d, %s", pause, client.Code, client.Body)
			}
		}
	})
}
