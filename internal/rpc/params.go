package rpc

import (
	"bytes"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/telemetry"
)

const maxPlainParams = 2 << 10

// Fields are the members of params that the middleware reads.
type Fields struct {
	Name, URI, TaskID string
	Arguments         json.RawMessage
	Meta              Meta
}

// Meta holds the members of _meta that the middleware reads.
type Meta struct {
	Version              string
	Capabilities, Client json.RawMessage
	Trace                *telemetry.TraceContext

	// text is a part of the params.
	text []byte
}

func (m *Message) decodeParams(params json.RawMessage) {
	m.Plain = len(params) <= maxPlainParams
	if params == nil || string(params) == "null" {
		return
	}
	m.Params = params
	objects := isObject(params)
	for name, value := range members(params) {
		switch string(name) {
		case "name":
			m.Fields.Name = Text(value)
		case "uri":
			m.Fields.URI = Text(value)
		case "arguments":
			m.Fields.Arguments = value
		case "cursor": // No step reads it, but a page is as Plain as the first.
		case "_meta":
			objects = objects && (isObject(value) || string(value) == "null")
			m.decodeMeta(value)
		case "taskId":
			m.Fields.TaskID = Text(value)
			m.Plain = false
		default:
			m.Plain = false
		}
	}
	m.Plain = m.Plain && objects
	if !objects && m.ID != nil {
		m.Err = InvalidParams(`"params" and its "_meta" must be JSON objects`)
	}
}

// decodeMeta leaves the message Plain if all but the version and the client's description are labels, such as a
// progress token or a client's own id for the call: no answer depends on them.
func (m *Message) decodeMeta(text json.RawMessage) {
	meta := &m.Fields.Meta
	if meta.text != nil {
		m.Plain = false // _meta came twice.
	}
	meta.text = text
	for name, value := range members(text) {
		switch string(name) {
		case mcp.MetaKeyProtocolVersion:
			meta.Version = Text(value)
			m.Plain = m.Plain && meta.Version != ""
			continue
		case mcp.MetaKeyClientCapabilities:
			meta.Capabilities = value
			continue
		case mcp.MetaKeyClientInfo:
			meta.Client = value
			continue
		case "traceparent":
			meta.trace().Parent = Text(value)
		case "tracestate":
			meta.trace().State = Text(value)
		case "baggage":
			meta.trace().Baggage = Text(value)
		}
		m.Plain = m.Plain && isLabel(name, value)
	}
}

func isLabel(name, value []byte) bool {
	// A label such as 1e999 is left for the SDK to refuse.
	return !bytes.Contains(name, []byte("modelcontextprotocol")) && (value[0] == '"' || Unmarshal(value, new(any)) == nil)
}

// AppendParams appends the text of Plain params, less their labels. Unlike decoded members, the text also tells apart
// requests that give a member twice.
func (m *Message) AppendParams(buf []byte) []byte {
	meta := &m.Fields.Meta
	if meta.text == nil {
		return append(buf, m.Params...)
	}
	start := cap(m.Params) - cap(meta.text)
	for _, part := range [...][]byte{m.Params[:start], meta.Capabilities, meta.Client, m.Params[start+len(meta.text):]} {
		buf = append(append(buf, part...), 0)
	}
	return append(buf, meta.Version...)
}

func (m *Meta) trace() *telemetry.TraceContext {
	if m.Trace == nil {
		m.Trace = &telemetry.TraceContext{}
	}
	return m.Trace
}

func (m *Meta) clientName() (client string) {
	for name, value := range members(m.Client) {
		if string(name) == "name" && value[0] == '"' {
			client = clip.Name(Text(value))
		}
	}
	return client
}

// DescribesClient reports whether the SDK would accept what a request of 2026-07-28 says of its client.
func (m *Meta) DescribesClient() bool {
	return decodesAs[mcp.ClientCapabilities](m.Capabilities) && (m.Client == nil || decodesAs[mcp.Implementation](m.Client))
}

func decodesAs[T any](text []byte) bool { return isObject(text) && Unmarshal(text, new(T)) == nil }
