// Package telemetry gives an MCP server its logs, audit trail, metrics and
// traces. Nothing in it blocks a request: what a slow or broken destination
// cannot take is dropped and counted, or the load is refused. It keeps no global state.
//
// [Telemetry.NewRecord] opens a [Record] for each message, and [Record.End] turns
// it into a span, a histogram sample and a log line.
package telemetry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/org/mcp-skills-server/telemetry/slo"
)

// DefaultMaxSkillSeries is how many skills get a series of their own.
const DefaultMaxSkillSeries = 10_000

// Options configure [New]. The zero value logs INFO to standard error as text.
// Tracing is configured by the standard OTEL_* environment variables.
type Options struct {
	// Version is the version of the program.
	Version string
	// Transport is what the server speaks. Its series start at zero.
	Transport Transport
	// Level is the lowest level logged. Audit events ignore it.
	Level zapcore.Level
	// Stderr takes the logs in place of os.Stderr.
	Stderr io.Writer
	// JSON writes JSON to Stderr in place of text.
	JSON bool
	// JSONFile names a file to which JSON logs are also appended.
	JSONFile string
	// AuditRequired makes [Record.Loaded] fail while audit events cannot be written, or have waited a second.
	AuditRequired bool
	// SlowRequest is the duration past which a request is logged with its
	// stages. Zero means the latency objective of the request's class.
	SlowRequest time.Duration
	// MaxSkillSeries caps the series that carry a skill's id. Zero means DefaultMaxSkillSeries.
	MaxSkillSeries int
	// ClientNames are counted by name, beside the well-known clients.
	ClientNames []string
	// RecordQueries logs the text of searches that miss.
	RecordQueries bool
}

// Telemetry is safe for concurrent use.
type Telemetry struct {
	Catalog   *CatalogMetrics
	Search    *SearchMetrics
	Access    *AccessMetrics
	Transport *TransportMetrics
	Sources   *SourceMetrics

	registry   *prometheus.Registry
	requests   *requestMetrics
	usage      *usage
	logs       *logs
	requestLog *requestLogger
	tracing    *tracing
	signals    *signals
	noDetails  details
	onLoad     func(Load)
	onSignal   func(Signal)
	// auditLost says that FlushAudit has given up.
	auditLost bool
}

// New starts the log writers and the trace exporter. [Telemetry.Shutdown] stops them.
// It fails only if Options.JSONFile cannot be opened.
func New(options Options) (*Telemetry, error) {
	if options.Stderr == nil {
		options.Stderr = os.Stderr
	}
	t, dropped := newMetrics(options)
	if err := t.logs.open(options, dropped); err != nil {
		return nil, fmt.Errorf("open the JSON log file: %w", err)
	}
	t.tracing = newTracing(options.Version, t.Logger("telemetry"), dropped.spans)
	return t, nil
}

// Nop returns a Telemetry that counts, but writes and exports nothing. It needs no Shutdown.
func Nop() *Telemetry {
	t, _ := newMetrics(Options{})
	t.tracing = withoutExport()
	return t
}

func newMetrics(options Options) (*Telemetry, dropCounters) {
	f := factory{prometheus.NewRegistry()}
	usage := newUsage(f, options)
	logs := &logs{level: options.Level}
	t := &Telemetry{
		Catalog:    newCatalogMetrics(f, usage),
		Search:     newSearchMetrics(f),
		Access:     newAccessMetrics(f),
		Transport:  newTransportMetrics(f, options.Transport),
		Sources:    newSourceMetrics(f),
		registry:   f.registry,
		requests:   newRequestMetrics(f, options.Transport),
		usage:      usage,
		signals:    newSignals(f, options),
		logs:       logs,
		requestLog: newRequestLogger(logs, options),
	}
	register(f, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "mcp_skills_audit_delay_seconds", Help: "How long the oldest audit event has waited to be written.",
	}, func() float64 { return t.AuditStatus().Delay.Seconds() }))
	return t, newProcessMetrics(f, options.Version)
}

// Logger returns the logger of a component, such as "server" or "discovery".
// Line breaks and control characters in messages and fields are escaped; see [Block].
func (t *Telemetry) Logger(component string) *zap.Logger {
	return zap.New(&core{logs: t.logs}).Named(component)
}

// Panicked counts and logs a panic. Call it from the deferred function that recovered, so that the stack shows the cause.
func (t *Telemetry) Panicked(ctx context.Context, serving string, cause any) {
	t.Transport.panics.Inc()
	t.Logger("mcp").Error(fmt.Sprintf("Panic while serving %s: %v", serving, cause), zap.ByteString("stack", debug.Stack()), TraceField(ctx))
}

// Stderr returns a writer to standard error that keeps its place among the log
// lines and never blocks. What it is given is written as it is.
func (t *Telemetry) Stderr() io.Writer { return statusWriter{t.logs} }

// Tracer makes spans for work outside requests, and for steps within them.
func (t *Telemetry) Tracer() trace.Tracer { return t.tracing.tracer }

// MetricsHandler serves the metrics. Exemplars go to scrapers that ask for OpenMetrics.
func (t *Telemetry) MetricsHandler() http.Handler { return metricsHandler(t.gather) }

func metricsHandler(gather prometheus.GathererFunc) http.Handler {
	return promhttp.HandlerFor(gather, promhttp.HandlerOpts{EnableOpenMetrics: true, MaxRequestsInFlight: 16, ErrorHandling: promhttp.ContinueOnError})
}

func (t *Telemetry) gather() ([]*dto.MetricFamily, error) {
	families, err := t.registry.Gather()
	families = append(families, t.usage.invocations())
	slices.SortFunc(families, func(a, b *dto.MetricFamily) int { return strings.Compare(a.GetName(), b.GetName()) })
	return families, err
}

// SLOStatus judges every objective on what this process has served since it started.
func (t *Telemetry) SLOStatus() []slo.Result {
	// Gather returns what it has beside an error, and the request metrics cannot fail.
	families, _ := t.registry.Gather()
	return slo.Evaluate(nil, families)
}

// Shutdown exports the waiting spans and then writes the waiting log lines and
// audit events. Each step gives up after two seconds. The end of ctx cuts the
// first short but not the second, so that a late shutdown keeps its audit trail.
func (t *Telemetry) Shutdown(ctx context.Context) error {
	t.tracing.shutdown(ctx)
	t.requestLog.denials.summarise()
	deadline := time.Now().Add(flushTimeout)
	for _, out := range t.logs.outputs {
		out.queue.stop()
	}
	var errs []error
	for i, out := range t.logs.outputs {
		waited := t.auditLost && i == len(t.logs.outputs)-1
		if waited || !out.queue.wait(deadline) {
			errs = append(errs, fmt.Errorf("some log lines were not written to %s", out.name))
		}
	}
	if t.logs.file != nil && errs == nil {
		_ = t.logs.file.Close() // Nowhere is left to report it.
	}
	return errors.Join(errs...)
}

const flushTimeout = 2 * time.Second
