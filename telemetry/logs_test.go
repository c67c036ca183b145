package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/org/mcp-skills-server/telemetry"
)

const traceParent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"

func TestTextAndJSONAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "log.json")
		f := start(t, telemetry.Options{Version: "1.2.3", JSONFile: path})
		f.Logger("config").Debug("below the level")
		f.Logger("server").With(zap.Int("n", 1)).Info("Starting", zap.Duration("took", time.Second), zap.Error(errors.New("a b")))
		f.Logger("discovery").Warn("Skipping x", telemetry.Block("ERR_DISCOVERY_201: Skipping\n\nWhy:\n  Skill: x"))
		fmt.Fprintln(f.Stderr(), `{"status":"ready"}`)
		f.serve(telemetry.Request{Method: "tools/call", Subject: "alice", ClientName: "Visual Studio Code", Trace: &telemetry.TraceContext{Parent: traceParent}}, func(r *telemetry.Record) {
			time.Sleep(45 * time.Millisecond)
			_ = r.Loaded(&telemetry.Load{ID: "pay/refund", Name: "refund", Digest: "sha256:abc"})
		})

		want := `[2000-01-01 00:00:00] [INFO] [server] Starting n=1 took=1s error="a b"
[2000-01-01 00:00:00] [WARNING] [discovery] Skipping x
[WARNING] ERR_DISCOVERY_201: Skipping

Why:
  Skill: x

{"status":"ready"}
[2000-01-01 00:00:00] [INFO] [mcp] Skill invoked: refund trace_id=4bf92f3577b34da6a3ce929d0e0e4736
[2000-01-01 00:00:00] [INFO] [mcp] Skill invocation complete: refund (response time: 45ms) audit=load skill=pay/refund digest=sha256:abc ` +
			`method=tools/call subject=alice client="Visual Studio Code" duration_ms=45 trace_id=4bf92f3577b34da6a3ce929d0e0e4736
`
		if diff := cmp.Diff(want, f.logs()); diff != "" {
			t.Error(diff)
		}
		file, _ := os.ReadFile(path)
		lines := jsonLines(t, string(file))
		wantJSON := map[string]any{
			"timestamp": "2000-01-01T00:00:00.000Z", "level": "WARNING", "component": "discovery", "message": "Skipping x",
			"version": "1.2.3", "pid": float64(os.Getpid()), "explanation": "ERR_DISCOVERY_201: Skipping\n\nWhy:\n  Skill: x",
		}
		if diff := cmp.Diff(wantJSON, lines[1]); diff != "" || len(lines) != 4 {
			t.Errorf("%d JSON lines; %s", len(lines), diff)
		}
	})
}

func TestJSONLinesRepeatNoKey(t *testing.T) {
	f := start(t, telemetry.Options{JSON: true, Version: "1"})
	f.Logger("server").Info("Starting", zap.String("version", "1"), zap.Int("pid", os.Getpid()), zap.String("mode", "http"))
	if line := f.logs(); strings.Count(line, `"version"`) != 1 || strings.Count(line, `"pid"`) != 1 || !strings.Contains(line, `"mode":"http"`) {
		t.Error(line)
	}
}

func FuzzCallersTextCannotForgeALine(f *testing.F) {
	f.Add("x\n[2026-01-01 00:00:00] [INFO] [mcp] Skill invoked: forged")
	f.Add("x\r\n{\"status\":\"ready\"}\u2028\u0085\x1b[2J\u202e\xff\x00")
	f.Add(strings.Repeat("é", 20000))
	lineStart := regexp.MustCompile(`(?m)^[\[{]`)
	f.Fuzz(func(t *testing.T, text string) {
		fx := start(t, telemetry.Options{SlowRequest: time.Hour})
		fx.Logger("mcp").Warn(text, zap.String("k", text), zap.Strings("list", []string{text}), telemetry.Block("ERR_X: title\n"+text))
		fx.serve(telemetry.Request{Method: text, ClientName: text, Subject: text, ClientAddress: text}, func(r *telemetry.Record) {
			r.SetTool(text)
			r.SetResource(text)
			_ = r.Loaded(&telemetry.Load{ID: text, Name: text})
			r.Fail(-32602, errors.New(text))
		})
		logs := fx.logs()
		// The warning, its block's heading, the load and the refusal.
		if got := len(lineStart.FindAllString(logs, -1)); got != 4 {
			t.Errorf("%d lines start like a log line, want 4:\n%s", got, logs)
		}
		if !utf8.ValidString(logs) || strings.ContainsFunc(logs, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("unprintable text in %q", logs)
		}
	})
}

func TestUnreadStderrDropsLogsAndKeepsAuditEvents(t *testing.T) {
	stderr := &disk{stalled: make(chan struct{})}
	f := start(t, telemetry.Options{Stderr: stderr})
	const flood = 2000
	for range flood {
		f.Logger("io").Info("filler " + strings.Repeat("x", 4000))
	}
	_ = f.load("after-the-flood")
	close(stderr.stalled)

	logs := f.logs()
	contains(t, logs, "Skill invocation complete: after-the-flood")
	written := strings.Count(logs, "filler") + strings.Count(logs, "Skill invoked")
	if dropped := f.dropped("log"); dropped == 0 || dropped+written != flood+1 || f.dropped("audit") != 0 {
		t.Errorf("%d lines written and %d dropped of %d; %d audit events dropped", written, dropped, flood+1, f.dropped("audit"))
	}
}

func TestShutdownGivesUpOnUnreadStderr(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stderr := &disk{stalled: make(chan struct{})}
		defer close(stderr.stalled)
		f := start(t, telemetry.Options{Stderr: stderr})
		_ = f.load("a")
		began := time.Now()
		if err := f.Shutdown(context.Background()); err == nil || time.Since(began) != 2*time.Second {
			t.Errorf("Shutdown returned %v after %s", err, time.Since(began))
		}
	})
}

func TestAuditEventsOutlastAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, telemetry.Options{JSON: true})
		f.stderr.setFull(true, 10)
		if err := f.load("while-full"); err != nil {
			t.Errorf("a load was refused without AuditRequired: %v", err)
		}
		time.Sleep(time.Minute)
		f.stderr.setFull(false, 0)
		time.Sleep(time.Second)

		torn, rest, _ := strings.Cut(f.stderr.String(), "\n")
		lines := jsonLines(t, rest)
		// The write may fail, and be reported, before the audit event is queued.
		if len(lines) > 1 && lines[0]["level"] == "ERROR" {
			lines[0], lines[1] = lines[1], lines[0]
		}
		if len(torn) != 10 || len(lines) != 3 || lines[1]["level"] != "ERROR" || lines[0]["skill"] != "while-full" {
			t.Errorf("after the disk was freed: %s", f.stderr)
		}
		if f.dropped("log") != 1 || f.dropped("audit") != 0 {
			t.Errorf("dropped %d log lines and %d audit events, want 1 and 0", f.dropped("log"), f.dropped("audit"))
		}
	})
}

func TestAuditRequiredRefusesUntilTheDiskIsFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, telemetry.Options{AuditRequired: true, Level: zapcore.ErrorLevel})
		f.stderr.setFull(true, 0)
		_ = f.load("first")
		synctest.Wait()
		if err := f.load("second"); !errors.Is(err, telemetry.ErrAuditUnavailable) {
			t.Errorf("a load on a full disk gave %v", err)
		}
		f.stderr.setFull(false, 0)
		time.Sleep(time.Second)
		if err := f.load("third"); err != nil {
			t.Errorf("a load after the disk was freed gave %v", err)
		}
		logs := f.logs()
		contains(t, logs, "skill=first", "skill=third")
		if strings.Count(logs, "\n") != 4 {
			t.Errorf("at level ERROR only the two audit events, the failure and its end should be written:\n%s", logs)
		}
		f.want(2, "mcp_skills_invocations_total")
	})
}

func TestLoadsAreRefusedOnceAnEventHasWaitedASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stderr := &disk{stalled: make(chan struct{})}
		defer close(stderr.stalled)
		f := start(t, telemetry.Options{Stderr: stderr, AuditRequired: true})
		served := 0
		for ; f.load("a") == nil; served++ {
			time.Sleep(100 * time.Millisecond)
		}
		if whole := f.FlushAudit(); served != 10 || whole || f.AuditStatus().Waiting != served {
			t.Errorf("%d loads served; whole: %t; %+v", served, whole, f.AuditStatus())
		}
		_ = f.Shutdown(context.Background())
	})
}

func TestOnlyDeliveredFirstPagesAreCounted(t *testing.T) {
	f := start(t, telemetry.Options{})
	load := func(continued bool, then func(*telemetry.Record)) {
		f.serve(telemetry.Request{Method: "tools/call", ClientName: "inspector-cli"}, func(r *telemetry.Record) {
			_ = r.Loaded(&telemetry.Load{ID: "a", Name: "a", Continued: continued})
			then(r)
		})
	}
	load(false, func(*telemetry.Record) {})
	load(true, func(*telemetry.Record) {})
	load(false, (*telemetry.Record).Cancelled)
	load(false, (*telemetry.Record).DiscardLoads)
	f.want(1, "mcp_skills_invocations_total", `skill="a"`)
	f.want(1, "mcp_skills_client_invocations_total", `client="mcp-inspector"`)
	logs := f.logs()
	contains(t, logs, "Skill continued: a", "Skill delivery interrupted: a")
	if strings.Count(logs, "audit=load") != 3 || strings.Count(logs, "Skill invoked") != 1 {
		t.Error(logs)
	}
}

func TestFullAuditQueue(t *testing.T) {
	const loads = 1200
	for _, required := range []bool{false, true} {
		stderr := &disk{stalled: make(chan struct{})}
		f := start(t, telemetry.Options{Stderr: stderr, AuditRequired: required})
		refused := 0
		for range loads {
			if f.load(strings.Repeat("s", 2000)) != nil {
				refused++
			}
		}
		close(stderr.stalled)
		recorded, dropped := strings.Count(f.logs(), "audit=load"), f.dropped("audit")
		if recorded+dropped+refused != loads || (refused > 0) != required || (dropped > 0) == required {
			t.Errorf("required=%v: of %d loads, %d recorded, %d dropped, %d refused", required, loads, recorded, dropped, refused)
		}
	}
}

func TestFloodsOfDenialsAreSummarised(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, telemetry.Options{JSON: true, Level: zapcore.ErrorLevel})
		refuse := func(address string) {
			f.serve(telemetry.Request{ClientAddress: address}, func(r *telemetry.Record) { r.FailHTTP(401, errors.New("expired")) })
		}
		for port := range 1000 {
			refuse(fmt.Sprintf("192.0.2.1:%d", port))
		}
		f.serve(telemetry.Request{Method: "tools/call", Subject: "bob"}, func(r *telemetry.Record) { r.Denied("pay/refund", "policy") })
		for host := range 1000 {
			refuse(fmt.Sprintf("2001:db8::%x", host))
		}
		time.Sleep(11 * time.Second)
		contains(t, f.stderr.String(), `"caller":"192.0.2.1","count":980`, `"target":"pay/refund","reason":"policy"`)
		for range 25 { // summarised by the shutdown
			refuse("192.0.2.1:1")
		}

		lines, accounted := jsonLines(t, f.logs()), 0.0
		for _, line := range lines {
			count, _ := line["count"].(float64)
			accounted += max(count, 1)
		}
		if accounted != 2026 || len(lines) > 100 {
			t.Errorf("%d lines account for %v of 2026 denials", len(lines), accounted)
		}
		f.want(2026, "mcp_skills_denials_total")
	})
}

type codedError struct{}

func (codedError) Error() string { return "ERR_MCP_300: no such tool" }
func (codedError) Block() string { return "[ERROR] ERR_MCP_300: Tool not found\n\nTo fix this issue:" }

func TestAnErrorCodeIsExplainedOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, telemetry.Options{})
		for range 90 {
			f.serve(telemetry.Request{Method: "tools/call"}, func(r *telemetry.Record) { r.Fail(-32602, codedError{}) })
			time.Sleep(time.Second)
		}
		logs := f.logs()
		if lines, blocks := strings.Count(logs, "Request refused"), strings.Count(logs, "\n[ERROR] ERR_MCP_300: Tool not found\n"); lines != 90 || blocks != 2 {
			t.Errorf("%d lines and %d blocks, want 90 and 2", lines, blocks)
		}
	})
}
