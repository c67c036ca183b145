package middleware

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/policy"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/internal/rpc"
)

// AwaitSources holds a request whose answer a running fetch may change, and fails it rather than answer wrongly.
func AwaitSources(skills *reload.Reloader, viewOf policy.Viewer) rpc.Middleware {
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			if !skills.Lagging() || !req.IsRequest() || !readsSkills(req) {
				return next(ctx, req)
			}
			req.Async()
			reference := skillNamedBy(req)
			if err := skills.Await(ctx, func() reload.Need {
				view, admin := viewOf(auth.CallerFrom(ctx))
				need := reload.Need{Channel: view.Channel(), Explain: admin || req.Local()}
				if s, _, ok := view.Locate(reference); ok {
					need.Skills = []*catalog.Skill{s}
				} else if reference != "" {
					need.Skills = view.Resolve(reference)
					need.Unknown = len(need.Skills) == 0
				}
				return need
			}); err != nil {
				return &rpc.Response{Err: rpc.NewError(jsonrpc.CodeInternalError, err)}
			}
			return next(ctx, req)
		}
	}
}

func readsSkills(req *rpc.Request) bool {
	switch req.Method {
	case rpc.MethodCallTool, rpc.AliasCallTool:
		return !mcpserver.IsRefresh(req.Fields.Name)
	case rpc.MethodListTools, rpc.AliasListTools, rpc.MethodRead, rpc.MethodGetPrompt, "prompts/list", "resources/list",
		"resources/directory/read", "skills/list", "skills/get", "completion/complete":
		return true
	}
	return false
}

// skillNamedBy returns the name, id or URI that a request is about, or "" for a list or a search.
func skillNamedBy(req *rpc.Request) string {
	var params struct {
		Name, URI string
		Arguments struct{ Skill string }
	}
	_ = json.Unmarshal(req.Params, &params) // The handler reports bad params.
	switch {
	case params.URI != "":
		return params.URI
	case req.Method == rpc.MethodGetPrompt:
		return params.Name
	case mcpserver.IsSearch(params.Name):
		return ""
	}
	return cmp.Or(params.Arguments.Skill, params.Name)
}
