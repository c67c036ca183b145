package middleware

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

// checkHeaders holds a message to its HTTP headers, which gateways may have used to route or authorise it.
func (v validator) checkHeaders(req *rpc.Request) *jsonrpc.Error {
	// SSE has no such headers, but for the version of a stream that is opened again.
	if req.HTTP == nil || req.Transport == telemetry.TransportSSE && req.Raw != nil {
		return nil
	}
	header, msg := req.Header, req.Message
	version, stated := header.Get(rpc.HeaderVersion), msg.Fields.Meta.Version
	switch {
	case len(header[rpc.HeaderVersion]) > 1, len(header[rpc.HeaderMethod]) > 1, len(header[rpc.HeaderName]) > 1:
		return headerMismatch("An MCP header is given more than once")
	case stated != "" && stated != version && max(stated, version) >= rpc.LatestVersion:
		return headerMismatch("The MCP-Protocol-Version header is %q, but _meta says %q", clip.Name(version), clip.Name(stated))
	case version != "" && !slices.Contains(v.versions, version):
		return rpc.UnsupportedVersion(version, v.versions)
	case !req.Modern(), msg.IsResponse(), msg.Raw == nil, rpc.IsAlias(msg.Method):
		return nil
	case msg.IsNotification() && header[rpc.HeaderMethod] == nil:
		return nil
	case !msg.IsNotification() && !slices.Contains(v.methods, msg.Method):
		return nil // Refused as an unknown method.
	case !msg.IsNotification() && stated == "":
		return rpc.InvalidParams("missing or invalid _meta field %q", mcp.MetaKeyProtocolVersion)
	case header.Get(rpc.HeaderMethod) != msg.Method:
		return headerMismatch("The Mcp-Method header is %q, but the method is %q", clip.Name(header.Get(rpc.HeaderMethod)), clip.Name(msg.Method))
	}
	return checkNameHeader(header, msg)
}

func checkNameHeader(header http.Header, msg *rpc.Message) *jsonrpc.Error {
	var name string
	switch msg.Method {
	case rpc.MethodCallTool, rpc.MethodGetPrompt:
		name = msg.Fields.Name
	case rpc.MethodRead:
		name = msg.Fields.URI
	case rpc.MethodGetTask, rpc.MethodUpdateTask, rpc.MethodCancelTask:
		if header[rpc.HeaderName] == nil {
			return nil // go-sdk's client cannot send it for an extension's method.
		}
		name = msg.Fields.TaskID
	default:
		return nil
	}
	if header[rpc.HeaderName] == nil {
		return headerMismatch("%s needs the Mcp-Name header", msg.Method)
	}
	if given, ok := decodeHeaderValue(header.Get(rpc.HeaderName)); !ok || given != name {
		return headerMismatch("The Mcp-Name header is %q, but the body names %q", clip.Name(header.Get(rpc.HeaderName)), clip.Name(name))
	}
	return nil
}

func decodeHeaderValue(value string) (string, bool) {
	encoded, opened := strings.CutPrefix(value, "=?base64?")
	encoded, closed := strings.CutSuffix(encoded, "?=")
	if !opened || !closed {
		return value, true
	}
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	return string(decoded), err == nil
}

func headerMismatch(format string, args ...any) *jsonrpc.Error {
	return rpc.NewError(mcp.CodeHeaderMismatch, errcode.New(errcode.InvalidMessage, format, args...).
		WithFix("Make MCP-Protocol-Version, Mcp-Method and Mcp-Name repeat what the body says."))
}
