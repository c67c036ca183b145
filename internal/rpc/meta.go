package rpc

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"strconv"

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

	// text is a part of the params.
	text []byte
	// repeated says that the params give _meta twice, and others that it has members besides those above.
	repeated, others bool
}

// UnmarshalJSON keeps text, which the decoder does not copy.
func (m *Meta) UnmarshalJSON(text []byte) error {
	type members Meta
	m.text, m.repeated = text, m.text != nil
	if m.others = UnmarshalStrict(text, (*members)(m)) != nil; m.others {
		return Unmarshal(text, (*members)(m))
	}
	return nil
}

// plain reports whether all but Version, Capabilities and Client are labels, such as a progress token or a client's own id
// for the call: no answer depends on them.
func (m *Meta) plain() bool {
	if !m.others && m.TraceParent == nil && m.TraceState == nil && m.Baggage == nil {
		return !m.repeated
	}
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

// ParamsKey is a digest of the text of Plain params, less their labels. Unlike decoded members, the text also tells apart
// requests that give a member twice.
func (m *Message) ParamsKey() [sha256.Size]byte {
	return sha256.Sum256(m.appendUnlabelled(make([]byte, 0, 512)))
}

func (m *Message) appendUnlabelled(buf []byte) []byte {
	meta := &m.Fields.Meta
	if meta.text == nil {
		return append(buf, m.Params...)
	}
	start := cap(m.Params) - cap(meta.text)
	for _, part := range [...][]byte{m.Params[:start], meta.Version, meta.Capabilities, meta.Client, m.Params[start+len(meta.text):]} {
		buf = append(append(buf, part...), 0)
	}
	return buf
}
