package remote

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/source/unpack"
	"github.com/org/mcp-skills-server/internal/source/verify"
)

const maxReasonRunes = 400

// ErrLoginRefused means that the remote wants other credentials, or some.
var ErrLoginRefused = errors.New("the remote refused the login")

// failure is a cause that an operator can mend.
type failure struct {
	reason, fix string
	// cause may name local paths, so it is only logged.
	cause error
}

// Fail returns an error that tells the operator what to do about it.
func Fail(reason, fix string) error { return &failure{reason: reason, fix: fix} }

// LoginRefused is Fail for an error that wraps ErrLoginRefused.
func LoginRefused(reason, fix string) error {
	return &failure{reason: reason, fix: fix, cause: ErrLoginRefused}
}

func (f *failure) Error() string { return f.reason }
func (f *failure) Unwrap() error { return f.cause }

// explain turns any error of a fetch into a coded one that holds no credentials.
// The original is dropped, since its text may come from the remote.
func (s *Source) explain(ctx context.Context, err error, credentials Credentials) error {
	var (
		refusedErr *unpack.RefusedError
		unsigned   *verify.Error
		known      *failure
		untrusted  *tls.CertificateVerificationError
		pathErr    *fs.PathError
		linkErr    *os.LinkError
	)
	code, told := errcode.SourceUnavailable, failure{reason: err.Error()}
	switch {
	case errors.As(err, &refusedErr):
		code, told.reason = errcode.SourceRefused, refusedErr.Error()
	case errors.As(err, &unsigned):
		code = errcode.SourceUnsigned
	case ctx.Err() != nil:
		told.reason, told.cause = "the fetch was cancelled", ctx.Err()
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			told.reason, told.fix = "the fetch did not finish in time", "Check the remote, or raise --source-timeout."
		}
	case errors.As(err, &known):
		told = *known
	case errors.Is(err, ErrLoginRefused):
		told.fix = s.loginAdvice()
	case errors.As(err, &untrusted):
		told.fix = "If a private authority signed the certificate, give it with --source-ca-file."
	case errors.Is(err, os.ErrDeadlineExceeded):
		told.reason = "the remote stopped answering"
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		told.reason = "the connection closed before the transfer was complete"
	case errors.As(err, &pathErr), errors.As(err, &linkErr):
		told = failure{"cannot write to the cache: " + withoutPath(err), "Point --cache-dir at a writable directory with free space.", err}
	}
	coded := errcode.New(code, "Cannot fetch %s: %s", s.options.Info.Name, presentable(credentials.scrub(told.reason)))
	if told.fix != "" {
		coded = coded.WithFix(told.fix)
	}
	return coded.Wrap(told.cause)
}

func (s *Source) loginAdvice() string {
	scope := s.options.Keyring.Scopes[0]
	return "Give credentials that may read it: " + scope + "TOKEN, with " + scope + "USERNAME if the host needs one, or " +
		scope + "SSH_KEY_FILE for SSH."
}

// presentable makes one short line, without the queries of URLs: a registry
// redirects to storage with a signature there.
func presentable(reason string) string {
	reason = regexp.MustCompile(`(://[^\s"?]*)\?[^\s"]*`).ReplaceAllString(reason, "$1")
	reason = regexp.MustCompile(`://[^\s"/]*@`).ReplaceAllString(reason, "://")
	return clip.Characters(strings.Join(strings.FieldsFunc(reason, func(r rune) bool { return !unicode.IsPrint(r) }), " "), maxReasonRunes)
}

// withoutPath describes a file error to someone who must not learn the server's paths.
func withoutPath(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return withoutPath(pathErr.Err)
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Op + ": " + linkErr.Err.Error()
	}
	return err.Error()
}

// dockerSecrets returns the passwords and tokens in a Docker config.json.
func dockerSecrets(config string) []string {
	var parsed struct {
		Auths map[string]struct{ Auth, Password, IdentityToken, RegistryToken string }
	}
	_ = json.Unmarshal([]byte(config), &parsed) // What does not parse is never sent.
	var secrets []string
	for _, login := range parsed.Auths {
		decoded, _ := base64.StdEncoding.DecodeString(login.Auth)
		_, password, _ := strings.Cut(string(decoded), ":")
		secrets = append(secrets, login.Auth, password, login.Password, login.IdentityToken, login.RegistryToken)
	}
	return secrets
}
