//go:build e2e && linux

package image_test

import (
	"crypto/x509"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/internal/e2e/image"
	"github.com/org/mcp-skills-server/internal/errcode"
)

// runMake uses the test's own toolchain and flags, whose packages are compiled already. Linking and compressing can
// outlast the harness's timeout on a busy machine, so only the test's own timeout applies.
func runMake(t *testing.T, args ...string) error {
	t.Helper()
	harness.StaticBinary(t)
	output, err := harness.Command{
		Path: harness.Tool(t, "make"), Dir: harness.Root(t),
		Args: append([]string{"RELEASE_TOOLCHAIN=local", "RELEASE_FLAGS=-buildvcs=false -ldflags=-w"}, args...),
	}.Cmd(t).CombinedOutput()
	if err != nil {
		return fmt.Errorf("make %s: %w\n%s", args[0], err, output)
	}
	return nil
}

func run(t *testing.T, dir, tool string, args ...string) string {
	t.Helper()
	return harness.Command{Path: harness.Tool(t, tool), Args: args, Dir: dir}.Output(t)
}

func startRegistry(t *testing.T) (address string) {
	t.Helper()
	settings := harness.File(t, "registry.yaml", "version: 0.1\nstorage: {inmemory: {}}\nhttp: {addr: '127.0.0.1:0'}\n")
	registry := harness.Command{Path: harness.Tool(t, "docker-registry"), Args: []string{"serve", settings}}.Start(t)
	return regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(registry.WaitForLog(t, "listening on"))
}

func TestTheImageServesFromItsLayers(t *testing.T) {
	t.Parallel()
	work, registry := t.TempDir(), startRegistry(t)
	name := registry + "/mcp-skills-server:test"
	builder := fmt.Sprintf("%s --root %s/storage --runroot %[2]s/run --storage-driver vfs", harness.Tool(t, "buildah"), work)
	harness.Must(t, runMake(t, "image", "IMAGE="+name, "IMAGE_ARCHS="+runtime.GOARCH, "DIST="+work, "BUILDER="+builder,
		"PUSH=1", "PUSH_FLAGS=--tls-verify=false"))

	platform := "--platform=linux/" + runtime.GOARCH
	var settings struct {
		Config struct {
			User                 string
			Entrypoint, Cmd, Env []string
			Labels               map[string]string
		}
	}
	harness.Must(t, json.Unmarshal([]byte(run(t, work, "crane", "config", platform, name)), &settings))
	config := settings.Config
	if got := config.Labels["org.opencontainers.image.version"]; got != buildinfo.Version {
		t.Errorf("the version label is %q, want %q", got, buildinfo.Version)
	}
	container := image.Container{Root: filepath.Join(work, "root"), Env: config.Env}
	if _, err := fmt.Sscanf(config.User, "%d:%d", &container.User, &container.Group); err != nil || container.User == 0 {
		t.Fatalf("the user %q would not pass runAsNonRoot", config.User)
	}

	harness.Must(t, os.Mkdir(container.Root, 0o755))
	run(t, work, "crane", "export", platform, name, "layers.tar")
	run(t, work, "tar", "-xpf", "layers.tar", "-C", container.Root)
	checkContent(t, container.Root)

	// A remote source needs somewhere to write.
	artifact := registry + "/skills:test"
	run(t, work, "tar", "-czf", "skills.tgz", "-C", filepath.Join(harness.Root(t), "examples/skills"), ".")
	run(t, work, "crane", "append", "--oci-empty-base", "--new_layer=skills.tgz", "--new_tag="+artifact)
	container.Args = slices.Concat(config.Entrypoint, config.Cmd, []string{"--source=oci://" + artifact, "--transport=http", "--listen=127.0.0.1:0"})
	server := container.Command(t).Start(t)
	endpoint := server.WaitReady(t)["url"]
	harness.Eventually(t, "readiness", func() bool {
		return harness.Get(t, strings.TrimSuffix(endpoint, "/mcp")+"/readyz").Status == http.StatusOK
	})
	session := harness.Client{}.HTTP(t, endpoint)
	harness.Contains(t, harness.Text(harness.CallTool(t, session, "load_skill", harness.Object{"skill": "release-notes"})), "references/style.md")
	if exit := server.Stop(t); exit != errcode.ExitTerminated {
		t.Errorf("SIGTERM ended the server with %d", exit)
	}
}

func checkContent(t *testing.T, root string) {
	t.Helper()
	const bundle, binary = "etc/ssl/certs/ca-certificates.crt", "mcp-skills-server"
	var files []string
	harness.Must(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	if !slices.Equal(files, []string{bundle, binary}) {
		t.Fatalf("the image holds %q", files)
	}
	certificates, err := os.ReadFile(filepath.Join(root, bundle))
	harness.Must(t, err)
	info, err := os.Stat(filepath.Join(root, bundle))
	harness.Must(t, err)
	if !x509.NewCertPool().AppendCertsFromPEM(certificates) || info.Mode()&0o004 == 0 {
		t.Errorf("the server can read no certificate from %s (%s)", bundle, info.Mode())
	}
	program, err := elf.Open(filepath.Join(root, binary))
	harness.Must(t, err)
	defer program.Close()
	if program.Section(".interp") != nil {
		t.Error("the binary is linked dynamically")
	}
}

func TestAnArchiveMatchesItsChecksumAndRuns(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	settings, err := os.ReadFile(filepath.Join(harness.Root(t), ".goreleaser.yaml"))
	harness.Must(t, err)
	// Only this machine's target, from packages that are compiled already.
	narrowed := strings.NewReplacer("[linux, darwin, windows]", "[linux]", "[amd64, arm64]", "["+runtime.GOARCH+"]", "[-trimpath]", "[-buildvcs=false]").Replace(string(settings))
	config := filepath.Join(t.TempDir(), "goreleaser.yaml")
	harness.Must(t, os.WriteFile(config, []byte(narrowed+"dist: "+dist+"\n"), 0o600))
	harness.Must(t, runMake(t, "release", "GORELEASER_FLAGS=--config "+config))
	name := strings.Join([]string{buildinfo.Name, "linux", runtime.GOARCH}, "_")
	harness.Contains(t, run(t, dist, "sha256sum", "--check", "checksums.txt"), name+".tar.gz: OK")
	run(t, dist, "tar", "-xzf", name+".tar.gz")
	version := harness.Command{Path: filepath.Join(dist, buildinfo.Name), Args: []string{"--version"}}.Output(t)
	harness.Contains(t, version, buildinfo.Banner)
}

func TestAnImageNeedsAName(t *testing.T) {
	err := runMake(t, "image", "IMAGE=", "DIST="+t.TempDir())
	harness.Contains(t, fmt.Sprint(err), "make image IMAGE=registry.example.com/mcp-skills-server:"+buildinfo.Version)
}
