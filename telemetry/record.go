package telemetry

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/telemetry/slo"
)

// maxCallerText bounds each name that a caller chose, in logs and spans.
const maxCallerText = 256

// maxStages bounds the record of a stream, whose token is checked again and again.
const maxStages = 32

// Request is what is known of a message when it arrives. Every field is optional.
type Request struct {
	// Arrived is when the first byte was read. It defaults to now.
	Arrived time.Time
	// Method is the JSON-RPC method, or one of the Method constants.
	Method string
	// ID is the JSON-RPC id. Notifications have none.
	ID              string
	Transport       Transport
	ProtocolVersion string
	SessionID       string
	ClientName      string
	// ClientAddress is a host, with or without a port.
	ClientAddress string
	// HTTPVersion is "1.1" or "2".
	HTTPVersion string
	// Subject is the authenticated caller.
	Subject string
	// Auth is how the caller was identified: "token", "oauth", "local" or "anonymous".
	Auth string
	// Trace wins over the trace context in Header.
	Trace  *TraceContext
	Header http.Header
	// Forwarded says that another replica received the request and takes its
	// histogram sample. Header then wins, to nest this span in that replica's.
	Forwarded bool
}

// TraceContext is the W3C trace context that came in params._meta.
type TraceContext struct{ Parent, State, Baggage string }

// Load is a skill, or one file of it, handed to a caller.
type Load struct {
	ID, Name, Digest string
	// File is the path within the skill. Empty means the skill itself.
	File string
	// SkillDigest covers all of the skill's files. Revision is its source's, Version its author's, and Channel the caller's.
	SkillDigest, Revision, Version, Channel string
	// Signer signed Revision.
	Signer string
	// Continued marks a page after the first, which is audited but not counted again.
	Continued bool
	// Reported is when a laptop says that it delivered the skill from its own copy.
	Reported time.Time
	// Unlisted marks a reported id that the caller is not offered. It is audited, but must not become a metric's label.
	Unlisted bool
}

func (l *Load) supportingFile() bool { return l.File != "" && l.File != "SKILL.md" }

type stage struct {
	name string
	// start and end count from the arrival of the request.
	start, end time.Duration
	// took leaves out the waits for a person or a model.
	took time.Duration
}

// Record gathers what happens to one request. Its methods are safe for
// concurrent use, and do nothing on a nil Record or after End.
type Record struct {
	telemetry *Telemetry
	span      trace.Span
	traceID   string
	method    *method

	mu                      sync.Mutex
	ended, measured, logged bool
	sampled, routine        bool
	// sweep marks a read that is part of going through the catalog, and so no use.
	sweep          bool
	outcome        outcome
	request        Request
	class          slo.Class
	tool, resource string
	excluded       time.Duration
	stages         []stage
	loads          []*Load
	*details       // Write to them only in updateDetails.

	// Enough for the usual request, so that it allocates nothing more.
	stageBuffer [3]stage
	loadBuffer  [1]*Load
}

// details are what few requests have. They are nil until updateDetails or End, since every request pays for the size of
// a Record.
type details struct {
	prompt                          string
	grant                           *GrantEvent
	clientRevision, offeredRevision string
	denied, deniedReason            string
	errorType                       string
	rpcCode                         int64
	httpStatus                      int
	err                             error
}

// NewRecord opens the record of a request. It only gathers: StartSpan, StartMetrics and StartLog choose what End makes of it.
func (t *Telemetry) NewRecord() *Record {
	r := &Record{telemetry: t}
	r.stages, r.loads = r.stageBuffer[:0], r.loadBuffer[:0]
	return r
}

type recordKey struct{}

// WithRecord returns a context that carries the record.
func WithRecord(ctx context.Context, r *Record) context.Context {
	return context.WithValue(ctx, recordKey{}, r)
}

// SetRequest describes the request, and may do so anew once its body has been decoded. It must come before the Start methods.
func (r *Record) SetRequest(request Request) {
	if request.Arrived.IsZero() {
		request.Arrived = time.Now()
	}
	r.update(func() {
		r.request, r.method = request, r.telemetry.requests.method(request.Method)
		r.class = r.method.class
	})
}

// StartSpan opens the request's span, from the time of its arrival. Each stage becomes a child.
func (r *Record) StartSpan(ctx context.Context) context.Context {
	r.update(func() {
		ctx, r.span = r.telemetry.tracing.start(ctx, &r.request, r.method.label)
		spanContext := r.span.SpanContext()
		r.traceID, r.sampled = spanContext.TraceID().String(), spanContext.IsSampled()
	})
	return ctx
}

// StartMetrics counts the request as in flight, and has End take its samples.
func (r *Record) StartMetrics() {
	r.update(func() {
		if r.measured = true; !r.method.streams {
			r.telemetry.requests.inFlight.Inc()
		}
	})
}

// StartLog has End write the request's log line or audit events.
func (r *Record) StartLog() { r.update(func() { r.logged = true }) }

// Start turns on all three signals.
func (r *Record) Start(ctx context.Context) context.Context {
	r.StartMetrics()
	r.StartLog()
	return r.StartSpan(ctx)
}

// FromContext returns the record of the request that ctx belongs to, or nil.
func FromContext(ctx context.Context) *Record {
	r, _ := ctx.Value(recordKey{}).(*Record)
	return r
}

func (r *Record) update(change func()) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.ended {
		change()
	}
}

func (r *Record) updateDetails(change func()) {
	r.update(func() {
		if r.details == nil {
			r.details = &details{}
		}
		change()
	})
}

// TraceID returns the id of the request's trace, which exists even if it is not sampled.
func (r *Record) TraceID() string {
	if r == nil {
		return ""
	}
	return r.traceID
}

// SetCaller names the caller, once that is known.
func (r *Record) SetCaller(auth, subject string) {
	r.update(func() { r.request.Auth, r.request.Subject = auth, subject })
}

// SetSession gives what a handshake or a session look-up revealed.
// An empty argument changes nothing.
func (r *Record) SetSession(id, protocolVersion, clientName string) {
	r.update(func() {
		r.request.SessionID = pick(id != "", id, r.request.SessionID)
		r.request.ProtocolVersion = pick(protocolVersion != "", protocolVersion, r.request.ProtocolVersion)
		r.request.ClientName = pick(clientName != "", clientName, r.request.ClientName)
	})
}

// SetTool names the tool that was called.
func (r *Record) SetTool(name string) { r.update(func() { r.tool = clip.Text(name, maxCallerText) }) }

// SetPrompt names the prompt that was asked for.
func (r *Record) SetPrompt(name string) {
	r.updateDetails(func() { r.prompt = clip.Text(name, maxCallerText) })
}

// SetResource gives the URI, or the page's path, that was asked for.
func (r *Record) SetResource(uri string) {
	r.update(func() { r.resource = clip.Text(uri, 4*maxCallerText) })
}

// SetRevisions gives the revision of the catalog that the caller says it has, and the one that it is offered.
func (r *Record) SetRevisions(had, offered string) {
	r.updateDetails(func() { r.clientRevision, r.offeredRevision = clip.Text(had, maxCallerText), offered })
}

// SetRoutine logs the request at debug level if it succeeds. It is for polls that find nothing new.
func (r *Record) SetRoutine() { r.update(func() { r.routine = true }) }

// OnLoad sets what hears of each load as its request ends. Call it before the first request.
func (t *Telemetry) OnLoad(listener func(Load)) { t.onLoad = listener }

// SetClass moves the request from its method's class to another, such as a search's.
func (r *Record) SetClass(class slo.Class) {
	r.update(func() {
		r.class = pick(r.telemetry.requests.outcomes[class] != nil, class, slo.None)
	})
}

// Stage records a step of the request that has just ended.
func (r *Record) Stage(name string, start time.Time) {
	r.update(func() {
		if len(r.stages) == maxStages {
			return
		}
		waited := pick(name == StageHandler || name == StageForward, r.excluded, 0)
		began, lasted := start.Sub(r.request.Arrived), time.Since(start)
		r.stages = append(r.stages, stage{name, began, began + lasted, max(lasted-waited, 0)})
	})
}

// Exclude takes a wait for a person or a model out of the request's latency.
func (r *Record) Exclude(wait time.Duration) { r.update(func() { r.excluded += wait }) }

// Loaded has End write the audit event of a load, and count it if the reply was written. If it returns
// ErrAuditUnavailable, the content must not be sent. Records may share a load, and never change it.
func (r *Record) Loaded(load *Load) error {
	var err error
	r.update(func() {
		if r.telemetry.requestLog.required && !r.telemetry.logs.canAudit() {
			err = ErrAuditUnavailable
			return
		}
		r.loads = append(r.loads, load)
	})
	return err
}

// DiscardLoads says that none of what was loaded will be sent.
func (r *Record) DiscardLoads() { r.update(func() { r.loads = nil }) }

// End closes the record: it takes the histogram sample, ends the span, and
// writes the log line or audit events. Only the first call counts.
func (r *Record) End() {
	r.update(func() {
		r.ended = true
		t, now := r.telemetry, time.Now()
		r.details = cmp.Or(r.details, &t.noDetails) // Nothing writes to an ended record.
		took := max(now.Sub(r.request.Arrived)-r.excluded, 0)
		t.usage.markSweeps(r, now)
		if r.span != nil && r.span.IsRecording() {
			t.tracing.end(r, now)
		}
		if r.logged {
			t.requestLog.ended(r, now, took)
		}
		if r.measured {
			t.requests.ended(r, took)
			t.usage.ended(r)
		}
		if t.onLoad != nil {
			for _, load := range r.loads {
				t.onLoad(*load)
			}
		}
	})
}

// methodName is the method as the caller wrote it.
func (r *Record) methodName() string {
	return pick(r.request.Method == "", methodUnknown, clip.Text(r.request.Method, maxCallerText))
}

// title is the method with its tool or prompt.
func (r *Record) title() string {
	if target := pick(r.tool != "", r.tool, r.prompt); target != "" {
		return r.methodName() + " " + target
	}
	return r.methodName()
}
