package access

import (
	"bufio"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// stream is a response that is read while it is still being written.
type stream struct {
	status int
	lines  *bufio.Scanner
}

func (s *site) open(t *testing.T, method, path, body string, headers []string) *stream {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, s.Base+path, strings.NewReader(body))
	harness.Must(t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := s.Client.Do(request)
	harness.Must(t, err)
	t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 1<<20)
	return &stream{status: response.StatusCode, lines: lines}
}

// next returns the next event's data, or a JSON body, or "" once the server has ended the stream.
func (s *stream) next(t *testing.T) string {
	t.Helper()
	for s.lines.Scan() {
		if data, isEvent := strings.CutPrefix(s.lines.Text(), "data: "); isEvent || strings.HasPrefix(data, "{") {
			return data
		}
	}
	harness.Must(t, s.lines.Err())
	return ""
}

func (s *site) listen(t *testing.T, token string, notifications object) *stream {
	t.Helper()
	body, headers := encode(t, modern, "subscriptions/listen", object{"notifications": notifications})
	return s.open(t, http.MethodPost, "/mcp", body, s.as(token, headers...))
}

func (s *site) openSSE(t *testing.T, token string) *stream {
	t.Helper()
	return s.open(t, http.MethodGet, "/sse", "", s.as(token, "Accept", "text/event-stream"))
}

// everyStream opens one stream of each kind, and reads past its greeting. It returns nil if one is refused.
func (s *site) everyStream(t *testing.T, token, session string) map[string]*stream {
	t.Helper()
	streams := map[string]*stream{
		"listen":  s.listen(t, token, object{"toolsListChanged": true}),
		"sse":     s.openSSE(t, token),
		"session": s.open(t, http.MethodGet, "/mcp", "", s.as(token, "Accept", "text/event-stream", "Mcp-Session-Id", session)),
	}
	for _, opened := range streams {
		if opened.status != http.StatusOK {
			return nil
		}
	}
	streams["listen"].next(t)
	streams["sse"].next(t)
	return streams
}

func TestStreamsEndWhenTheTokenIsRevoked(t *testing.T) {
	t.Parallel()
	// The handshake limit must not be what ends the SSE stream.
	s := serveTeams(t, "--handshake-timeout", "10m")
	leaver, stayer := s.token(t, "leaver"), s.token(t, "stayer")
	ending := s.everyStream(t, leaver, s.openSession(t, leaver))
	staying := s.listen(t, stayer, object{"toolsListChanged": true})
	staying.next(t)
	harness.Equal(t, "streams", len(ending), 3)

	s.revoke(t, "leaver")
	for kind, opened := range ending {
		harness.Equal(t, "after the revocation, the "+kind+" stream gave", opened.next(t), "")
	}
	harness.Files{"shared/review/SKILL.md": harness.Skill("review", "Review code.", "Read it.")}.WriteTo(t, s.skills)
	harness.Contains(t, staying.next(t), "notifications/tools/list_changed")
}

func TestStreamsEndWhenTheTokenExpires(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	s := serveWith(t, provider.Env(), teamPolicy, "--handshake-timeout", "10m")
	lasting := provider.JWT(claims{"aud": resource})
	session := s.openSession(t, lasting)
	withShortLife(t, func(lifetime time.Duration) bool {
		expiry := time.Now().Add(lifetime).Unix()
		token := provider.JWT(claims{"aud": resource, "exp": expiry})
		streams := s.everyStream(t, token, session)
		if streams == nil {
			return false
		}
		for kind, opened := range streams {
			harness.Equal(t, "the "+kind+" stream gave", opened.next(t), "")
			if time.Now().Unix() < expiry {
				t.Errorf("the %s stream ended while its token was good", kind)
			}
		}
		s.refuses(t, token, http.StatusUnauthorized, "The token has expired")
		return true
	})
	// The session belongs to the person, so it outlives one of their tokens.
	s.Call(t, "resources/subscribe", object{"uri": "skill://shared/style/SKILL.md"}, s.as(lasting, "Mcp-Session-Id", session)...).Decode(t, &object{})
}

func TestSessionsAreBoundToTheirCaller(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	s := newSite(t)
	s.start(t, provider.Env(), "--tokens-file", s.tokens, "--policy-file", s.policy)
	owner := s.token(t, "release-bot")
	session := s.openSession(t, owner)
	sse := s.openSSE(t, owner)
	endpoint := sse.next(t)
	ping := func(id int) string { return harness.Request(t, id, "ping", nil) }
	const typed, asJSON = "Content-Type", "application/json"

	for who, token := range map[string]string{
		"another caller": s.token(t, "other"), "an administrator": s.token(t, "root", "--admin"),
		"a login with the same subject": provider.JWT(claims{"aud": s.URL, "sub": "release-bot"}),
	} {
		harness.Equal(t, who+" is admitted", s.status(t, token), http.StatusOK)
		headers := s.as(token, "Mcp-Session-Id", session, typed, asJSON, "Accept", "application/json, text/event-stream")
		for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
			harness.Equal(t, method+" of the session by "+who, s.open(t, method, "/mcp", ping(1), headers).status, http.StatusNotFound)
		}
		harness.Equal(t, "an SSE post by "+who, s.Do(t, http.MethodPost, endpoint, ping(1), s.as(token, typed, asJSON)...).Status, http.StatusNotFound)
	}
	harness.Equal(t, "a session id alone", s.Post(t, ping(1), "Mcp-Session-Id", session).Status, http.StatusUnauthorized)
	harness.Equal(t, "an SSE address alone", s.Do(t, http.MethodPost, endpoint, ping(1), typed, asJSON).Status, http.StatusUnauthorized)

	harness.Equal(t, "the owner's session", s.Post(t, ping(2), s.as(owner, "Mcp-Session-Id", session)...).Status, http.StatusOK)
	harness.Equal(t, "the owner's SSE post", s.Do(t, http.MethodPost, endpoint, ping(2), s.as(owner, typed, asJSON)...).Status, http.StatusAccepted)
	harness.Contains(t, sse.next(t), `"id":2`)
}

func TestChangesToHiddenSkillsAreNotAnnounced(t *testing.T) {
	t.Parallel()
	s := serveTeams(t)
	const styleURI = "skill://shared/style/SKILL.md"
	wants := object{"toolsListChanged": true, "promptsListChanged": true, "resourceSubscriptions": []string{styleURI, "skill://hr/salaries/SKILL.md"}}
	outsider, admin := s.listen(t, s.token(t, "dev"), wants), s.listen(t, s.token(t, "root", "--admin"), wants)
	harness.Lacks(t, outsider.next(t), "salaries")
	harness.Contains(t, admin.next(t), "salaries")

	replace(t, s.skills+"/hr/salaries/SKILL.md", harness.Skill("salaries", "A new description.", "New text."))
	harness.Contains(t, admin.next(t), "list_changed")

	// A change of the body alone changes no list, so this must be the first that the outsider hears.
	style := s.skills + "/shared/style/SKILL.md"
	replace(t, style, read(t, style)+"One more rule.\n")
	harness.Contains(t, outsider.next(t), "notifications/resources/updated", styleURI)
}

func TestStreamsEndWhenTheProviderChangesItsAnswer(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	replica := func() *site {
		return serveWith(t, append(provider.Env(), "MCP_CLUSTER_KEY=a key for this test alone"), teamPolicy,
			"--oauth-cache-ttl", "100ms", "--handshake-timeout", "10m", "--peer-listen", "127.0.0.1:0")
	}
	owner, s := replica(), replica()
	login := func(subject string) string {
		return provider.Opaque(claims{"aud": resource, "sub": subject, "groups": []string{"payments"}})
	}
	revoked, moved, stayer := login("revoked"), login("moved"), login("stayer")
	// The first session's stream is relayed from another replica, which never sees the token.
	ending := []map[string]*stream{s.everyStream(t, revoked, owner.openSession(t, revoked)), s.everyStream(t, moved, s.openSession(t, moved))}
	staying := s.listen(t, stayer, object{"toolsListChanged": true})
	staying.next(t)

	provider.Revoke(revoked)
	provider.SetGroups(moved, "sales")
	for _, streams := range ending {
		harness.Equal(t, "streams", len(streams), 3)
		for kind, opened := range streams {
			harness.Equal(t, "the "+kind+" stream gave", opened.next(t), "")
		}
	}

	provider.SetDown(true)
	asked := provider.Requests("/introspect")
	harness.Eventually(t, "two checks during the outage", func() bool { return provider.Requests("/introspect") >= asked+2 })
	harness.Files{"shared/review/SKILL.md": harness.Skill("review", "Review code.", "Read it.")}.WriteTo(t, s.skills)
	harness.Contains(t, staying.next(t), "notifications/tools/list_changed")
}
