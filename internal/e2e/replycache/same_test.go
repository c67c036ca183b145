package replycache

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const (
	epochs            = 7
	questionsPerEpoch = 50
	// prober waits for reloads. How often it must ask differs between the servers, so its requests are not compared.
	prober = "prober"
)

// Two servers share their skills, tokens and policy, and only one has the cache. Each question is put to both, then
// again with one thing changed, which is how a key that lacks that thing would show, and then again as it was.
func TestAnswersAreTheSameWithTheCacheOnAndOff(t *testing.T) {
	for seed, cacheSize := range []string{"8MiB", "80KiB"} {
		t.Run(cacheSize, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, rand.New(rand.NewPCG(uint64(seed), 10)), cacheSize)
			var asked []testRequest
			for epoch := range epochs {
				w.change(t, epoch)
				for _, q := range asked[max(len(asked)-30, 0):] {
					w.compare(t, q)
				}
				for range questionsPerEpoch {
					q := w.newRequest()
					asked = append(asked, q)
					w.compare(t, q)
					w.compare(t, w.vary(q))
					w.compare(t, w.vary(q))
					w.compare(t, q)
				}
			}
			w.compareTelemetry(t)
		})
	}
}

// Both servers above answer plain loads without the SDK. An unknown parameter sends the same load through it.
func TestPlainLoadsAreTheSameAsTheSDKs(t *testing.T) {
	t.Parallel()
	server := harness.StartHTTP(t, "--reply-cache-size", "0", "--page-size", "4KB", "--skills-dir", harness.Files{
		"long/SKILL.md":             harness.Skill("long", "Comes in pages.", strings.Repeat("A line of a long skill.\n", 400)),
		"files/SKILL.md":            harness.Skill("files", "Has files.", "Escapes: \"text\":\"\" \\ \t <&> é \u2028."),
		"files/references/notes.md": "Notes.",
	}.Write(t))
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", latest} {
		for _, name := range []string{"long", "files"} {
			for _, q := range []testRequest{
				{method: "resources/read", target: "skill://" + name + "/SKILL.md"},
				{method: "tools/call", target: name},
				{method: "tools/call", target: "load_skill", arguments: fmt.Sprintf(`{"skill":%q}`, name)},
			} {
				q.version, q.capabilities, q.header = version, "{}", [2]string{"X-Other", "1"}
				ask := func() (reply struct{ Result map[string]any }) {
					body, headers := q.encode(t, 1)
					harness.Must(t, json.Unmarshal([]byte(server.Post(t, body, headers...).Body), &reply))
					return reply
				}
				plain := ask()
				q.extraParam = `"unknown":1`
				if diff := cmp.Diff(ask(), plain); diff != "" || plain.Result == nil {
					t.Errorf("%+v (-SDK +plain):\n%s", q, diff)
				}
			}
		}
	}
}

type world struct {
	random         *rand.Rand
	skills, policy string
	tokens         map[string]string
	on, off        *replica
	// cursors are those that answers have held, from this snapshot and earlier ones.
	cursors []string
	sent    int
}

type replica struct {
	*harness.Server
	sessions map[string]string
}

func newWorld(t *testing.T, random *rand.Rand, cacheSize string) *world {
	files := harness.Files{
		"shared/long/SKILL.md":             harness.Skill("long", "Comes in pages.", strings.Repeat("A line of a long skill.\n", 400)),
		"shared/files/SKILL.md":            harness.Skill("files", "Has files.", "Read [the notes](references/notes.md) for $ARGUMENTS."),
		"shared/files/references/notes.md": "Notes.",
		"shared/old/SKILL.md":              "---\nname: old\ndescription: Warns.\nmetadata:\n  deprecated: Use files.\n---\nOld.\n",
		"shared/review/SKILL.md":           harness.Skill("review", "Shares its name.", "The shared review."),
		"payments/review/SKILL.md":         harness.Skill("review", "Shares its name.", "The review of payments."),
		"hr/pay/SKILL.md":                  harness.Skill("pay", "Is often hidden.", "Salaries."),
	}
	w := &world{random: random, skills: files.Write(t), policy: harness.File(t, "policy.yaml", "version: 1\n"), tokens: map[string]string{}}
	tokensFile := filepath.Join(t.TempDir(), "tokens.yaml")
	for _, token := range []auth.Token{
		{Subject: "root", Admin: true}, {Subject: "ann", Groups: []string{"payments"}}, {Subject: "bob", Groups: []string{"payments"}},
		{Subject: "cyd", Groups: []string{"hr"}}, {Subject: prober},
	} {
		var err error
		w.tokens[token.Subject], err = auth.CreateToken(tokensFile, token)
		harness.Must(t, err)
	}
	w.change(t, -1)
	start := func(size string) *replica {
		return &replica{sessions: map[string]string{}, Server: harness.Command{
			Env: []string{"MCP_CLUSTER_KEY=the same for both servers"},
			Args: []string{
				"--skills-dir", w.skills, "--tokens-file", tokensFile, "--policy-file", w.policy, "--reply-cache-size", size, "--rate-limit", "0",
				"--public-url", "https://skills.example.com", "--page-size", "4KB", "--log-format", "json", "--admin-listen", "127.0.0.1:0",
			},
		}.HTTP(t)}
	}
	w.on, w.off = start(cacheSize), start("0")
	return w
}

// change edits the skills or the policy, in turn, and waits until both servers have followed.
func (w *world) change(t *testing.T, epoch int) {
	marker, text := fmt.Sprint("marker/m", (epoch+2)/2%2), fmt.Sprint("Edition ", (epoch+1)/2, ".")
	if epoch%2 != 0 {
		// The markers come last, so a server that has them has the rest.
		harness.Must(t, os.RemoveAll(filepath.Join(w.skills, "payments/refund")))
		if epoch%4 != 1 {
			harness.Files{"payments/refund/SKILL.md": harness.Skill("refund", text, text)}.WriteTo(t, w.skills)
		}
		harness.Files{"shared/edited/SKILL.md": harness.Skill("edited", text, text)}.WriteTo(t, w.skills)
		harness.Files{"marker/m0/SKILL.md": harness.Skill("m0", text, text), "marker/m1/SKILL.md": harness.Skill("m1", text, text)}.WriteTo(t, w.skills)
	}
	if epoch%2 == 0 || epoch < 0 {
		groups := []string{"payments", "hr"}
		policy := fmt.Sprintf("version: 1\nadmins: {subjects: [%s]}\nrules:\n- {skills: ['shared/**'], everyone: true}\n"+
			"- {skills: ['payments/**'], groups: [%s]}\n- {skills: ['hr/**'], groups: [%s]}\n- {skills: [%s], subjects: [%s]}\n",
			oneOf(w, "root", "bob"), oneOf(w, groups...), oneOf(w, groups...), marker, prober)
		harness.Must(t, os.WriteFile(w.policy+".new", []byte(policy), 0o600))
		harness.Must(t, os.Rename(w.policy+".new", w.policy))
	}
	if epoch < 0 {
		return
	}
	for _, server := range []*replica{w.on, w.off} {
		harness.Eventually(t, "the change", func() bool {
			answer := server.Call(t, "resources/read", harness.Object{"uri": "skill://" + marker + "/SKILL.md"}, "Authorization", "Bearer "+w.tokens[prober])
			return strings.Contains(string(answer.Result), text)
		})
	}
	harness.Eventually(t, "the same snapshot", func() bool {
		list := func(server *replica) string {
			return server.Call(t, "skills/list", nil, "Authorization", "Bearer "+w.tokens[prober]).Raw
		}
		return list(w.on) == list(w.off)
	})
}

type answer struct {
	Status            int
	ContentType, Body string
}

var (
	cursorPattern  = regexp.MustCompile(`(?:cursor \\"|"nextCursor":")([\w-]+)`)
	traceIDPattern = regexp.MustCompile(`\b[0-9a-f]{32}\b`)
)

func (w *world) compare(t *testing.T, q testRequest) {
	t.Helper()
	w.sent++
	ask := func(server *replica) answer {
		body, headers := q.encode(t, w.sent)
		headers = append(headers, "Authorization", "Bearer "+w.tokens[q.caller])
		if q.session != "" && q.caller != stranger {
			headers = append(headers, "Mcp-Session-Id", w.session(t, server, q))
		}
		response := server.Post(t, body, headers...)
		return answer{response.Status, response.Header.Get("Content-Type"), traceIDPattern.ReplaceAllString(response.Body, "TRACE")}
	}
	on, off := ask(w.on), ask(w.off)
	if on != off {
		t.Fatalf("request %d, %+v (-off +on):\n%s", w.sent, q, cmp.Diff(off, on))
	}
	if found := cursorPattern.FindStringSubmatch(on.Body); found != nil && !slices.Contains(w.cursors, found[1]) {
		w.cursors = append(w.cursors, found[1])
	}
}

// session returns the id of the caller's session of that kind, opening it the first time.
func (w *world) session(t *testing.T, server *replica, q testRequest) string {
	version := min(max(q.version, "2025-03-26"), "2025-11-25")
	key := q.caller + q.session + version
	if server.sessions[key] == "" {
		headers := []string{"Authorization", "Bearer " + w.tokens[q.caller]}
		server.sessions[key] = server.Post(t, harness.Request(t, 1, "initialize", harness.InitializeParams(version)), headers...).Header.Get("Mcp-Session-Id")
		headers = append(headers, "Mcp-Session-Id", server.sessions[key])
		server.Post(t, harness.Request(t, nil, "notifications/initialized", nil), headers...)
		if q.session == withLogs {
			server.Call(t, "logging/setLevel", harness.Object{"level": "debug"}, headers...).Decode(t, &struct{}{})
		}
	}
	return server.sessions[key]
}

func (w *world) compareTelemetry(t *testing.T) {
	hits := func(server *replica) float64 {
		return harness.Get(t, server.Ready["adminUrl"]+"/metrics").Metrics(t).Sum("mcp_server_reply_cache_total", "result", "hit")
	}
	if on, off := hits(w.on), hits(w.off); on < float64(w.sent)/6 || off > 0 {
		t.Errorf("of %d requests, %.0f were answered from the cache, and %.0f with it off", w.sent, on, off)
	}
	on, off := requestLines(t, w.on), requestLines(t, w.off)
	if diff := cmp.Diff(off, on); diff != "" || len(on) == 0 {
		t.Errorf("%d kinds of log lines and audit events (-off +on):\n%s", len(on), diff)
	}
}

// requestLines stops the server, and counts its requests' log lines by all that they say but the time.
func requestLines(t *testing.T, server *replica) map[string]int {
	server.Stop(t)
	counts := map[string]int{}
	for line := range strings.Lines(server.Stderr()) {
		var fields map[string]any
		harness.Must(t, json.Unmarshal([]byte(line), &fields))
		message, _, _ := strings.Cut(fmt.Sprint(fields["message"]), " (response time")
		// Denials and slow requests are logged at a limited rate.
		if fields["component"] != "mcp" || fields["trace_id"] == nil || fields["subject"] == prober || fields["audit"] == "denial" ||
			strings.HasPrefix(message, "Slow request") || strings.HasPrefix(message, "Skill invoked: m") {
			continue
		}
		fields["message"] = message
		maps.DeleteFunc(fields, func(key string, _ any) bool {
			return slices.Contains([]string{"timestamp", "pid", "trace_id", "duration_ms", "explanation"}, key)
		})
		counts[fmt.Sprint(fields)]++
	}
	return counts
}
