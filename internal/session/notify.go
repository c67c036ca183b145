package session

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/rpc"
)

// changeSignal wakes every open stream when views may have changed. Each stream then works out for itself what its
// caller must hear, so nothing is queued, and a slow reader delays no one else.
type changeSignal struct {
	compare func(before, after *catalog.View) mcpserver.Changed

	subscribers atomic.Int64

	mu   sync.Mutex
	next chan struct{}
	// compared saves thousands of streams with the same view from each comparing it.
	compared map[viewPair]func() mcpserver.Changed
}

type viewPair struct{ before, after weak.Pointer[catalog.View] }

func newChangeSignal(compare func(before, after *catalog.View) mcpserver.Changed) *changeSignal {
	return &changeSignal{compare: compare, next: make(chan struct{}), compared: map[viewPair]func() mcpserver.Changed{}}
}

func (c *changeSignal) broadcast() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.next)
	c.next = make(chan struct{})
	clear(c.compared)
}

func (c *changeSignal) wait() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.next
}

func (c *changeSignal) between(before, after *catalog.View) mcpserver.Changed {
	if before == after {
		return mcpserver.Changed{}
	}
	pair := viewPair{weak.Make(before), weak.Make(after)}
	c.mu.Lock()
	changed := c.compared[pair]
	if changed == nil {
		changed = sync.OnceValue(func() mcpserver.Changed { return c.compare(before, after) })
		c.compared[pair] = changed
	}
	c.mu.Unlock()
	return changed()
}

func allLists() mcpserver.Changed {
	return mcpserver.Changed{Tools: true, Prompts: true, Resources: true}
}

var errCallerGone = errors.New("the caller's token expired or was revoked")

// subscriber is one stream of change notifications.
type subscriber struct {
	caller *auth.Caller
	out    rpc.MessageWriter
	// wants says which list changes the client takes. It is asked each time, since a handshake may come later.
	wants         func() mcpserver.Changed
	subscriptions *subscriptions
	// meta goes into each notification of a subscriptions/listen stream.
	meta json.RawMessage
	// eventID, if set, numbers the notifications.
	eventID func() string
	// inputClosed ends the stream on stdio, when the client has closed its input.
	inputClosed <-chan struct{}
	// missed says that the client may have missed changes, so every list is announced first.
	missed bool

	view  *catalog.View
	admin bool
}

// notifyUntilDone sends change notifications until ctx ends, the server closes, the caller's token lapses or a write fails.
func (m *Manager) notifyUntilDone(ctx context.Context, sub *subscriber) error {
	keepAlive := time.NewTicker(m.opts.KeepAlive)
	defer keepAlive.Stop()
	var expiry <-chan time.Time
	if !sub.caller.Expires.IsZero() {
		expiry = time.After(time.Until(sub.caller.Expires))
	}
	m.changes.subscribers.Add(1)
	defer m.changes.subscribers.Add(-1)
	for {
		change := m.changes.wait()
		if !m.opts.StillValid(sub.caller) {
			return errCallerGone
		}
		if err := m.notifyChanges(sub); err != nil {
			return err
		}
		select {
		case <-change:
			m.stagger()
		case <-keepAlive.C:
			if err := sub.out.KeepAlive(); err != nil {
				return err
			}
		case <-expiry:
			return errCallerGone
		case <-m.opts.Closing.Done():
			return nil
		case <-sub.inputClosed:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// stagger spreads the notifications of a change over 0.3 ms for each open stream, a few times what telling one takes.
// Thousands of writes at once would hold up every request, and the clients would all ask for the new lists together.
func (m *Manager) stagger() {
	const perStream, longest = 300 * time.Microsecond, 5 * time.Second
	time.Sleep(rand.N(1 + min(time.Duration(m.changes.subscribers.Load())*perStream, longest)))
}

func (m *Manager) notifyChanges(sub *subscriber) error {
	view, admin := m.opts.ViewOf(sub.caller)
	changed := allLists()
	if !sub.missed {
		changed = m.changes.between(sub.view, view)
		changed.Tools = changed.Tools || admin != sub.admin
	}
	sub.view, sub.admin, sub.missed = view, admin, false

	wants := sub.wants()
	for _, list := range []struct {
		due    bool
		method string
	}{
		{changed.Tools && wants.Tools, rpc.NotificationToolsChanged},
		{changed.Prompts && wants.Prompts, rpc.NotificationPromptsChanged},
		{changed.Resources && wants.Resources, rpc.NotificationResourcesChanged},
	} {
		if list.due {
			if err := m.notify(sub, list.method, ""); err != nil {
				return err
			}
		}
	}
	for _, uri := range sub.subscriptions.changed(m.currentView(sub.caller)) {
		if err := m.notify(sub, rpc.NotificationResourceUpdated, uri); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) notify(sub *subscriber, method, uri string) error {
	m.metrics.Notified(method)
	params := rpc.MustMarshal(struct {
		Meta json.RawMessage `json:"_meta,omitempty"`
		URI  string          `json:"uri,omitempty"`
	}{sub.meta, uri})
	var eventID string
	if sub.eventID != nil {
		eventID = sub.eventID()
	}
	return sub.out.Send(rpc.EncodeCall("", method, params), eventID)
}

// sessionSubscriber is for a client that is older than 2026-07-28, which takes every list change once it has shaken hands.
func (m *Manager) sessionSubscriber(caller *auth.Caller, sess *Session) *subscriber {
	view, admin := m.opts.ViewOf(caller)
	return &subscriber{
		caller: caller, out: sess.out, subscriptions: &sess.subscriptions, view: view, admin: admin, inputClosed: sess.InputClosed(),
		wants: func() mcpserver.Changed {
			if sess.handshake() == nil {
				return mcpserver.Changed{}
			}
			return allLists()
		},
	}
}

func (m *Manager) currentView(caller *auth.Caller) func() *catalog.View {
	return func() *catalog.View {
		view, _ := m.opts.ViewOf(caller)
		return view
	}
}
