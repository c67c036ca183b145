package telemetry

import (
	"regexp"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap/zapcore"
	"golang.org/x/time/rate"

	"github.com/org/mcp-skills-server/internal/clip"
)

// The kinds of Signal. Each is the "usage" field of its log line.
const (
	SignalMiss     = "miss"
	SignalFeedback = "feedback"
)

// FeedbackOutcomes lists what an agent can say of a skill.
func FeedbackOutcomes() []string { return []string{"helped", "failed", "missing"} }

const (
	// MaxSignalText bounds a note or a query, in bytes.
	MaxSignalText = 500
	feedbackBurst = 10
	feedbackEvery = time.Minute
	// trackedCallers bounds each table of callers. The least recent are forgotten.
	trackedCallers = 10_000
)

// A Signal tells skills' owners what loads cannot: a search that found nothing fitting, or an agent's feedback.
type Signal struct {
	Kind, Outcome string
	// Skill is empty unless the feedback is about one.
	Skill Load
	// Text is the note or the query. It goes nowhere but the log.
	Text string
}

type signals struct {
	recordQueries bool
	misses        prometheus.Counter
	feedback      *prometheus.CounterVec
	limits        *lru.Cache[string, *rate.Limiter]
	credentials   func() *regexp.Regexp
}

func newSignals(f factory, options Options) *signals {
	s := &signals{
		recordQueries: options.RecordQueries,
		misses:        f.counter("mcp_skills_search_misses_total", "Agents' searches that found nothing fitting."),
		feedback:      f.counters("mcp_skills_feedback_total", "Calls of send_feedback.", "outcome"),
		credentials:   sync.OnceValue(credentialPattern),
	}
	s.limits, _ = lru.New[string, *rate.Limiter](trackedCallers) // It fails only for a size under 1.
	for _, outcome := range FeedbackOutcomes() {
		s.feedback.WithLabelValues(outcome)
	}
	return s
}

func credentialPattern() *regexp.Regexp {
	return regexp.MustCompile(`(?is)-----BEGIN.*|://[^\s/]*@|\b(?:bearer|basic)\s+\S{8,}` +
		`|(?:passw(?:or)?d|pwd|secret|token|key|credential)s?["']?(?:\s*[:=]\s*|\s+is\s+)(?:"[^"]*"|'[^']*'|\S+)` +
		`|--[\w-]*(?:passw(?:or)?d|secret|token|key)\s+(?:"[^"]*"|'[^']*'|\S+)|\B(?:-u|--user)[\s=]*["']?[^\s:]+:\S+|\bauthorization["']?\s*:\s*(?:\w+\s+)?\S+` +
		`|[\w.+-]+@[\w-]+\.[\w.-]+|\d(?:[ -]?\d){8,}|[\w+/=.-]{20,}`)
}

// scrub removes what may be a credential, an address or an account number. It comes before the cut, which could hide one.
func (s *signals) scrub(text string) string {
	text = s.credentials().ReplaceAllStringFunc(clip.Text(text, 8*MaxSignalText), func(found string) string {
		// A long id or path of short lower-case words is no secret.
		for word := range strings.FieldsFuncSeq(found, func(r rune) bool { return strings.ContainsRune("/._-", r) }) {
			if len(word) > 16 || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
				return "[removed]"
			}
		}
		return found
	})
	return clip.Text(strings.Join(strings.Fields(text), " "), MaxSignalText)
}

func (r *Request) caller() string {
	host, _ := splitAddress(r.ClientAddress)
	return pick(r.Auth == "anonymous" || r.Subject == "", host, r.Subject)
}

// Signal counts and logs a miss or feedback. It reports false, and does neither, if the caller has sent too much feedback.
func (r *Record) Signal(signal Signal) (accepted bool) {
	r.updateDetails(func() {
		t := r.telemetry
		if signal.Kind == SignalFeedback {
			t.signals.limits.ContainsOrAdd(r.request.caller(), rate.NewLimiter(rate.Every(feedbackEvery), feedbackBurst))
			if limit, ok := t.signals.limits.Get(r.request.caller()); ok && !limit.Allow() {
				return
			}
			t.signals.feedback.WithLabelValues(signal.Outcome).Inc()
		} else if t.signals.misses.Inc(); !t.signals.recordQueries {
			signal.Text = ""
		}
		if accepted = true; signal.Text != "" {
			signal.Text = t.signals.scrub(signal.Text)
		}
		t.requestLog.logSignal(r, signal)
		if t.onSignal != nil {
			t.onSignal(signal)
		}
	})
	return accepted
}

// OnSignal sets what hears of each accepted signal, with its text scrubbed. Call it before the first request.
func (t *Telemetry) OnSignal(listener func(Signal)) { t.onSignal = listener }

func (rl *requestLogger) logSignal(r *Record, signal Signal) {
	l, now := rl.newLine(), time.Now()
	l.add("usage", signal.Kind)
	l.add("outcome", signal.Outcome)
	l.add("skill", signal.Skill.ID)
	l.add("skill_version", clip.Text(signal.Skill.Version, maxCallerText))
	l.add("channel", signal.Skill.Channel)
	l.add(pick(signal.Kind == SignalMiss, "query", "note"), signal.Text)
	l.addRequest(r, now.Sub(r.request.Arrived))
	rl.write(r, l, classAudit, zapcore.InfoLevel, now, pick(signal.Kind == SignalMiss, "No skill fits a search", "Feedback: "+signal.Outcome))
}
