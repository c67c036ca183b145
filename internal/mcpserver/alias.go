package mcpserver

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/rpc"
)

type aliasTool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

type aliasTools struct {
	Tools []aliasTool `json:"tools"`
}

type aliasContent struct {
	Content string `json:"content"`
}

// Aliases is the step that answers list_tools and call_tool, the simpler forms for scripts. They know only skills, never
// page, and are answered in the order that they came.
func (s *Service) Aliases(next rpc.Handler) rpc.Handler {
	return func(ctx context.Context, req *rpc.Request) *rpc.Response {
		var result json.RawMessage
		switch call := CallFrom(ctx); req.Method {
		case rpc.AliasListTools:
			result = rpc.MustMarshal(s.aliasListTools(call))
		case rpc.AliasCallTool:
			content, err := s.aliasCallTool(ctx, call, req.Params)
			if err != nil {
				return rpc.Failure(asRPCError(ctx, err))
			}
			result = rpc.MustMarshal(aliasContent{Content: content})
		default:
			return next(ctx, req)
		}
		if ctx.Err() != nil {
			return &rpc.Response{}
		}
		return &rpc.Response{Result: result}
	}
}

func (s *Service) aliasListTools(call *Call) aliasTools {
	skills := s.skillTools(call.View).callable
	list := aliasTools{Tools: make([]aliasTool, len(skills))}
	for i, sk := range skills {
		list.Tools[i] = aliasTool{Name: call.View.ToolName(sk), Description: summary(sk)}
	}
	call.Reusable = &Reuse{}
	return list
}

func (s *Service) aliasCallTool(ctx context.Context, call *Call, params json.RawMessage) (string, error) {
	var args struct {
		Name string `json:"name"`
	}
	if json.Unmarshal(params, &args) != nil || args.Name == "" {
		return "", errcode.New(errcode.InvalidParams, "call_tool needs params.name, a string").
			WithFix(`Send "params": {"name": "…"} with a name from list_tools.`)
	}
	sk, err := s.findSkillTool(ctx, call, args.Name, jsonrpc.CodeMethodNotFound)
	if lookup, ok := errors.AsType[*lookupError](err); ok {
		lookup.message = "Method not found"
	}
	if err != nil {
		return "", err
	}
	load := call.View.Load(sk)
	if err := audit(ctx, &load); err != nil {
		return "", err
	}
	r := s.render(call, sk)
	text := withDownload(call, sk, r, r.text)
	reuseRendered(call, Reuse{tool: args.Name, load: &load})
	return text, nil
}
