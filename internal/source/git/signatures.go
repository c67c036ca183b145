package git

import (
	"context"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/org/mcp-skills-server/internal/source/unpack"
	"github.com/org/mcp-skills-server/internal/source/verify"
)

// knownSignatures spares downloading an unsigned commit again on every poll.
type knownSignatures struct {
	commit, want plumbing.Hash
	signatures   []verify.Signature
}

// Signatures implements remote.Signable. They are in the annotated tag, if the ref is one, and in the commit.
func (r *resolvedRef) Signatures(ctx context.Context, limits unpack.Limits, scratchDir string) ([]verify.Signature, error) {
	if known := r.address.lastSigned; known.commit == r.commit && known.want == r.want {
		return known.signatures, nil
	}
	if err := r.receive(ctx, limits, scratchDir); err != nil {
		return nil, err
	}
	var signatures []verify.Signature
	if tag, err := r.objects.content(r.want, plumbing.TagObject); err == nil {
		signatures = append(signatures, verify.Signature{Format: verify.GitTag, Payload: tag})
	}
	if commit, err := r.objects.content(r.commit, plumbing.CommitObject); err == nil {
		signatures = append(signatures, verify.Signature{Format: verify.GitCommit, Payload: commit})
	}
	r.address.lastSigned = knownSignatures{r.commit, r.want, signatures}
	return signatures, nil
}
