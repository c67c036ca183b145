package session

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/rpc"
)

// subscriptions are the resources that one client follows, each with the digest that the client last heard of. Views
// are taken under the lock, so that a reload between a subscription and a check is never missed.
type subscriptions struct {
	mu      sync.Mutex
	digests map[string]string
}

const maxSubscribedURILength = 4 << 10

// add fails with errcode.ToolNotFound or errcode.TooManySubscriptions.
func (subs *subscriptions) add(uri string, view func() *catalog.View, limit int) *errcode.Error {
	subs.mu.Lock()
	defer subs.mu.Unlock()
	digest, visible := mcpserver.ResourceDigest(view(), uri)
	_, already := subs.digests[uri]
	switch {
	case !visible || len(uri) > maxSubscribedURILength:
		return errcode.New(errcode.ToolNotFound, "Resource not found: %q", clip.Name(uri)).
			WithFix("Subscribe to a URI from resources/list.")
	case already:
		return nil
	case len(subs.digests) >= limit:
		return tooManySubscriptions(limit)
	case subs.digests == nil:
		subs.digests = map[string]string{}
	}
	subs.digests[uri] = digest
	return nil
}

func tooManySubscriptions(limit int) *errcode.Error {
	return errcode.New(errcode.TooManySubscriptions, "A client may follow at most %d resources", limit)
}

func (subs *subscriptions) remove(uri string) {
	subs.mu.Lock()
	defer subs.mu.Unlock()
	delete(subs.digests, uri)
}

func (subs *subscriptions) all() []string {
	subs.mu.Lock()
	defer subs.mu.Unlock()
	return slices.Sorted(maps.Keys(subs.digests))
}

// changed returns the URIs whose content differs from the last time. One that was removed or hidden counts once.
func (subs *subscriptions) changed(view func() *catalog.View) []string {
	subs.mu.Lock()
	defer subs.mu.Unlock()
	var uris []string
	current := view()
	for uri, known := range subs.digests {
		if digest, _ := mcpserver.ResourceDigest(current, uri); digest != known {
			subs.digests[uri] = digest
			uris = append(uris, uri)
		}
	}
	slices.Sort(uris)
	return uris
}

// subscribe answers resources/subscribe and resources/unsubscribe.
func (m *Manager) subscribe(ctx context.Context, req *rpc.Request) *rpc.Response {
	ref, uri := From(ctx), req.Fields.URI
	switch {
	case uri == "":
		return rpc.Failure(rpc.InvalidParams("%s needs a uri", req.Method))
	case req.Method == rpc.MethodUnsubscribe:
		if ref.Session != nil {
			ref.Session.subscriptions.remove(uri)
		}
		return rpc.EmptyResult()
	case ref.Session == nil:
		return needsSession(ref, req.Method)
	}
	err := ref.Session.subscriptions.add(uri, m.currentView(auth.CallerFrom(ctx)), m.opts.MaxSubscriptions)
	switch {
	case err == nil:
		return rpc.EmptyResult()
	case err.Code == errcode.ToolNotFound:
		return rpc.Failure(rpc.NewError(rpc.CodeResourceNotFound, err))
	default:
		return rpc.Failure(rpc.NewError(jsonrpc.CodeInvalidParams, err))
	}
}
