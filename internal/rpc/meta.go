package rpc

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	exact "github.com/segmentio/encoding/json"
)

// Meta holds the members of _meta that the middleware reads.
type Meta struct {
	Version      json.RawMessage `json:"io.modelcontextprotocol/protocolVersion"`
	Capabilities json.RawMessage `json:"io.modelcontextprotocol/clientCapabilities"`
	Client       json.RawMessage `json:"io.modelcontextprotocol/clientInfo"`
	TraceParent  json.RawMessage `json:"traceparent"`
	TraceState   json.RawMessage `json:"tracestate"`
	Baggage      json.RawMessage `json:"baggage"`

	// text is a part of the params. repeated says that they give _meta twice.
	text     []byte
	repeated bool
}

// UnmarshalJSON keeps text, which the decoder does not copy.
func (m *Meta) UnmarshalJSON(text []byte) error {
	type members Meta
	m.text, m.repeated = text, m.text != nil
	return Unmarshal(text, (*members)(m))
}

// plain reports whether all but Version, Capabilities and Client are labels, such as a progress token or a client's own id
// for the call: no answer depends on them.
func (m *Meta) plain() bool {
	for tokens := exact.NewTokenizer(m.text); tokens.Next(); {
		switch {
		case tokens.IsKey && tokens.Depth == 1:
			switch key := tokens.String(); string(key) {
			case mcp.MetaKeyProtocolVersion, mcp.MetaKeyClientCapabilities, mcp.MetaKeyClientInfo:
			default:
				if bytes.Contains(key, []byte("modelcontextprotocol")) {
					return false
				}
			}
		case tokens.Kind().Class() == exact.Num:
			if _, err := strconv.ParseFloat(string(tokens.Value), 64); err != nil {
				return false // The SDK refuses a number such as 1e999.
			}
		}
	}
	return !m.repeated
}

// DescribesClient reports whether the SDK would accept what a request of 2026-07-28 says of its client.
func (m *Meta) DescribesClient() bool {
	return isObject[mcp.ClientCapabilities](m.Capabilities) && (m.Client == nil || isObject[mcp.Implementation](m.Client))
}

func isObject[T any](text []byte) bool {
	return len(text) > 0 && text[0] == '{' && Unmarshal(text, new(T)) == nil
}

// ParamsKey is the text of Plain params, less their labels. Unlike decoded members, the text also tells apart requests
// that give a member twice.
func (m *Message) ParamsKey() string {
	meta := &m.Fields.Meta
	if meta.text == nil {
		return string(m.Params)
	}
	start := cap(m.Params) - cap(meta.text)
	var key strings.Builder
	key.Grow(len(m.Params))
	for _, part := range [...][]byte{m.Params[:start], meta.Version, meta.Capabilities, meta.Client, m.Params[start+len(meta.text):]} {
		key.Write(part)
		key.WriteByte(0)
	}
	return key.String()
}
