package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

// The protocol versions that changed the shape of an answer. Versions are
// dates, so they compare as strings.
const (
	versionAudio      = "2025-03-26" // audio content, tool annotations
	versionStructured = "2025-06-18" // structured output, resource links, titles, elicitation
	versionModern     = "2026-07-28" // cache hints, multi round-trip requests
)

// Call is all that a handler knows about the request's sender. SelectView makes
// one for each request.
type Call struct {
	Caller *auth.Caller
	Admin  bool
	// Local is set on stdio, where the client shares the server's disk.
	Local bool
	// View is the only way to the skills.
	View *catalog.View
	// ProjectRoot is the absolute folder that a local client works in.
	ProjectRoot string
	// Version is the protocol version of the request.
	Version string
	// Memory is where a handler reserves a file before reading it.
	Memory *rpc.ReplyMemory
	// Reusable is set by a handler whose result depends only on View, Admin,
	// Version and the request's parameters. Log notifications are not part of
	// the result, so a client that asked for them must reach the handler.
	Reusable *Reuse

	// Linked holds the ids of the skills whose link markers are in the result, in order.
	Linked []string
}

// Modern reports whether the request speaks 2026-07-28 or later.
func (c *Call) Modern() bool { return c.Version >= versionModern }

type callKey struct{}

// WithCall returns a context for the handler of call.
func WithCall(ctx context.Context, call *Call) context.Context {
	return context.WithValue(ctx, callKey{}, call)
}

// CallFrom returns the context's Call, or nil.
func CallFrom(ctx context.Context) *Call {
	call, _ := ctx.Value(callKey{}).(*Call)
	return call
}

// Reuse is what has to be recorded each time that a stored answer is sent
// again. Its zero value suits a list.
type Reuse struct {
	tool, prompt, resource string
	load                   *telemetry.Load
	linked                 []string
}

// Replay repeats the telemetry and audit of an earlier answer. An error
// means that the answer must not be sent.
func (reuse *Reuse) Replay(ctx context.Context, call *Call) *jsonrpc.Error {
	call.Linked = reuse.linked
	record := telemetry.FromContext(ctx)
	switch {
	case reuse.tool != "":
		record.SetTool(reuse.tool)
	case reuse.prompt != "":
		record.SetPrompt(reuse.prompt)
	case reuse.resource != "":
		record.SetResource(reuse.resource)
	}
	if reuse.load == nil {
		return nil
	}
	if err := audit(ctx, reuse.load); err != nil {
		return asRPCError(ctx, err)
	}
	return nil
}
