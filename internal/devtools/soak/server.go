package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/org/mcp-skills-server/internal/devtools/launch"
)

// requestTimeout bounds every wait for something that must happen.
const requestTimeout = time.Minute

// server is the program under test.
type server struct {
	*launch.Process
	url, adminURL string
	// tokens are of two callers: the one that misbehaves, and an ordinary one.
	hostileToken, ordinaryToken string

	log serverLog
}

// startServer runs the binary as it is deployed: with tokens, metrics, tracing and INFO logs.
func startServer(ctx context.Context, opts options, dir string, flags, env []string) (*server, error) {
	var hostile, ordinary string
	tokensFile := filepath.Join(dir, "tokens.yaml")
	for subject, token := range map[string]*string{"hostile": &hostile, "ordinary": &ordinary} {
		create := exec.CommandContext(ctx, opts.binary, "token", "create", "--subject", subject, "--tokens-file", tokensFile)
		create.Env = []string{}
		output, err := create.Output()
		if err != nil {
			return nil, fmt.Errorf("making a token with %s: %w; run make build, or name the server with -binary", opts.binary, err)
		}
		*token = strings.TrimSpace(string(output))
	}

	s, err := launchServer(ctx, opts, dir, append([]string{"--listen", "127.0.0.1:0", "--skills-dir", filepath.Join(dir, "skills"), "--tokens-file", tokensFile}, flags...), env)
	if err == nil {
		s.hostileToken, s.ordinaryToken = hostile, ordinary
	}
	return s, err
}

func launchServer(ctx context.Context, opts options, dir string, flags, env []string) (*server, error) {
	s := &server{log: serverLog{ready: make(chan []byte, 1), ended: make(chan struct{})}}
	cmd := exec.Command(opts.binary, append([]string{
		"--transport", "http", "--admin-listen", "127.0.0.1:0", "--pprof",
		// The rate limit would turn each flood away before it reached what is under test.
		"--rate-limit", "1000000",
		"--session-idle-timeout", opts.timeout(30 * time.Second).String(),
		"--read-timeout", opts.timeout(10 * time.Second).String(),
		"--write-timeout", opts.timeout(10 * time.Second).String(),
	}, flags...)...)
	// The runtime is set as the chart sets it.
	cmd.Env = append([]string{"HOME=" + dir, fmt.Sprintf("GOMEMLIMIT=%d", opts.memoryCap/10*9), "GODEBUG=adaptivestackstart=0"}, env...)
	stderr, output, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stderr = output
	s.Process, err = launch.Start(cmd)
	output.Close()
	go s.log.read(stderr)
	if err != nil {
		return nil, err
	}

	select {
	case line := <-s.log.ready:
		var ready struct{ URL, AdminURL string }
		if err = json.Unmarshal(line, &ready); err == nil {
			s.url, s.adminURL = strings.TrimSuffix(ready.URL, "/mcp"), ready.AdminURL
			return s, nil
		}
	case <-s.Done():
		err = errors.New("it exited")
	case <-time.After(requestTimeout):
		err = errors.New("it wrote no ready line")
	case <-ctx.Done():
		err = ctx.Err()
	}
	s.kill()
	return nil, fmt.Errorf("starting the server: %w\n%s", err, s.log.tail())
}

func (s *server) address() string { return strings.TrimPrefix(s.url, "http://") }

func (s *server) kill() {
	s.Kill()
	s.log.stalled.Store(false)
	<-s.log.ended
}

// stop asks the server to shut down, and fails unless it does so cleanly.
func (s *server) stop() error {
	exit, err := s.Stop(requestTimeout)
	if err == nil && exit != 128+int(syscall.SIGTERM) {
		<-s.log.ended
		return fmt.Errorf("%s\n%s", s.State(), s.log.tail())
	}
	return err
}

// serverLog takes the server's standard error, as a log shipper would.
type serverLog struct {
	ready chan []byte
	ended chan struct{}
	// stalled stops the reading, so that the server's writes block.
	stalled      atomic.Bool
	bytes, lines atomic.Int64

	mu   sync.Mutex
	last [20][]byte
}

func (l *serverLog) read(stderr io.ReadCloser) {
	defer close(l.ended)
	defer stderr.Close()
	lines := bufio.NewReaderSize(stderr, 64<<10)
	for {
		for l.stalled.Load() {
			time.Sleep(10 * time.Millisecond)
		}
		line, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
		if bytes.HasPrefix(line, []byte(launch.ReadyPrefix)) && len(l.ready) == 0 {
			l.ready <- bytes.Clone(line)
		}
		l.bytes.Add(int64(len(line)))
		l.mu.Lock()
		slot := &l.last[(l.lines.Add(1)-1)%int64(len(l.last))]
		*slot = append((*slot)[:0], line...)
		l.mu.Unlock()
	}
}

func (l *serverLog) tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	oldest := l.lines.Load() % int64(len(l.last))
	return string(bytes.Join(l.last[oldest:], nil)) + string(bytes.Join(l.last[:oldest], nil))
}
