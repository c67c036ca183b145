package rpc

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// What the middleware routes and audits by is what any other JSON parser, such as a gateway's, reads there.
func FuzzPayloadReadsAsEncodingJSONDoes(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"a","Name":"b","n\u0061me":"load_skill"}}`,
		`[{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"skill://a","_meta":{"baggage":"a=b"}}},1]`,
		`{ "id" : 1 , "jsonrpc":"2.0","a\\":"\"},","method":"m","params":{"arguments": [{"]":"\\"}, 1] ,"name":"\\\"" }}`,
		`{"jsonrpc":"2.0","id":7,"result":{}}`, "\xef\xbb\xbf" + `{"jsonrpc":"2.0","method":"ping"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p := Decode(data, 10)
		if len(p.Messages) == 0 || len(p.Messages) > 10 || !p.Batch && len(p.Messages) > 1 {
			t.Fatalf("got %d messages", len(p.Messages))
		}
		valid := json.Valid(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))))
		if err := p.Messages[0].Err; valid && err != nil && err.Code == jsonrpc.CodeParseError || !valid && err == nil {
			t.Fatalf("got %v, but encoding/json says that valid is %t", err, valid)
		}
		for _, msg := range p.Messages {
			if msg.Err != nil || msg.IsResponse() || !utf8.Valid(data) {
				continue
			}
			var envelope, params map[string]json.RawMessage
			if err := json.Unmarshal(msg.Raw, &envelope); err != nil {
				t.Fatalf("took %s: %v", msg.Raw, err)
			}
			same := func(what, got string, raw json.RawMessage) {
				var want string
				if _ = json.Unmarshal(raw, &want); got != want {
					t.Errorf("the %s is %q, but encoding/json reads %q", what, got, want)
				}
			}
			same("method", msg.Method, envelope["method"])
			if !bytes.Equal(msg.ID, envelope["id"]) {
				t.Errorf("the id is %s, but encoding/json reads %s", msg.ID, envelope["id"])
			}
			if msg.ID != nil && json.Unmarshal(envelope["params"], &params) == nil {
				same("name", msg.Fields.Name, params["name"])
				same("uri", msg.Fields.URI, params["uri"])
				if !bytes.Equal(msg.Fields.Arguments, params["arguments"]) {
					t.Errorf("the arguments are %s, but encoding/json reads %s", msg.Fields.Arguments, params["arguments"])
				}
			}
		}
	})
}
