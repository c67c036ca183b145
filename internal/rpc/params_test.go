package rpc

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// withoutLabels reads params as any JSON parser would, and drops the members of _meta that are not the protocol's.
func withoutLabels(params string) (members map[string]any, err error) {
	decoder := json.NewDecoder(strings.NewReader(params))
	decoder.UseNumber()
	err = decoder.Decode(&members)
	meta, _ := members["_meta"].(map[string]any)
	maps.DeleteFunc(meta, func(key string, _ any) bool { return !strings.Contains(key, "modelcontextprotocol") })
	if len(meta) == 0 {
		delete(members, "_meta")
	}
	return members, err
}

// The key leaves out the labels, and nothing else.
func FuzzAppendParams(f *testing.F) {
	f.Add(`{"name":"a","arguments":{"_meta":{"traceparent":"b"}},"_meta":{"progressToken":1,"baggage":"a"}}`)
	f.Add(`{"uri":"a","_meta":{"turn":{"id":[1]},"turn":2,"io.modelcontextprotocol/clientInfo":{"name":"a"}},"cursor":"b"}`)
	f.Add(`{"_meta":{"tracestate":"a"},"_meta":{"io.modelcontextprot\u006fcol/logLevel":"debug"}}`)
	f.Add(`{"name":"a","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}`)
	f.Fuzz(func(t *testing.T, params string) {
		msg := Decode([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":`+params+`}`), 1).Messages[0]
		if msg.Err != nil || msg.Params == nil || !msg.Plain {
			return
		}
		key := string(msg.AppendParams(nil))
		rebuilt := key
		if parts := strings.SplitN(key, "\x00", 5); len(parts) > 1 {
			var members []string
			for i, name := range []string{mcp.MetaKeyClientCapabilities, mcp.MetaKeyClientInfo} {
				if parts[1+i] != "" {
					members = append(members, `"`+name+`":`+parts[1+i])
				}
			}
			if parts[4] != "" {
				members = append(members, `"`+mcp.MetaKeyProtocolVersion+`":`+string(MustMarshal(parts[4])))
			}
			rebuilt = parts[0] + "{" + strings.Join(members, ",") + "}" + parts[3]
		}
		want, _ := withoutLabels(string(msg.Params))
		if got, err := withoutLabels(rebuilt); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("the key of %s is %q: %v", msg.Params, key, err)
		}
	})
}
