// Command floor is a bare net/http server: it decodes a request and writes stored bytes.
//
//	floor ADDRESS ANSWERS.json
//
// It uses the server's own JSON decoder, which is faster than encoding/json, and its pace of the collector, and it too sends
// a reply in one write.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"

	"github.com/segmentio/encoding/json"

	"github.com/org/mcp-skills-server/internal/gcpace"
)

const largestRequest = 1 << 20

type requestKey struct{ Version, Method, Target string }

type floor struct {
	results map[requestKey][]byte
	buffers sync.Pool
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: floor ADDRESS ANSWERS.json")
	}
	var answers []struct {
		requestKey
		Result []byte
	}
	data, err := os.ReadFile(os.Args[2])
	if err := errors.Join(err, json.Unmarshal(data, &answers)); err != nil {
		log.Fatal(err)
	}
	f := &floor{results: map[requestKey][]byte{}, buffers: sync.Pool{New: func() any { return new([]byte) }}}
	for _, answer := range answers {
		f.results[answer.requestKey] = answer.Result
	}
	gcpace.Start()
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	server := &http.Server{Handler: f, ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}}
	log.Fatal(server.Serve(bufferedListener{listener}))
}

func (f *floor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
		Params struct {
			Name string `json:"name"`
			URI  string `json:"uri"`
		} `json:"params"`
	}
	body := make([]byte, min(max(r.ContentLength, 0), largestRequest))
	if _, err := io.ReadFull(r.Body, body); err != nil || json.Unmarshal(body, &request) != nil {
		http.Error(w, "not JSON", http.StatusBadRequest)
		return
	}
	result, ok := f.results[requestKey{r.Header.Get("Mcp-Protocol-Version"), request.Method, request.Params.Name + request.Params.URI}]
	if !ok {
		http.NotFound(w, r)
		return
	}
	buffer, _ := f.buffers.Get().(*[]byte)
	defer f.buffers.Put(buffer)
	reply := append(append((*buffer)[:0], `{"jsonrpc":"2.0","id":`...), request.ID...)
	*buffer = append(append(append(reply, `,"result":`...), result...), '}')
	w.Header()["Content-Type"] = []string{"application/json"}
	w.Header()["Content-Length"] = []string{strconv.Itoa(len(*buffer))}
	conn, _ := r.Context().Value(connKey{}).(*bufferedConn)
	conn.holding = true
	_, _ = w.Write(*buffer) // The client has gone.
	_ = http.NewResponseController(w).Flush()
	_, _ = conn.Conn.Write(conn.held)
	conn.holding, conn.held = false, conn.held[:0]
}

type connKey struct{}

type bufferedListener struct{ net.Listener }

func (l bufferedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &bufferedConn{Conn: conn}, err
}

type bufferedConn struct {
	net.Conn
	holding bool
	held    []byte
}

func (c *bufferedConn) Write(data []byte) (int, error) {
	if !c.holding {
		return c.Conn.Write(data)
	}
	c.held = append(c.held, data...)
	return len(data), nil
}
