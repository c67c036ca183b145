package rpc

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	exact "github.com/segmentio/encoding/json"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
)

// Decoded JSON takes many times the memory of its text, so its shape is limited as well as its size.
const (
	maxDepth    = 64
	maxValues   = 100_000
	maxIDLength = 256
)

const maxPlainParams = 2 << 10

// go-sdk decodes with the same library and matches keys by exact case. Doing likewise means that the middleware and
// the handlers can never read one message in two ways.
const decodeFlags = exact.DontMatchCaseInsensitiveStructFields | exact.DontCopyRawMessage

// Message is one JSON-RPC message from a client, decoded only as far as routing needs.
type Message struct {
	// Raw is nil for a message that stands for an HTTP request with no body.
	Raw    []byte
	ID     json.RawMessage // nil for a notification
	Method string          // empty for a response
	Params json.RawMessage
	Fields Fields
	// StatedVersion is the protocol version in _meta, or "".
	StatedVersion string
	// Plain says that Params is short, and holds nothing that could change the answer but Fields.
	Plain bool
	// Err is why the message cannot be served.
	Err *jsonrpc.Error
}

// Fields are the members of params that the middleware reads.
type Fields struct {
	Name      json.RawMessage `json:"name"`
	URI       json.RawMessage `json:"uri"`
	TaskID    json.RawMessage `json:"taskId"`
	Cursor    json.RawMessage `json:"cursor"`
	Arguments json.RawMessage `json:"arguments"`
	Meta      Meta            `json:"_meta"`
}

// IsResponse reports whether the message answers a request of the server's.
func (m *Message) IsResponse() bool { return m.Method == "" && m.Err == nil }

// IsNotification reports whether the message takes no response.
func (m *Message) IsNotification() bool {
	return m.ID == nil && m.Raw != nil && m.Method != "" && m.Err == nil
}

// IsRequest reports whether the client waits for a response.
func (m *Message) IsRequest() bool { return m.ID != nil && !m.IsResponse() }

func (m *Message) clientName() string {
	if m.Fields.Meta.Client == nil {
		return ""
	}
	var client struct {
		Name string `json:"name"`
	}
	_ = Unmarshal(m.Fields.Meta.Client, &client) // The SDK refuses a malformed one.
	return clip.Name(client.Name)
}

// Payload is the content of one stdio line or one HTTP body.
type Payload struct {
	Raw      []byte
	Messages []*Message
	Batch    bool
}

// InvalidPayload stands for content that could not be read.
func InvalidPayload(err *jsonrpc.Error) Payload { return Payload{Messages: []*Message{{Err: err}}} }

// Decode never fails: what cannot be served becomes a message with an Err, to be observed and answered.
func Decode(data []byte, maxBatch int) Payload {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")))
	depth, values, topLevel := measure(data)
	switch {
	case depth > maxDepth:
		return InvalidPayload(TooLarge("The message is nested more than %d levels deep", maxDepth))
	case values > maxValues:
		return InvalidPayload(TooLarge("The message holds more than %d values", maxValues))
	}
	// Decoding an object checks all of it, so only what does not decode needs checking by itself.
	single := decodeMessage(data)
	switch {
	case single.Raw == nil && !json.Valid(data):
		return InvalidPayload(Errorf(jsonrpc.CodeParseError, errcode.InvalidMessage, "The message is not valid JSON"))
	case data[0] != '[':
		return Payload{Raw: data, Messages: []*Message{single}}
	case topLevel > maxBatch:
		return InvalidPayload(TooLarge("A batch holds at most %d messages", maxBatch))
	}
	var items []json.RawMessage
	if err := Unmarshal(data, &items); err != nil || len(items) == 0 {
		return InvalidPayload(InvalidRequest("A batch needs at least one message"))
	}
	batch := Payload{Raw: data, Batch: true, Messages: make([]*Message, len(items))}
	for i, item := range items {
		batch.Messages[i] = decodeMessage(item)
	}
	return batch
}

// measure returns the depth of JSON text, about how many values it holds, and how many its outermost container holds.
func measure(data []byte) (deepest, values, topLevel int) {
	depth, topLevel := 0, 1
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
			values++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		case ',':
			values++
			if depth == 1 {
				topLevel++
			}
		}
	}
	return deepest, values, topLevel
}

func decodeMessage(data []byte) *Message {
	var envelope struct {
		JSONRPC json.RawMessage `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Method  json.RawMessage `json:"method"`
		Params  json.RawMessage `json:"params"`
		Result  json.RawMessage `json:"result"`
		Error   json.RawMessage `json:"error"`
	}
	isObject := len(data) > 0 && data[0] == '{'
	if isObject {
		rest, err := exact.Parse(data, &envelope, decodeFlags)
		isObject = err == nil && len(rest) == 0
	}
	if !isObject {
		return &Message{Err: InvalidRequest("A message must be a JSON object")}
	}
	msg := &Message{Raw: data, Method: Text(envelope.Method)}
	if validID(envelope.ID) {
		msg.ID = envelope.ID
	}
	switch {
	case string(envelope.JSONRPC) != `"2.0"` && Text(envelope.JSONRPC) != "2.0":
		msg.Err = InvalidRequest(`A message needs "jsonrpc": "2.0"`)
	case envelope.Method == nil && (envelope.Result != nil || envelope.Error != nil):
		// A response is never answered, not even a malformed one.
	case msg.Method == "":
		msg.Err = InvalidRequest(`A request needs a "method" that is a string`)
	case envelope.ID != nil && msg.ID == nil:
		msg.Err = InvalidRequest(`"id" must be an integer or a string of at most %d bytes`, maxIDLength)
	default:
		msg.decodeParams(envelope.Params)
	}
	return msg
}

func (m *Message) decodeParams(params json.RawMessage) {
	if params == nil || string(params) == "null" {
		m.Plain = true
		return
	}
	m.Params = params
	if UnmarshalStrict(params, &m.Fields) == nil {
		m.Plain = len(params) <= maxPlainParams && m.Fields.Meta.plain()
	} else if m.Fields = (Fields{}); Unmarshal(params, &m.Fields) != nil && m.ID != nil {
		m.Err = InvalidParams(`"params" and its "_meta" must be JSON objects`)
	}
	m.StatedVersion = Text(m.Fields.Meta.Version)
}

// Unmarshal decodes as go-sdk does. A json.RawMessage in the result is a part of data.
func Unmarshal(data []byte, into any) error {
	_, err := exact.Parse(data, into, decodeFlags)
	return err
}

// UnmarshalStrict also refuses unknown members.
func UnmarshalStrict(data []byte, into any) error {
	_, err := exact.Parse(data, into, decodeFlags|exact.DisallowUnknownFields)
	return err
}

// validID reports whether raw can be a request id, which MCP limits to strings and integers.
func validID(raw json.RawMessage) bool {
	if len(raw) == 0 || len(raw) > maxIDLength+len(`""`) {
		return false
	}
	if raw[0] == '"' {
		return true
	}
	_, err := strconv.ParseInt(string(raw), 10, 64)
	return err == nil
}

// DecodeID returns a request id as the SDK has it.
func DecodeID(raw json.RawMessage) (jsonrpc.ID, bool) {
	if !validID(raw) {
		return jsonrpc.ID{}, false
	}
	var value any = json.Number(raw)
	if raw[0] == '"' {
		value = Text(raw)
	}
	id, err := jsonrpc.MakeID(value)
	return id, err == nil
}

// Text returns the value of a JSON string, or "" for anything else.
func Text(raw json.RawMessage) string {
	if len(raw) < len(`""`) || raw[0] != '"' {
		return ""
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1])
	}
	var value string
	_ = Unmarshal(raw, &value) // The whole payload was validated.
	return value
}
