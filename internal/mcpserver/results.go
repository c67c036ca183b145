package mcpserver

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/auth"
)

// The SDK's result types always carry cache hints, even for versions without
// them, and their nested MarshalJSON methods scan a skill's text once for each
// level. The types here are plain structs, which are encoded in one pass.

const resultComplete = "complete"

// resultHeader holds the fields that 2026-07-28 adds to results.
type resultHeader struct {
	mcp.ResultBase
	ResultType string `json:"resultType,omitempty"`
	*mcp.Cacheable
}

// header returns the header of a result that clients may not cache.
func header(call *Call) resultHeader {
	if !call.Modern() {
		return resultHeader{}
	}
	return resultHeader{ResultType: resultComplete}
}

// cacheableHeader returns the header of a list or a resource.
func (s *Service) cacheableHeader(call *Call) resultHeader {
	if !call.Modern() {
		return resultHeader{}
	}
	return s.extensionHeader(call)
}

// extensionHeader returns the header that the Skills extension asks for in every version.
func (s *Service) extensionHeader(call *Call) resultHeader {
	return resultHeader{ResultType: resultComplete, Cacheable: s.cacheHints(call)}
}

func (s *Service) cacheHints(call *Call) *mcp.Cacheable {
	scope := "public"
	loggedIn := call.Caller.Kind == auth.KindToken || call.Caller.Kind == auth.KindOAuth
	if loggedIn || call.View.Restricted() {
		scope = "private"
	}
	return &mcp.Cacheable{TTLMs: int(s.opts.CacheTTL.Milliseconds()), CacheScope: scope}
}

type listToolsResult struct {
	resultHeader
	Tools []*mcp.Tool `json:"tools"`
}

type listPromptsResult struct {
	resultHeader
	Prompts    []*mcp.Prompt `json:"prompts"`
	NextCursor string        `json:"nextCursor,omitempty"`
}

type listResourcesResult struct {
	resultHeader
	Resources  []*mcp.Resource `json:"resources"`
	NextCursor string          `json:"nextCursor,omitempty"`
}

type listTemplatesResult struct {
	resultHeader
	ResourceTemplates []*mcp.ResourceTemplate `json:"resourceTemplates"`
}

type readResourceResult struct {
	resultHeader
	Contents []resourceContents `json:"contents"`
}

// resourceContents has either Text or Blob. They are pointers since the encoder of plain loads does not know omitzero.
type resourceContents struct {
	URI      string  `json:"uri"`
	MIMEType string  `json:"mimeType"`
	Text     *string `json:"text,omitempty"`
	Blob     *[]byte `json:"blob,omitempty"`
}

type toolResult struct {
	resultHeader
	// Content holds textBlock and mcp.Content values.
	Content           []any `json:"content"`
	StructuredContent any   `json:"structuredContent,omitempty"`
	IsError           bool  `json:"isError,omitempty"`
}

type textBlock struct {
	Type        string           `json:"type"`
	Text        string           `json:"text"`
	Annotations *mcp.Annotations `json:"annotations,omitempty"`
}

// textResult returns a tool result that is only text.
func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// finishedToolResult converts a complete result to the caller's version.
func finishedToolResult(call *Call, result *mcp.CallToolResult) *toolResult {
	finished := &toolResult{resultHeader: header(call), Content: make([]any, len(result.Content)), IsError: result.IsError}
	finished.Meta = result.Meta
	if call.Version >= versionStructured {
		finished.StructuredContent = result.StructuredContent
	}
	for i, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			finished.Content[i] = textBlock{Type: "text", Text: text.Text, Annotations: text.Annotations}
		} else {
			finished.Content[i] = content
		}
	}
	return finished
}
