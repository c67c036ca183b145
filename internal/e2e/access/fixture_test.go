package access

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

type (
	object = harness.Object
	claims = oauthtest.Claims
)

const (
	modern = "2026-07-28"
	legacy = "2025-11-25"

	// publicURL is only a name: requests go to the loopback address that the server reports.
	publicURL = "https://skills.example.com"
	resource  = publicURL + "/mcp"

	teamPolicy = `version: 1
admins: {groups: [platform]}
rules:
  - {skills: ["shared/**"], everyone: true}
  - {skills: ["payments/**"], groups: [payments], subjects: [release-bot]}
`
	// What sees returns under teamPolicy.
	sharedOnly   = "style"
	withPayments = "refund style"
	allSkills    = "refund salaries style"
)

// site is a server and the files that it reads.
type site struct {
	*harness.Server
	skills, tokens, policy string
	// secrets must not be in the server's log when the test ends.
	secrets []string
}

func newSite(t *testing.T) *site {
	t.Helper()
	return &site{
		skills: harness.Skills(t, "shared/style", "payments/refund", "hr/salaries"),
		tokens: harness.File(t, "tokens.yaml", "version: 1\n"),
		policy: harness.File(t, "policy.yaml", teamPolicy),
	}
}

// serveTeams starts a server with static tokens and teamPolicy.
func serveTeams(t *testing.T, args ...string) *site {
	t.Helper()
	s := newSite(t)
	return s.start(t, nil, append([]string{"--tokens-file", s.tokens, "--policy-file", s.policy}, args...)...)
}

// serveWith starts a server that has a login provider and a policy.
func serveWith(t *testing.T, providerEnv []string, policy string, args ...string) *site {
	t.Helper()
	s := newSite(t)
	replace(t, s.policy, policy)
	s.secrets = []string{oauthtest.ClientSecret}
	return s.start(t, providerEnv, append([]string{"--oauth-mode", "direct", "--policy-file", s.policy, "--public-url", publicURL}, args...)...)
}

// start logs all that the server can, so that every test also checks that no token is logged.
func (s *site) start(t *testing.T, env []string, args ...string) *site {
	t.Helper()
	usual := []string{"--skills-dir", s.skills, "--log-level", "DEBUG", "--log-format", "json", "--rate-limit", "0"}
	s.Server = harness.Command{Env: env, Args: append(usual, args...)}.HTTP(t)
	t.Cleanup(func() {
		if !s.Exited() {
			s.Stop(t)
		}
		for _, secret := range s.secrets {
			if strings.Contains(s.Stderr(), secret) {
				t.Errorf("the log holds the secret %q", secret)
			}
		}
	})
	return s
}

// token makes a static token.
func (s *site) token(t *testing.T, subject string, args ...string) string {
	t.Helper()
	create := append([]string{"token", "create", "--tokens-file", s.tokens, "--subject", subject}, args...)
	return strings.TrimSuffix(harness.Command{Args: create}.Output(t), "\n")
}

func (s *site) revoke(t *testing.T, name string) string {
	t.Helper()
	return harness.Command{Args: []string{"token", "revoke", name, "--tokens-file", s.tokens}}.Output(t)
}

// as returns the headers of a request with this token, or with none for "", followed by more.
func (s *site) as(token string, more ...string) []string {
	if token == "" {
		return more
	}
	s.secrets = append(s.secrets, token)
	return append([]string{"Authorization", "Bearer " + token}, more...)
}

// encode returns a request and its headers, in the form that version prescribes.
func encode(t *testing.T, version, method string, params object) (body string, headers []string) {
	t.Helper()
	headers = []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream", "MCP-Protocol-Version", version}
	if version != modern {
		return harness.Request(t, 1, method, params), headers
	}
	sent := object{"_meta": object{
		mcp.MetaKeyProtocolVersion:    version,
		mcp.MetaKeyClientInfo:         object{"name": "e2e", "version": "1"},
		mcp.MetaKeyClientCapabilities: object{"extensions": object{"io.modelcontextprotocol/tasks": object{}}},
	}}
	maps.Copy(sent, params)
	headers = append(headers, "Mcp-Method", method)
	for _, key := range []string{"name", "uri", "taskId"} {
		if name, ok := params[key].(string); ok {
			headers = append(headers, "Mcp-Name", name)
		}
	}
	return harness.Request(t, 1, method, sent), headers
}

// ask posts a request of the newest protocol version.
func (s *site) ask(t *testing.T, token, method string, params object, headers ...string) harness.Response {
	t.Helper()
	body, usual := encode(t, modern, method, params)
	return s.Post(t, body, s.as(token, append(usual, headers...)...)...)
}

func (s *site) status(t *testing.T, token string, headers ...string) int {
	t.Helper()
	return s.ask(t, token, "tools/list", nil, headers...).Status
}

func (s *site) load(t *testing.T, token, name string, headers ...string) harness.Response {
	t.Helper()
	return s.ask(t, token, "tools/call", object{"name": name}, headers...)
}

// sees returns the sorted names of the skills that the token's holder is shown.
func (s *site) sees(t *testing.T, token string) string {
	t.Helper()
	var list struct{ Prompts []struct{ Name string } }
	s.ask(t, token, "prompts/list", nil).Reply(t).Decode(t, &list)
	var names []string
	for _, prompt := range list.Prompts {
		names = append(names, prompt.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// refuses checks the status of a request, and that its challenge and body together hold each part.
func (s *site) refuses(t *testing.T, token string, status int, parts ...string) harness.Response {
	t.Helper()
	response := s.load(t, token, "style")
	harness.Equal(t, "the status of "+response.Body, response.Status, status)
	answer := response.Header.Get("WWW-Authenticate") + "\n" + response.Body
	harness.Contains(t, answer, parts...)
	harness.Lacks(t, answer, s.secrets...)
	return response
}

// cannotCheck expects the answer that tells a client to keep its token and try again.
func (s *site) cannotCheck(t *testing.T, token string) {
	t.Helper()
	header := s.refuses(t, token, http.StatusServiceUnavailable, "ERR_OAUTH_106").Header
	if header.Get("WWW-Authenticate") != "" || header.Get("Retry-After") == "" {
		t.Errorf("a 503 needs Retry-After and no challenge: %v", header)
	}
}

// openSession shakes hands as an older client, and returns the session's id.
func (s *site) openSession(t *testing.T, token string) string {
	t.Helper()
	opened := s.Post(t, harness.Request(t, 1, "initialize", harness.InitializeParams(legacy)), s.as(token)...)
	id := opened.Header.Get("Mcp-Session-Id")
	if id == "" {
		t.Fatalf("no session: HTTP %d %s", opened.Status, opened.Body)
	}
	s.Post(t, harness.Request(t, nil, "notifications/initialized", nil), s.as(token, "Mcp-Session-Id", id)...)
	return id
}

// logLine is a line of the JSON log, with the members of audit events.
type logLine struct {
	Level, Message, Error                 string
	Audit, Subject, Auth, Client, Address string
	Skill, Digest, Target, Reason, Caller string
	TraceID                               string `json:"trace_id"`
	Count                                 int
}

// auditEvents returns the log's audit events of one kind.
func auditEvents(t *testing.T, log, kind string) []logLine {
	t.Helper()
	var events []logLine
	for text := range strings.Lines(log) {
		if strings.Contains(text, `"audit":"`+kind+`"`) {
			var line logLine
			harness.Must(t, json.Unmarshal([]byte(text), &line))
			events = append(events, line)
		}
	}
	return events
}

// replace swaps in a file's new content in one step.
func replace(t *testing.T, path, content string) {
	t.Helper()
	next := filepath.Join(filepath.Dir(path), ".next")
	harness.Must(t, os.WriteFile(next, []byte(content), 0o600))
	harness.Must(t, os.Rename(next, path))
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(content)
}

// withShortLife calls use until it reports that it was in time, with a longer lifetime for each try: a busy machine
// can take longer to use a token than the token lasts.
func withShortLife(t *testing.T, use func(lifetime time.Duration) (inTime bool)) {
	t.Helper()
	for lifetime := 2 * time.Second; !use(lifetime); lifetime *= 2 {
		if lifetime > harness.Timeout/4 {
			t.Fatal("a token was never accepted before it expired")
		}
	}
}
