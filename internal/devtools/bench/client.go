package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

const (
	clientName = "bench"
	// firstID has as many digits as every later id, so that an id can be written into an encoded request.
	firstID = 1_000_000_000
	// timeout bounds every wait for a server.
	timeout = 3 * time.Minute
)

// endpoint is where requests go. Every server is sent the same headers, whether or not it reads them.
type endpoint struct {
	address, path, token, session string
	tls                           *tls.Config
}

func (e endpoint) url() string {
	if e.tls != nil {
		return "https://" + e.address
	}
	return "http://" + e.address
}

func (e endpoint) httpClient() *http.Client {
	return &http.Client{Transport: &http.Transport{TLSClientConfig: e.tls}}
}

// encode returns the bytes of the HTTP request, with the id firstID.
func (e endpoint) encode(call mcpclient.Call) []byte {
	call.Session = e.session
	client := mcpclient.Client{URL: "http://" + e.address, Token: e.token}
	request := client.PostWithID(context.Background(), e.path, call, firstID)
	request.Header.Set("User-Agent", "")
	var wire bytes.Buffer
	_ = request.Write(&wire) // A buffer takes everything.
	return wire.Bytes()
}

// prepared is a request that is ready to be sent to one endpoint many times.
type prepared struct {
	request
	wire []byte
	idAt int
	// accepted is the hash, without its id, of the last answer that was decoded and found right.
	accepted atomic.Uint64
	seed     maphash.Seed
}

func (e endpoint) prepare(r request) *prepared {
	const head = "\r\n\r\n" + `{"jsonrpc":"2.0","id":`
	e.token = cmp.Or(r.token, e.token)
	wire := e.encode(r.Call)
	return &prepared{request: r, wire: wire, idAt: bytes.Index(wire, []byte(head)) + len(head), seed: maphash.MakeSeed()}
}

// verify decodes an answer unless, but for its id, it is the same as one that was right.
func (p *prepared) verify(body, id []byte) error {
	var hash maphash.Hash
	hash.SetSeed(p.seed)
	before, after, found := bytes.Cut(body, id)
	_, _ = hash.Write(before) // Never fails.
	_, _ = hash.Write(after)
	if found && hash.Sum64() == p.accepted.Load() {
		return nil
	}
	if _, err := p.decode(body, id); err != nil {
		return err
	}
	p.accepted.Store(hash.Sum64())
	return nil
}

// decode checks an answer, which is JSON or one server-sent event, and returns its result.
func (p *prepared) decode(body, id []byte) (json.RawMessage, error) {
	if !bytes.HasPrefix(body, []byte("{")) {
		_, body, _ = bytes.Cut(body, []byte("data:"))
	}
	var reply struct{ ID, Result json.RawMessage }
	var decoded result
	err := json.Unmarshal(body, &reply)
	if err == nil {
		err = require(bytes.Equal(reply.ID, id) && reply.Result != nil, "a result with the id "+string(id))
	}
	if err == nil {
		err = errors.Join(json.Unmarshal(reply.Result, &decoded), require(!decoded.IsError, "no error"), p.check(&decoded))
	}
	if err != nil {
		return nil, fmt.Errorf("wrong answer to %s: %w: %.400s", p.Method, err, body)
	}
	return reply.Result, nil
}

// connection does far less than http.Client, which would take more of the machine than the server does.
type connection struct {
	net.Conn
	reader *bufio.Reader
	out    []byte
	body   bytes.Buffer
}

func (e endpoint) dial(lasts time.Duration) (*connection, error) {
	conn, err := net.Dial("tcp", e.address)
	if err != nil {
		return nil, err
	}
	if e.tls != nil {
		config := e.tls.Clone()
		config.ServerName = "127.0.0.1"
		conn = tls.Client(conn, config)
	}
	return &connection{Conn: conn, reader: bufio.NewReaderSize(conn, 64<<10)}, conn.SetDeadline(time.Now().Add(lasts + timeout))
}

// roundTrip leaves the response's body in c.body.
func (c *connection) roundTrip(wire []byte) (http.Header, error) {
	if _, err := c.Write(wire); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.body.Reset()
	if _, err := c.body.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode > http.StatusAccepted {
		return nil, fmt.Errorf("HTTP %s: %.400s", response.Status, c.body.Bytes())
	}
	return response.Header, nil
}

// send sends the nth request of a run, checks the answer, and returns how long it took to arrive.
func (c *connection) send(p *prepared, n int64) (time.Duration, error) {
	c.out = append(c.out[:0], p.wire...)
	id := strconv.AppendInt(c.out[:p.idAt], firstID+n, 10)[p.idAt:]
	began := time.Now()
	if _, err := c.roundTrip(c.out); err != nil {
		return 0, err
	}
	return time.Since(began), p.verify(c.body.Bytes(), id)
}

// ask sends one request on a connection of its own, and checks the answer.
func (e endpoint) ask(r request) (json.RawMessage, http.Header, error) {
	c, err := e.dial(0)
	if err != nil {
		return nil, nil, err
	}
	defer c.Close()
	p := e.prepare(r)
	header, err := c.roundTrip(p.wire)
	if err != nil {
		return nil, nil, err
	}
	answer, err := p.decode(c.body.Bytes(), []byte(strconv.Itoa(firstID)))
	return answer, header, err
}

// openSession returns the endpoint of a new session.
func (e endpoint) openSession() (endpoint, error) {
	_, header, err := e.ask(initialize())
	if err != nil {
		return e, err
	}
	if e.session = header.Get("Mcp-Session-Id"); e.session == "" {
		return e, errors.New("initialize gave no session")
	}
	c, err := e.dial(0)
	if err != nil {
		return e, err
	}
	defer c.Close()
	_, err = c.roundTrip(e.encode(mcpclient.Call{Method: "notifications/initialized", Version: version2025}))
	return e, err
}
