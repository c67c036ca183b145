package telemetry

import (
	"os"
	"slices"
	"time"

	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"
)

// jsonEncoder puts the version and the process id on every line.
type jsonEncoder struct{ zapcore.Encoder }

func newJSONEncoder(version string) jsonEncoder {
	encoder := zapcore.NewJSONEncoder(zapcore.EncoderConfig{
		TimeKey: "timestamp", LevelKey: "level", NameKey: "component", MessageKey: "message",
		EncodeTime:     encodeTime,
		EncodeLevel:    func(level zapcore.Level, out zapcore.PrimitiveArrayEncoder) { out.AppendString(levelName(level)) },
		EncodeDuration: zapcore.StringDurationEncoder,
	})
	encoder.AddString("version", version)
	encoder.AddInt("pid", os.Getpid())
	return jsonEncoder{encoder}
}

// encodeTime gives milliseconds. Go formats RFC3339Nano several times faster than any other layout with a fraction, but
// drops its trailing zeros, which one more nanosecond keeps.
func encodeTime(t time.Time, out zapcore.PrimitiveArrayEncoder) {
	text := t.UTC().Truncate(time.Millisecond).Add(1).AppendFormat(make([]byte, 0, 32), time.RFC3339Nano)
	out.AppendByteString(append(text[:len(text)-len("000001Z")], 'Z'))
}

func (e jsonEncoder) EncodeEntry(entry zapcore.Entry, fields []zapcore.Field) (*buffer.Buffer, error) {
	repeated := func(field zapcore.Field) bool { return field.Key == "version" || field.Key == "pid" }
	if slices.ContainsFunc(fields, repeated) { // some log stores refuse a line with a key twice
		fields = slices.DeleteFunc(slices.Clone(fields), repeated)
	}
	return e.Encoder.EncodeEntry(entry, fields)
}
