package remote

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/source/unpack"
	"github.com/org/mcp-skills-server/internal/source/verify"
)

// Signable is a ResolvedRef whose revision can be signed.
type Signable interface {
	// Signatures is called before Download, and may keep temporary files in scratchDir until Close.
	Signatures(ctx context.Context, limits unpack.Limits, scratchDir string) ([]verify.Signature, error)
}

// Signers returns the text of the signers as it is now, and whether any are configured. An empty file lists nobody, and
// so does one that cannot be read.
func (k Keyring) Signers() (text string, configured bool, err error) {
	signers := field{variable: "SIGNERS", files: []string{"signers"}}
	for _, scopes := range k.SignerScopes {
		for _, scope := range scopes {
			if value, found, failed := k.lookUp(scope, signers); found || failed != nil {
				text, configured, err = text+value+"\n", true, cmp.Or(err, failed)
				break
			}
		}
	}
	return text, configured, err
}

// loadSigners keeps the keys that can be read even if it fails: a mistake must not undo a removal, nor withdraw what the
// others signed. Once there have been signers, a file that vanishes does not end the checks.
func (s *Source) loadSigners() error {
	text, configured, err := s.options.Keyring.Signers()
	if !configured && s.signers == nil {
		return nil
	}
	var invalid error
	s.signers, invalid = verify.ParseSigners(text)
	switch {
	case err != nil:
		return err
	case !configured:
		return Fail("its file of signers is gone", "Put it back, or restart the server to serve unsigned revisions.")
	case invalid != nil:
		return Fail("its signers cannot be read: "+invalid.Error(), "Give allowed_signers lines, armored OpenPGP public keys or cosign public keys.")
	}
	return nil
}

// trusts checks a revision against today's signers, and says who signed it.
func (s *Source) trusts(revision string, signatures []verify.Signature) (signer string, err error) {
	if s.signers == nil {
		return "", nil
	}
	signer, err = s.signers.Verify(revision, signatures)
	return presentable(strings.ToValidUTF8(signer, "?")), err
}

func (s *Source) accepts(revision string, signatures []verify.Signature) bool {
	_, err := s.trusts(revision, signatures)
	return err == nil
}

// checkSignatures comes before any file of the revision is written.
func (s *Source) checkSignatures(ctx context.Context, resolved ResolvedRef) (signatures []verify.Signature, err error) {
	if signable, ok := resolved.(Signable); ok && s.signers != nil {
		if signatures, err = signable.Signatures(ctx, s.options.Limits, s.cache.base); err != nil {
			return nil, err
		}
	}
	_, err = s.trusts(resolved.Revision(), signatures)
	return signatures, err
}

// withUntrusted adds to a fetch's error the trees in use whose signer has since been removed.
func (s *Source) withUntrusted(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var roots []string
	for root, held := range s.held {
		if !s.accepts(held.revision, held.signatures) {
			roots = append(roots, root)
		}
	}
	if _, already := errors.AsType[*source.WithdrawnError](err); len(roots) == 0 || already {
		return err
	}
	return &source.WithdrawnError{Roots: roots, Err: err}
}
