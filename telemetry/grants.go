package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap/zapcore"

	"github.com/org/mcp-skills-server/internal/clip"
)

// GrantStep is a step in the life of a login that the server brokers.
type GrantStep string

// The steps. Each is the "audit" field of its event.
const (
	GrantLogin   GrantStep = "login"
	GrantToken   GrantStep = "token"
	GrantRefresh GrantStep = "refresh"
	GrantLogout  GrantStep = "logout"
)

// GrantResult is how a step ended.
type GrantResult string

// The results.
const (
	GrantOK          GrantResult = "ok"
	GrantRefused     GrantResult = "refused"
	GrantUnavailable GrantResult = "unavailable"
)

// GrantEvent is the audit event of one step. What is not known yet is empty.
type GrantEvent struct {
	Step   GrantStep
	Result GrantResult
	// Grant is the same in every event of one login.
	Grant, Subject, Email, Client string
}

func newGrantCounters(f factory) *prometheus.CounterVec {
	grants := f.counters("mcp_skills_grants_total", "Steps of the logins that this server brokers.", "step", "result")
	for _, step := range []GrantStep{GrantLogin, GrantToken, GrantRefresh, GrantLogout} {
		for _, result := range []GrantResult{GrantOK, GrantRefused, GrantUnavailable} {
			grants.WithLabelValues(string(step), string(result))
		}
	}
	return grants
}

// Granted counts the step, and has End write its audit event.
func (r *Record) Granted(event GrantEvent) {
	r.updateDetails(func() {
		r.grant = &event
		r.request.ClientName = event.Client
		if event.Subject != "" {
			r.request.Auth, r.request.Subject = "oauth", event.Subject
		}
		r.telemetry.Access.grants.WithLabelValues(string(event.Step), string(event.Result)).Inc()
	})
}

// auditGrant limits the events of steps that failed as it does denials, since anyone can cause them.
func (rl *requestLogger) auditGrant(r *Record, now time.Time, took time.Duration) {
	event, level := r.grant, zapcore.InfoLevel
	if event.Result != GrantOK {
		if level = zapcore.WarnLevel; !rl.denials.allow(&r.request) {
			return
		}
	}
	l := rl.newLine()
	l.add("audit", string(event.Step))
	l.add("result", string(event.Result))
	l.add("grant", event.Grant)
	l.add("email", clip.Text(event.Email, maxCallerText))
	l.addRequest(r, took)
	rl.write(r, l, classAudit, level, now, "OAuth "+string(event.Step)+": "+string(event.Result))
}
