//go:build unix

package access

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// A named pipe that is open but never read is a log collector that has stalled.
func TestAuditEventsThatDoNotFitAreCounted(t *testing.T) {
	t.Parallel()
	const batchSize = 50
	pipe := filepath.Join(t.TempDir(), "audit")
	harness.Must(t, syscall.Mkfifo(pipe, 0o600))
	collector, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	harness.Must(t, err)
	defer collector.Close()
	s := serveTeams(t, "--audit-required=false", "--log-json-file", pipe, "--log-level", "ERROR")
	// A long subject, most of which JSON must escape, fills the queue with fewer events.
	admin := s.token(t, strings.Repeat(`"`, 256), "--admin")
	dropped := func() int {
		return int(s.Metrics(t, s.as(admin)...).Sum("mcp_skills_telemetry_dropped_total", "signal", "audit"))
	}
	load := harness.Request(t, 1, "tools/call", object{"name": "style"})
	batch := "[" + strings.Repeat(load+",", batchSize-1) + load + "]"

	served := 0
	for ; dropped() == 0; served += batchSize {
		if served > 20_000 {
			t.Fatalf("%d events were queued, and none was counted as dropped", served)
		}
		harness.Equal(t, "skills served", strings.Count(s.Post(t, batch, "Authorization", "Bearer "+admin).Body, "Instructions for"), batchSize)
	}
	lost := dropped()
	collected := make(chan []byte)
	go func() {
		log, _ := io.ReadAll(collector) // A short read fails the count below.
		collected <- log
	}()
	s.Stop(t)
	harness.Equal(t, "events written and dropped", strings.Count(string(<-collected), `"audit":"load"`)+lost, served)
}

// A named pipe is a log file whose writes fail while nothing reads it, and work again once something does.
func TestLoadsAreRefusedWhileTheyCannotBeRecorded(t *testing.T) {
	t.Parallel()
	const text = "Instructions for shared/style."
	pipe := filepath.Join(t.TempDir(), "audit")
	harness.Must(t, syscall.Mkfifo(pipe, 0o600))
	attach := func() *os.File {
		collector, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		harness.Must(t, err)
		return collector
	}
	collector := attach()
	s := serveTeams(t, "--log-json-file", pipe, "--log-level", "ERROR")
	dev := s.token(t, "dev")
	harness.Must(t, collector.Close())

	served := 0
	loads := func() bool {
		body := s.load(t, dev, "style").Body
		if strings.Contains(body, text) {
			served++
			return true
		}
		harness.Contains(t, body, "ERR_MCP_316")
		return false
	}
	harness.Eventually(t, "a refusal", func() bool { return !loads() })
	for _, request := range []struct {
		method string
		params object
	}{
		{"tools/call", object{"name": "load_skill", "arguments": object{"skill": "style"}}},
		{"tools/call", object{"name": "search_and_load", "arguments": object{"query": "style"}}},
		{"tools/call", object{"name": "read_skill_file", "arguments": object{"skill": "style", "path": "SKILL.md"}}},
		{"prompts/get", object{"name": "style"}},
		{"resources/read", object{"uri": "skill://shared/style/SKILL.md"}},
		{"call_tool", object{"name": "style"}},
	} {
		body := s.ask(t, dev, request.method, request.params).Body
		harness.Contains(t, body, "ERR_MCP_316")
		harness.Lacks(t, body, text)
	}
	harness.Equal(t, "a list, which needs no record", s.sees(t, dev), sharedOnly)

	collector = attach()
	defer collector.Close()
	collected := make(chan []byte)
	go func() {
		log, _ := io.ReadAll(collector) // A short read fails the count below.
		collected <- log
	}()
	harness.Eventually(t, "loads to resume", loads)
	s.Stop(t)
	harness.Equal(t, "recorded loads", len(auditEvents(t, string(<-collected), "load")), served)
}

func TestACrashLosesAboutASecondOfAuditEvents(t *testing.T) {
	t.Parallel()
	s, address := newSite(t), harness.FreeAddress(t)
	dev := s.token(t, "dev")
	unread, stderr, err := os.Pipe()
	harness.Must(t, err)
	defer unread.Close()
	cmd := harness.Command{Args: []string{
		"--transport", "http", "--listen", address, "--skills-dir", s.skills, "--tokens-file", s.tokens, "--rate-limit", "0",
	}}.Cmd(t)
	cmd.Stderr = stderr
	harness.Must(t, errors.Join(cmd.Start(), stderr.Close()))
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	log := bufio.NewReader(unread)
	for line := ""; !strings.Contains(line, `"status":"ready"`); {
		line, err = log.ReadString('\n')
		harness.Must(t, err)
	}
	s.Server = &harness.Server{Client: &http.Client{}, Base: "http://" + address, URL: "http://" + address + "/mcp"}

	var sent, answered []time.Time
	for deadline := time.Now().Add(harness.Timeout); ; {
		began := time.Now()
		if body := s.load(t, dev, "style").Body; strings.Contains(body, "ERR_MCP_316") {
			break
		} else if began.After(deadline) {
			t.Fatalf("%d loads were served, and none refused", len(sent))
		}
		sent, answered = append(sent, began), append(answered, time.Now())
	}
	harness.Must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	rest, err := io.ReadAll(log)
	harness.Must(t, err)
	// The first lost event was queued before the load after it was answered.
	if written := strings.Count(string(rest), "audit=load"); written+1 < len(sent) {
		if exposed := sent[len(sent)-1].Sub(answered[written+1]); exposed > 2*time.Second {
			t.Errorf("loads were served for %s after the first event that was lost", exposed)
		}
	}
}

func TestTheAuditFileIsFollowedWhenRotatedOrDeleted(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "log.json")
	s := serveTeams(t, "--log-json-file", file)
	dev := s.token(t, "dev")
	for _, rotate := range []func() error{
		func() error { return nil },
		func() error { return os.Rename(file, file+".1") },
		func() error { return os.Remove(file) },
		func() error { return errors.Join(os.Rename(file, file+".2"), os.WriteFile(file, nil, 0o600)) },
	} {
		harness.Must(t, rotate())
		s.load(t, dev, "style")
		harness.Eventually(t, "one event in the file of that name", func() bool {
			log, _ := os.ReadFile(file)
			return strings.Count(string(log), `"audit":"load"`) == 1
		})
	}
}

func TestAFailedAuditFileIsReportedOnStderrAndAtExit(t *testing.T) {
	t.Parallel()
	const loads = 25
	pipe := filepath.Join(t.TempDir(), "audit")
	harness.Must(t, syscall.Mkfifo(pipe, 0o600))
	collector, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	harness.Must(t, err)
	s := serveTeams(t, "--audit-required=false", "--log-json-file", pipe, "--log-level", "ERROR")
	admin := s.token(t, "admin", "--admin")
	harness.Must(t, collector.Close())
	for range loads {
		s.load(t, admin, "style")
	}
	harness.Eventually(t, "a delay", func() bool { return s.Metrics(t, s.as(admin)...).Sum("mcp_skills_audit_delay_seconds") > 0 })
	s.Stop(t)
	harness.Contains(t, s.Stderr(), "The log cannot be written to "+pipe, "broken pipe", `"unwritten":25`)
}
