package mcpserver

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

// A PlainLoad asks for the first page of one skill, by a current name and with no other argument. Nearly all requests do.
type PlainLoad struct {
	Skill *catalog.Skill
	// tool is empty for resources/read.
	tool, reference string
}

// ParsePlainLoad reports false for any other request.
func ParsePlainLoad(view *catalog.View, msg *rpc.Message) (load PlainLoad, ok bool) {
	if msg.Method == rpc.MethodRead {
		load.reference = msg.Fields.URI
		sk, file, found := locateFile(view, load.reference)
		load.Skill = sk
		return load, found && file.Path == skillFile
	}
	if msg.Method != rpc.MethodCallTool {
		return load, false
	}
	load.tool = msg.Fields.Name
	switch arguments := msg.Fields.Arguments; {
	case load.tool == toolLoad:
		var args struct {
			Skill json.RawMessage `json:"skill"`
		}
		if rpc.UnmarshalStrict(arguments, &args) != nil {
			return load, false
		}
		load.reference = rpc.Text(args.Skill)
		if matches := view.Resolve(load.reference); len(matches) == 1 {
			load.Skill = matches[0]
		}
	case arguments == nil || string(arguments) == "{}":
		load.Skill, _ = view.ByToolName(load.tool)
		load.reference = load.tool
	}
	return load, load.Skill != nil && load.Skill.ModelInvocable && !slices.Contains(view.Renamed(load.reference), load.Skill)
}

// AnswerPlainLoad gives the SDK's answer without the SDK, whose session and goroutines cost more than the load itself.
// The result is encoded in buffer.
func (s *Service) AnswerPlainLoad(ctx context.Context, load PlainLoad, buffer *[]byte) *rpc.Response {
	call := CallFrom(ctx)
	var result mcp.Result
	var text string
	if load.tool == "" {
		read, err := s.readResource(ctx, call, &mcp.ReadResourceRequest{Params: &mcp.ReadResourceParams{URI: load.reference}})
		if err != nil {
			return rpc.Failure(asRPCError(ctx, err))
		}
		result, text = read, *read.Contents[0].Text
		read.Contents[0].Text = new("")
	} else {
		request, nextCall := &mcp.CallToolRequest{Params: &mcp.CallToolParamsRaw{Name: load.tool}}, continueByLoadSkill(load.Skill)
		if load.tool != toolLoad {
			nextCall = func() string { return load.tool + " with" }
		}
		telemetry.FromContext(ctx).SetTool(load.tool)
		loaded, err := s.loadResult(ctx, call, request, load.reference, load.Skill, "", nextCall)
		if err != nil {
			loaded = toolFailure(ctx, request, coded(err))
		}
		page, _ := loaded.Content[0].(*mcp.TextContent)
		text, page.Text = page.Text, ""
		result = finishedToolResult(call, loaded)
	}
	if call.Modern() {
		result.SetMeta(s.serverMeta)
	}
	*buffer = rpc.AppendResult(*buffer, result, text)
	return &rpc.Response{Result: *buffer}
}
