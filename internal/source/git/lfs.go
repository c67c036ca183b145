package git

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/source/remote"
	"github.com/org/mcp-skills-server/internal/source/unpack"
)

const (
	lfsMediaType = "application/vnd.git-lfs+json"
	// Hosts refuse larger batches than the git-lfs program sends.
	lfsBatchSize     = 100
	lfsConcurrency   = 8
	maxLFSReplyBytes = 4 << 20
)

// lfsFile is a file that was checked out as its pointer.
type lfsFile struct {
	source.LFSPointer
	name       string
	executable bool
}

// lfsAction is an address, with the headers that it takes.
type lfsAction struct {
	Href   string
	Header map[string]string
}

// lfsClient downloads with Git LFS's batch API. It ignores .lfsconfig, with which anyone
// who can commit could make the server send requests elsewhere.
type lfsClient struct {
	*resolvedRef
	http       *http.Client
	scratchDir string

	writing sync.Mutex
	into    *unpack.Writer
}

// fetchLFS replaces pointers with their content. One that is past the limit or cannot be had in time
// stays a pointer, which the catalog withholds and reports, so that it does not hold back the revision.
func (r *resolvedRef) fetchLFS(ctx context.Context, files []lfsFile, into *unpack.Writer, scratchDir string) error {
	_, used := into.Written()
	files = slices.DeleteFunc(files, func(f lfsFile) bool {
		if used+f.Size > into.Limits().Bytes {
			return true
		}
		used += f.Size
		return false
	})
	files, err := r.reuseLFS(files, into)
	if err != nil || len(files) == 0 {
		return err
	}
	client, err := r.credentials.HTTPClient()
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	lfsCtx := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		lfsCtx, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/4)
		defer cancel()
	}
	endpoint, err := r.conn.lfsEndpoint(lfsCtx)
	if err != nil {
		trace.SpanFromContext(ctx).RecordError(err)
		return ctx.Err()
	}
	c := &lfsClient{resolvedRef: r, http: client, scratchDir: scratchDir, into: into}
	for batch := range slices.Chunk(files, lfsBatchSize) {
		if err := c.fetchBatch(lfsCtx, endpoint, batch); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// reuseLFS takes what the base has under the same names, and returns the rest.
func (r *resolvedRef) reuseLFS(files []lfsFile, into *unpack.Writer) (missing []lfsFile, err error) {
	if r.base.commit.IsZero() {
		return files, nil
	}
	for _, f := range files {
		file, info, damaged := r.base.open(f.name, f.OID, func(int64) hash.Hash { return sha256.New() })
		if damaged == nil && info.Size() == f.Size {
			err = into.Replace(f.name, f.executable, file, info)
		} else {
			missing = append(missing, f)
		}
		if _ = file.Close(); err != nil {
			return nil, err
		}
	}
	return missing, nil
}

// fetchBatch fails only if the tree cannot be written.
func (c *lfsClient) fetchBatch(ctx context.Context, endpoint lfsAction, files []lfsFile) error {
	actions, err := c.locate(ctx, endpoint, files)
	if err != nil {
		trace.SpanFromContext(ctx).RecordError(err)
	}
	var downloads errgroup.Group
	downloads.SetLimit(lfsConcurrency)
	for _, f := range files {
		if action := actions[f.OID]; action.Href != "" {
			downloads.Go(func() error { return c.fetchFile(ctx, action, f) })
		}
	}
	return downloads.Wait()
}

// locate returns where to download each object that the host has.
func (c *lfsClient) locate(ctx context.Context, endpoint lfsAction, files []lfsFile) (map[string]lfsAction, error) {
	request := struct {
		Operation string              `json:"operation"`
		Objects   []source.LFSPointer `json:"objects"`
	}{Operation: "download"}
	for _, f := range files {
		request.Objects = append(request.Objects, f.LFSPointer)
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	if endpoint.Href, err = url.JoinPath(endpoint.Href, "objects", "batch"); err != nil {
		return nil, errLFSAddress
	}
	output, err := c.send(ctx, http.MethodPost, endpoint, body)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()
	var reply struct {
		Objects []struct {
			OID     string
			Actions struct{ Download lfsAction }
		}
	}
	if json.NewDecoder(io.LimitReader(output, maxLFSReplyBytes)).Decode(&reply) != nil {
		return nil, errors.New("the LFS server's answer is malformed")
	}
	actions := map[string]lfsAction{}
	for _, object := range reply.Objects {
		actions[object.OID] = object.Actions.Download
	}
	return actions, nil
}

func (c *lfsClient) fetchFile(ctx context.Context, action lfsAction, f lfsFile) error {
	staged, err := os.OpenFile(filepath.Join(c.scratchDir, "lfs-"+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o644) //nolint:gosec // The mode of the tree's files, since it becomes one.
	if err != nil {
		return err
	}
	defer func() { _, _ = staged.Close(), os.Remove(staged.Name()) }()
	if err := c.download(ctx, action, f, staged); err != nil {
		trace.SpanFromContext(ctx).RecordError(err)
		return nil
	}
	info, err := staged.Stat()
	if err != nil {
		return err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.into.Replace(f.name, f.executable, staged, info)
}

func (c *lfsClient) download(ctx context.Context, action lfsAction, f lfsFile, to io.Writer) error {
	content, err := c.send(ctx, http.MethodGet, action, nil)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	sum := sha256.New()
	if _, err := io.CopyN(io.MultiWriter(to, sum), content, f.Size); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != f.OID {
		return errors.New("an LFS object does not match its pointer")
	}
	return nil
}

var errLFSAddress = errors.New("the LFS server gave an address that is malformed, or not HTTPS")

// send's errors never hold the address, whose query is often a credential.
func (c *lfsClient) send(ctx context.Context, method string, action lfsAction, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, action.Href, bytes.NewReader(body))
	if err != nil || request.URL.Scheme != "https" && c.address.Encrypted() {
		return nil, errLFSAddress
	}
	request.Header.Set("User-Agent", "git-lfs/3 ("+remote.UserAgent+")")
	if body != nil {
		request.Header.Set("Accept", lfsMediaType)
		request.Header.Set("Content-Type", lfsMediaType)
	}
	if c.credentials.Token != "" && request.URL.Host == c.address.Host() {
		request.SetBasicAuth(c.credentials.Login())
	}
	for name, value := range action.Header {
		request.Header.Set(name, value)
	}
	response, err := c.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("the LFS server cannot be reached: %w", failed.Err)
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("the LFS server answered HTTP %d", response.StatusCode)
	}
	return response.Body, nil
}
