package middleware

import (
	"encoding/base64"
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
	msg, versions, methods, names := req.Message, req.Header[rpc.HeaderVersion], req.Header[rpc.HeaderMethod], req.Header[rpc.HeaderName]
	version, method, stated := strings.Join(versions, ""), strings.Join(methods, ""), msg.Fields.Meta.Version
	switch {
	case max(len(versions), len(methods), len(names)) > 1:
		return headerMismatch("An MCP header is given more than once")
	case stated != "" && stated != version && max(stated, version) >= rpc.LatestVersion:
		return headerMismatch("The MCP-Protocol-Version header is %q, but _meta says %q", clip.Name(version), clip.Name(stated))
	case version != "" && !slices.Contains(v.versions, version):
		return rpc.UnsupportedVersion(version, v.versions)
	case !req.Modern(), msg.IsResponse(), msg.Raw == nil, rpc.IsAlias(msg.Method):
		return nil
	case msg.IsNotification() && methods == nil:
		return nil
	case !msg.IsNotification() && !slices.Contains(v.methods, msg.Method):
		return nil // Refused as an unknown method.
	case !msg.IsNotification() && stated == "":
		return rpc.InvalidParams("missing or invalid _meta field %q", mcp.MetaKeyProtocolVersion)
	case method != msg.Method:
		return headerMismatch("The Mcp-Method header is %q, but the method is %q", clip.Name(method), clip.Name(msg.Method))
	}
	return checkNameHeader(names, msg)
}

func checkNameHeader(names []string, msg *rpc.Message) *jsonrpc.Error {
	var name string
	switch msg.Method {
	case rpc.MethodCallTool, rpc.MethodGetPrompt:
		name = msg.Fields.Name
	case rpc.MethodRead:
		name = msg.Fields.URI
	case rpc.MethodGetTask, rpc.MethodUpdateTask, rpc.MethodCancelTask:
		if names == nil {
			return nil // go-sdk's client cannot send it for an extension's method.
		}
		name = msg.Fields.TaskID
	default:
		return nil
	}
	if names == nil {
		return headerMismatch("%s needs the Mcp-Name header", msg.Method)
	}
	if given, ok := decodeHeaderValue(names[0]); !ok || given != name {
		return headerMismatch("The Mcp-Name header is %q, but the body names %q", clip.Name(names[0]), clip.Name(name))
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
