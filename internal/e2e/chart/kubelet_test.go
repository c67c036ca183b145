//go:build e2e && linux

package chart_test

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/internal/e2e/image"
)

// node stands in for a kubelet and the cluster's DNS. It runs the real binary as the pod's user, in a root directory
// that holds only the pod's volumes, with the arguments and variables that the API server has for it.
type node struct {
	namespace
	objects objects
	// claims holds the content of each PersistentVolumeClaim.
	claims map[string]harness.Files
	// web is the client for the HTTP port.
	web *http.Client
}

var podIPs = []string{"127.0.0.2", "127.0.0.3", "127.0.0.4"}

// onLoopback gives each pod an address of its own, and free ports. No proxy stands behind the Service, so its port is
// the pod's.
func onLoopback(t *testing.T) string {
	t.Helper()
	var ports []string
	for len(ports) < 3 {
		if port := portOf(t, harness.FreeAddress(t)); !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return fmt.Sprintf("--set=ports.bindAddress=$(POD_IP),service.port=%s,ports.http=%[1]s,ports.peer=%s,ports.admin=%s", ports[0], ports[1], ports[2])
}

func (n namespace) newNode(t *testing.T) *node {
	t.Helper()
	created := &node{namespace: n, web: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: harness.Timeout}}
	created.reread(t)
	return created
}

func (n *node) reread(t *testing.T) {
	t.Helper()
	n.objects = n.stored(t, "deployments,services,secrets,configmaps")
}

// pod is one container of a pod. For a server, the embedded Server leads to the HTTP port.
type pod struct {
	*harness.Server
	name, ip, root string
	spec           podSpec
	container      container
}

// startReplicas starts the Deployment's pods, and waits until they pass their probes.
func (n *node) startReplicas(t *testing.T) (pods []*pod) {
	t.Helper()
	deployment := spec[deploymentSpec](t, n.objects.find(t, "Deployment", ""))
	scheme := spec[serviceSpec](t, n.objects.find(t, "Service", fullName)).Ports[0].Name
	for index := range *deployment.Replicas {
		p := &pod{name: fmt.Sprint(fullName, "-", index), ip: podIPs[index], spec: spec[podSpec](t, deployment.Template)}
		p.container = p.spec.Containers[0]
		base := scheme + "://" + p.address(t, "http")
		p.Server = &harness.Server{Process: n.prepare(t, p).Start(t), Base: base, URL: base + "/mcp", Client: n.web}
		pods = append(pods, p)
	}
	for _, p := range pods {
		p.WaitReady(t)
		harness.Eventually(t, "readiness", func() bool { return p.passes(t, p.container.ReadinessProbe) })
		if !p.passes(t, p.container.StartupProbe) || !p.passes(t, p.container.LivenessProbe) {
			t.Fatal("a ready pod fails its startup or liveness probe")
		}
	}
	return pods
}

func (p *pod) address(t *testing.T, portName string) string {
	t.Helper()
	for _, port := range p.container.Ports {
		if port.Name == portName {
			return net.JoinHostPort(p.ip, strconv.Itoa(port.ContainerPort))
		}
	}
	t.Fatalf("the container has no port %q", portName)
	return ""
}

func (p *pod) passes(t *testing.T, check probe) bool {
	t.Helper()
	return harness.Get(t, "http://"+p.address(t, check.HTTPGet.Port)+check.HTTPGet.Path).Status == http.StatusOK
}

func (p *pod) metrics(t *testing.T) harness.Metrics {
	t.Helper()
	return harness.Get(t, "http://"+p.address(t, "admin")+"/metrics").Metrics(t)
}

// helmTest runs "helm test --logs", and the pods that it creates. It returns Helm's verdict and each container's output.
func (n *node) helmTest(t *testing.T) (passed bool, logs map[string]string) {
	t.Helper()
	// An earlier run's pods would be mistaken for new ones.
	n.kubectl(t, "delete", "pods", "--all").Output(t)
	helm := n.helm(t, "test", releaseName, "--logs").Start(t)
	logs = map[string]string{}
	harness.Eventually(t, "helm test to end", func() bool {
		for _, created := range n.stored(t, "pods,serviceaccounts").ofKind("Pod") {
			name, whole := created.Metadata.Name, spec[podSpec](t, created)
			only := whole.Containers[0]
			if _, ran := logs[only.Name]; ran {
				continue
			}
			result, phase := n.prepare(t, &pod{name: name, ip: podIPs[2], spec: whole, container: only}).Run(t), "Succeeded"
			if logs[only.Name] = result.Stdout + result.Stderr; result.Exit != 0 {
				phase = "Failed"
			}
			n.kubectl(t, "patch", "pod", name, "--subresource=status", "--type=merge", `--patch={"status":{"phase":"`+phase+`"}}`).Output(t)
		}
		return helm.Exited()
	})
	return helm.Wait(t) == 0, logs
}

func (n *node) prepare(t *testing.T, p *pod) harness.Command {
	t.Helper()
	const entrypoint = "/mcp-skills-server"
	p.root = filepath.Join(t.TempDir(), "root")
	harness.Files{"etc/hosts": n.hosts(t), "etc/nsswitch.conf": "hosts: files\n"}.WriteTo(t, p.root)
	if os.Link(harness.StaticBinary(t), p.root+entrypoint) != nil {
		harness.Command{Path: harness.Tool(t, "cp"), Args: []string{harness.StaticBinary(t), p.root + entrypoint}}.Output(t)
	}
	n.mount(t, p)
	env := n.environment(t, p)
	run := image.Container{Root: p.root, User: p.spec.SecurityContext.RunAsUser, Group: p.spec.SecurityContext.RunAsGroup, Args: []string{entrypoint}}
	for _, arg := range p.container.Args {
		run.Args = append(run.Args, expand(arg, env))
	}
	for name, value := range env {
		run.Env = append(run.Env, name+"="+value)
	}
	return run.Command(t)
}

// hosts gives each Service that selects the server's pods their addresses.
func (n *node) hosts(t *testing.T) string {
	t.Helper()
	deployment := spec[deploymentSpec](t, n.objects.find(t, "Deployment", ""))
	var hosts strings.Builder
	for _, service := range n.objects.ofKind("Service") {
		if selects(spec[serviceSpec](t, service).Selector, deployment.Template.Metadata.Labels) {
			for _, ip := range podIPs[:*deployment.Replicas] {
				fmt.Fprintf(&hosts, "%s %s.%s.svc\n", ip, service.Metadata.Name, n.name)
			}
		}
	}
	return hosts.String()
}

func (n *node) environment(t *testing.T, p *pod) map[string]string {
	t.Helper()
	env := map[string]string{}
	for _, from := range p.container.EnvFrom {
		maps.Copy(env, n.objects.find(t, "Secret", from.SecretRef.Name).content(t))
	}
	fields := map[string]string{"status.podIP": p.ip, "status.hostIP": "127.0.0.1", "metadata.name": p.name}
	for _, v := range p.container.Env {
		value, found := expand(v.Value, env), true
		if field := v.ValueFrom.FieldRef; field != nil {
			value, found = fields[field.FieldPath]
		} else if secret := v.ValueFrom.SecretKeyRef; secret != nil {
			value, found = n.objects.find(t, "Secret", secret.Name).content(t)[secret.Key]
		}
		if !found {
			t.Fatalf("the variable %s refers to nothing", v.Name)
		}
		env[v.Name] = value
	}
	return env
}

func expand(text string, env map[string]string) string {
	for name, value := range env {
		text = strings.ReplaceAll(text, "$("+name+")", value)
	}
	return text
}

// mount fills a pod's volumes, or brings them up to date.
func (n *node) mount(t *testing.T, p *pod) {
	t.Helper()
	for _, mount := range p.container.VolumeMounts {
		dir := filepath.Join(p.root, mount.MountPath)
		harness.Must(t, os.MkdirAll(dir, 0o755))
		switch v := p.spec.Volumes[slices.IndexFunc(p.spec.Volumes, func(v volume) bool { return v.Name == mount.Name })]; {
		case v.EmptyDir != nil:
			harness.Must(t, os.Chmod(dir, 0o777))
		case v.PersistentVolumeClaim != nil:
			n.claims[v.PersistentVolumeClaim.ClaimName].WriteTo(t, dir)
		case v.Projected != nil:
			n.project(t, dir, v.Projected.Sources...)
		default:
			n.project(t, dir, v.projection)
		}
	}
}

// project writes as the kubelet does: into a new folder, to which it then swaps the link ..data, through which the
// visible names lead.
func (n *node) project(t *testing.T, dir string, sources ...projection) {
	t.Helper()
	generation, err := os.MkdirTemp(dir, "..2030_01_01_00_00_00.")
	harness.Must(t, err)
	harness.Must(t, os.Chmod(generation, 0o755))
	for _, source := range sources {
		kind, selected := "ConfigMap", source.ConfigMap
		if selected == nil {
			kind, selected = "Secret", source.Secret
		}
		content, items := n.objects.find(t, kind, cmp.Or(selected.Name, selected.SecretName)).content(t), selected.Items
		if items == nil {
			for key := range content {
				items = append(items, item{Key: key, Path: key})
			}
		}
		for _, one := range items {
			text, found := content[one.Key]
			if !found {
				t.Fatalf("the %s %s has no key %s, so the pod could not start", kind, selected.Name, one.Key)
			}
			harness.Files{one.Path: text}.WriteTo(t, generation)
			harness.Must(t, os.Chmod(filepath.Join(generation, one.Path), os.FileMode(cmp.Or(one.Mode, 0o644))))
		}
	}
	harness.Must(t, os.Symlink(filepath.Base(generation), filepath.Join(dir, "..data_tmp")))
	harness.Must(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	entries, err := os.ReadDir(generation)
	harness.Must(t, err)
	for _, entry := range entries {
		if err := os.Symlink(filepath.Join("..data", entry.Name()), filepath.Join(dir, entry.Name())); !os.IsExist(err) {
			harness.Must(t, err)
		}
	}
}
