// Package stdio frames MCP messages as lines on a process's standard streams.
package stdio

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/session"
	"github.com/org/mcp-skills-server/telemetry"
)

// Server serves one client.
type Server struct {
	Dispatcher      *rpc.Dispatcher
	Sessions        *session.Manager
	MaxMessageBytes int64
	MaxBatch        int
	// MaxUnsent is how many replies may wait for a client that does not read, before its input is no longer read.
	MaxUnsent int
	// Stopping ends the reading, at shutdown.
	Stopping context.Context
}

// Serve returns once in has ended and every reply is written, or when out fails. At shutdown the caller need not wait
// for it, since a read of stdin cannot be interrupted.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	lines := &lineWriter{out: bufio.NewWriterSize(out, 64<<10)}
	ctx = auth.WithCaller(ctx, auth.Local())
	ref, hangUp := s.Sessions.OpenLocal(ctx, lines)
	ctx = session.WithRef(ctx, ref)

	unsent := make(chan struct{}, s.MaxUnsent)
	write := func(reply rpc.Reply) error {
		if reply.Data == nil {
			return nil
		}
		unsent <- struct{}{}
		defer func() { <-unsent }()
		return lines.Send(reply.Data, "")
	}

	var work sync.WaitGroup
	var readErr error
	for reader := bufio.NewReaderSize(in, 64<<10); readErr == nil && lines.failure() == nil && s.Stopping.Err() == nil; {
		unsent <- struct{}{}
		<-unsent
		var line []byte
		line, readErr = readLine(reader, s.MaxMessageBytes)
		info := rpc.RequestInfo{Arrived: time.Now(), Transport: telemetry.TransportStdio, Out: lines}
		ref.Describe(&info)
		switch {
		case errors.Is(readErr, errLineTooLong):
			readErr = nil
			s.Dispatcher.Serve(ctx, &info, rpc.InvalidPayload(rpc.TooLarge("A message holds at most %d bytes", s.MaxMessageBytes)), write)
		case len(bytes.TrimSpace(line)) > 0:
			s.Dispatcher.Start(ctx, info, rpc.Decode(line, s.MaxBatch), work.Go, write)
		}
	}

	hangUp()
	work.Wait()
	if err := lines.failure(); err != nil {
		return fmt.Errorf("writing to the client: %w", err)
	}
	if readErr != nil && !errors.Is(readErr, io.EOF) {
		return fmt.Errorf("reading from the client: %w", readErr)
	}
	return nil
}

var errLineTooLong = errors.New("the line is too long")

// readLine returns the next line in memory of its own. A line over the limit is read to its end but not kept.
func readLine(reader *bufio.Reader, limit int64) ([]byte, error) {
	var line []byte
	var length int64
	limit += int64(len("\r\n"))
	for {
		part, err := reader.ReadSlice('\n')
		if length += int64(len(part)); length <= limit {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case length > limit:
			return nil, errLineTooLong
		default:
			return line, err
		}
	}
}

// lineWriter writes messages to stdout, whole and one to a line.
type lineWriter struct {
	mu  sync.Mutex
	out *bufio.Writer
	err atomic.Pointer[error]
}

func (l *lineWriter) Send(data []byte, _ string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.out.Write(data) // bufio keeps the error for Flush.
	_ = l.out.WriteByte('\n')
	err := l.out.Flush()
	if err != nil {
		l.err.Store(&err)
	}
	return err
}

func (l *lineWriter) KeepAlive() error { return nil }

func (l *lineWriter) failure() error {
	if err := l.err.Load(); err != nil {
		return *err
	}
	return nil
}
