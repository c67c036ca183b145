package monitoring_test

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const dropped = "mcp_skills_telemetry_dropped_total"

func TestABrokenCollectorStallsNoRequest(t *testing.T) {
	t.Parallel()
	for name, collector := range map[string]http.HandlerFunc{
		"hangs": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
		"hangs up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"refuses":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broken := httptest.NewServer(collector)
			t.Cleanup(broken.Close)
			// An export may take an hour, so a request that waited for one would fail the test.
			server := harness.Command{Args: []string{"--demo", "--rate-limit", "0"}, Env: []string{
				"OTEL_EXPORTER_OTLP_ENDPOINT=" + broken.URL, "OTEL_BSP_MAX_QUEUE_SIZE=20", "OTEL_BSP_SCHEDULE_DELAY=10",
				"OTEL_EXPORTER_OTLP_TIMEOUT=3600000", "OTEL_BSP_EXPORT_TIMEOUT=3600000",
			}}.HTTP(t)
			const requests = 100
			for range requests {
				server.Call(t, "ping", nil).Decode(t, &struct{}{})
			}
			harness.Eventually(t, "the drops to be counted", func() bool { return server.Metrics(t).Sum(dropped, "signal", "span") >= requests })
			if exit := server.Stop(t); exit != 143 {
				t.Errorf("exit code %d", exit)
			}
			harness.Contains(t, server.Stderr(), "Spans are being dropped")
		})
	}
}

// batchOf repeats a request as often as a batch allows.
func batchOf(t *testing.T, method string, params harness.Object) string {
	t.Helper()
	var batch []string
	for id := range 50 {
		batch = append(batch, harness.Request(t, id, method, params))
	}
	return "[" + strings.Join(batch, ",") + "]"
}

func TestUnreadStderrStallsNoRequest(t *testing.T) {
	t.Parallel()
	skills, address := harness.Skills(t, "deploy"), harness.FreeAddress(t)
	unread, stderr, err := os.Pipe()
	harness.Must(t, err)
	defer unread.Close()
	defer stderr.Close()
	cmd := harness.Command{Args: []string{"--transport", "http", "--listen", address, "--skills-dir", skills, "--rate-limit", "0", "--slow-request", "1h"}}.Cmd(t)
	cmd.Stderr = stderr
	harness.Must(t, cmd.Start())
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()
	server := &harness.Server{Base: "http://" + address, URL: "http://" + address + "/mcp", Client: &http.Client{Timeout: harness.Timeout}}
	harness.Eventually(t, "the server to be ready", func() bool {
		response, err := server.Client.Get(server.Base + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})

	// Long lines fill the queue sooner.
	refused := batchOf(t, "resources/read", harness.Object{"uri": "skill://" + strings.Repeat("n", 1000)})
	harness.Eventually(t, "log lines to be dropped", func() bool {
		for range 10 {
			server.Post(t, refused)
		}
		return server.Metrics(t).Sum(dropped, "signal", "log") > 0
	})
	harness.Contains(t, server.Call(t, "tools/call", harness.Object{"name": "deploy"}).Raw, "Instructions for deploy.")
	if lost := server.Metrics(t).Sum(dropped, "signal", "audit"); lost > 0 {
		t.Errorf("logs crowded out %v audit events", lost)
	}
}

func TestStdioNeverWaitsForItsLog(t *testing.T) {
	t.Parallel()
	unread, stderr, err := os.Pipe()
	harness.Must(t, err)
	defer unread.Close()
	cmd := harness.Command{Args: []string{"--skills-dir", harness.Skills(t, "deploy")}}.Cmd(t)
	cmd.Stderr = stderr
	stdin, err := cmd.StdinPipe()
	harness.Must(t, err)
	stdout, err := cmd.StdoutPipe()
	harness.Must(t, errors.Join(err, cmd.Start(), stderr.Close()))
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	defer time.AfterFunc(harness.Timeout, func() { _ = cmd.Process.Kill() }).Stop()

	// The pipe is full after a few hundred events. A server that required them would refuse a second later.
	load, replies := harness.Request(t, 1, "call_tool", harness.Object{"name": "deploy"})+"\n", bufio.NewReader(stdout)
	var until time.Time
	for sent := 0; until.IsZero() || time.Now().Before(until); sent++ {
		if sent == 1000 {
			until = time.Now().Add(2 * time.Second)
		}
		_, err := io.WriteString(stdin, load)
		harness.Must(t, err)
		if reply, err := replies.ReadString('\n'); !strings.Contains(reply, "Instructions for deploy.") {
			t.Fatalf("load %d gave %q, %v", sent, reply, err)
		}
	}
}
