package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"weak"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/telemetry"
)

// A Hit is a skill that matches a query.
type Hit struct {
	Skill *catalog.Skill
	// Relevance is 1 for an exact name, id or URI. Otherwise it is under 1, and
	// says how much of the query the skill answers, whatever else was found.
	Relevance float64
}

// Fits reports whether the skill answers enough of the query to be loaded for it.
func (h Hit) Fits() bool { return h.Relevance >= FitRelevance }

// A Correction is a word that no skill has, and the word that was searched in its place.
type Correction struct{ Typed, Used string }

// A Result is the answer to a query.
type Result struct {
	Hits        []Hit // best first; at most MaxHits
	Corrections []Correction
	// Partial says that time ran out, so better matches may exist.
	Partial bool
	// Note is for the reader: what was corrected or cut short, or what to try next. It may be empty.
	Note string
	// Cached is for metrics. Callers with one view share a cache, so do not show it to them.
	Cached bool
	Took   time.Duration
}

// Missed reports a search that ran its course and found nothing that fits.
func (r Result) Missed() bool { return !r.Partial && !slices.ContainsFunc(r.Hits, Hit.Fits) }

// A ranking is a Result without pointers into a view, as the cache holds it.
type ranking struct {
	hits        []rankedSkill
	corrections []Correction
	filteredOut bool // something matched the words, but not the filters
	unindexed   bool // the index was still being built
	interrupted bool
}

type rankedSkill struct {
	position int32 // in the snapshot
	percent  uint8
}

// Search ranks the skills of view. When the mode's deadline or ctx's is near,
// it returns what it has, marked Partial. It fails if ctx is cancelled, and
// with an *errcode.Error if the query is invalid.
func (e *Engine) Search(ctx context.Context, view *catalog.View, q Query) (Result, error) {
	if err := q.Validate(); err != nil {
		return Result{}, err
	}
	start := time.Now()
	q.Mode = q.mode()
	useCache := e.opts.CacheSize > 0

	var (
		r      ranking
		key    resultKey
		cached bool
	)
	if useCache {
		key = resultKey{weak.Make(view.Snapshot()), view.Visibility().Key(), q.Fingerprint()}
		r, cached = e.results.Get(key)
	}
	if !cached {
		r = e.rank(ctx, e.generationOf(view.Snapshot()), view, q)
	}
	if err := ctx.Err(); errors.Is(err, context.Canceled) {
		return Result{}, err
	}
	if useCache && !cached && !r.unindexed && !r.interrupted {
		e.results.Add(key, r)
	}
	result := r.result(view, q)
	result.Cached, result.Took = cached, time.Since(start)
	if !q.Uncounted {
		e.Count(q.Mode, result)
	}
	return result, nil
}

// Count adds a search to the metrics.
func (e *Engine) Count(mode Mode, result Result) {
	if e.opts.Metrics != nil {
		e.opts.Metrics.Searched(telemetry.Search{Mode: string(mode), Empty: len(result.Hits) == 0, Cached: result.Cached, Partial: result.Partial})
	}
}

// Budget is how long a search that began at start may work. It leaves a little
// of the mode's deadline, or of an earlier one on ctx, for sending the answer.
func (m Mode) Budget(ctx context.Context, start time.Time) time.Duration {
	limit := m.Deadline()
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, deadline.Sub(start))
	}
	return limit - limit/10
}

func (e *Engine) rank(ctx context.Context, g *generation, view *catalog.View, q Query) ranking {
	budget := q.Mode.Budget(ctx, time.Now())
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	// Stop waiting for the index in time to search the part that exists.
	waiting, stopWaiting := context.WithTimeout(ctx, budget-budget/10)
	defer stopWaiting()

	s := scorer{weights: e.weights, mode: q.Mode}
	var textsIndexed bool
	filesIndexed := true
	s.skills, textsIndexed = e.scopeOf(waiting, g, g.texts, view, skillTexts)
	if q.Mode == Deep {
		s.references, filesIndexed = e.scopeOf(waiting, g, e.referencesOf(g, view.Snapshot()), view, referenceFiles)
	}
	queue := e.ranking
	if q.Mode == Fast {
		queue = e.fastRanking
	}
	defer queue.take(waiting)()
	matches, complete := s.rank(ctx, parseQuery(q.Text))
	r := ranking{corrections: s.corrections, unindexed: !textsIndexed || !filesIndexed, interrupted: !complete}

	skills, filters := view.Snapshot().Skills(), newFilterSet(q)
	addHit := func(position int32, relevance float64) {
		if sk := skills[position]; filters.passes(sk) {
			r.hits = append(r.hits, rankedSkill{position, uint8(100*relevance + 0.5)})
		} else if sk.ModelInvocable {
			r.filteredOut = true
		}
	}
	named := namedExactly(view, q.Text)
	for _, position := range named {
		if len(r.hits) < MaxHits {
			addHit(position, 1)
		}
	}
	for i := range matches {
		if len(r.hits) == MaxHits {
			break
		}
		if i == MaxHits {
			sortMatches(matches[i:]) // The filters have left room for more.
		}
		// Text filters read whole skills, which takes time when few pass.
		if i >= MaxHits && ctx.Err() != nil {
			r.interrupted = true
			break
		}
		if m := matches[i]; !slices.Contains(named, m.skill) {
			addHit(m.skill, s.demand.relevance(m.score))
		}
	}
	return r
}

func (r ranking) result(view *catalog.View, q Query) Result {
	result := Result{Hits: make([]Hit, len(r.hits)), Partial: r.unindexed || r.interrupted}
	for i, hit := range r.hits {
		result.Hits[i] = Hit{Skill: view.Snapshot().Skills()[hit.position], Relevance: float64(hit.percent) / 100}
	}
	var notes []string
	if len(r.hits) > 0 {
		result.Corrections = slices.Clone(r.corrections)
	}
	for _, c := range result.Corrections {
		notes = append(notes, fmt.Sprintf("Read %q as %q.", c.Typed, c.Used))
	}
	if advice := r.advice(q, result.Hits); advice != "" {
		notes = append(notes, advice)
	}
	result.Note = strings.Join(notes, " ")
	return result
}

func (r ranking) advice(q Query, hits []Hit) string {
	switch {
	case r.unindexed:
		return "Time ran out while the catalog was still being indexed, so these results are partial. Search again in a few seconds."
	case r.interrupted:
		return "Time ran out, so these results are partial. Try a shorter query or fewer text filters."
	case len(hits) > 0 && !hits[0].Fits():
		return "These are weak matches: there may be no skill for this."
	case len(hits) > 0:
		return ""
	case r.filteredOut && q.isSet():
		return "Some skills match the query, but none passes the filters. Remove or loosen a filter."
	case q.Mode == Fast:
		return "No skill matches. Try other words for the task, or the balanced mode, which also searches the skills' instructions."
	case q.Mode == Balanced:
		return "No skill matches. Try other words for the task, such as a tool or file type, or the deep mode, which also searches reference files."
	default:
		return "No skill matches. Try other words for the task, such as a tool or file type."
	}
}
