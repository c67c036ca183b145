package telemetry

import (
	"os"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"
)

// jsonEncoder puts the version and the process id on every line.
type jsonEncoder struct{ zapcore.Encoder }

func newJSONEncoder(version string) jsonEncoder {
	encoder := zapcore.NewJSONEncoder(zapcore.EncoderConfig{
		TimeKey: "timestamp", LevelKey: "level", NameKey: "component", MessageKey: "message",
		EncodeTime:     newTimeEncoder(),
		EncodeLevel:    func(level zapcore.Level, out zapcore.PrimitiveArrayEncoder) { out.AppendString(levelName(level)) },
		EncodeDuration: zapcore.StringDurationEncoder,
	})
	encoder.AddString("version", version)
	encoder.AddInt("pid", os.Getpid())
	return jsonEncoder{encoder}
}

// newTimeEncoder formats each millisecond once, since that takes as long as the rest of a short line.
func newTimeEncoder() zapcore.TimeEncoder {
	type formatted struct {
		millis int64
		text   string
	}
	var last atomic.Pointer[formatted]
	return func(t time.Time, out zapcore.PrimitiveArrayEncoder) {
		known := last.Load()
		if known == nil || known.millis != t.UnixMilli() {
			known = &formatted{t.UnixMilli(), t.UTC().Format("2006-01-02T15:04:05.000Z")}
			last.Store(known)
		}
		out.AppendString(known.text)
	}
}

func (e jsonEncoder) EncodeEntry(entry zapcore.Entry, fields []zapcore.Field) (*buffer.Buffer, error) {
	repeated := func(field zapcore.Field) bool { return field.Key == "version" || field.Key == "pid" }
	if slices.ContainsFunc(fields, repeated) { // some log stores refuse a line with a key twice
		fields = slices.DeleteFunc(slices.Clone(fields), repeated)
	}
	return e.Encoder.EncodeEntry(entry, fields)
}
