//go:build e2e

// Package sources_test fetches from real git, sshd and registry servers on loopback.
package sources_test

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/bcrypt"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content/file"
	orasremote "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const (
	username = "robot"
	password = "s3cret-of-the-remote"
)

// files maps a path to its content. "-> target" is a link, and a script is executable.
type files map[string]string

func (f files) replace(t *testing.T, dir string) {
	t.Helper()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		harness.Must(t, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	for name, content := range f {
		file := filepath.Join(dir, name)
		harness.Must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			harness.Must(t, os.Symlink(target, file))
			continue
		}
		harness.Must(t, os.WriteFile(file, []byte(content), 0o600))
		if strings.HasPrefix(content, "#!") {
			harness.Must(t, os.Chmod(file, 0o700))
		}
	}
}

func skillText(name, body string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: Use when testing sources.\n---\n%s\n", name, body)
}

func readFile(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	harness.Must(t, err)
	return string(content)
}

func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	command := harness.Command{Path: harness.Tool(t, name), Args: args, Env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}}
	return strings.TrimSpace(command.Output(t))
}

// repository is a bare repository and the clone that pushes to it.
type repository struct {
	bare, clone, work string
	lfs               *lfsHost
}

func newRepository(t *testing.T) repository {
	t.Helper()
	// The name has to survive quoting on its way through a shell.
	r := repository{bare: filepath.Join(t.TempDir(), "team's skills.git"), clone: t.TempDir(), work: t.TempDir()}
	run(t, "git", "init", "--bare", "--initial-branch=main", r.bare)
	r.git(t, "init", "--initial-branch=main")
	return r
}

func (r repository) git(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, "git", append([]string{"--git-dir", r.clone, "--work-tree", r.work, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
}

// push returns the new commit. With "--amend" it rewrites history.
func (r repository) push(t *testing.T, content files, commitFlags ...string) string {
	t.Helper()
	content.replace(t, r.work)
	r.git(t, "add", "--all")
	r.git(t, append([]string{"commit", "--message=Publish"}, commitFlags...)...)
	r.git(t, "push", "--force", "--tags", r.bare, "HEAD")
	return r.git(t, "rev-parse", "HEAD")
}

type fault int32

const (
	healthy fault = iota
	down
	diesMidFetch
	hangsMidFetch
)

// front is the HTTPS side of a remote. It counts downloads, and breaks on demand.
type front struct {
	*httptest.Server
	caFile             string
	fault              atomic.Int32
	downloads, hanging atomic.Int32
}

func newFront(t *testing.T, behind http.Handler) *front {
	t.Helper()
	f := &front{}
	f.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isDownload := strings.HasSuffix(r.URL.Path, "/git-upload-pack") || strings.Contains(r.URL.Path, "/blobs/")
		if isDownload {
			f.downloads.Add(1)
		}
		switch now := fault(f.fault.Load()); {
		case now == down:
			panic(http.ErrAbortHandler)
		case now == healthy || !isDownload:
			behind.ServeHTTP(w, r)
		default:
			whole := httptest.NewRecorder()
			behind.ServeHTTP(whole, r)
			maps.Copy(w.Header(), whole.Header())
			_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()*2/3])
			_ = http.NewResponseController(w).Flush()
			if now == hangsMidFetch {
				f.hanging.Add(1)
				<-r.Context().Done()
				f.hanging.Add(-1)
			}
			panic(http.ErrAbortHandler)
		}
	}))
	f.Config.ErrorLog = log.New(t.Output(), "", 0)
	f.StartTLS()
	t.Cleanup(func() {
		f.CloseClientConnections()
		f.Close()
	})
	f.caFile = harness.File(t, "file", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.Certificate().Raw})))
	return f
}

func (f *front) set(next fault) { f.fault.Store(int32(next)) }

// serveHTTPS returns the repository's address. It wants the password.
func (r repository) serveHTTPS(t *testing.T) (string, *front) {
	t.Helper()
	backend := &cgi.Handler{
		Path: harness.Tool(t, "git"), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(r.bare), "GIT_HTTP_EXPORT_ALL=1"},
	}
	f := newFront(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, given, _ := request.BasicAuth(); given != password {
			http.Error(w, "wrong password "+given, http.StatusUnauthorized)
			return
		}
		if r.lfs != nil && strings.HasSuffix(request.URL.Path, "skills.git/info/lfs/objects/batch") {
			r.lfs.ServeHTTP(w, request)
			return
		}
		backend.ServeHTTP(w, request)
	}))
	return "git+" + f.URL + "/" + url.PathEscape(filepath.Base(r.bare)), f
}

// sshServer is OpenSSH, started for each connection as inetd would.
type sshServer struct{ location, keyFile, knownHost string }

func newSSHKey(t *testing.T, keyType, passphrase string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "key")
	run(t, "ssh-keygen", "-q", "-t", keyType, "-a", "1", "-N", passphrase, "-f", file)
	return file
}

func (r repository) serveSSH(t *testing.T, keyPassphrase string) sshServer {
	t.Helper()
	me, err := user.Current()
	harness.Must(t, err)
	if me.Uid == "0" {
		harness.Must(t, os.MkdirAll("/run/sshd", 0o755)) // As root, sshd insists on it.
	}
	// Only the key that the client would not choose by itself is known to it.
	knownKey, otherKey, userKey := newSSHKey(t, "ed25519", ""), newSSHKey(t, "ecdsa", ""), newSSHKey(t, "ed25519", keyPassphrase)
	shell := `exec git-shell -c "$SSH_ORIGINAL_COMMAND"`
	if r.lfs != nil {
		shell = fmt.Sprintf(`case "$SSH_ORIGINAL_COMMAND" in git-lfs-authenticate*download) echo '{"href":%q,"header":{"Authorization":"RemoteAuth over-ssh"}}';; *) %s;; esac`,
			r.lfs.storage.URL, shell)
	}
	config := harness.File(t, "file", fmt.Sprintf("HostKey %s\nHostKey %s\nAuthorizedKeysFile %s.pub\nStrictModes no\nPasswordAuthentication no\n"+
		"PermitUserRC no\nForceCommand %s\n", otherKey, knownKey, userKey, shell))
	sshd := harness.Tool(t, "sshd")
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	harness.Must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			serving.Go(func() {
				socket, _ := conn.File()
				command := exec.CommandContext(t.Context(), sshd, "-i", "-q", "-f", config)
				command.Stdin, command.Stdout = socket, socket
				_ = errors.Join(command.Start(), socket.Close(), conn.Close(), command.Wait()) // The client reports what went wrong.
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	address := &url.URL{Scheme: "git+ssh", User: url.User(me.Username), Host: listener.Addr().String(), Path: r.bare}
	host := fmt.Sprintf("[127.0.0.1]:%s ", address.Port())
	return sshServer{location: address.String(), keyFile: userKey, knownHost: host + readFile(t, knownKey+".pub")}
}

// registry is docker-registry, which wants the password. Pushes go to it
// directly, and fetches through its front.
type registry struct {
	*front
	direct string
}

func newRegistry(t *testing.T) registry {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	harness.Must(t, err)
	config := harness.File(t, "file", fmt.Sprintf("version: 0.1\nlog: {accesslog: {disabled: true}}\nstorage: {inmemory: {}}\nhttp: {addr: '127.0.0.1:0'}\n"+
		"auth: {htpasswd: {realm: test, path: %q}}\n", harness.File(t, "file", username+":"+string(hash))))
	command := exec.CommandContext(t.Context(), harness.Tool(t, "docker-registry"), "serve", config)
	stderr, err := command.StderrPipe()
	harness.Must(t, err)
	harness.Must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if found := regexp.MustCompile(`listening on ([\d.:]+)`).FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return registry{newFront(t, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: found[1]})), found[1]}
		}
	}
	t.Fatal("docker-registry did not start")
	return registry{}
}

func (r registry) location() string {
	return "oci://" + r.Listener.Addr().String() + "/team/skills:live"
}

// orasPush does what "oras push REFERENCE ." does, with the code that it uses. It returns the digest.
func (r registry) orasPush(t *testing.T, content files) string {
	t.Helper()
	dir := t.TempDir()
	content.replace(t, dir)
	store, err := file.New(dir)
	harness.Must(t, err)
	layer, err := store.Add(t.Context(), ".", "", "")
	harness.Must(t, err)
	manifest, err := oras.PackManifest(t.Context(), store, oras.PackManifestVersion1_1, "application/vnd.unknown.artifact.v1",
		oras.PackManifestOptions{Layers: []ocispec.Descriptor{layer}})
	harness.Must(t, err)
	harness.Must(t, store.Tag(t.Context(), manifest, "live"))
	_, err = oras.Copy(t.Context(), store, "live", r.repository(t), "live", oras.DefaultCopyOptions)
	harness.Must(t, errors.Join(err, store.Close()))
	return manifest.Digest.String()
}

func (r registry) repository(t *testing.T) *orasremote.Repository {
	t.Helper()
	target, err := orasremote.NewRepository(r.direct + "/team/skills")
	harness.Must(t, err)
	target.PlainHTTP, target.SkipReferrersGC = true, true
	target.Client = &auth.Client{Credential: auth.StaticCredential(r.direct, auth.Credential{Username: username, Password: password})}
	return target
}

// attachFirst attaches that many reports to the live artifact, and lists them before its earlier referrers.
func (r registry) attachFirst(t *testing.T, reports int) {
	t.Helper()
	target := r.repository(t)
	subject, err := target.Resolve(t.Context(), "live")
	harness.Must(t, err)
	for i := range reports {
		_, err := oras.PackManifest(t.Context(), target, oras.PackManifestVersion1_1, fmt.Sprint("application/vnd.example.report", i), oras.PackManifestOptions{Subject: &subject})
		harness.Must(t, err)
	}
	// This registry has no referrers API, so the list is an index under a tag.
	tag := strings.Replace(subject.Digest.String(), ":", "-", 1)
	_, encoded, err := oras.FetchBytes(t.Context(), target, tag, oras.DefaultFetchBytesOptions)
	var index ocispec.Index
	harness.Must(t, errors.Join(err, json.Unmarshal(encoded, &index)))
	slices.Reverse(index.Manifests)
	encoded, err = json.Marshal(index)
	harness.Must(t, err)
	_, err = oras.TagBytes(t.Context(), target, ocispec.MediaTypeImageIndex, encoded, tag)
	harness.Must(t, err)
}

// craneAppend pushes an image of one layer, and returns its digest.
func (r registry) craneAppend(t *testing.T, content files) string {
	t.Helper()
	dir, login := t.TempDir(), t.TempDir()
	content.replace(t, dir)
	files{"config.json": dockerConfig(r.direct)}.replace(t, login)
	layer := filepath.Join(login, "layer.tar")
	run(t, "tar", "-C", dir, "-cf", layer, ".")
	pushed := run(t, "env", "DOCKER_CONFIG="+login, harness.Tool(t, "crane"), "append", "--oci-empty-base", "-f", layer, "-t", r.direct+"/team/skills:live")
	_, digest, _ := strings.Cut(pushed, "@")
	return digest
}

func dockerConfig(host string) string {
	return fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte(username+":"+password)))
}
