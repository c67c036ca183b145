package replycache

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestWhichRequestsShareAReply(t *testing.T) {
	t.Parallel()
	server := harness.StartHTTP(t, "--skills-dir", harness.Skills(t, "refund", "review"))
	hits := func() float64 { return server.Metrics(t).Sum("mcp_server_reply_cache_total", "result", "hit") }
	const name = `"name":"refund"`
	for _, pair := range []struct {
		first, second string
		shared        bool
	}{
		{name, name, true},
		{name + `,"_meta":{"progressToken":1}`, name + `,"_meta":{"progressToken":"twenty"}`, true},
		{name + `,"_meta":{"traceparent":"a","baggage":"b"}`, name + `,"_meta":{"traceparent":"bb","baggage":""}`, true},
		{name + `,"_meta":{"claudecode/toolUseId":"a","progressToken":1}`, name + `,"_meta":{"claudecode/toolUseId":"bb","progressToken":22}`, true},
		{name + `,"_meta":{"turn":{"id":1}}`, name + `,"_meta":{"turn":{"id":2}}`, true},
		{name + `,"_meta":{"tracestate":"a"}`, name + `,"_meta":{"tracestate":1e999}`, false},
		{name + `,"_meta":{"io.modelcontextprotocol/new":1}`, name + `,"_meta":{"io.modelcontextprotocol/new":1}`, false},
		{name + `,"new":1`, name + `,"new":1`, false},
		{name + `,"name":null`, `"name":null`, false},
		{name, `"name":"review"`, false},
	} {
		call := func(params string) {
			server.Post(t, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{`+params+`}}`)
		}
		call(pair.first)
		before := hits()
		call(pair.second)
		if shared := hits() > before; shared != pair.shared {
			t.Errorf("after {%s}, {%s} came from the cache: %t", pair.first, pair.second, shared)
		}
	}
}

// Without a policy an administrator has the same view as anyone else, which the comparison's callers never do.
func TestAnAdministratorsListIsNotShared(t *testing.T) {
	t.Parallel()
	tokensFile := filepath.Join(t.TempDir(), "tokens.yaml")
	tokens := map[bool]string{}
	for _, admin := range []bool{true, false} {
		var err error
		tokens[admin], err = auth.CreateToken(tokensFile, auth.Token{Subject: fmt.Sprint("admin-", admin), Admin: admin})
		harness.Must(t, err)
	}
	server := harness.StartHTTP(t, "--skills-dir", harness.Skills(t, "refund"), "--tokens-file", tokensFile)
	for _, admin := range []bool{true, false, true, false} {
		list := server.Call(t, "tools/list", nil, "Authorization", "Bearer "+tokens[admin]).Raw
		if strings.Contains(list, "refresh_skills") != admin {
			t.Errorf("with admin %t: %s", admin, list)
		}
	}
}

// The comparison has too few skills for a list to have pages.
func TestEachPageOfAListIsKeptByItself(t *testing.T) {
	t.Parallel()
	ids := make([]string, 201)
	for i := range ids {
		ids[i] = fmt.Sprint("skill-", i)
	}
	server := harness.StartHTTP(t, "--skills-dir", harness.Skills(t, ids...))
	for range 2 {
		seen, cursor := map[string]bool{}, ""
		for range 3 {
			var page struct {
				Skills     []struct{ URI string }
				NextCursor string
			}
			server.Call(t, "skills/list", harness.Object{"cursor": cursor}).Decode(t, &page)
			for _, skill := range page.Skills {
				seen[skill.URI] = true
			}
			cursor = page.NextCursor
		}
		if len(seen) != len(ids) {
			t.Errorf("three pages held %d skills", len(seen))
		}
	}
	if hits := server.Metrics(t).Sum("mcp_server_reply_cache_total", "result", "hit"); hits != 3 {
		t.Errorf("%.0f pages came from the cache", hits)
	}
}

// serveManySkills also returns a function that loads skills, and gives the cache's hits so far.
func serveManySkills(t *testing.T, cacheSize string) (server *harness.Server, names []string, hitsAfter func(...string) float64) {
	t.Helper()
	for i := range 200 {
		names = append(names, fmt.Sprint("skill", i))
	}
	server = harness.StartHTTP(t, "--skills-dir", harness.Skills(t, names...), "--reply-cache-size", cacheSize, "--rate-limit", "0")
	return server, names, func(names ...string) float64 {
		for _, name := range names {
			server.Post(t, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+name+`"}}`)
		}
		return server.Metrics(t).Sum("mcp_server_reply_cache_total", "result", "hit")
	}
}

func TestAFullCacheKeepsWhatIsInDemand(t *testing.T) {
	t.Parallel()
	_, names, hitsAfter := serveManySkills(t, "256KiB")
	// The catalog is over twice the loads' part of the cache, so keeping only the latest replies would give no hit at all.
	hitsAfter(names...)
	swept := hitsAfter(names...)
	if swept < 10 || swept > 100 {
		t.Errorf("a second sweep had %.0f hits", swept)
	}
	before := hitsAfter(slices.Repeat(names[199:], 400)...)
	if hitsAfter(names[199]) == before {
		t.Error("a skill that was loaded 400 times is not cached")
	}
}

func TestPlainLoadsNeverDisplaceAList(t *testing.T) {
	t.Parallel()
	server, names, hitsAfter := serveManySkills(t, "64KiB")
	server.Call(t, "tools/list", nil)
	// Enough that those which a full cache admits would replace all of it.
	before := hitsAfter(slices.Repeat(names, 12)...)
	if server.Call(t, "tools/list", nil); hitsAfter() == before {
		t.Error("the list was made again")
	}
}
