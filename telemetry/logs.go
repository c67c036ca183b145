package telemetry

import (
	"context"
	"io"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"
	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"

	"github.com/org/mcp-skills-server/internal/clip"
)

const (
	blockKey   = "explanation"
	traceKey   = "trace_id"
	maxMessage = 8 << 10
)

// Block attaches the multi-line form of an error to a log line. Text logs print
// it below the line, headed by the level; JSON logs hold it as "explanation".
func Block(text string) zap.Field { return zap.String(blockKey, text) }

// TraceField ties a log line to the trace of ctx. It adds nothing outside a trace.
func TraceField(ctx context.Context) zap.Field {
	if id := trace.SpanContextFromContext(ctx).TraceID(); id.IsValid() {
		return zap.String(traceKey, id.String())
	}
	return zap.Skip()
}

type entryEncoder interface {
	EncodeEntry(zapcore.Entry, []zapcore.Field) (*buffer.Buffer, error)
}

type output struct {
	name    string
	encoder entryEncoder
	queue   *queue
}

// logs sends each line to standard error and, if there is one, the JSON file. The last of these holds the audit trail.
type logs struct {
	level   zapcore.Level
	outputs []output
	file    *logFile
}

func (l *logs) open(options Options, dropped dropCounters) (err error) {
	var encoder entryEncoder = textEncoder{buffer.NewPool()}
	if options.JSON {
		encoder = newJSONEncoder(options.Version)
	}
	if options.JSONFile == "" {
		l.addOutput("standard error", options.Stderr, encoder, dropped)
		return nil
	}
	if l.file, err = openLogFile(options.JSONFile); err != nil {
		return err
	}
	// A copy that is lost from standard error leaves no gap in the audit trail.
	l.addOutput("standard error", options.Stderr, encoder, dropCounters{logs: dropped.logs, audit: dropped.logs})
	l.addOutput(options.JSONFile, l.file, newJSONEncoder(options.Version), dropped)
	return nil
}

func (l *logs) addOutput(name string, w io.Writer, encoder entryEncoder, dropped dropCounters) {
	drop := func(class logClass) { pick(class.audit(), dropped.audit, dropped.logs).Inc() }
	l.outputs = append(l.outputs, output{name, encoder, newQueue(w, drop, func(failure error) {
		if failure == nil {
			l.report(zapcore.WarnLevel, "The log can be written to "+name+" again")
		} else {
			l.report(zapcore.ErrorLevel, "The log cannot be written to "+name+"; audit events wait, and other lines are lost", zap.Error(failure))
		}
	})})
}

// report writes about the outputs themselves, at any log level. On one that fails, the line is tried until it works again.
func (l *logs) report(level zapcore.Level, message string, fields ...zapcore.Field) {
	entry := zapcore.Entry{Level: level, Time: time.Now(), LoggerName: "telemetry", Message: message}
	for _, out := range l.outputs {
		out.write(classStatus, entry, fields)
	}
}

func (l *logs) enabled(level zapcore.Level) bool { return level >= l.level && len(l.outputs) > 0 }

func (l *logs) write(class logClass, entry zapcore.Entry, fields []zapcore.Field) {
	entry.Message = clip.Text(entry.Message, maxMessage)
	for i, out := range l.outputs {
		out.write(pick(class == classPromised && i < len(l.outputs)-1, classAudit, class), entry, fields)
	}
}

func (o output) write(class logClass, entry zapcore.Entry, fields []zapcore.Field) {
	line, err := o.encoder.EncodeEntry(entry, fields)
	if err != nil {
		o.queue.drop(class)
		return
	}
	o.queue.add(class, entry.Time, line.Bytes())
	line.Free()
}

func levelName(level zapcore.Level) string {
	switch {
	case level <= zapcore.DebugLevel:
		return "DEBUG"
	case level == zapcore.InfoLevel:
		return "INFO"
	case level == zapcore.WarnLevel:
		return "WARNING"
	default:
		return "ERROR"
	}
}

// core connects zap loggers to the outputs.
type core struct {
	logs   *logs
	fields []zapcore.Field
}

func (c *core) Enabled(level zapcore.Level) bool { return c.logs.enabled(level) }

func (c *core) With(fields []zapcore.Field) zapcore.Core {
	return &core{c.logs, slices.Concat(c.fields, fields)}
}

func (c *core) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if !c.Enabled(entry.Level) {
		return checked
	}
	return checked.AddCore(entry, c)
}

func (c *core) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	if len(c.fields) > 0 {
		fields = slices.Concat(c.fields, fields)
	}
	c.logs.write(classLog, entry, fields)
	return nil
}

// Sync does nothing, because it must not block. Telemetry.Shutdown flushes.
func (*core) Sync() error { return nil }

type statusWriter struct{ logs *logs }

func (w statusWriter) Write(text []byte) (int, error) {
	if len(w.logs.outputs) > 0 {
		w.logs.outputs[0].queue.add(classStatus, time.Now(), text)
	}
	return len(text), nil
}
