//go:build unix

package telemetry_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/telemetry"
)

// BenchmarkToolCall observes a call as a deployed server does. cpu-ns/op is the whole process's, so it includes
// the log writer, the exporter, the garbage collector and the receiver.
func BenchmarkToolCall(b *testing.B) {
	for _, format := range []string{"text", "json"} {
		b.Run(format, func(b *testing.B) {
			serveOTLP(b, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
			b.Setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
			b.Setenv("OTEL_TRACES_SAMPLER_ARG", "0.1")
			// At this rate the usual queue would drop spans, and hide their cost.
			b.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", "100000")
			file, err := os.Create(filepath.Join(b.TempDir(), "log"))
			if err != nil {
				b.Fatal(err)
			}
			defer file.Close()
			tel, err := telemetry.New(telemetry.Options{Stderr: file, JSON: format == "json", Transport: telemetry.TransportHTTP})
			if err != nil {
				b.Fatal(err)
			}
			load := telemetry.Load{ID: "payments/refund-flow", Name: "refund-flow", Digest: "sha256:" + strings.Repeat("a", 64)}
			request := telemetry.Request{
				Method: "tools/call", ID: "1", Transport: telemetry.TransportHTTP, ProtocolVersion: "2026-07-28", ClientName: "claude-code",
				ClientAddress: "192.0.2.1", Subject: "alice", Header: http.Header{"Accept": {"application/json"}},
			}

			b.ReportAllocs()
			began := cpuTime()
			for b.Loop() {
				now := time.Now()
				request.Arrived = now
				record := tel.NewRecord()
				record.SetRequest(request)
				record.Start(b.Context())
				record.Stage(telemetry.StageAuthentication, now)
				record.SetTool(load.Name)
				_ = record.Loaded(&load)
				record.Stage(telemetry.StageHandler, now)
				record.Stage(telemetry.StageWrite, now)
				record.End()
			}
			_ = tel.Shutdown(context.Background())
			b.ReportMetric(float64(cpuTime()-began)/float64(b.N), "cpu-ns/op")
			f := fixture{Telemetry: tel}
			b.ReportMetric(float64(f.dropped("log")+f.dropped("audit")+f.dropped("span"))/float64(b.N), "drops/op")
		})
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
