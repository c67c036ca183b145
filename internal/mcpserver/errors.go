package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

const (
	// maxEchoBytes bounds how much of a client's own input an error repeats.
	maxEchoBytes = 256
	// codeResourceNotFound was replaced by invalid params in 2026-07-28.
	codeResourceNotFound = -32002
)

// errorData is the data member of a JSON-RPC error.
type errorData struct {
	errcode.Data
	ToolName       string   `json:"tool_name,omitempty"`
	AvailableTools []string `json:"available_tools,omitzero"`
	URI            string   `json:"uri,omitempty"`
}

// lookupError says that a tool, prompt or resource does not exist, and what does.
type lookupError struct {
	coded     *errcode.Error
	rpcCode   int64
	message   string // replaces the message of coded if set
	name, uri string
	available []string
}

func (e *lookupError) Error() string { return e.coded.Error() }
func (e *lookupError) Unwrap() error { return e.coded }

// coded returns the errcode.Error in err. Any other error may name a server
// path, so it becomes the private cause of an internal error.
func coded(err error) *errcode.Error {
	if known, ok := errors.AsType[*errcode.Error](err); ok {
		return known
	}
	return errcode.New(errcode.Internal, "").Wrap(err)
}

// asRPCError records err, with its private cause, and returns its public form.
func asRPCError(ctx context.Context, err error) *jsonrpc.Error {
	cause := coded(err)
	wire := rpc.NewError(jsonrpc.CodeInvalidParams, cause)
	if !isCallerError(cause) {
		wire.Code = jsonrpc.CodeInternalError
	}
	if lookup, ok := errors.AsType[*lookupError](err); ok {
		wire.Code = lookup.rpcCode
		wire.Data = mustJSON(errorData{Data: cause.Data(), ToolName: lookup.name, AvailableTools: lookup.available, URI: lookup.uri})
		if lookup.message != "" {
			wire.Message = lookup.message
		}
	}
	telemetry.FromContext(ctx).Fail(wire.Code, cause)
	return wire
}

func isCallerError(err *errcode.Error) bool {
	return err.Code.Entry().Class < http.StatusInternalServerError
}

// toolFailure turns err into a result that a model can act on. Its text stands
// alone; the same facts are in _meta for programs.
func toolFailure(ctx context.Context, req *mcp.CallToolRequest, err *errcode.Error) *mcp.CallToolResult {
	record := telemetry.FromContext(ctx)
	record.FailTool(isCallerError(err))
	record.SetError(err)
	data := err.Data()
	notifyLog(ctx, req.Session, "warning", fmt.Sprintf("%s failed: %s", req.Params.Name, data.Details))

	result := textResult(fmt.Sprintf("%s (%d): %s.\nRemedy: %s", data.Code, data.Class, strings.TrimSuffix(data.Details, "."), data.Remedy))
	result.IsError = true
	result.Meta = mcp.Meta{metaPrefix + "error": data}
	return result
}
