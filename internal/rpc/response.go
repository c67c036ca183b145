package rpc

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/errcode"
)

// Response is the answer to one message. It is empty for a notification, a response, a stream that has ended, and a
// request that was cancelled. Requests may share one, so a step that changes it makes a new one.
type Response struct {
	Result json.RawMessage
	Err    *jsonrpc.Error
	// Status is the HTTP status. Zero lets the error code decide.
	Status int
	// Cause is the reason for a refusal, with the private details that the log gives.
	Cause *errcode.Error
	// Recorded says that the outcome is already on the request's record, from the replica that owns its session.
	Recorded bool
}

// Empty reports whether there is nothing to send.
func (r *Response) Empty() bool { return r.Result == nil && r.Err == nil }

// Failure answers with an error.
func Failure(err *jsonrpc.Error) *Response { return &Response{Err: err} }

// EmptyResult answers with an empty object.
func EmptyResult() *Response { return &Response{Result: json.RawMessage("{}")} }

// Reject refuses a request before any handler sees it.
func Reject(status int, err *errcode.Error) *Response {
	code := int64(jsonrpc.CodeInvalidRequest)
	if status >= http.StatusInternalServerError {
		code = jsonrpc.CodeInternalError
	}
	return &Response{Err: NewError(code, err), Status: status, Cause: err}
}

// Overloaded sheds a request.
func Overloaded(format string, args ...any) *Response {
	return Reject(http.StatusServiceUnavailable, errcode.New(errcode.Overloaded, format, args...))
}

// appendTo encodes the response. The result is spliced in as it is, which saves scanning it again.
func (r *Response) appendTo(buf []byte, req *Request) []byte {
	buf = append(buf, `{"jsonrpc":"2.0",`...)
	switch {
	case req.ID != nil:
		buf = append(append(append(buf, `"id":`...), req.ID...), ',')
	case req.Version < firstWithoutNullID:
		buf = append(buf, `"id":null,`...)
	}
	if r.Err != nil {
		buf = append(append(buf, `"error":`...), MustMarshal(r.Err)...)
	} else {
		buf = append(append(buf, `"result":`...), r.Result...)
	}
	return append(buf, '}')
}

// httpStatus is the status that goes with the response. Only from 2026-07-28 on does an ordinary error change it.
func (r *Response) httpStatus(modern bool) int {
	switch {
	case r.Status != 0:
		return r.Status
	case r.Err == nil || !modern:
		return http.StatusOK
	}
	switch r.Err.Code {
	case jsonrpc.CodeMethodNotFound:
		return http.StatusNotFound
	case jsonrpc.CodeInvalidParams, mcp.CodeHeaderMismatch, mcp.CodeMissingRequiredClientCapabilities, mcp.CodeUnsupportedProtocolVersion:
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// EncodeCall encodes a message to a client: a request, or a notification if id is empty.
func EncodeCall(id, method string, params json.RawMessage) []byte {
	buf := []byte(`{"jsonrpc":"2.0",`)
	if id != "" {
		buf = fmt.Appendf(buf, `"id":%s,`, id)
	}
	buf = fmt.Appendf(buf, `"method":%q`, method)
	if params != nil {
		buf = fmt.Appendf(buf, `,"params":%s`, params)
	}
	return append(buf, '}')
}

// EncodeCancel tells a client to drop a request of the server's, which it may be showing to a person.
func EncodeCancel(id string) []byte {
	return EncodeCall("", NotificationCancelled, []byte(`{"requestId":`+id+`}`))
}

// MustMarshal is for the server's own types, which always encode.
func MustMarshal[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
