package export

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/internal/policy"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/telemetry"
)

const (
	// A small archive is built in memory, so that a slow client holds up nobody else.
	smallArchive = 1 << 20
	smallAtOnce  = 2
	// Larger ones are streamed. Each holds its largest file and a compressor, within streamBudget.
	streamBudget   = 64 << 20
	compressorSize = 2 << 20
	// maxWait is how long a request queues for its turn.
	maxWait = 20 * time.Second
	// rememberedSums cost about 250 bytes each.
	rememberedSums = 1 << 16
	// rememberedIndexes cost about 500 bytes for each skill.
	rememberedIndexes = 8
	// rememberedDigests cost about 250 bytes each, and answer the polls of that many sets of rights.
	rememberedDigests = 1 << 14
)

// Archives builds and sends archives within fixed bounds of memory and CPU. It keeps their digests, and none of
// their bytes. It is safe for concurrent use.
type Archives struct {
	// Pins are the values of --pin. Set them and ViewOf before the first request.
	Pins   []string
	ViewOf policy.Viewer

	catalog      *reload.Reloader
	log          *zap.Logger
	sums         *lru.Cache[[sha256.Size]byte, summary]
	indexes      *lru.Cache[indexKey, *encodedIndex]
	indexDigests *lru.Cache[indexKey, string]
	compressors  sync.Pool

	summing, building, streaming *semaphore.Weighted
}

// summary describes an archive's bytes.
type summary struct {
	digest string
	size   int64
}

// NewArchives returns Archives for the skills of c.
func NewArchives(c *reload.Reloader, tel *telemetry.Telemetry) *Archives {
	// New fails only for a size below 1.
	sums, _ := lru.New[[sha256.Size]byte, summary](rememberedSums)
	indexes, _ := lru.New[indexKey, *encodedIndex](rememberedIndexes)
	indexDigests, _ := lru.New[indexKey, string](rememberedDigests)
	return &Archives{
		catalog: c, log: tel.Logger("server"), sums: sums, indexes: indexes, indexDigests: indexDigests,
		summing: semaphore.NewWeighted(1), building: semaphore.NewWeighted(smallAtOnce), streaming: semaphore.NewWeighted(streamBudget),
	}
}

// Send answers a GET or HEAD with the archive of a skill in view, and adds the audit event to the request's record.
// It returns an error only while nothing has been written.
func (a *Archives) Send(w http.ResponseWriter, r *http.Request, view *catalog.View, sk *catalog.Skill) error {
	return a.sendCurrent(w, r, view, sk, "")
}

// SendInFolder is Send for a person, who unpacks by hand: the files are in a folder with the skill's name.
func (a *Archives) SendInFolder(w http.ResponseWriter, r *http.Request, view *catalog.View, sk *catalog.Skill) error {
	return a.sendCurrent(w, r, view, sk, sk.Name+"/")
}

func (a *Archives) sendCurrent(w http.ResponseWriter, r *http.Request, view *catalog.View, sk *catalog.Skill, folder string) error {
	send := func() error {
		c := contentsOf(view, sk)
		c.folder = folder
		return a.send(w, r, c)
	}
	err := send()
	if errors.Is(err, catalog.ErrChanged) {
		view = a.rescan(r.Context(), view)
		if sk = view.ByID(sk.ID); sk == nil {
			return httpx.NewError(http.StatusNotFound, errcode.New(errcode.SkillFileGone, "The skill has just been removed"))
		}
		err = send()
	}
	if err != nil {
		return unavailable(err)
	}
	return nil
}

// send returns an error only while nothing has been written.
func (a *Archives) send(w http.ResponseWriter, r *http.Request, c contents) error {
	total, largest := c.sizes()
	if total > smallArchive {
		return a.stream(w, r, c, min(largest+compressorSize, streamBudget))
	}
	if err := acquire(r.Context(), a.building, 1); err != nil {
		return err
	}
	var body bytes.Buffer
	sum, err := a.write(r.Context(), &body, c)
	a.building.Release(1)
	if err != nil {
		return err
	}
	if wanted, err := beginArchive(w, r, c, sum); !wanted {
		return err
	}
	if _, err := httpx.Paced(w).Write(body.Bytes()); err != nil {
		telemetry.FromContext(r.Context()).Cancelled()
	}
	return nil
}

func (a *Archives) stream(w http.ResponseWriter, r *http.Request, c contents, memory int64) error {
	ctx := r.Context()
	sum, err := a.summarize(ctx, c)
	if err != nil {
		return err
	}
	if err := acquire(ctx, a.streaming, memory); err != nil {
		return err
	}
	defer a.streaming.Release(memory)
	if wanted, err := beginArchive(w, r, c, sum); !wanted {
		return err
	}
	// After a failure the body is shorter than its Content-Length, which every client notices.
	switch _, err := a.write(ctx, httpx.Paced(w), c); {
	case errors.Is(err, httpx.ErrClientGone), err != nil && ctx.Err() != nil:
		telemetry.FromContext(ctx).Cancelled()
	case err != nil:
		telemetry.FromContext(ctx).FailHTTP(http.StatusServiceUnavailable, err)
		a.rescan(ctx, c.view)
	}
	return nil
}

// beginArchive audits the download and sets the headers. It reports whether the body is to follow.
func beginArchive(w http.ResponseWriter, r *http.Request, c contents, sum summary) (wanted bool, err error) {
	sk := c.skill
	if notModified(w, r, sum.digest) {
		return false, nil
	}
	filename := sk.Name + discovery.ArchiveSuffix
	if r.Method != http.MethodHead {
		// It counts as a file, not as a use of the skill: installers fetch every archive just to show a list.
		load := c.view.FileLoad(sk, filename, sum.digest)
		if err := telemetry.FromContext(r.Context()).Loaded(&load); err != nil {
			return false, err
		}
	}
	setContentHeaders(w, "application/gzip", sum.digest)
	w.Header().Set("Content-Length", strconv.FormatInt(sum.size, 10))
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
	return r.Method != http.MethodHead, nil
}

// summarize builds an archive only to learn its digest, once for each content and one at a time.
func (a *Archives) summarize(ctx context.Context, c contents) (summary, error) {
	key := c.fingerprint()
	if sum, ok := a.sums.Get(key); ok {
		return sum, nil
	}
	if err := acquire(ctx, a.summing, 1); err != nil {
		return summary{}, err
	}
	defer a.summing.Release(1)
	if sum, ok := a.sums.Get(key); ok {
		return sum, nil
	}
	// The work is finished for the next caller even if this one leaves, or a very large skill might never be listed.
	sum, err := a.write(context.WithoutCancel(ctx), io.Discard, c)
	if err == nil {
		a.sums.Add(key, sum)
	}
	return sum, err
}

func (a *Archives) write(ctx context.Context, w io.Writer, c contents) (summary, error) {
	compressor, ok := a.compressors.Get().(*gzip.Writer)
	if !ok {
		compressor, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	}
	hash, size := sha256.New(), new(byteCount)
	compressor.Reset(io.MultiWriter(w, hash, size))
	defer a.compressors.Put(compressor)
	err := c.write(ctx, compressor)
	return summary{digest: "sha256:" + hex.EncodeToString(hash.Sum(nil)), size: int64(*size)}, err
}

// rescan returns the caller's view after a file was found to differ from the snapshot.
func (a *Archives) rescan(ctx context.Context, view *catalog.View) *catalog.View {
	_ = a.catalog.Rescan(ctx) // The catalog reports a source that fails, and the others were still scanned.
	return a.catalog.Current().View(view.Visibility())
}

var errBusy = errors.New("too many downloads are in progress")

func acquire(ctx context.Context, sem *semaphore.Weighted, weight int64) error {
	waiting, cancel := context.WithTimeoutCause(ctx, maxWait, errBusy)
	defer cancel()
	if sem.Acquire(waiting, weight) != nil {
		return context.Cause(waiting)
	}
	return nil
}

type byteCount int64

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}
