// Package search ranks the skills of a caller's view for a query, in process.
// docs/search.md describes the method and its measured quality.
package search

import (
	"cmp"
	"context"
	"hash/maphash"
	"runtime"
	"sync"
	"time"
	"weak"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/telemetry"
)

const (
	// buildDelay lets a client's first requests pass before indexing starts. A search does not wait for it.
	buildDelay = 250 * time.Millisecond
	// cachedScopes bounds the views whose statistics are kept.
	cachedScopes = 32
)

// Options configure an Engine. The zero value works, without a cache.
type Options struct {
	CacheSize int // in queries
	Metrics   *telemetry.SearchMetrics
}

// An Engine keeps an index of each snapshot in use, and answers queries from it.
// It is safe for concurrent use.
type Engine struct {
	opts    Options
	weights Weights
	results *lru.Cache[resultKey, ranking]
	*indexes
}

// indexes is what engines with different weights share.
type indexes struct {
	seed maphash.Seed
	// Fast searches have a semaphore of their own, since their objective is the tightest.
	ranking, fastRanking *semaphore

	mu          sync.Mutex
	generations map[weak.Pointer[catalog.Snapshot]]*generation
	// latest lends its segments to the next.
	latest *generation
}

// A generation is everything derived from one snapshot. It must not refer to the snapshot, with which it is dropped.
type generation struct {
	texts *index
	// references is nil until the first deep search, so a server that gets none
	// reads no file for it. Until this generation needs it, it is an earlier one's.
	references        *index
	referencesCurrent bool

	scopes *lru.Cache[scopeKey, *scope]
}

type scopeKey struct {
	view  string
	index *index
}

type resultKey struct {
	snapshot    weak.Pointer[catalog.Snapshot]
	view, query string
}

// New returns an engine. It indexes nothing until it is asked to.
func New(opts Options) *Engine {
	results, _ := lru.New[resultKey, ranking](opts.CacheSize) // It fails only for a size under 1, when it is not used.
	return &Engine{opts: opts, weights: DefaultWeights(), results: results, indexes: &indexes{
		seed: maphash.MakeSeed(), ranking: newSemaphore(), fastRanking: newSemaphore(),
		generations: map[weak.Pointer[catalog.Snapshot]]*generation{},
	}}
}

// WithWeights returns an uncached engine that shares e's index, for evaluation.
func (e *Engine) WithWeights(w Weights) *Engine {
	return &Engine{weights: w, indexes: e.indexes}
}

// Follow indexes each snapshot of c in the background until ctx ends, so that
// searches rarely wait. Searches give the same answers without it.
func (e *Engine) Follow(ctx context.Context, c *reload.Reloader) {
	swapped := make(chan struct{}, 1)
	c.OnSwap(func(_, _ *catalog.Snapshot) {
		select {
		case swapped <- struct{}{}:
		default:
		}
	})
	select {
	case <-ctx.Done():
		return
	case <-time.After(buildDelay):
	}
	for {
		if snapshot := c.Current(); snapshot != nil {
			e.generationOf(snapshot).texts.wait(ctx)
			for _, name := range snapshot.Channels() {
				e.generationOf(snapshot.Channel(name)).texts.wait(ctx)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-swapped:
		}
	}
}

// Prepare returns once snapshot is indexed for mode, or with ctx's error.
func (e *Engine) Prepare(ctx context.Context, snapshot *catalog.Snapshot, mode Mode) error {
	g := e.generationOf(snapshot)
	g.texts.wait(ctx)
	if mode == Deep {
		e.referencesOf(g, snapshot).wait(ctx)
	}
	return ctx.Err()
}

func (e *Engine) generationOf(snapshot *catalog.Snapshot) *generation {
	e.mu.Lock()
	defer e.mu.Unlock()
	key := weak.Make(snapshot)
	if g := e.generations[key]; g != nil {
		return g
	}
	previous := cmp.Or(e.latest, &generation{})
	g := &generation{references: previous.references}
	g.texts = startIndex(previous.texts, e.lister(snapshot, skillTexts), e.indexed)
	g.scopes, _ = lru.New[scopeKey, *scope](cachedScopes) // It fails only for a size under 1.
	e.generations[key], e.latest = g, g
	runtime.AddCleanup(snapshot, e.forget, key)
	return g
}

func (x *indexes) forget(key weak.Pointer[catalog.Snapshot]) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.generations, key)
}

func (e *Engine) referencesOf(g *generation, snapshot *catalog.Snapshot) *index {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !g.referencesCurrent {
		g.references = startIndex(g.references, e.lister(snapshot, referenceFiles), e.indexed)
		g.referencesCurrent = true
	}
	return g.references
}

func (e *Engine) indexed(took time.Duration) {
	if e.opts.Metrics != nil {
		e.opts.Metrics.Indexed(took)
	}
}

func (e *Engine) lister(snapshot *catalog.Snapshot, walk corpus) func() []document {
	return func() (documents []document) {
		all := snapshot.View(catalog.Everything)
		for position, s := range all.Skills() {
			walk(e.seed, all, s, func(d document) {
				d.skill = int32(position)
				documents = append(documents, d)
			})
		}
		return documents
	}
}

// scopeOf waits for an index, and returns the part of it that view shows.
func (e *Engine) scopeOf(ctx context.Context, g *generation, x *index, view *catalog.View, walk corpus) (s *scope, complete bool) {
	key := scopeKey{view.Visibility().Key(), x}
	if s, ok := g.scopes.Get(key); ok {
		return s, true
	}
	segments, complete := x.wait(ctx)
	if !complete {
		return newLayout(segments, e.lister(view.Snapshot(), walk)()).scope(view), false
	}
	s = x.layout.scope(view)
	g.scopes.Add(key, s)
	return s, true
}
