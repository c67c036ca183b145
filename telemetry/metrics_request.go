package telemetry

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/org/mcp-skills-server/telemetry/slo"
)

// Values of Request.Method for what has no JSON-RPC method: a client's answer to
// a request of the server's, and HTTP requests that carry no message.
const (
	MethodResponse      = "response"
	MethodStream        = "http/stream"
	MethodDeleteSession = "http/delete"
	MethodWebhook       = "http/webhook"
	MethodPreflight     = "http/preflight"
	MethodMetadata      = "web/metadata"
	MethodPage          = "web/page"
	MethodLogin         = "web/login"
	MethodIndex         = "web/index"
	MethodReport        = "web/report"
	MethodDownload      = "web/download"
)

// The stages of a request. Other names reach spans and logs, but no histogram.
const (
	StageAuthentication = "authentication"
	StageHandler        = "handler"
	StageForward        = "forward"
	StageWrite          = "write"
)

const (
	methodListen = "subscriptions/listen"
	// methodUnknown labels a request that was refused before its method was read.
	methodUnknown = "unknown"
)

// methodsByClass is the allow-list of methods, each under its default class.
func methodsByClass() map[slo.Class][]string {
	return map[slo.Class][]string{
		slo.Init: {"initialize", "server/discover"},
		slo.List: {
			"tools/list", "prompts/list", "resources/list", "resources/templates/list", "skills/list",
			"resources/directory/read", "list_tools",
		},
		slo.Call: {"tools/call", "call_tool", "prompts/get", "resources/read", "skills/get"},
		slo.Ping: {"ping"},
		slo.Web:  {MethodPage, MethodLogin, MethodIndex, MethodDownload, MethodReport, MethodMetadata},
		slo.None: {
			"completion/complete", "logging/setLevel", "resources/subscribe", "resources/unsubscribe", methodListen,
			"tasks/get", "tasks/update", "tasks/cancel", "requests/cancel", "notifications/initialized",
			"notifications/cancelled", "notifications/progress", "notifications/roots/list_changed",
			MethodResponse, MethodStream, MethodDeleteSession, MethodWebhook, MethodPreflight, methodUnknown, other,
		},
	}
}

// outcome says whether a request spends error budget. Higher values override lower ones.
type outcome uint8

const (
	outcomeOK outcome = iota
	outcomeCancelled
	outcomeCallerError
	outcomeServerError
	outcomeCount
)

func (o outcome) String() string {
	return [...]string{"ok", "cancelled", "caller_error", "server_error"}[o]
}

type method struct {
	label   string
	class   slo.Class
	streams bool
}

type seriesKey struct {
	method, network, errorType string
	class                      slo.Class
}

type requestMetrics struct {
	methods  map[string]*method
	outcomes map[slo.Class]*[outcomeCount]prometheus.Counter
	stages   map[string]prometheus.Observer
	inFlight prometheus.Gauge
	denials  prometheus.Counter
	duration *prometheus.HistogramVec

	// series spares each request the vector's checking and hashing of labels.
	mu     sync.RWMutex
	series map[seriesKey]prometheus.Observer
}

func newRequestMetrics(f factory, transport Transport) *requestMetrics {
	m := &requestMetrics{
		methods:  map[string]*method{},
		outcomes: map[slo.Class]*[outcomeCount]prometheus.Counter{},
		stages:   map[string]prometheus.Observer{},
		series:   map[seriesKey]prometheus.Observer{},
		inFlight: f.gauge("mcp_server_requests_in_flight", "Requests being answered, streams apart."),
		denials:  f.counter("mcp_skills_denials_total", "Requests denied by login, policy or rate limit."),
		duration: f.histograms(slo.OperationMetric,
			"Time from the arrival of a message until its reply is written, less waits for a person or a model.",
			slo.Buckets(), "mcp_method_name", "network_transport", "error_type", "slo"),
	}
	total := f.counters(slo.RequestsMetric, "Messages, by whether they spend error budget.", "slo", "outcome")
	for _, class := range slo.Classes() {
		m.outcomes[class] = new([outcomeCount]prometheus.Counter)
		for o := range outcomeCount {
			m.outcomes[class][o] = total.WithLabelValues(string(class), o.String())
		}
	}
	stages := f.histograms("mcp_server_stage_duration_seconds", "Time that requests spent in each stage.", slo.Buckets(), "stage")
	for _, name := range []string{StageAuthentication, StageHandler, StageForward, StageWrite} {
		m.stages[name] = stages.WithLabelValues(name)
	}
	byClass := methodsByClass()
	for class, names := range byClass {
		for _, name := range names {
			m.methods[name] = &method{name, class, name == methodListen || name == MethodStream}
		}
	}
	if transport != "" {
		m.startAtZero(byClass, transport)
	}
	return m
}

// startAtZero creates the series behind the latency objectives, because rate()
// cannot see the first sample of a series that appears with it.
func (m *requestMetrics) startAtZero(byClass map[slo.Class][]string, transport Transport) {
	for _, objective := range slo.Objectives() {
		if objective.Class == "" {
			continue
		}
		names, ok := byClass[objective.Class]
		if !ok {
			names = []string{"tools/call"}
		}
		for _, name := range names {
			m.histogram(seriesKey{method: name, network: transport.network(), class: objective.Class})
		}
	}
}

func (m *requestMetrics) method(name string) *method {
	if known, ok := m.methods[name]; ok {
		return known
	}
	return m.methods[pick(name == "", methodUnknown, other)]
}

func (m *requestMetrics) histogram(key seriesKey) prometheus.Observer {
	m.mu.RLock()
	series, ok := m.series[key]
	m.mu.RUnlock()
	if !ok {
		series = m.duration.WithLabelValues(key.method, key.network, key.errorType, string(key.class))
		m.mu.Lock()
		m.series[key] = series
		m.mu.Unlock()
	}
	return series
}

// ended needs r.mu.
func (m *requestMetrics) ended(r *Record, took time.Duration) {
	if !r.method.streams {
		m.inFlight.Dec()
	}
	if r.denied != "" {
		m.denials.Inc()
	}
	if r.request.Forwarded {
		return
	}
	m.outcomes[r.class][r.outcome].Inc()
	series := m.histogram(seriesKey{r.method.label, r.request.Transport.network(), r.errorType, r.class})
	// An exemplar of an unsampled trace would be a link to nothing.
	if withExemplar, ok := series.(prometheus.ExemplarObserver); ok && r.sampled {
		withExemplar.ObserveWithExemplar(took.Seconds(), prometheus.Labels{traceKey: r.traceID})
	} else {
		series.Observe(took.Seconds())
	}
	for _, stage := range r.stages {
		// Streams and refreshes last as long as they like, and would drown the other samples.
		if histogram, ok := m.stages[stage.name]; ok && (r.class != slo.None || stage.name == StageAuthentication) {
			histogram.Observe(stage.took.Seconds())
		}
	}
}
