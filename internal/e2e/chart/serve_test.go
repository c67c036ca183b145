//go:build e2e && linux

package chart_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// load returns the whole answer to a call of load_skill, which may be a refusal.
func (p *pod) load(t *testing.T, skill string, headers ...string) harness.Response {
	t.Helper()
	params := harness.Object{"name": "load_skill", "arguments": harness.Object{"skill": skill}}
	return p.Post(t, harness.Request(t, 1, "tools/call", params), headers...)
}

func (p *pod) awaitText(t *testing.T, skill, text string, headers ...string) {
	t.Helper()
	harness.Eventually(t, skill+" to hold "+text, func() bool { return strings.Contains(p.load(t, skill, headers...).Body, text) })
}

func wantStatus(t *testing.T, what string, response harness.Response, status int) {
	t.Helper()
	if response.Status != status {
		t.Errorf("%s: HTTP %d, want %d: %s", what, response.Status, status, response.Body)
	}
}

// fromNotes runs the command in the notes that prints one key of the Secret.
func (n namespace) fromNotes(t *testing.T, notes, key string) string {
	t.Helper()
	command := n.command(t, "sh", "-c", regexp.MustCompile(`kubectl .*`+key+`.*base64 -d`).FindString(notes))
	command.Env = append([]string{"PATH=" + filepath.Dir(harness.Tool(t, "kubectl")) + ":" + os.Getenv("PATH")}, command.Env...)
	secret := command.Output(t)
	if secret == "" {
		t.Fatalf("the notes do not say how to get %s:\n%s", key, notes)
	}
	return secret
}

func (n *node) mustPassHelmTest(t *testing.T, containers ...string) {
	t.Helper()
	passed, logs := n.helmTest(t)
	for _, name := range containers {
		passed = passed && logs[name] != ""
	}
	if !passed || len(logs) != len(containers) {
		t.Errorf("helm test did not pass with the containers %q: %v", containers, logs)
	}
}

// scrapeToken returns the credential that the ServiceMonitor names.
func (n *node) scrapeToken(t *testing.T) string {
	t.Helper()
	named := spec[struct {
		Endpoints []struct {
			Authorization struct{ Credentials struct{ Name, Key string } }
		}
	}](t, n.stored(t, "servicemonitors")[0]).Endpoints[0].Authorization.Credentials
	return n.objects.find(t, "Secret", named.Name).content(t)[named.Key]
}

func skill(name, body string) string { return harness.Skill(name, "Use when testing the chart.", body) }

func defaultsGiveAClosedServer(t *testing.T, n namespace) {
	const example, itsText = "release-notes", "references/style.md"
	notes := n.install(t, onLoopback(t), "--set=monitoring.serviceMonitor.enabled=true")
	harness.Contains(t, notes, "port-forward service/"+fullName, "http://localhost:8080/mcp")
	token, node := n.fromNotes(t, notes, "admin-token"), n.newNode(t)
	harness.Lacks(t, notes, token, "WARNING")
	pods := node.startReplicas(t)
	if len(pods) != 2 {
		t.Fatalf("there are %d replicas", len(pods))
	}

	for _, p := range pods {
		wantStatus(t, "no token", p.load(t, example), http.StatusUnauthorized)
		wantStatus(t, "metrics on the Service's port", p.Get(t, "/metrics", harness.Bearer(token)...), http.StatusNotFound)
		session := p.Connect(t, harness.Bearer(token)...)
		harness.Contains(t, harness.Text(harness.CallTool(t, session, "load_skill", harness.Object{"skill": example})), itsText)
		harness.Contains(t, strings.Join(harness.ToolNames(t, session), " "), "refresh_skills")
	}
	qualified := fullName + "." + n.name
	for _, host := range []string{fullName, qualified, qualified + ".svc", qualified + ".svc.cluster.local:80", "localhost:8080"} {
		harness.Contains(t, pods[0].load(t, example, harness.Bearer(token, "Host", host)...).Body, itsText)
	}
	wantStatus(t, "another host", pods[0].load(t, example, harness.Bearer(token, "Host", "other.example.com")...), http.StatusForbidden)

	opened := pods[0].Post(t, harness.Request(t, 1, "initialize", harness.InitializeParams("2025-06-18")), harness.Bearer(token)...)
	inSession := harness.Bearer(token, "Mcp-Session-Id", opened.Header.Get("Mcp-Session-Id"))
	pods[1].Post(t, `{"jsonrpc":"2.0","method":"notifications/initialized"}`, inSession...)
	harness.Contains(t, pods[1].load(t, example, inSession...).Body, itsText)
	if metrics := pods[1].metrics(t); metrics.Sum("mcp_server_forwards_total", "result", "ok") == 0 || metrics.Sum("mcp_server_fallbacks_total") > 0 {
		t.Error("one replica did not reach the session that the other owns")
	}

	harness.Lacks(t, harness.Get(t, "http://"+pods[0].address(t, "admin")+"/metrics").Body, example)
	scraper := harness.Bearer(node.scrapeToken(t))
	harness.Contains(t, harness.Get(t, "http://"+pods[0].address(t, "admin")+"/metrics", scraper...).Body, `skill="`+example+`"`)
	wantStatus(t, "the scraper's token", pods[0].load(t, example, scraper...), http.StatusUnauthorized)

	mounted := filepath.Join(pods[0].root, "etc")
	harness.Must(t, filepath.WalkDir(mounted, func(path string, entry fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), token) {
			t.Errorf("%s gives the server the administrator's token", entry.Name())
		}
		return err
	}))
	node.mustPassHelmTest(t, "configuration", "download")

	stopping := pods[0]
	stopping.Signal(t, syscall.SIGTERM)
	harness.Eventually(t, "readiness to fail", func() bool { return !stopping.passes(t, stopping.container.ReadinessProbe) })
	if !stopping.passes(t, stopping.container.LivenessProbe) {
		t.Error("a draining pod fails its liveness probe")
	}
	harness.Contains(t, stopping.load(t, example, harness.Bearer(token)...).Body, itsText)

	pods[0].Kill()
	pods[1].Kill()
	if passed, _ := node.helmTest(t); passed {
		t.Error("helm test passed with no server running")
	}
}

func sourcesOAuthAndAWebhook(t *testing.T, n namespace) {
	provider, collector := oauthtest.OIDC(t), harness.StartCollector(t)
	overHTTPS, overSSH := repository(t.TempDir()), repository(t.TempDir())
	overHTTPS.commit(t, harness.Files{"skills/deploy/SKILL.md": skill("deploy", "From HTTPS.")})
	overSSH.commit(t, harness.Files{"refund/SKILL.md": skill("refund", "From SSH.")})
	proxyURL, authority := overHTTPS.serveBehindProxy(t, "the password")
	sshAddress, knownHost, sshKey := overSSH.serveSSH(t)
	teamSkills := func(body string) string {
		return holding(t, "ConfigMap", "team-skills", map[string]string{"triage": skill("triage", body), "notes": "Notes."})
	}
	n.apply(t, teamSkills("From a ConfigMap.")+
		holding(t, "Secret", "git-https", map[string]string{"username": "robot", "password": "the password"})+
		holding(t, "Secret", "git-ssh", map[string]string{"ssh-privatekey": sshKey})+
		holding(t, "Secret", "oauth", map[string]string{"client-secret": oauthtest.ClientSecret}))

	notes := n.install(t, onLoopback(t), values(t, fmt.Sprintf(`
ingress: {enabled: true, host: skills.example.com}
webhook: {enabled: true}
config: {sourcePollInterval: 0, maxSessions: 1000000, policies: {defaultTimeout: 40s}}
extraEnv: [{name: OTEL_BSP_SCHEDULE_DELAY, value: "20"}]
skills:
  knownHosts: %q
  sources:
    - configMap: {name: team-skills, items: [{key: triage, path: triage/SKILL.md}, {key: notes, path: triage/references/notes.md}]}
    - {location: "git+https://git.example.com/.git#main:skills", prefix: platform, existingSecret: git-https}
    - {location: "git+ssh://git@%s/skills.git", prefix: payments, existingSecret: git-ssh}
    - {volume: {persistentVolumeClaim: {claimName: shared}}, path: published}
    - files: {"héllo wörld/SKILL.md": %q, "héllo wörld/scripts/run.sh": "#!/bin/sh\n"}
extraCAs: {pem: %q}
proxy: {url: %q}
tracing: {endpoint: %q, sampleRatio: 1}
auth:
  oauth: {providerUrl: %q, clientId: %q, existingSecret: oauth}
  policy:
    rules:
      - {skills: ["**"], groups: [staff]}
      - {skills: [triage], everyone: true}
`, knownHost, sshAddress, skill("hello", `Inline {{ .Release.Name }} $(POD_IP).`), authority, proxyURL,
		strings.Replace(collector.URL, "127.0.0.1", "$(NODE_IP)", 1), provider.URL, oauthtest.ClientID)))
	const endpoint = "https://skills.example.com/mcp"
	harness.Contains(t, notes, endpoint, "https://skills.example.com/hooks/refresh")
	harness.Lacks(t, notes, "TOKEN", "WARNING")

	node := n.newNode(t)
	node.claims = map[string]harness.Files{"shared": {"published/audit/SKILL.md": skill("audit", "From a volume."), "drafts/draft/SKILL.md": skill("draft", "A draft.")}}
	pods := node.startReplicas(t)
	// An opaque token can be checked only with the client secret.
	staff := harness.Bearer(provider.Opaque(oauthtest.Claims{"aud": endpoint, "groups": []string{"staff"}}), "Host", "skills.example.com")
	for _, p := range pods {
		for id, text := range map[string]string{
			"triage": "references/notes.md", "platform/deploy": "From HTTPS.", "payments/refund": "From SSH.", "audit": "From a volume.",
			"héllo wörld": "Inline {{ .Release.Name }} $(POD_IP).",
		} {
			p.awaitText(t, id, text, staff...)
		}
		if loaded := p.metrics(t).Sum("mcp_skills_loaded"); loaded != 5 {
			t.Errorf("%v skills are served; want no example and no draft", loaded)
		}
	}
	if script, err := os.Stat(filepath.Join(pods[0].root, "skills/5/héllo wörld/scripts/run.sh")); err != nil || script.Mode()&0o111 == 0 {
		t.Errorf("the script is not executable (%v)", err)
	}
	guest := harness.Bearer(provider.JWT(oauthtest.Claims{"aud": endpoint, "sub": "guest"}))
	harness.Contains(t, pods[0].load(t, "triage", guest...).Body, "From a ConfigMap.")
	harness.Lacks(t, pods[0].load(t, "audit", guest...).Body, "From a volume.")
	harness.Contains(t, pods[0].Get(t, "/.well-known/oauth-protected-resource/mcp").Body, `"`+endpoint+`"`)
	collector.WaitForSpan(t, "startup", "k8s.pod.name", pods[1].name, "k8s.namespace.name", n.name)

	overHTTPS.commit(t, harness.Files{"skills/deploy/SKILL.md": skill("deploy", "After the merge.")})
	pods[0].Do(t, http.MethodPost, "/hooks/refresh", "{}", "X-Gitlab-Token", n.fromNotes(t, notes, "webhook-secret"))
	pods[1].awaitText(t, "platform/deploy", "After the merge.", staff...)

	n.apply(t, teamSkills("After the edit."))
	node.reread(t)
	node.mount(t, pods[0])
	pods[0].awaitText(t, "triage", "After the edit.", staff...)
	node.mustPassHelmTest(t, "configuration")
}

func existingSecretsAndTLS(t *testing.T, n namespace) {
	const token = "mss_the-token-of-the-pipeline"
	host := newCertificate(t, fullName+"."+n.name+".svc")
	policy := func(visible string) string {
		return holding(t, "ConfigMap", "access", map[string]string{"rules": "version: 1\nrules: [{skills: [" + visible + "], everyone: true}]\n"})
	}
	n.apply(t, policy("release-notes")+
		holding(t, "ConfigMap", "trust", map[string]string{"bundle.pem": host.certificate})+
		holding(t, "Secret", "certificate", map[string]string{"tls.crt": host.certificate, "tls.key": host.key})+
		holding(t, "Secret", "vault", map[string]string{
			"key": "a key of more than 16 characters\n", "hook": "the hook's secret", "token": token,
			"hashes": fmt.Sprintf("version: 1\ntokens: [{subject: pipeline, sha256: %x}]\n", sha256.Sum256([]byte(token))),
		}))
	n.install(t, onLoopback(t), values(t, `
replicaCount: 1
clusterKey: {existingSecret: vault, key: key}
webhook: {enabled: true, existingSecret: vault, key: hook}
tests: {existingSecret: vault, skills: [release-notes]}
tls: {existingSecret: certificate}
extraCAs: {existingConfigMap: trust, key: bundle.pem}
auth:
  tokens: {existingSecret: vault, key: hashes}
  policy: {existingConfigMap: access, key: rules}
`))
	node := n.newNode(t)
	node.web = host.client(t)
	p := node.startReplicas(t)[0]
	harness.Contains(t, p.load(t, "release-notes", harness.Bearer(token)...).Body, "references/style.md")
	harness.Lacks(t, p.load(t, "incident-review", harness.Bearer(token)...).Body, "assets/template.md")
	wantStatus(t, "the webhook", p.Do(t, http.MethodPost, "/hooks/refresh", "{}", "X-Gitlab-Token", "the hook's secret"), http.StatusAccepted)
	node.mustPassHelmTest(t, "configuration", "download")

	n.apply(t, policy("incident-review"))
	node.reread(t)
	node.mount(t, p)
	p.awaitText(t, "incident-review", "assets/template.md", harness.Bearer(token)...)
}

func anAnonymousServer(t *testing.T, n namespace) {
	notes := n.install(t, onLoopback(t), values(t, "config: {reload: off}"), "--set=auth.anonymous=true,auth.policy.access=open,replicaCount=1,publicUrl=https://skills.example.com/mcp/")
	harness.Contains(t, notes, "skills https://skills.example.com/mcp\n", "WARNING: there is no login")
	p := n.newNode(t).startReplicas(t)[0]
	harness.Contains(t, p.load(t, "release-notes", "Host", "skills.example.com").Body, "references/style.md")
}
