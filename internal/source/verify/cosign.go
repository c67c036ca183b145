package verify

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type cosignKey struct {
	key crypto.PublicKey
	// hint is how a bundle names the key.
	hint string
}

func (s *Signers) addCosign(text string) error {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return errors.New("the public key that ends here is damaged")
	}
	key, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(block.Bytes)
	s.cosign = append(s.cosign, cosignKey{key, base64.StdEncoding.EncodeToString(sum[:])})
	return nil
}

func (k cosignKey) signed(message, signature []byte) bool {
	sum := sha256.Sum256(message)
	switch key := k.key.(type) {
	case *ecdsa.PublicKey:
		return ecdsa.VerifyASN1(key, sum[:], signature)
	case *rsa.PublicKey:
		return rsa.VerifyPKCS1v15(key, crypto.SHA256, sum[:], signature) == nil
	case ed25519.PublicKey:
		return ed25519.Verify(key, message, signature)
	}
	return false
}

func (s *Signers) verifyCosign(revision string, stored Signature) (string, error) {
	claim, ok := readClaim(stored, revision)
	if !ok {
		return "", errUnsigned
	}
	for _, key := range s.cosign {
		if key.signed(claim.message, claim.signature) {
			return "cosign key " + key.hint, nil
		}
	}
	if claim.hint == "" {
		return "", errors.New("a cosign key or keyless identity that is not among the signers")
	}
	return "", fmt.Errorf("the cosign key %.60s, which is not among the signers or did not sign this", claim.hint)
}

// claim is a signature whose message says that it signs the revision.
type claim struct {
	message, signature []byte
	hint               string
}

// ClaimsToSign reports whether a cosign signature is meant to approve the revision, by whatever key.
func (s Signature) ClaimsToSign(revision string) bool {
	_, ok := readClaim(s, revision)
	return ok
}

func readClaim(stored Signature, revision string) (claim, bool) {
	if stored.Format == SimpleSigning {
		return readSimpleSigning(stored, revision)
	}
	return readBundle(stored, revision)
}

func readBundle(stored Signature, revision string) (claim, bool) {
	var bundle struct {
		VerificationMaterial struct{ PublicKey struct{ Hint string } }
		DSSEEnvelope         struct {
			Payload     []byte
			PayloadType string
			Signatures  []struct{ Sig []byte }
		}
	}
	type subject struct{ Digest map[string]string }
	var statement struct {
		PredicateType string
		Subject       []subject
	}
	envelope := &bundle.DSSEEnvelope
	if json.Unmarshal(stored.Payload, &bundle) != nil || len(envelope.Signatures) == 0 || json.Unmarshal(envelope.Payload, &statement) != nil {
		return claim{}, false
	}
	algorithm, hash, _ := strings.Cut(revision, ":")
	// An attestation, such as a scanner's report, has the same form and is no approval.
	approves := statement.PredicateType == "https://sigstore.dev/cosign/sign/v1" &&
		slices.ContainsFunc(statement.Subject, func(s subject) bool { return s.Digest[algorithm] == hash })
	message := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(envelope.PayloadType), envelope.PayloadType, len(envelope.Payload), envelope.Payload)
	return claim{message, envelope.Signatures[0].Sig, bundle.VerificationMaterial.PublicKey.Hint}, approves
}

func readSimpleSigning(stored Signature, revision string) (claim, bool) {
	var payload struct {
		Critical struct {
			Image struct {
				Digest string `json:"docker-manifest-digest"`
			}
		}
	}
	ok := json.Unmarshal(stored.Payload, &payload) == nil && payload.Critical.Image.Digest == revision
	return claim{message: stored.Payload, signature: stored.Detached}, ok
}
