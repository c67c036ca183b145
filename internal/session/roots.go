package session

import (
	"context"
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/rpc"
)

const (
	// rootsTimeout is how long after asking for roots a request still waits for them.
	rootsTimeout = time.Second
	// rootsInput names the roots among the inputs that a 2026-07-28 request can be asked for.
	rootsInput = "projectRoot"
)

// clientRoots is the project root of a stdio session: the configured one, or else the client's first root.
type clientRoots struct {
	fallback string

	mu        sync.Mutex
	root      string
	askedAt   time.Time
	answered  chan struct{}
	pendingID string
}

func (r *clientRoots) current() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.root == "" {
		return r.fallback
	}
	return r.root
}

func (m *Manager) adoptRoots(r *clientRoots, result json.RawMessage) {
	var listed struct {
		Roots []struct {
			URI string `json:"uri"`
		} `json:"roots"`
	}
	root := ""
	if rpc.Unmarshal(result, &listed) == nil && len(listed.Roots) > 0 {
		root = localPath(listed.Roots[0].URI)
	}
	r.mu.Lock()
	r.root = root
	r.mu.Unlock()
	m.log.Debug("Project root after asking the client: " + r.current())
}

// localPath returns the absolute path in a file: URI, or "".
func localPath(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" || parsed.Host != "" && parsed.Host != "localhost" {
		return ""
	}
	path := filepath.FromSlash(parsed.Path)
	if withDrive := strings.TrimPrefix(path, `\`); filepath.VolumeName(withDrive) != "" {
		path = withDrive
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return filepath.Clean(path)
}

// askForRoots sends roots/list to a client older than 2026-07-28 that offers roots.
func (m *Manager) askForRoots(sess *Session) {
	client, _ := sess.State()
	if !m.opts.AskForRoot || client == nil || sess.roots == nil || client.Capabilities.RootsV2 == nil {
		return
	}
	answered := make(chan struct{})
	id, ok := sess.Expect(func(answer *rpc.Message) {
		var response struct {
			Result json.RawMessage `json:"result"`
		}
		_ = rpc.Unmarshal(answer.Raw, &response) // An error leaves no result, and so no root.
		m.adoptRoots(sess.roots, response.Result)
		close(answered)
	})
	if !ok {
		return
	}
	r := sess.roots
	r.mu.Lock()
	superseded := r.pendingID
	r.askedAt, r.answered, r.pendingID = time.Now(), answered, id
	r.mu.Unlock()
	sess.Forget(superseded)
	_ = sess.out.Send(rpc.EncodeCall(id, rpc.MethodListRoots, nil), "") // A broken stdout ends the session.
}

// ProjectRoot is the step that tells handlers the folder that a stdio client works in. A 2026-07-28 client cannot be
// sent a request, so its first call is answered with a request for input instead.
func (m *Manager) ProjectRoot(next rpc.Handler) rpc.Handler {
	return func(ctx context.Context, req *rpc.Request) *rpc.Response {
		if !req.Local() {
			return next(ctx, req)
		}
		r := From(ctx).Session.roots
		if m.opts.AskForRoot && (req.Method == rpc.MethodCallTool || req.Method == rpc.MethodGetPrompt) {
			if !req.Modern() {
				r.await(ctx, req)
			} else if !m.takeRootsInput(r, req) && offersRoots(req.Message) && r.firstAsking() {
				return &rpc.Response{Result: rpc.MustMarshal(struct {
					ResultType    string              `json:"resultType"`
					InputRequests mcp.InputRequestMap `json:"inputRequests"`
				}{"input_required", mcp.InputRequestMap{rootsInput: &mcp.ListRootsParams{}}})}
			}
		}
		mcpserver.CallFrom(ctx).ProjectRoot = r.current()
		return next(ctx, req)
	}
}

func (r *clientRoots) await(ctx context.Context, req *rpc.Request) {
	r.mu.Lock()
	answered, timeout := r.answered, rootsTimeout-time.Since(r.askedAt)
	r.mu.Unlock()
	if answered == nil || timeout <= 0 {
		return
	}
	req.Async()
	began := time.Now()
	select {
	case <-answered:
	case <-time.After(timeout):
	case <-From(ctx).Session.InputClosed():
	case <-ctx.Done():
	}
	req.Record.Exclude(time.Since(began))
}

// firstAsking is true until the client has once answered with its roots.
func (r *clientRoots) firstAsking() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.askedAt.IsZero()
}

func offersRoots(msg *rpc.Message) bool {
	var capabilities struct {
		Roots *mcp.RootCapabilities `json:"roots"`
	}
	return rpc.Unmarshal(msg.Fields.Meta.Capabilities, &capabilities) == nil && capabilities.Roots != nil
}

// takeRootsInput adopts the roots in a retried request, and removes them, since the handler did not ask.
func (m *Manager) takeRootsInput(r *clientRoots, req *rpc.Request) bool {
	var params, inputs map[string]json.RawMessage
	if req.Plain || rpc.Unmarshal(req.Params, &params) != nil || rpc.Unmarshal(params["inputResponses"], &inputs) != nil || inputs[rootsInput] == nil {
		return false
	}
	m.adoptRoots(r, inputs[rootsInput])
	r.mu.Lock()
	r.askedAt = time.Now()
	r.mu.Unlock()
	delete(params, "inputResponses")
	req.Params = rpc.MustMarshal(params)
	return true
}
