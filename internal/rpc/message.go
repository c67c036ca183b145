package rpc

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	exact "github.com/segmentio/encoding/json"

	"github.com/org/mcp-skills-server/internal/errcode"
)

// Decoded JSON takes many times the memory of its text, so its shape is limited as well as its size.
const (
	maxDepth    = 64
	maxValues   = 100_000
	maxIDLength = 256
)

// Message is one JSON-RPC message from a client, decoded only as far as routing needs.
type Message struct {
	// Raw is nil for a message that stands for an HTTP request with no body.
	Raw    []byte
	ID     json.RawMessage // nil for a notification
	Method string          // empty for a response
	Params json.RawMessage
	Fields Fields
	// Plain says that Params is short, and holds nothing that could change the answer but Fields.
	Plain bool
	// Err is why the message cannot be served.
	Err *jsonrpc.Error
}

// IsResponse reports whether the message answers a request of the server's.
func (m *Message) IsResponse() bool { return m.Method == "" && m.Err == nil }

// IsNotification reports whether the message takes no response.
func (m *Message) IsNotification() bool {
	return m.ID == nil && m.Raw != nil && m.Method != "" && m.Err == nil
}

// IsRequest reports whether the client waits for a response.
func (m *Message) IsRequest() bool { return m.ID != nil && !m.IsResponse() }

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
	switch err := checkShape(data); {
	case err != nil:
		return InvalidPayload(err)
	case !exact.Valid(data):
		return InvalidPayload(Errorf(jsonrpc.CodeParseError, errcode.InvalidMessage, "The message is not valid JSON"))
	case data[0] != '[':
		return Payload{Raw: data, Messages: []*Message{decodeMessage(data)}}
	}
	var items []json.RawMessage
	switch err := Unmarshal(data, &items); {
	case err != nil || len(items) == 0:
		return InvalidPayload(InvalidRequest("A batch needs at least one message"))
	case len(items) > maxBatch:
		return InvalidPayload(TooLarge("A batch holds at most %d messages", maxBatch))
	}
	batch := Payload{Raw: data, Batch: true, Messages: make([]*Message, len(items))}
	for i, item := range items {
		batch.Messages[i] = decodeMessage(item)
	}
	return batch
}

func checkShape(data []byte) *jsonrpc.Error {
	if len(data) <= maxValues && bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= maxDepth {
		return nil
	}
	switch _, depth, values := measure(data); {
	case depth > maxDepth:
		return TooLarge("The message is nested more than %d levels deep", maxDepth)
	case values > maxValues:
		return TooLarge("The message holds more than %d values", maxValues)
	}
	return nil
}

func decodeMessage(data []byte) *Message {
	if !isObject(data) {
		return &Message{Err: InvalidRequest("A message must be a JSON object")}
	}
	var version, id, method, params json.RawMessage
	answers := false
	for name, value := range members(data) {
		switch string(name) {
		case "jsonrpc":
			version = value
		case "id":
			id = value
		case "method":
			method = value
		case "params":
			params = value
		case "result", "error":
			answers = true
		}
	}
	msg := &Message{Raw: data, Method: Text(method)}
	if validID(id) {
		msg.ID = id
	}
	switch {
	case string(unquote(version)) != "2.0":
		msg.Err = InvalidRequest(`A message needs "jsonrpc": "2.0"`)
	case method == nil && answers:
		// A response is never answered, not even a malformed one.
	case msg.Method == "":
		msg.Err = InvalidRequest(`A request needs a "method" that is a string`)
	case id != nil && msg.ID == nil:
		msg.Err = InvalidRequest(`"id" must be an integer or a string of at most %d bytes`, maxIDLength)
	default:
		msg.decodeParams(params)
	}
	return msg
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
