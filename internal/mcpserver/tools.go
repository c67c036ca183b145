package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/telemetry"
)

// catalogTool is a tool that stays the same at any catalog size. To add one,
// build it with newTool and list it in New.
type catalogTool struct {
	definition *mcp.Tool
	adminOnly  bool
	register   func(*mcp.Server)
}

// newTool makes a catalog tool, whose input schema comes from schemaOf. The SDK
// validates the arguments and applies their defaults. An error from handle
// becomes an isError result; only an *errcode.Error shows the client its text.
func newTool[In, Out any](definition *mcp.Tool, handle mcp.ToolHandlerFor[In, Out]) catalogTool {
	withErrors := func(ctx context.Context, req *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
		result, out, err := handle(ctx, req, in)
		if _, isRPC := errors.AsType[*jsonrpc.Error](err); err != nil && !isRPC {
			err = coded(err)
		}
		return result, out, err
	}
	return catalogTool{
		definition: definition,
		register:   func(server *mcp.Server) { mcp.AddTool(server, definition, withErrors) },
	}
}

// forAdmins hides the tool from other callers, and refuses their calls.
func (t catalogTool) forAdmins() catalogTool {
	t.adminOnly = true
	return t
}

// readOnly annotates a tool that changes nothing and stays within the catalog.
func readOnly() *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
}

func (s *Service) callTool(ctx context.Context, call *Call, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	name := req.Params.Name
	if i := slices.IndexFunc(s.catalogTools, func(t catalogTool) bool { return t.definition.Name == name }); i >= 0 {
		return s.callCatalogTool(ctx, call, s.catalogTools[i], req, next)
	}
	sk, err := s.findSkillTool(ctx, call, name, jsonrpc.CodeInvalidParams)
	if err != nil {
		return nil, err
	}
	var args pageArgs
	if raw := req.Params.Arguments; len(raw) > 0 && json.Unmarshal(raw, &args) != nil {
		bad := errcode.New(errcode.InvalidParams, "The arguments are not an object with an optional string, cursor").
			WithFix("Call the tool with no arguments, or with the cursor that the previous page gave.")
		return finishedToolResult(call, toolFailure(ctx, req, bad)), nil
	}
	result, err := s.loadResult(ctx, call, req, name, sk, args.Cursor, func() string { return name + " with" })
	if err != nil {
		result = toolFailure(ctx, req, coded(err))
	}
	return finishedToolResult(call, result), nil
}

func (s *Service) callCatalogTool(ctx context.Context, call *Call, tool catalogTool, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	name := tool.definition.Name
	record := telemetry.FromContext(ctx)
	record.SetTool(name)
	if tool.adminOnly && !call.Admin {
		record.Denied(name, "not an administrator")
		denied := errcode.New(errcode.AdminRequired, "Only administrators may call %s", name)
		return finishedToolResult(call, toolFailure(ctx, req, denied)), nil
	}

	if schema, ok := tool.definition.InputSchema.(*jsonschema.Schema); ok {
		req.Params.Arguments = coerceArguments(req.Params.Arguments, schema)
	}
	answer, err := next(ctx, "tools/call", req)
	result, isToolResult := answer.(*mcp.CallToolResult)
	if err != nil || !isToolResult || result.InputRequests != nil {
		return answer, err
	}
	if failure := result.GetError(); failure != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err() // the transport reports timeouts and cancellations
		}
		result = toolFailure(ctx, req, explainFailure(tool, failure))
	}
	return finishedToolResult(call, result), nil
}

// explainFailure words the error of a catalog tool. One without a code can only
// be the SDK's refusal of the arguments, since newTool gives handlers' errors one.
func explainFailure(tool catalogTool, failure error) *errcode.Error {
	name := tool.definition.Name
	if known, ok := errors.AsType[*errcode.Error](failure); ok {
		return known
	}
	reason := strings.NewReplacer(
		`validating "arguments": `, "", "validating root: ", "", "validating /properties/", "",
		"/1 is ", " is ", ".000000", "", // the validator writes "500/1 is greater than 50.000000"
	).Replace(failure.Error())
	if strings.HasPrefix(reason, "unmarshaling arguments: ") {
		reason = "they must be a JSON object"
	}
	invalid := errcode.New(errcode.InvalidParams, "Invalid arguments: %s", clip.Text(reason, maxEchoBytes))
	if schema, ok := tool.definition.InputSchema.(*jsonschema.Schema); ok {
		return invalid.WithFix(fmt.Sprintf("Call %s again. It takes %s.", name, describeArguments(schema)))
	}
	return invalid
}
