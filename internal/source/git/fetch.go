package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/org/mcp-skills-server/internal/source/remote"
	"github.com/org/mcp-skills-server/internal/source/unpack"
)

// maxRefsBytes is room for about half a million refs.
const maxRefsBytes = 32 << 20

// connection is one run of git-upload-pack on the remote.
type connection interface {
	// advertisement returns the list of refs with which the remote begins.
	advertisement() io.Reader
	// uploadPack sends the only request, and returns the response.
	uploadPack(ctx context.Context, request []byte) (io.Reader, error)
	// stderrText returns what the remote wrote outside the protocol, if anything.
	stderrText() string
	// lfsEndpoint says where the repository's Git LFS server is.
	lfsEndpoint(ctx context.Context) (lfsAction, error)
	close()
}

// Resolve implements remote.Address.
func (a *Address) Resolve(ctx context.Context, credentials remote.Credentials, scratchDir string) (remote.ResolvedRef, error) {
	var conn connection
	var err error
	if a.url.Scheme == "ssh" {
		conn, err = openSSH(ctx, a.url, credentials, scratchDir)
	} else {
		conn, err = openHTTP(ctx, a.url, credentials)
	}
	if err != nil {
		return nil, err
	}
	found := &resolvedRef{address: a, credentials: credentials, conn: conn, refs: packp.NewAdvRefs()}
	if err = found.readRefs(); err == nil {
		err = found.resolveRef(a.ref)
	}
	if err != nil {
		conn.close()
		return nil, err
	}
	return found, nil
}

type resolvedRef struct {
	address     *Address
	credentials remote.Credentials
	conn        connection
	refs        *packp.AdvRefs
	commit      plumbing.Hash
	// want leads to the commit. It is zero when the commit has to be looked for in the history.
	want plumbing.Hash
	base base
	// objects is set by receive.
	objects *store
}

func (r *resolvedRef) Revision() string { return r.commit.String() }

func (r *resolvedRef) Close() {
	if r.conn.close(); r.objects != nil {
		r.objects.close()
	}
}

func (r *resolvedRef) readRefs() error {
	limited := &io.LimitedReader{R: r.conn.advertisement(), N: maxRefsBytes}
	err := r.refs.Decode(limited)
	switch {
	case errors.Is(err, packp.ErrEmptyAdvRefs), err == nil && r.refs.IsEmpty():
		return remote.Fail("the repository is empty", "Push a commit to it.")
	case err == nil:
		return nil
	case limited.N == 0:
		return fmt.Errorf("the list of refs is larger than %d MiB", maxRefsBytes>>20)
	}
	if text := r.conn.stderrText(); text != "" {
		return remote.Fail("the remote said: "+text, "Check the repository's path, and that the key may read it.")
	}
	if _, ok := errors.AsType[*packp.ErrUnexpectedData](err); ok {
		return remote.Fail("the list of refs is not that of a SHA-1 git repository", "Check the address. SHA-256 repositories are not supported.")
	}
	return err
}

// resolveRef prefers a branch to a tag of the same name, as "git clone --branch" does.
func (r *resolvedRef) resolveRef(ref string) error {
	if plumbing.IsHash(ref) {
		return r.resolveCommit(plumbing.NewHash(ref))
	}
	if ref == "HEAD" && r.refs.Head != nil {
		r.commit, r.want = *r.refs.Head, *r.refs.Head
		return nil
	}
	for _, name := range []string{ref, "refs/heads/" + ref, "refs/tags/" + ref} {
		if hash, ok := r.refs.References[name]; ok {
			r.commit, r.want = hash, hash
			if tagged, ok := r.refs.Peeled[name]; ok {
				r.commit = tagged
			}
			return nil
		}
	}
	if ref == "HEAD" {
		return remote.Fail("the repository has no default branch", "Name one after the address, as in #main.")
	}
	return remote.Fail(fmt.Sprintf("the repository has no branch or tag %q", ref),
		"Correct the ref in --source. A commit needs all 40 digits, and a subfolder comes after a colon: #main:skills.")
}

func (r *resolvedRef) resolveCommit(commit plumbing.Hash) error {
	r.commit = commit
	for name, hash := range r.refs.References {
		tagged, annotated := r.refs.Peeled[name]
		switch {
		case hash == commit && annotated:
			// "git rev-parse TAG" prints this.
			return remote.Fail(fmt.Sprintf("%s is the annotated tag %q, not a commit", commit, name), "Pin its commit, "+tagged.String()+".")
		case hash == commit, tagged == commit:
			r.want = hash
		}
	}
	if r.refs.Capabilities.Supports(capability.AllowReachableSHA1InWant) {
		r.want = commit
	}
	return nil
}

// tips returns what the branches and tags point to, sorted.
func (r *resolvedRef) tips() []plumbing.Hash {
	var tips []plumbing.Hash
	for name, hash := range r.refs.References {
		if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
			tips = append(tips, hash)
		}
	}
	plumbing.HashesSort(tips)
	return tips
}

// notInHistory is no refusal, since the commit may yet be pushed, or reach a mirror.
func (r *resolvedRef) notInHistory() error {
	return remote.Fail(fmt.Sprintf("the repository has no commit %s on a branch or tag", r.commit), "Push it, or correct the ref in --source.")
}

// UseBase implements remote.Incremental. Only a host that knows of shallow clones can be told of a commit without its history.
func (r *resolvedRef) UseBase(cached remote.Base) bool {
	if r.want.IsZero() || !r.refs.Capabilities.Supports(capability.Shallow) {
		return false
	}
	opened, err := openBase(cached)
	if err == nil {
		r.base = opened
	}
	return err == nil
}

// receive asks for the one commit, once. The base need not be its ancestor, so a force-push is no special case.
func (r *resolvedRef) receive(ctx context.Context, limits unpack.Limits, scratchDir string) error {
	if r.objects != nil {
		return nil
	}
	if r.want.IsZero() && slices.Equal(r.tips(), r.address.searchedTips) {
		return r.notInHistory()
	}
	request, err := r.request()
	if err != nil {
		return err
	}
	pack, err := r.requestPack(ctx, request)
	if err != nil {
		return err
	}
	if r.objects, err = newStore(scratchDir, limits, r.base); err != nil {
		return err
	}
	if err := r.objects.readPack(ctx, limits.Reader("the download", pack)); err != nil {
		return err
	}
	if _, found := r.objects.objects[r.commit]; !found && r.want.IsZero() {
		r.address.searchedTips = r.tips()
		return r.notInHistory()
	}
	return nil
}

// Download implements remote.ResolvedRef.
func (r *resolvedRef) Download(ctx context.Context, into *unpack.Writer, dir string) error {
	if err := r.receive(ctx, into.Limits(), dir); err != nil {
		return err
	}
	written, err := r.objects.checkOut(ctx, r.commit, into)
	if err != nil {
		return err
	}
	if err := saveObjects(dir, written.saved); err != nil {
		return err
	}
	// The rest of a large repository may hold far more than its skills do.
	wanted := slices.DeleteFunc(written.lfsFiles, func(f lfsFile) bool {
		return r.address.subfolder != "" && !strings.HasPrefix(f.name, r.address.subfolder+"/")
	})
	return r.fetchLFS(ctx, wanted, into, dir)
}

func (r *resolvedRef) request() (*packp.UploadPackRequest, error) {
	request := packp.NewUploadPackRequestFromCapabilities(r.refs.Capabilities)
	if r.base.commit.IsZero() {
		request.Capabilities.Delete(capability.ThinPack)
	} else {
		request.Shallows, request.Haves = []plumbing.Hash{r.base.commit}, []plumbing.Hash{r.base.commit}
	}
	var err error
	if r.refs.Capabilities.Supports(capability.NoProgress) {
		err = request.Capabilities.Set(capability.NoProgress)
	}
	if r.want.IsZero() {
		request.Wants = r.tips()
		return request, err
	}
	request.Wants = []plumbing.Hash{r.want}
	if r.refs.Capabilities.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(1)
		err = errors.Join(err, request.Capabilities.Set(capability.Shallow))
	}
	return request, err
}

// requestPack sends the request and returns the pack.
func (r *resolvedRef) requestPack(ctx context.Context, request *packp.UploadPackRequest) (io.Reader, error) {
	var encoded bytes.Buffer
	if err := errors.Join(request.UploadRequest.Encode(&encoded), request.UploadHaves.Encode(&encoded, false), pktline.NewEncoder(&encoded).EncodeString("done\n")); err != nil {
		return nil, err
	}
	output, err := r.conn.uploadPack(ctx, encoded.Bytes())
	if err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	if err := response.Decode(io.NopCloser(output)); err != nil {
		return nil, err
	}
	switch {
	case request.Capabilities.Supports(capability.Sideband64k):
		return sideband.NewDemuxer(sideband.Sideband64k, response), nil
	case request.Capabilities.Supports(capability.Sideband):
		return sideband.NewDemuxer(sideband.Sideband, response), nil
	}
	return response, nil
}
