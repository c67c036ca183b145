package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

const (
	fullSessionLimit, leastSessionLimit = 20_000, 50
	// floodClients each send their next request as soon as the last is answered, which keeps every core busy.
	floodClients        = 16
	largestBody         = 16 << 20
	defaultRequestLimit = 256
)

func abandonSessions(ctx context.Context, t *trial) {
	limit := t.scaled(fullSessionLimit, leastSessionLimit)
	var first string
	opened := spread(ctx, t.scaled(floodClients, 2), upTo(5*limit), func(n int) {
		got := t.hostile.Send(ctx, mcpclient.Initialize(fmt.Sprint(marker, n)))
		session := got.Header.Get("Mcp-Session-Id")
		t.expect(got.OK(mcpclient.SessionVersion) && session != "", "a session did not open: %s", got)
		if n == 0 {
			first = session
		}
		// Half are left in the middle of the handshake, and half just after it.
		if n%2 == 0 {
			got = t.hostile.Send(ctx, mcpclient.Call{Method: "notifications/initialized", Session: session})
			t.expect(got.OK(""), "a handshake did not end: %s", got)
		}
	})
	kept := t.scrape(ctx).sum("mcp_server_sessions_open")
	t.expect(kept <= int64(limit), "%d sessions are kept, over the limit of %d", kept, limit)
	got := t.hostile.Send(ctx, mcpclient.Call{Method: "tools/list", Session: first})
	t.expect(got.OK("search_skills"), "the client of a dropped session was not served: %s", got)
	t.describe("%d sessions opened and left; %d kept", opened, kept)
}

// largeBodies puts the bulk in each place where the server might copy or keep it.
func largeBodies(ctx context.Context, t *trial) {
	// The bodies share their bulk, since copying it would hold up this process's own probes.
	const hole = "BULK"
	text, zeros := bytes.Repeat([]byte("x"), largestBody-1024), bytes.Repeat([]byte("0,"), largestBody/2-512)
	bodies := []struct {
		message string
		bulk    []byte
	}{
		{t.hostile.Encode(mcpclient.Call{Method: "logging/setLevel", Params: mcpclient.Member("level", hole)}), text},
		{t.hostile.Encode(mcpclient.CallTool(marker + hole)), text},
		{t.hostile.Encode(loadSkill(hole)), text},
		{t.hostile.Encode(mcpclient.CallTool("search_skills", mcpclient.Member("query", hole))), text},
		{t.hostile.Encode(mcpclient.ReadResource(hole)), text},
		{t.hostile.Encode(mcpclient.Call{Method: "completion/complete", Params: `"ref":{"type":"ref/prompt","name":"x"},"argument":{"name":"x","value":"` + hole + `"}`}), text},
		{`{"jsonrpc":"2.0","id":1,"method":"ping","params":[` + hole + `0]}`, zeros},
	}
	t.hostile.HTTP.Transport = &http.Transport{MaxIdleConnsPerHost: 1024, DialContext: dialWithSmallBuffer}
	clients := t.scaled(100, 4)
	var served atomic.Int64
	post := func(n int) {
		body := bodies[n%len(bodies)]
		head, tail, _ := strings.Cut(body.message, hole)
		request := t.hostile.Request(ctx, http.MethodPost, "/mcp", io.MultiReader(strings.NewReader(head), bytes.NewReader(body.bulk), strings.NewReader(tail)))
		if request.ContentLength = -1; n%2 == 0 {
			request.ContentLength = int64(len(head) + len(body.bulk) + len(tail))
		}
		send := t.hostile.Do
		if n%5 == 0 {
			send = t.sendAllThenRead
		}
		got := send(request)
		if got.Shed() {
			pause(ctx, time.Second)
			return
		}
		served.Add(1)
		t.expect(got.Err == nil && got.Status < http.StatusInternalServerError && got.Holds(`"jsonrpc"`), "a large body was neither answered nor shed: %s", got)
		t.expect(len(got.Body) < 64<<10, "the answer to a large body is %d bytes long", len(got.Body))
	}
	sent := spread(ctx, clients, during(t.burst), post)
	t.expect(served.Load() > 0, "the large bodies crowded each other out, and none was answered")
	if clients > floodClients { // A few might take turns by chance.
		t.expectShed(ctx, "body_bytes")
	}
	answered := served.Load()
	for n := range bodies {
		post(n)
	}
	t.expect(served.Load() == answered+int64(len(bodies)), "a large body was shed on a quiet server")
	t.describe("%d clients post %d bodies of 16 MiB; %d answered", clients, sent, answered)
}

// dialWithSmallBuffer keeps the senders' work off the server's cores, as their own machines would: on loopback, each
// copies 4 MiB into the kernel before the server has read a byte.
func dialWithSmallBuffer(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(128 << 10) // Without it, the flood is only harsher.
	}
	return conn, err
}

// sendAllThenRead is a client that looks for no answer until it has sent the whole body, as Python's does.
func (t *trial) sendAllThenRead(request *http.Request) mcpclient.Response {
	conn, err := dialWithSmallBuffer(request.Context(), "tcp", t.server.address())
	if err != nil {
		return mcpclient.Response{Err: err}
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(requestTimeout)); err != nil {
		return mcpclient.Response{Err: err}
	}
	if err := request.Write(conn); err != nil {
		return mcpclient.Response{Err: err}
	}
	return mcpclient.ReadResponse(http.ReadResponse(bufio.NewReader(conn), request))
}

// storm asks for more searches than the processors can run. Clients that are shed wait, as they are told to.
func storm(ctx context.Context, t *trial) {
	clients := t.scaled(1000, 8)
	var served atomic.Int64
	sent := spread(ctx, clients, during(t.burst), func(n int) {
		got := t.hostile.Send(ctx, search(n, "balanced"))
		if got.Shed() {
			pause(ctx, time.Second)
		} else if t.expect(got.OK("skill://") || got.OK("Time ran out"), "a search was neither answered nor shed: %s", got) {
			served.Add(1)
		}
	})
	t.expect(served.Load() > 0, "no search was answered")
	if clients > 2*defaultRequestLimit {
		t.expectShed(ctx, "requests")
	}
	t.describe("%d clients send %d searches without a pause; %d answered, at %s of CPU each", clients, sent, served.Load(), t.cpuForEach(ctx, int(served.Load())))
}

// flood sends refused requests flat out, and returns their number and how many bytes were logged meanwhile.
func (t *trial) flood(ctx context.Context, send func(n int)) (sent int, logged int64) {
	before := t.server.log.bytes.Load()
	sent = spread(ctx, t.scaled(floodClients, 2), during(t.burst), send)
	return max(sent, 1), t.server.log.bytes.Load() - before
}

// cpuForEach shares out all of the server's processor time since the load began.
func (t *trial) cpuForEach(ctx context.Context, requests int) time.Duration {
	return ((t.scrape(ctx).cpu() - t.before.cpu()) / time.Duration(max(requests, 1))).Round(10 * time.Microsecond)
}

// ordinaryLog is more than the ordinary client, and the lines about slow requests, add to the log during a flood.
func (t *trial) ordinaryLog() int64 { return 64<<10 + int64(t.burst.Seconds()*(32<<10)) }

func unknownTools(ctx context.Context, t *trial) {
	sent, logged := t.flood(ctx, func(n int) {
		// A near miss of a real name takes longest to find suggestions for.
		name := t.skills.pick() + "x"
		if n%2 == 0 {
			name = fmt.Sprint(marker, "-", n)
		}
		got := t.hostile.Send(ctx, mcpclient.CallTool(name))
		t.expect(got.Holds("ERR_MCP_300"), "an unknown tool was not refused as such: %s", got)
	})
	const oneLine = 1 << 10
	t.expect(logged <= int64(sent)*oneLine+t.ordinaryLog(), "each unknown name added %d bytes to the log", logged/int64(sent))
	t.describe("%d calls of unknown tools, at %s of CPU and %d bytes of log each", sent, t.cpuForEach(ctx, sent), logged/int64(sent))
}

func badTokens(ctx context.Context, t *trial) {
	sent, logged := t.flood(ctx, func(n int) {
		request := t.hostile.Post(ctx, "/mcp", mcpclient.Call{Method: fmt.Sprint(marker, n)})
		request.Header.Set("Authorization", []string{
			"Bearer " + t.hostile.Token[:len(t.hostile.Token)/2] + rand.Text(),
			"Bearer eyJhbGciOiJub25lIn0." + rand.Text() + ".",
			"Bearer " + strings.Repeat(marker, 2000),
			"Basic " + rand.Text(),
		}[n%4])
		got := t.hostile.Do(request)
		t.expect(got.Status == http.StatusUnauthorized && got.Header.Get("WWW-Authenticate") != "", "a bad token got no challenge: %s", got)
	})
	t.expect(logged <= t.ordinaryLog(), "bad tokens added %d KiB to the log", logged>>10)
	t.describe("%d requests with bad tokens, at %s of CPU each; %d KiB logged in all", sent, t.cpuForEach(ctx, sent), logged>>10)
}
