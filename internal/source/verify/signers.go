// Package verify checks that a revision was signed by a listed key: a git commit or tag by SSH or OpenPGP, an OCI
// artifact by cosign.
package verify

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
)

// Signers are the keys that may sign a source's revisions.
type Signers struct {
	ssh    []allowedSigner
	pgp    openpgp.EntityList
	cosign []cosignKey
}

// ParseSigners reads any mixture of allowed_signers lines, SSH public keys, armored OpenPGP keys and PEM public keys.
// With the first mistake it returns all the keys that it could read.
func ParseSigners(text string) (*Signers, error) {
	var s Signers
	var first error
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	for i := 0; i < len(lines); i++ {
		var err error
		switch line := lines[i]; {
		case strings.HasPrefix(line, "-----BEGIN "):
			end := i + 1 + slices.IndexFunc(lines[i+1:], func(line string) bool { return strings.HasPrefix(line, "-----") })
			if strings.HasPrefix(lines[end], "-----END ") {
				err, i = s.addBlock(strings.Join(lines[i:end+1], "\n")+"\n"), end
			} else {
				err = errors.New("the key that begins here is cut off before its END line")
			}
		case line != "" && !strings.HasPrefix(line, "#"):
			err = s.addSSH(line)
		}
		if err != nil && first == nil {
			first = fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return &s, first
}

func (s *Signers) addBlock(block string) error {
	switch header, _, _ := strings.Cut(block, "\n"); header {
	case "-----BEGIN PGP PUBLIC KEY BLOCK-----":
		keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(block))
		s.pgp = append(s.pgp, keys...)
		return err
	case "-----BEGIN PUBLIC KEY-----":
		return s.addCosign(block)
	}
	return errors.New("the block that ends here is not a public key")
}

// Format names a kind of Signature.
type Format string

// The formats, with what Signature.Payload holds.
const (
	GitCommit     Format = "git-commit"     // the whole object
	GitTag        Format = "git-tag"        // the whole object
	CosignBundle  Format = "cosign-bundle"  // the Sigstore bundle
	SimpleSigning Format = "simple-signing" // the layer, with its annotation as Detached
)

// Signature is all that it takes to check a revision again, with no network.
type Signature struct {
	Format   Format `json:"format"`
	Payload  []byte `json:"payload"`
	Detached []byte `json:"detached,omitempty"`
}

// Error says why none of a revision's signatures counts.
type Error struct {
	Revision string
	// Found describes each signature. Its text may come from whoever signed.
	Found []string
}

func (e *Error) Error() string {
	if len(e.Found) == 0 {
		return "revision " + e.Revision + " is not signed"
	}
	return "revision " + e.Revision + " is signed by " + strings.Join(e.Found, ", and by ")
}

var errUnsigned = errors.New("not signed")

// Verify returns the listed signer who signed the revision, or an *Error.
func (s *Signers) Verify(revision string, signatures []Signature) (signer string, err error) {
	unsignedErr := &Error{Revision: revision}
	for _, signature := range signatures {
		switch signature.Format {
		case GitCommit, GitTag:
			signer, err = s.verifyGit(revision, signature)
		default:
			signer, err = s.verifyCosign(revision, signature)
		}
		if err == nil {
			return signer, nil
		}
		if !errors.Is(err, errUnsigned) && !slices.Contains(unsignedErr.Found, err.Error()) {
			unsignedErr.Found = append(unsignedErr.Found, err.Error())
		}
	}
	return "", unsignedErr
}
