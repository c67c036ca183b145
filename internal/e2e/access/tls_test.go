package access

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// selfSigned returns a certificate for loopback and its key.
func selfSigned(t *testing.T, name string) (certificate, key string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	harness.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	harness.Must(t, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(private)
	harness.Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}))
}

func TestCertificateIsRenewedWithoutARestart(t *testing.T) {
	t.Parallel()
	oldCertificate, oldKey := selfSigned(t, "old")
	newCertificate, newKey := selfSigned(t, "new")
	certificateFile, keyFile := harness.File(t, "tls.crt", oldCertificate), harness.File(t, "tls.key", oldKey)
	s := serveTeams(t, "--tls-cert-file", certificateFile, "--tls-key-file", keyFile)
	trust := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	trust.RootCAs.AppendCertsFromPEM([]byte(oldCertificate + newCertificate))
	s.Client = &http.Client{Transport: &http.Transport{TLSClientConfig: trust.Clone(), ForceAttemptHTTP2: true}, Timeout: harness.Timeout}
	t.Cleanup(s.Client.CloseIdleConnections)
	presented := func() string {
		connection, err := (&tls.Dialer{Config: trust}).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.Base, "https://"))
		harness.Must(t, err)
		defer connection.Close()
		return connection.(*tls.Conn).ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	admin := s.token(t, "root", "--admin")
	changes := s.listen(t, admin, object{"toolsListChanged": true})
	changes.next(t)
	harness.Equal(t, "at first", presented(), "old")

	replace(t, certificateFile, newCertificate)
	s.awaitReload(t, admin, "certificate", 0)
	harness.Equal(t, "until the key arrives", presented(), "old")

	replace(t, keyFile, "\ufeff"+strings.ReplaceAll(newKey, "\n", "\r\n"))
	s.awaitReload(t, admin, "certificate", 1)
	harness.Equal(t, "with both files", presented(), "new")

	harness.Files{"shared/review/SKILL.md": harness.Skill("review", "Review code.", "Read it.")}.WriteTo(t, s.skills)
	harness.Contains(t, changes.next(t), "notifications/tools/list_changed")
}
