//go:build e2e && linux

package chart_test

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const (
	releaseName = "skills"
	fullName    = "skills-mcp-skills-server"
	withImage   = "--set=image.repository=registry.example.com/mcp-skills-server"
)

// cluster is an API server with no nodes and no controllers.
type cluster struct{ env []string }

// noCluster keeps Helm away from the developer's own cluster and settings.
func noCluster(t *testing.T) cluster {
	t.Helper()
	home := t.TempDir()
	return cluster{env: []string{
		"KUBECONFIG=" + os.DevNull, "KUBECACHEDIR=" + home, "HELM_CACHE_HOME=" + home, "HELM_CONFIG_HOME=" + home, "HELM_DATA_HOME=" + home,
		"HELM_KUBEAPISERVER=", "HELM_KUBECONTEXT=",
	}}
}

func startCluster(t *testing.T) cluster {
	t.Helper()
	token, identity := rand.Text(), newCertificate(t, "kubernetes")
	client, peer, address := "http://"+harness.FreeAddress(t), "http://"+harness.FreeAddress(t), harness.FreeAddress(t)
	dir := harness.Files{
		"tls.crt": identity.certificate, "tls.key": identity.key, "tokens.csv": token + ",admin,admin,system:masters\n",
		"kubeconfig": fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test,
			clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: tls.crt}}],
			users: [{name: test, user: {token: %s}}], contexts: [{name: test, context: {cluster: test, user: test}}]}`, address, token),
	}.Write(t)
	harness.Must(t, os.Chmod(filepath.Join(dir, "kubeconfig"), 0o600))

	harness.Command{Path: harness.Tool(t, "etcd"), Dir: dir, Args: []string{
		"--data-dir=etcd", "--listen-client-urls=" + client, "--advertise-client-urls=" + client, "--listen-peer-urls=" + peer,
		"--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
	}}.Start(t)
	apiServer := harness.Command{Path: harness.Tool(t, "kube-apiserver"), Dir: dir, Args: []string{
		"--etcd-servers=" + client, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + portOf(t, address),
		"--endpoint-reconciler-type=none", "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv",
		"--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/24", "--service-account-issuer=https://" + address,
		"--service-account-key-file=tls.crt", "--service-account-signing-key-file=tls.key",
	}}.Start(t)

	awaitReadiness(t, apiServer, identity.client(t), "https://"+address+"/readyz")
	c := noCluster(t)
	c.env = append(c.env, "KUBECONFIG="+filepath.Join(dir, "kubeconfig"))
	c.command(t, "kubectl", append([]string{"create"}, publishedCRDs(t)...)...).Output(t)
	c.command(t, "kubectl", "wait", "--for=condition=Established", "--all", "crd").Output(t)
	return c
}

// awaitReadiness is more patient than the harness: on a busy machine, an API server takes minutes to start.
func awaitReadiness(t *testing.T, server *harness.Process, web *http.Client, url string) {
	t.Helper()
	for deadline := time.Now().Add(4 * time.Minute); time.Now().Before(deadline) && !server.Exited(); time.Sleep(250 * time.Millisecond) {
		if response, err := web.Get(url); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return
		}
	}
	t.Fatal("the API server did not become ready")
}

func portOf(t *testing.T, address string) string {
	t.Helper()
	_, port, err := net.SplitHostPort(address)
	harness.Must(t, err)
	return port
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(harness.Root(t), "internal/e2e/chart/testdata", name)
}

func (c cluster) command(t *testing.T, tool string, args ...string) harness.Command {
	t.Helper()
	return harness.Command{Path: harness.Tool(t, tool), Args: args, Env: c.env, Dir: harness.Root(t)}
}

// values returns the flag for a values file with this text.
func values(t *testing.T, text string) string {
	t.Helper()
	return "--values=" + harness.File(t, "values.yaml", text)
}

func template(t *testing.T, flags ...string) harness.Command {
	t.Helper()
	return noCluster(t).command(t, "helm", append([]string{"template", releaseName, chartPath, "--namespace=team", withImage}, flags...)...)
}

func render(t *testing.T, flags ...string) objects {
	t.Helper()
	return parseObjects(t, template(t, flags...).Output(t))
}

// namespace enforces Pod Security "restricted", and holds one release.
type namespace struct {
	cluster
	name string
}

func (c cluster) newNamespace(t *testing.T) namespace {
	t.Helper()
	n := namespace{c, "test-" + strings.ToLower(rand.Text()[:8])}
	n.apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s,
  labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: restricted}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`, n.name))
	return n
}

func (n namespace) kubectl(t *testing.T, args ...string) harness.Command {
	t.Helper()
	return n.command(t, "kubectl", append([]string{"--namespace", n.name}, args...)...)
}

func (n namespace) helm(t *testing.T, args ...string) harness.Command {
	t.Helper()
	return n.command(t, "helm", append([]string{"--namespace", n.name}, args...)...)
}

func (n namespace) apply(t *testing.T, manifest string) {
	t.Helper()
	command := n.kubectl(t, "apply", "--server-side", "--filename=-")
	command.Input = "---\n" + manifest
	command.Output(t)
}

// holding returns the manifest of a Secret or a ConfigMap.
func holding(t *testing.T, kind, name string, content map[string]string) string {
	t.Helper()
	field := map[string]string{"Secret": "stringData", "ConfigMap": "data"}[kind]
	return asJSON(t, harness.Object{"apiVersion": "v1", "kind": kind, "metadata": harness.Object{"name": name}, field: content}) + "\n---\n"
}

// install installs or upgrades the release, and returns its notes. Helm only warns about a breach of Pod Security or
// an unknown field, so a warning fails the test.
func (n namespace) install(t *testing.T, flags ...string) (notes string) {
	t.Helper()
	result := n.helm(t, slices.Concat([]string{"upgrade", "--install", releaseName, chartPath, withImage}, flags)...).Run(t)
	if result.Exit != 0 || result.Stderr != "" {
		t.Fatalf("helm exited with %d: %s", result.Exit, result.Stderr)
	}
	_, notes, _ = strings.Cut(result.Stdout, "NOTES:")
	return notes
}

// stored returns objects as the API server keeps them.
func (n namespace) stored(t *testing.T, kinds string) objects {
	t.Helper()
	var list struct{ Items objects }
	harness.Must(t, json.Unmarshal([]byte(n.kubectl(t, "get", kinds, "--output=json").Output(t)), &list))
	return list.Items
}

// content returns the keys of a Secret or a ConfigMap, decoded.
func (o object) content(t *testing.T) map[string]string {
	t.Helper()
	content := map[string]string{}
	for key, value := range o.Data {
		if o.Kind == "Secret" {
			decoded, err := base64.StdEncoding.DecodeString(value)
			harness.Must(t, err)
			value = string(decoded)
		}
		content[key] = value
	}
	for key, value := range o.BinaryData {
		content[key] = string(value)
	}
	return content
}
