package telemetry

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/time/rate"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/telemetry/slo"
)

const (
	slowLinesPerSecond = 10
	// explainEvery spaces the multi-line form of each error code.
	explainEvery = time.Minute
)

// requestLogger writes the log lines and audit events of requests. Its methods that
// take a Record need that record's lock.
type requestLogger struct {
	logs      *logs
	required  bool
	denials   *denials
	slowAfter map[slo.Class]time.Duration
	slowLines *rate.Limiter
	lines     sync.Pool // of *line

	mu        sync.Mutex
	explained map[string]time.Time // by error code, of which there is a fixed table
}

func newRequestLogger(logs *logs, options Options) *requestLogger {
	rl := &requestLogger{
		logs:      logs,
		required:  options.AuditRequired,
		denials:   &denials{logs: logs},
		slowAfter: map[slo.Class]time.Duration{},
		slowLines: rate.NewLimiter(slowLinesPerSecond, 10*slowLinesPerSecond),
		lines:     sync.Pool{New: func() any { return new(line) }},
		explained: map[string]time.Time{},
	}
	for _, objective := range slo.Objectives() {
		if objective.Class != "" && rl.slowAfter[objective.Class] == 0 {
			rl.slowAfter[objective.Class] = objective.Threshold
		}
	}
	if options.SlowRequest > 0 {
		for _, class := range slo.Classes() {
			rl.slowAfter[class] = options.SlowRequest
		}
	}
	return rl
}

// line gathers the fields of one log line.
type line struct{ fields []zap.Field }

func (l *line) add(key, value string) {
	if value != "" {
		l.fields = append(l.fields, zap.String(key, value))
	}
}

func (l *line) addMillis(key string, d time.Duration) {
	l.fields = append(l.fields, zap.Float64(key, float64(d.Microseconds())/1000))
}

// addRequest says who asked for what, and how it ended.
func (l *line) addRequest(r *Record, took time.Duration) {
	l.add("method", r.methodName())
	l.add("resource", r.resource)
	l.add("subject", clip.Text(r.request.Subject, maxCallerText))
	l.add("auth", r.request.Auth)
	l.add("client", clip.Text(r.request.ClientName, maxCallerText))
	l.add("address", clip.Text(r.request.ClientAddress, maxCallerText))
	l.add("error_type", r.errorType)
	if r.err != nil {
		l.add("error", clip.Text(r.err.Error(), 4*maxCallerText))
	}
	if r.request.Forwarded {
		l.fields = append(l.fields, zap.Bool("forwarded", true))
	}
	l.addMillis("duration_ms", took)
}

func (rl *requestLogger) newLine() *line {
	l, _ := rl.lines.Get().(*line)
	return l
}

func (rl *requestLogger) write(r *Record, l *line, class logClass, level zapcore.Level, now time.Time, message string) {
	l.add(traceKey, r.traceID)
	rl.logs.write(class, zapcore.Entry{Level: level, Time: now, LoggerName: "mcp", Message: message}, l.fields)
	clear(l.fields)
	l.fields = l.fields[:0]
	rl.lines.Put(l)
}

func (rl *requestLogger) ended(r *Record, now time.Time, took time.Duration) {
	for _, load := range r.loads {
		if r.outcome == outcomeOK && r.class != slo.Web && !load.Continued && rl.logs.enabled(zapcore.InfoLevel) {
			rl.write(r, rl.newLine(), classLog, zapcore.InfoLevel, now, "Skill invoked: "+clip.Text(load.Name, maxCallerText))
		}
	}
	if rl.logs.enabled(zapcore.DebugLevel) {
		rl.write(r, rl.newLine(), classLog, zapcore.DebugLevel, now, "Response time: "+strconv.FormatInt(took.Milliseconds(), 10)+"ms")
	}
	for _, load := range r.loads {
		rl.auditLoad(r, load, now, took)
	}
	if r.grant != nil {
		rl.auditGrant(r, now, took)
	}
	switch {
	case r.grant != nil && r.request.Method == MethodLogin:
	case r.denied != "":
		rl.auditDenial(r, now, took)
	case len(r.loads) == 0 || r.outcome != outcomeOK:
		rl.logRequest(r, now, took)
	}
	if limit := rl.slowAfter[r.class]; limit > 0 && took > limit && !r.method.streams {
		rl.logSlow(r, now, took)
	}
}

func timed(event, name string, took time.Duration) string {
	return event + name + " (response time: " + strconv.FormatInt(took.Milliseconds(), 10) + "ms)"
}

func (rl *requestLogger) auditLoad(r *Record, load *Load, now time.Time, took time.Duration) {
	l := rl.newLine()
	l.add("audit", "load")
	l.add("skill", load.ID)
	l.add("file", load.File)
	l.add("digest", load.Digest)
	l.add("skill_digest", load.SkillDigest)
	l.add("revision", load.Revision)
	l.add("skill_version", clip.Text(load.Version, maxCallerText))
	l.add("signer", load.Signer)
	l.add("channel", load.Channel)
	if !load.Reported.IsZero() {
		l.add("reported_at", load.Reported.UTC().Format(time.RFC3339))
	}
	event := "Skill invocation complete: "
	switch {
	case r.outcome != outcomeOK:
		event = "Skill delivery interrupted: "
	case load.supportingFile():
		event = "Skill file read: "
	case load.Continued:
		event = "Skill continued: "
	}
	if r.sweep {
		l.fields = append(l.fields, zap.Bool("sweep", true))
	}
	if load.Continued {
		l.fields = append(l.fields, zap.Bool("continued", true))
	}
	l.addRequest(r, took)
	rl.write(r, l, pick(rl.required, classPromised, classAudit), zapcore.InfoLevel, now, timed(event, load.Name, took))
}

func (rl *requestLogger) auditDenial(r *Record, now time.Time, took time.Duration) {
	if !rl.denials.allow(&r.request) {
		return
	}
	l := rl.newLine()
	l.add("audit", "denial")
	l.add("target", r.denied)
	l.add("reason", r.deniedReason)
	l.addRequest(r, took)
	rl.write(r, l, classAudit, zapcore.WarnLevel, now, "Access denied: "+r.denied)
}

func (rl *requestLogger) logRequest(r *Record, now time.Time, took time.Duration) {
	level, event := zapcore.InfoLevel, "Request complete: "
	switch r.outcome {
	case outcomeCancelled:
		event = "Request cancelled: "
	case outcomeCallerError:
		level, event = zapcore.WarnLevel, "Request refused: "
	case outcomeServerError:
		level, event = zapcore.ErrorLevel, "Request failed: "
	default:
		level = pick(r.routine, zapcore.DebugLevel, level)
		if strings.HasPrefix(r.method.label, "notifications/") {
			event = "Notification received: "
		}
	}
	if !rl.logs.enabled(level) {
		return
	}
	l := rl.newLine()
	l.addRequest(r, took)
	l.add("client_revision", r.clientRevision)
	l.add("revision", r.offeredRevision)
	l.add(blockKey, rl.explain(r.err, now))
	rl.write(r, l, classLog, level, now, timed(event, r.title(), took))
}

// explain returns the multi-line form of an error whose text starts with its
// code, unless that code was explained lately.
func (rl *requestLogger) explain(err error, now time.Time) string {
	if err == nil {
		return ""
	}
	var explainer interface {
		error
		Block() string
	}
	if !errors.As(err, &explainer) {
		return ""
	}
	code, _, _ := strings.Cut(explainer.Error(), ":")
	if !strings.HasPrefix(code, "ERR_") {
		return ""
	}
	rl.mu.Lock()
	due := now.Sub(rl.explained[code]) >= explainEvery
	if due {
		rl.explained[strings.Clone(code)] = now
	}
	rl.mu.Unlock()
	if !due {
		return ""
	}
	block := explainer.Block()
	return pick(strings.HasPrefix(block, "["), "", "[ERROR] ") + block
}

func (rl *requestLogger) logSlow(r *Record, now time.Time, took time.Duration) {
	if !rl.logs.enabled(zapcore.WarnLevel) || !rl.slowLines.AllowN(now, 1) {
		return
	}
	l := rl.newLine()
	l.add("slo", string(r.class))
	for _, stage := range r.stages {
		l.addMillis(stage.name+"_ms", stage.took)
	}
	if r.excluded > 0 {
		l.addMillis("excluded_ms", r.excluded)
	}
	l.addRequest(r, took)
	l.fields = append(l.fields, zap.Bool("sampled", r.sampled))
	rl.write(r, l, classLog, zapcore.WarnLevel, now, timed("Slow request: ", r.title(), took))
}
