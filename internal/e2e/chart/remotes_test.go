//go:build e2e && linux

package chart_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// identity is a self-signed certificate and its key, as PEM.
type identity struct{ certificate, key string }

func newCertificate(t *testing.T, host string) identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Must(t, err)
	subject := &x509.Certificate{
		DNSNames: []string{host}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	subject.Subject.CommonName = "test"
	for _, ip := range podIPs {
		subject.IPAddresses = append(subject.IPAddresses, net.ParseIP(ip))
	}
	certificate, err := x509.CreateCertificate(rand.Reader, subject, subject, key.Public(), key)
	harness.Must(t, err)
	private, err := x509.MarshalECPrivateKey(key)
	harness.Must(t, err)
	return identity{
		certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		key:         string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})),
	}
}

func (i identity) client(t *testing.T) *http.Client {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(i.certificate))
	return &http.Client{Timeout: harness.Timeout, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

// repository is the folder of a git repository.
type repository string

func (r repository) commit(t *testing.T, files harness.Files) {
	t.Helper()
	files.WriteTo(t, string(r))
	for _, args := range [][]string{
		{"init", "--initial-branch=main"}, {"add", "--all"}, {"-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message=Publish"},
	} {
		harness.Command{Path: harness.Tool(t, "git"), Dir: string(r), Args: args, Env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}}.Output(t)
	}
}

// serveBehindProxy serves the repository as https://git.example.com/.git, to a client that has the password. No pod can
// resolve that name: only the proxy leads there.
func (r repository) serveBehindProxy(t *testing.T, password string) (proxyURL, authority string) {
	t.Helper()
	backend := &cgi.Handler{
		Path: harness.Tool(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + string(r), "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, given, _ := request.BasicAuth(); given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, request)
	}))
	host := newCertificate(t, "git.example.com")
	pair, err := tls.X509KeyPair([]byte(host.certificate), []byte(host.key))
	harness.Must(t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodConnect || request.Host != "git.example.com:443" {
			t.Errorf("the proxy was asked for %s %s", request.Method, request.Host)
			return
		}
		upstream, dialErr := net.Dial("tcp", server.Listener.Addr().String())
		client, _, hijackErr := http.NewResponseController(w).Hijack()
		if err := errors.Join(dialErr, hijackErr); err != nil {
			t.Error(err)
			return
		}
		defer client.Close()
		// A broken tunnel shows as a failed fetch.
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(upstream, client)
			upstream.Close()
		}()
		_, _ = io.Copy(client, upstream)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, host.certificate
}

func newSSHKey(t *testing.T) (signer ssh.Signer, privatePEM string) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	harness.Must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	harness.Must(t, err)
	signer, err = ssh.NewSignerFromKey(key)
	harness.Must(t, err)
	return signer, string(pem.EncodeToMemory(block))
}

// serveSSH serves the repository to the holder of the key that it returns.
func (r repository) serveSSH(t *testing.T) (address, knownHost, privateKey string) {
	t.Helper()
	host, _ := newSSHKey(t)
	user, privateKey := newSSHKey(t)
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(host)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	git := harness.Tool(t, "git")
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go uploadPack(conn, config, exec.CommandContext(t.Context(), git, "upload-pack", string(r)))
		}
	}()
	address = listener.Addr().String()
	return address, knownhosts.Line([]string{address}, host.PublicKey()), privateKey
}

// uploadPack answers one SSH session with the command. What goes wrong shows as a failed fetch.
func uploadPack(conn net.Conn, config *ssh.ServerConfig, command *exec.Cmd) {
	defer conn.Close()
	server, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	newChannel, ok := <-channels
	if !ok {
		return
	}
	channel, requests, err := newChannel.Accept()
	if err != nil {
		return
	}
	for request := range requests {
		_ = request.Reply(true, nil)
		if request.Type == "exec" {
			command.Stdin, command.Stdout = channel, channel
			_ = errors.Join(command.Run(), channel.Close(), server.Wait())
		}
	}
}
