package access

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/org/mcp-skills-server/internal/app"
	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/internal/rpc"
)

const (
	// classified is in the description and the files of every hidden skill, and in no request.
	classified = "CLASSIFIED"
	hiddenURI  = "skill://vault/keys/SKILL.md"
	parentURI  = "skill://team/deploy"
	// overSSE is the version that is tried on the SSE transport.
	overSSE = "2024-11-05"
)

// method is how to try one JSON-RPC method.
type method struct {
	// versions is empty for a method that both eras have.
	versions []string
	requests []object
	// neutral marks a method that says nothing about skills. Every other request must get an administrator another
	// answer than the outsider, which shows that it does reach for something hidden.
	neutral bool
}

func tool(name string, arguments object) object { return object{"name": name, "arguments": arguments} }

func methodRows(taskID string) map[string]method {
	older, newer, bare := []string{overSSE, legacy}, []string{modern}, []object{{}}
	task := method{versions: newer, requests: []object{{"taskId": taskID}}}
	complete := func(name string) object {
		return object{
			"ref": object{"type": "ref/resource", "uri": "skill://{+skill}/{+path}"}, "argument": object{"name": name, "value": ""},
			"context": object{"arguments": object{"skill": "team/deploy"}},
		}
	}
	return map[string]method{
		"initialize":       {versions: older, requests: []object{harness.InitializeParams(legacy)}},
		"server/discover":  {versions: newer, requests: bare},
		"ping":             {versions: older, requests: bare, neutral: true},
		"logging/setLevel": {versions: older, requests: []object{{"level": "error"}}, neutral: true},
		"requests/cancel":  {versions: older, requests: []object{{"requestId": 7}}, neutral: true},
		"tools/list":       {requests: bare},
		"tools/call": {requests: []object{
			tool("keys", nil), tool("key", nil), tool("deploy", nil), tool("refresh_skills", nil),
			tool("load_skill", object{"skill": "keys"}), tool("load_skill", object{"skill": "vault/keys"}), tool("load_skill", object{"skill": hiddenURI}),
			tool("load_skill", object{"skill": "key"}), tool("load_skill", object{"skill": "team/deploy"}),
			tool("read_skill_file", object{"skill": "keys", "path": "SKILL.md"}), tool("read_skill_file", object{"skill": "team/deploy", "path": "inner/notes.md"}),
			tool("send_feedback", object{"outcome": "helped", "skill": "vault/keys"}), tool("check_skill", object{"skill": "keys"}), tool("check_skill", object{"skill": "team/deploy"}),
			tool("search_skills", object{"query": "rotate"}), tool("search_skills", object{"query": "rotaet"}), tool("search_skills", object{"query": "deploy service"}),
			tool("search_and_load", object{"query": "rotate keys"}),
		}},
		"list_tools":               {versions: older, requests: bare},
		"call_tool":                {versions: older, requests: []object{{"name": "keys"}, {"name": "deploy"}}},
		"prompts/list":             {requests: bare},
		"prompts/get":              {requests: []object{{"name": "keys"}, {"name": "key"}}},
		"resources/list":           {requests: bare},
		"resources/templates/list": {requests: bare, neutral: true},
		"resources/read":           {requests: []object{{"uri": hiddenURI}, {"uri": parentURI + "/inner/notes.md"}}},
		"resources/directory/read": {requests: []object{{"uri": "skill://vault/keys"}, {"uri": parentURI}, {"uri": parentURI + "/inner"}}},
		"resources/subscribe":      {versions: older, requests: []object{{"uri": hiddenURI}}},
		"resources/unsubscribe":    {versions: older, requests: []object{{"uri": hiddenURI}}, neutral: true},
		"subscriptions/listen":     {versions: newer, requests: []object{{"notifications": object{"resourceSubscriptions": []string{hiddenURI}}}}},
		"skills/list":              {requests: bare},
		"skills/get":               {requests: []object{{"uri": hiddenURI}, {"uri": parentURI + "/SKILL.md"}}},
		"completion/complete":      {requests: []object{complete("skill"), complete("path")}},
		"tasks/get":                task,
		"tasks/update":             task,
		"tasks/cancel":             task,
	}
}

// httpRequest is one HTTP request.
type httpRequest struct {
	method, path string
	// stranger and outsider are the statuses without a good token and with the outsider's.
	stranger, outsider int
	// neutral means the same as for a method.
	neutral bool
}

func routeRows() map[string][]httpRequest {
	const downloads = "/.well-known/agent-skills/"
	// guarded needs a login, and shows an administrator more.
	guarded := func(path string, outsider int) httpRequest {
		return httpRequest{http.MethodGet, path, 401, outsider, false}
	}
	// plain needs a login, and answers all who have one alike.
	plain := func(method, path string, status int) httpRequest { return httpRequest{method, path, 401, status, true} }
	public := func(path string, status int) []httpRequest {
		return []httpRequest{{http.MethodGet, path, status, status, true}}
	}
	return map[string][]httpRequest{
		// What these two serve to a well-formed request is in the rows of the methods.
		"/mcp": {plain(http.MethodGet, "/mcp", 405), plain(http.MethodDelete, "/mcp", 405), plain(http.MethodPost, "/mcp/", 415)},
		"/sse": {plain(http.MethodPost, "/sse?sessionId=unknown", 415), plain(http.MethodDelete, "/sse", 405)},

		"/healthz":            public("/healthz", 200),
		"/readyz":             public("/readyz", 200),
		"/metrics":            {guarded("/metrics", 403)},
		"/hooks/refresh":      {plain(http.MethodPost, "/hooks/refresh", 401)},
		metadataPath:          public(metadataPath, 404),
		metadataPath + "/mcp": public(metadataPath+"/mcp", 404),
		metadataPath + "/sse": public(metadataPath+"/sse", 404),
		"/link/":              append(public("/link/vault/keys.tar.gz", 403), public("/link/team/deploy.tar.gz?key=guess", 403)...),
		downloads: {
			guarded(downloads+"index.json", 200), guarded(downloads+"vault/keys.tar.gz", 404), guarded(downloads+"team/deploy.tar.gz", 200),
			guarded(downloads+"vault"+downloads+"index.json", 404), guarded(downloads+"team/deploy"+downloads+"index.json", 200),
			{http.MethodHead, downloads + "vault/keys.tar.gz", 401, 404, false},
		},

		"/{$}": {guarded("/", 200), guarded("/?q=rotate", 200), guarded("/?q=deploy", 200)},
		"/skills/{id...}": {
			guarded("/skills/vault/keys", 404), guarded("/skills/vault/key", 404), guarded("/skills/vault/keys?file=SKILL.md", 404),
			guarded("/skills/vault", 404), guarded("/skills/team/deploy", 200), guarded("/skills/team/deploy?file=inner/notes.md", 404),
		},
		"/download/{id...}": {
			guarded("/download/vault/keys", 404), guarded("/download/vault/keys?file=SKILL.md", 404),
			guarded("/download/team/deploy", 200), guarded("/download/team/deploy?file=inner/notes.md", 404),
		},
		"/channels/{name}": {guarded("/channels/pilot", 403)},
		"/connect":         {guarded("/connect", 200)},
		"/usage":           {guarded("/usage", 403)},
		"/status":          {guarded("/status", 403)},
		"/login":           public("/login", 200),
		"/login/start":     public("/login/start", 303),
		"/login/callback":  public("/login/callback", 400),
		"/logout":          public("/logout", 405),
		"/assets/{name}":   public("/assets/site.css", 200),
		"/docs/{name...}":  public("/docs/access.md", 200),
	}
}

// brokerRows are the routes that exist only with a login provider.
func brokerRows() map[string][]httpRequest {
	rows := map[string][]httpRequest{}
	for path, status := range map[string]int{
		"/.well-known/oauth-authorization-server": 200, "/.well-known/oauth-authorization-server/": 200, "/.well-known/openid-configuration": 200,
		"/oauth/keys": 200, "/device": 303, "/oauth/authorize": 303, "/oauth/register": 405, "/oauth/token": 405, "/oauth/revoke": 405, "/oauth/device": 405,
	} {
		rows[path] = []httpRequest{{http.MethodGet, path, status, status, true}}
	}
	return rows
}

// twins are two servers that differ only in whether the skills that the outsider may not see exist.
type twins struct {
	hiding, lacking *site
	outsider, admin string
	// strangers are tokens that must get nowhere.
	strangers []string
}

func startTwins(t *testing.T, env ...string) *twins {
	t.Helper()
	visible := harness.Files{
		"team/deploy/SKILL.md": harness.Skill("deploy", "Deploy a service.", "See `inner/notes.md` and `steps.md`.\n"),
		"team/deploy/steps.md": "Steps.\n",
		"team/review/SKILL.md": harness.Skill("review", "Review a service.", "Read it.\n"),
	}
	all := harness.Files{
		"team/deploy/inner/SKILL.md": harness.Skill("inner", classified+", inside a visible skill.", classified),
		"team/deploy/inner/notes.md": classified,
		"vault/deploy/SKILL.md":      harness.Skill("deploy", classified+", with the name of a visible skill.", classified),
		"vault/keys/SKILL.md":        harness.Skill("keys", classified+": rotate the keys of a service.", classified),
	}
	maps.Copy(all, visible)
	const expired = "mss_expired"
	tokens := harness.File(t, "tokens.yaml", "version: 1\ntokens:\n  - {subject: late, admin: true, expires: 2020-01-01, sha256: "+hashOf(expired)+"}\n")
	policy := harness.File(t, "policy.yaml", "version: 1\nrules:\n  - {skills: [\"team/*\"], everyone: true}\n")
	start := func(files harness.Files) *site {
		s := (&site{skills: files.Write(t), tokens: tokens}).start(t, append(env, "MCP_WEBHOOK_SECRET=a secret for webhooks"),
			"--tokens-file", tokens, "--policy-file", policy, "--public-url", publicURL, "--pin", "vault/keys")
		s.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		return s
	}
	pair := &twins{hiding: start(all), lacking: start(visible), strangers: []string{"", "mss_unknown", expired}}
	pair.outsider, pair.admin = pair.hiding.token(t, "outsider"), pair.hiding.token(t, "root", "--admin")
	return pair
}

// varying matches what differs between any two answers.
var varying = regexp.MustCompile(`searchTime\\?": ?[0-9.e-]+`)

// firstAnswer sends a request as a client of that version would, and returns the first message that comes back.
func (s *site) firstAnswer(t *testing.T, token, version, name string, params object) string {
	t.Helper()
	body, headers := encode(t, version, name, params)
	var answers *stream
	switch {
	case version == overSSE:
		answers = s.openSSE(t, token)
		endpoint := answers.next(t)
		if name != "initialize" {
			s.Do(t, http.MethodPost, endpoint, harness.Request(t, 0, "initialize", harness.InitializeParams(version)), s.as(token, headers...)...)
			answers.next(t)
		}
		s.Do(t, http.MethodPost, endpoint, body, s.as(token, headers...)...)
	case version == legacy && name != "initialize":
		headers = append(headers, "Mcp-Session-Id", s.openSession(t, token))
		fallthrough
	default:
		answers = s.open(t, http.MethodPost, "/mcp", body, s.as(token, headers...))
	}
	return varying.ReplaceAllString(answers.next(t), "")
}

func (pair *twins) tryMethod(t *testing.T, version, name string, params object, neutral bool) {
	t.Helper()
	body, headers := encode(t, version, name, params)
	for _, token := range pair.strangers {
		for _, path := range []string{"/mcp", "/sse?sessionId=unknown"} {
			response := pair.hiding.Do(t, http.MethodPost, path, body, pair.hiding.as(token, headers...)...)
			harness.Equal(t, "the status at "+path+" for the token "+token, response.Status, http.StatusUnauthorized)
			harness.Lacks(t, response.Body, classified, `"result"`)
		}
	}
	// The administrator goes first, so that a stored answer is there to be sent to the wrong caller.
	privileged := pair.hiding.firstAnswer(t, pair.admin, version, name, params)
	got := pair.hiding.firstAnswer(t, pair.outsider, version, name, params)
	if diff := cmp.Diff(pair.lacking.firstAnswer(t, pair.outsider, version, name, params), got); diff != "" {
		t.Errorf("%s %v betrays a hidden skill (-missing +hidden):\n%s", version, params, diff)
	}
	harness.Lacks(t, got, classified, `"cacheScope":"public"`)
	if (got == privileged) != neutral {
		t.Errorf("%s %v: the row says neutral is %t, but the outsider gets\n%s\nand an administrator\n%s", version, params, neutral, got, privileged)
	}
}

func (pair *twins) tryRoute(t *testing.T, v httpRequest) {
	t.Helper()
	privileged := pair.hiding.Do(t, v.method, v.path, "", pair.hiding.as(pair.admin)...)
	statuses := map[string]int{pair.outsider: v.outsider}
	for _, token := range pair.strangers {
		statuses[token] = v.stranger
	}
	for token, status := range statuses {
		got := pair.hiding.Do(t, v.method, v.path, "", pair.hiding.as(token)...)
		want := pair.lacking.Do(t, v.method, v.path, "", pair.lacking.as(token)...)
		harness.Equal(t, v.method+" "+v.path+" with the token "+token, got.Status, status)
		for _, response := range []harness.Response{got, want} {
			response.Header.Del("Date")
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s %s betrays a hidden skill (-missing +hidden):\n%s", v.method, v.path, diff)
		}
		harness.Lacks(t, got.Body, classified)
		if token != pair.outsider {
			continue
		}
		if alike := got.Status == privileged.Status && got.Body == privileged.Body; alike != v.neutral {
			t.Errorf("%s %s: the row says neutral is %t, but it is %t", v.method, v.path, v.neutral, alike)
		}
		if caching := got.Header.Get("Cache-Control"); !v.neutral && !strings.Contains(caching, "private") && !strings.Contains(caching, "no-store") {
			t.Errorf("%s %s may be kept by a shared cache: %q", v.method, v.path, caching)
		}
	}
}

// needsRows fails unless the rows are exactly what the server has.
func needsRows(t *testing.T, what string, served, rows []string) {
	t.Helper()
	distinct := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	if diff := cmp.Diff(distinct(served), distinct(rows)); diff != "" {
		t.Errorf("every %s needs a row that tries it without access (-served +rows):\n%s", what, diff)
	}
}

func TestEveryMethodAndRouteWithoutAccess(t *testing.T) {
	t.Parallel()
	pair := startTwins(t)
	var task struct{ TaskID string }
	pair.hiding.load(t, pair.admin, "refresh_skills").Reply(t).Decode(t, &task)
	methods, routes := methodRows(task.TaskID), routeRows()

	needsRows(t, "method", rpc.Methods(), slices.Collect(maps.Keys(methods)))
	needsRows(t, "route", app.Routes(), slices.AppendSeq(slices.Collect(maps.Keys(routes)), maps.Keys(brokerRows())))
	// The catalog's own tools have single underscores in their names. These skills have none, or two where a name is qualified.
	builtIn := func(names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "_") || strings.Contains(name, "__") })
	}
	var called []string
	for _, params := range methods["tools/call"].requests {
		called = append(called, params["name"].(string))
	}
	needsRows(t, "tool", builtIn(harness.ToolNames(t, pair.hiding.Connect(t, pair.hiding.as(pair.admin)...))), builtIn(called))

	// Pages show how often a skill was loaded, so they come before any load.
	for pattern, visits := range routes {
		t.Run(pattern, func(t *testing.T) {
			for _, v := range visits {
				pair.tryRoute(t, v)
			}
		})
	}
	for name, row := range methods {
		t.Run(name, func(t *testing.T) {
			if row.versions == nil {
				row.versions = []string{overSSE, legacy, modern}
			}
			for _, version := range row.versions {
				for _, params := range row.requests {
					pair.tryMethod(t, version, name, params, row.neutral)
				}
			}
		})
	}
	brokers := startTwins(t, oauthtest.OIDC(t).Env()...)
	for pattern, visits := range brokerRows() {
		t.Run(pattern, func(t *testing.T) { brokers.tryRoute(t, visits[0]) })
	}
}
