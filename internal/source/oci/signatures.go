package oci

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"iter"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"

	"github.com/org/mcp-skills-server/internal/source/remote"
	"github.com/org/mcp-skills-server/internal/source/unpack"
	"github.com/org/mcp-skills-server/internal/source/verify"
)

const (
	bundleType          = "application/vnd.dev.sigstore.bundle.v0.3+json"
	simpleSigningType   = "application/vnd.dev.cosign.simplesigning.v1+json"
	signatureAnnotation = "dev.cosignproject.cosign/signature"

	maxSignatureBytes = 256 << 10
	// maxTotalBytes bounds the signatures that are kept with a revision: some thousands.
	maxTotalBytes = 4 << 20
)

// Signatures implements remote.Signable. It finds cosign 3's referrers, and the .sig tag of earlier versions.
func (o *resolved) Signatures(ctx context.Context, _ unpack.Limits, _ string) ([]verify.Signature, error) {
	var signatures []verify.Signature
	var total int
	collect := func(manifests []ocispec.Descriptor) error {
		for _, manifest := range manifests {
			for signature, err := range o.signaturesIn(ctx, manifest) {
				if err != nil && !errors.Is(err, errdef.ErrNotFound) {
					return err
				} else if err != nil || !signature.ClaimsToSign(o.Revision()) {
					continue
				}
				if total += len(signature.Payload) + len(signature.Detached); total > maxTotalBytes {
					return remote.Fail("its revision has more than 4 MiB of signatures", "Delete those that are not needed from the registry.")
				}
				signatures = append(signatures, signature)
			}
		}
		return nil
	}
	legacy, err := o.repository.Resolve(ctx, strings.Replace(o.Revision(), ":", "-", 1)+".sig")
	if err == nil {
		err = collect([]ocispec.Descriptor{legacy})
	}
	if err == nil || errors.Is(err, errdef.ErrNotFound) {
		// Not every registry or fallback index gives the artifact type, so the layers decide.
		err = o.repository.Referrers(ctx, o.top, "", collect)
	}
	return signatures, withoutBody(err)
}

func (o *resolved) signaturesIn(ctx context.Context, at ocispec.Descriptor) iter.Seq2[verify.Signature, error] {
	return func(yield func(verify.Signature, error) bool) {
		if at.Size > maxSignatureBytes {
			return
		}
		encoded, err := content.FetchAll(ctx, o.repository.Manifests(), at)
		if err != nil {
			yield(verify.Signature{}, err)
			return
		}
		var manifest ocispec.Manifest
		_ = json.Unmarshal(encoded, &manifest) // What does not parse signs nothing.
		for _, layer := range manifest.Layers {
			if layer.Size > maxSignatureBytes || layer.MediaType != bundleType && layer.MediaType != simpleSigningType {
				continue
			}
			signature := verify.Signature{Format: verify.CosignBundle}
			if layer.MediaType == simpleSigningType {
				signature.Format = verify.SimpleSigning
				signature.Detached, _ = base64.StdEncoding.DecodeString(layer.Annotations[signatureAnnotation])
			}
			signature.Payload, err = content.FetchAll(ctx, o.repository.Blobs(), layer)
			if !yield(signature, err) {
				return
			}
		}
	}
}
