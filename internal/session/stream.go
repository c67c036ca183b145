package session

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

// serveStream answers a GET with change notifications. However the stream ends, the client reconnects.
func (m *Manager) serveStream(ctx context.Context, req *rpc.Request) *rpc.Response {
	ref, caller := From(ctx), auth.CallerFrom(ctx)
	switch {
	case req.Transport == telemetry.TransportSSE:
		return m.openSSE(ctx, req)
	case ref.Token.ID == "":
		return m.resumeListen(ctx, req)
	case ref.Session == nil:
		// The subscriptions are with the session, but list changes can come from any replica.
		if ref.fallbackStream == nil {
			ref.fallbackStream = &subscriber{caller: caller, out: req.Out, wants: allLists, subscriptions: &subscriptions{}, eventID: rand.Text, missed: true}
		}
		_ = m.notifyUntilDone(ctx, ref.fallbackStream)
		return &rpc.Response{}
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	sub := m.sessionSubscriber(caller, ref.Session)
	sub.missed = ref.Session.claimStream(end) || req.Reopened || ref.Session.handshake().revision != sub.view.Revision()
	// Events are not replayed, but go-sdk's client gives up after a few reconnections unless it sees new event ids.
	sub.out, sub.eventID = req.Out, rand.Text
	if req.Out.KeepAlive() == nil {
		_ = m.notifyUntilDone(ctx, sub)
	}
	return &rpc.Response{}
}

// EndRelayedStreams ends a stream of another replica's session once its caller is no longer valid. The owner cannot
// always tell: it gets the caller without the token, which alone knows of the groups that it leaves out. It is a step for streams only.
func (m *Manager) EndRelayedStreams(next rpc.Handler) rpc.Handler {
	return func(ctx context.Context, req *rpc.Request) *rpc.Response {
		if !From(ctx).Remote {
			return next(ctx, req)
		}
		ctx, end := context.WithCancel(ctx)
		defer end()
		go func() {
			defer end()
			for change := m.changes.wait(); m.opts.StillValid(auth.CallerFrom(ctx)); change = m.changes.wait() {
				select {
				case <-change:
				case <-ctx.Done():
					return
				}
			}
		}()
		return next(ctx, req)
	}
}

// openSSE opens a session that lasts as long as its stream.
func (m *Manager) openSSE(ctx context.Context, req *rpc.Request) *rpc.Response {
	ctx, end := context.WithCancel(ctx)
	defer end()
	caller := auth.CallerFrom(ctx)
	sess := m.newSession(req.Transport, caller, req.Out)
	sess.claimStream(end)
	// The official TypeScript client reopens a stream that ended, naming the version agreed before, and never initializes again.
	version := req.Header.Get(rpc.HeaderVersion)
	reopened := version != "" && version < rpc.LatestVersion
	if reopened {
		sess.setHandshake(presumedHandshake(version))
	}
	if !m.store.add(sess) {
		m.metrics.Shed(telemetry.LimitSessions)
		return rpc.Overloaded("More than %d sessions are open", m.opts.MaxSessions)
	}
	// The session ends at once, also while this goroutine waits to write to a stalled client.
	defer m.Delete(sess.id)
	defer context.AfterFunc(ctx, func() { m.Delete(sess.id) })()
	req.Record.SetSession(sess.id, "", "")
	defer time.AfterFunc(m.opts.HandshakeTimeout, func() {
		if sess.handshake() == nil {
			end()
		}
	}).Stop()

	sub := m.sessionSubscriber(caller, sess)
	sub.missed = reopened
	if From(ctx).Announce(m.sealToken(sess)) == nil {
		_ = m.notifyUntilDone(ctx, sub)
	}
	return &rpc.Response{}
}
