//go:build e2e && linux

package chart_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// TestOnACluster shares one API server among its subtests, each in a namespace of its own.
func TestOnACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	tests := map[string]func(*testing.T, namespace){
		"secrets survive upgrades":       secretsSurviveUpgrades,
		"only some changes replace pods": onlySomeChangesReplacePods,
		"scaling from outside Helm":      scalingFromOutsideHelm,
		"revocations survive a rollback": revocationsSurviveARollback,
		"the Secret becomes a hook":      theSecretBecomesAHook,
		"autoscaling keeps the replicas": autoscalingKeepsTheReplicas,
		"the namespace really refuses":   theNamespaceReallyRefuses,
		"defaults give a closed server":  defaultsGiveAClosedServer,
		"sources and OAuth and a hook":   sourcesOAuthAndAWebhook,
		"existing Secrets and TLS":       existingSecretsAndTLS,
		"custom resources are valid":     customResourcesFitTheirDefinitions,
		"an anonymous server":            anAnonymousServer,
	}
	for name, flag := range valueSets(t) {
		tests["installs "+name] = func(t *testing.T, n namespace) {
			n.install(t, flag)
			n.mustAdmitPods(t, flag)
			n.helm(t, "uninstall", releaseName).Output(t)
			if left := n.stored(t, "deployments,services,secrets,configmaps,servicemonitors,httproutes"); len(left) > 0 {
				t.Errorf("uninstalling left the %s %s", left[0].Kind, left[0].Metadata.Name)
			}
		}
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c.newNamespace(t))
		})
	}
}

// valueSets returns the flag for each file in testdata/values.
func valueSets(t *testing.T) map[string]string {
	t.Helper()
	files, err := filepath.Glob(testdata(t, "values/*.yaml"))
	if len(files) == 0 {
		t.Fatalf("there are no value sets: %v", err)
	}
	flags := map[string]string{}
	for _, file := range files {
		flags[strings.TrimSuffix(filepath.Base(file), ".yaml")] = "--values=" + file
	}
	return flags
}

// admit asks for the pods that a controller and "helm test" would create. Pod Security is enforced on pods alone.
func (n namespace) admit(t *testing.T, flags ...string) harness.Result {
	t.Helper()
	rendered := render(t, flags...)
	command := n.kubectl(t, "create", "--dry-run=server", "--warnings-as-errors", "--filename=-")
	for index, pod := range append(rendered.ofKind("Pod"), rendered.template(t)) {
		command.Input += asJSON(t, harness.Object{
			"apiVersion": "v1", "kind": "Pod", "spec": pod.Spec,
			"metadata": harness.Object{"name": fmt.Sprint("pod-", index), "labels": pod.Metadata.Labels},
		})
	}
	return command.Run(t)
}

func (n namespace) mustAdmitPods(t *testing.T, flags ...string) {
	t.Helper()
	if result := n.admit(t, flags...); result.Exit != 0 {
		t.Error(result.Stderr)
	}
}

func theNamespaceReallyRefuses(t *testing.T, n namespace) {
	result := n.admit(t, "--set=serviceAccount.create=false,securityContext.allowPrivilegeEscalation=true")
	harness.Contains(t, result.Stderr, "is forbidden", `violates PodSecurity "restricted`)
}

func (n namespace) generated(t *testing.T) map[string]string {
	t.Helper()
	secrets := n.stored(t, "secrets").find(t, "Secret", fullName).content(t)
	delete(secrets, "tokens.yaml")
	delete(secrets, "revoked")
	return secrets
}

func secretsSurviveUpgrades(t *testing.T, n namespace) {
	const webhook = "--set=webhook.enabled=true"
	n.install(t, webhook)
	n.mustAdmitPods(t)
	first := n.generated(t)
	if got := slices.Sorted(maps.Keys(first)); !slices.Equal(got, []string{"admin-token", "cluster-key", "metrics-token", "webhook-secret"}) {
		t.Fatalf("the Secret holds %q", got)
	}
	sets := valueSets(t)
	for _, step := range [][]string{
		{"upgrade", releaseName, chartPath, withImage, webhook, sets["ingress"], "--set=auth.adminToken=true"},
		{"upgrade", releaseName, chartPath, withImage, webhook, sets["tuned"]},
		{"rollback", releaseName, "1"},
	} {
		n.helm(t, step...).Output(t)
		if diff := cmp.Diff(first, n.generated(t)); diff != "" {
			t.Fatalf("helm %q changed the secrets:\n%s", step, diff)
		}
	}

	n.install(t, sets["ingress"])
	if now := n.generated(t); now["admin-token"] != "" || now["cluster-key"] != first["cluster-key"] {
		t.Errorf("with OAuth, want the same cluster key and no token; the Secret holds %q", slices.Sorted(maps.Keys(now)))
	}
	n.install(t, sets["gitops"])
	if tokens := n.stored(t, "secrets").find(t, "Secret", fullName).content(t)["tokens.yaml"]; tokens != "version: 1\n" {
		t.Errorf("with every secret named, a rollback would mount %q", tokens)
	}
}

func revocationsSurviveARollback(t *testing.T, n namespace) {
	const leaver, stayer = "mss_the-leavers-token", "mss_the-stayers-token"
	listing := func(tokens ...string) string {
		var entries []harness.Object
		for _, token := range tokens {
			entries = append(entries, harness.Object{"subject": "ci", "sha256": fmt.Sprintf("%X", sha256.Sum256([]byte(token)))})
		}
		return values(t, `{replicaCount: 1, auth: {policy: {access: open}, tokens: {entries: `+asJSON(t, entries)+`}}}`)
	}
	ports := onLoopback(t)
	n.install(t, ports, listing(leaver, stayer))
	leaked := n.generated(t)["admin-token"]
	n.kubectl(t, "patch", "secret", fullName, "--type=json", `--patch=[{"op":"remove","path":"/data/admin-token"}]`).Output(t)
	n.install(t, ports, listing(stayer))
	n.helm(t, "rollback", releaseName, "1").Output(t)

	p := n.newNode(t).startReplicas(t)[0]
	for token, status := range map[string]int{
		leaver: http.StatusUnauthorized, leaked: http.StatusUnauthorized, stayer: http.StatusOK, n.generated(t)["admin-token"]: http.StatusOK,
	} {
		wantStatus(t, token, p.load(t, "release-notes", harness.Bearer(token)...), status)
	}
	harness.Contains(t, n.helm(t, "upgrade", releaseName, chartPath, "--reuse-values").Run(t).Stderr, "entries[0] was revoked")
}

// In the first release the Secret was an ordinary object, which Helm deletes once a chart no longer lists it.
func theSecretBecomesAHook(t *testing.T, n namespace) {
	const key = "the key of the earlier release"
	earlier := harness.Files{
		"Chart.yaml":            "{apiVersion: v2, name: mcp-skills-server, version: 0.1.0}",
		"templates/secret.yaml": holding(t, "Secret", fullName, map[string]string{"cluster-key": key}),
	}.Write(t)
	n.helm(t, "install", releaseName, earlier).Output(t)
	n.install(t)
	if got := n.generated(t)["cluster-key"]; got != key {
		t.Errorf("the upgrade left the key %q", got)
	}
	n.helm(t, "rollback", releaseName, "1").Output(t)
}

func onlySomeChangesReplacePods(t *testing.T, n namespace) {
	const reloaded = `
skills: {knownHosts: "%s", sources: [{files: {hello/SKILL.md: "%[1]s"}}]}
auth:
  policy: {rules: [{skills: ["%[1]s/**"], everyone: true}]}
  tokens: {entries: [{subject: "%[1]s", sha256: "%064[2]d"}]}
`
	var last string
	replaced := func(flags ...string) bool {
		n.install(t, flags...)
		before := last
		last = asJSON(t, n.stored(t, "deployments").template(t))
		return last != before
	}
	forget := func(key string) {
		n.kubectl(t, "patch", "secret", fullName, "--type=json", `--patch=[{"op":"remove","path":"/data/`+key+`"}]`).Output(t)
	}
	replaced(values(t, fmt.Sprintf(reloaded, "before", 1)))
	first, edited := n.generated(t), values(t, fmt.Sprintf(reloaded, "after", 2))
	forget("admin-token")
	if replaced(edited) {
		t.Error("what the server reloads by itself replaced the pods")
	}
	if now := n.generated(t); now["admin-token"] == first["admin-token"] || now["admin-token"] == "" || now["cluster-key"] != first["cluster-key"] {
		t.Error("removing the token and upgrading did not renew it, and it alone")
	}
	forget("cluster-key")
	if !replaced(edited) {
		t.Error("a new cluster key left the pods running")
	}
	if !replaced(edited, "--set=config.logLevel=DEBUG") {
		t.Error("a new setting left the pods running")
	}
}

// The runbooks warn of this.
func scalingFromOutsideHelm(t *testing.T, n namespace) {
	replicas := func() int { return *spec[deploymentSpec](t, n.stored(t, "deployments")[0]).Replicas }
	n.install(t)
	n.kubectl(t, "scale", "deployment", fullName, "--replicas=5").Output(t)
	harness.Contains(t, n.helm(t, "rollback", releaseName, "1").Run(t).Stderr, "conflict", ".spec.replicas")
	n.helm(t, "rollback", releaseName, "1", "--force-conflicts").Output(t)
	if got := replicas(); got != 2 {
		t.Errorf("a forced rollback left %d replicas", got)
	}
}

func autoscalingKeepsTheReplicas(t *testing.T, n namespace) {
	const autoscaling = "--set=autoscaling.enabled=true"
	want := func(step string, replicas int) {
		if got := *spec[deploymentSpec](t, n.stored(t, "deployments")[0]).Replicas; got != replicas {
			t.Errorf("%s left %d replicas, want %d", step, got, replicas)
		}
	}
	// Helm 3 applies on the client's side.
	for _, mode := range []string{"--server-side=true", "--server-side=false"} {
		n.install(t, mode, "--set=replicaCount=4")
		for range 2 {
			n.install(t, mode, autoscaling)
			want(mode+": an upgrade before the autoscaler acts", 4)
		}
		n.kubectl(t, "scale", "deployment", fullName, "--replicas=7").Output(t)
		n.install(t, mode, autoscaling)
		want(mode+": an upgrade after it has acted", 7)
		n.helm(t, "uninstall", releaseName).Output(t)
	}
	n.install(t, autoscaling)
	want("a first install", 2)
}
