package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"github.com/org/mcp-skills-server/internal/devtools/launch"
)

// process is a running server. Its output goes to a file.
type process struct {
	*launch.Process
	server   *server
	endpoint endpoint
	admin    string
	// firstAnswer is the time from starting it until its first right answer.
	firstAnswer time.Duration

	log *os.File
	// traces is set for a server that must show its telemetry.
	traces   *collector
	answered int
}

// start runs a server and asks it for a skill until it answers. The caller stops it.
func (b *bench) start(ctx context.Context, s *server) (_ *process, err error) {
	addresses, err := launch.FreeAddresses(2)
	if err != nil {
		return nil, err
	}
	p := &process{server: s, endpoint: endpoint{address: addresses[0], path: "/mcp", token: b.token, tls: s.tls}, admin: addresses[1]}
	// Appending lets the file be emptied between rounds.
	if p.log, err = os.OpenFile(b.path(p.admin+".log"), os.O_RDWR|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, s.program, s.args(p.endpoint.address, p.admin)...)
	cmd.Stdout, cmd.Stderr = p.log, p.log
	// These variables would make a server differ from the one described.
	cmd.Env = append(launch.Environ("FASTMCP_", "NODE_OPTIONS=", "GOGC=", "GOMEMLIMIT="), s.env...)
	if s.observed {
		p.traces = newCollector()
		cmd.Env = append(cmd.Env, p.traces.env()...)
	}
	began := time.Now()
	if p.Process, err = launch.Start(cmd); err != nil {
		p.release()
		return nil, fmt.Errorf("starting %s, which \"make bench\" builds or installs: %w", s.name, err)
	}
	if err := p.awaitAnswer(s.first); err != nil {
		output, _ := os.ReadFile(p.log.Name()) // The error matters more.
		p.stop()
		return nil, fmt.Errorf("starting %s: %w\n%s", s.name, err, output[max(len(output)-2000, 0):])
	}
	p.firstAnswer = time.Since(began)
	return p, nil
}

func (p *process) awaitAnswer(r request) error {
	for deadline := time.Now().Add(timeout); ; {
		_, _, err := p.endpoint.ask(r)
		if refused, ok := errors.AsType[*net.OpError](err); !ok || refused.Op != "dial" || time.Now().After(deadline) {
			return err
		}
		select {
		case <-p.Done():
			return errors.New("it exited")
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func (p *process) stop() {
	p.Kill()
	p.release()
}

func (p *process) release() {
	_, _ = p.log.Close(), os.Remove(p.log.Name()) // The whole folder is removed at the end.
	if p.traces != nil {
		p.traces.Close()
	}
}

// awaitQuiet returns the process's CPU time once it has used under 5% of a core for the period. This server
// lints a large catalog in the background for minutes, at 2%, and that counts against its requests.
func (p *process) awaitQuiet(period time.Duration) (time.Duration, error) {
	before, err := cpuTime(p.PID())
	for deadline := time.Now().Add(timeout); err == nil && time.Now().Before(deadline); {
		time.Sleep(period)
		var after time.Duration
		if after, err = cpuTime(p.PID()); after-before < period/20 {
			return after, err
		}
		before = after
	}
	return 0, errors.Join(errors.New("it never became idle"), err)
}

// memory returns the resident size now and at its largest, in millions of bytes.
func (p *process) memory() (now, peak float64, err error) {
	nowBytes, peakBytes, err := launch.Memory(p.PID())
	return float64(nowBytes) / 1e6, float64(peakBytes) / 1e6, err
}
