package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/search"
	"github.com/org/mcp-skills-server/internal/source"
)

// A report prints measurements as Markdown.
type report struct {
	out     io.Writer
	err     error // the first failed write
	queries []labelledQuery
}

func (r *report) printf(format string, args ...any) {
	if r.err == nil {
		_, r.err = fmt.Fprintf(r.out, format, args...)
	}
}

func (r *report) sets() (sets []string) {
	for _, q := range r.queries {
		if !slices.Contains(sets, q.Set) {
			sets = append(sets, q.Set)
		}
	}
	return sets
}

// build indexes a snapshot and reports the cost.
func (r *report) build(ctx context.Context, snapshot *catalog.Snapshot) (*search.Engine, error) {
	skills := len(snapshot.View(catalog.Everything).Skills())
	before, start := memory(), time.Now()
	engine := search.New(search.Options{})
	if err := engine.Prepare(ctx, snapshot, search.Balanced); err != nil {
		return nil, err
	}
	elapsed, after := time.Since(start), memory()
	r.printf("%d skills, indexed in %.2f s. The index holds %.1f MB; building it allocated %.0f MB.\n\n", skills, elapsed.Seconds(),
		(float64(after.HeapAlloc)-float64(before.HeapAlloc))/1e6, float64(after.TotalAlloc-before.TotalAlloc)/1e6)
	return engine, engine.Prepare(ctx, snapshot, search.Deep)
}

func memory() (stats runtime.MemStats) {
	runtime.GC()
	runtime.GC() // the second empties sync.Pools
	runtime.ReadMemStats(&stats)
	return stats
}

// quality compares the modes with the baseline, and returns the balanced mode's nDCG.
func (r *report) quality(ctx context.Context, engine *search.Engine, view *catalog.View) (balanced float64, err error) {
	r.header(" p50 ms | p95 ms |")
	row := func(name string, rank ranker) {
		var outcomes []outcome
		if err == nil {
			outcomes, err = measureSteadily(rank, r.queries)
		}
		if err != nil {
			return
		}
		r.row(name, outcomes)
		r.printf(" %.2f | %.2f |\n", percentile(outcomes, 0.5), percentile(outcomes, 0.95))
		if name == string(search.Balanced) {
			balanced = mean(outcomes, all).ndcg
		}
	}
	row("plain BM25", plainBM25(view))
	for _, mode := range search.Modes() {
		row(string(mode), engineRanker(ctx, engine, view, mode))
	}
	r.printf("\n")
	return balanced, err
}

func (r *report) header(extra string) {
	line := fmt.Sprintf("| %d queries | nDCG@10 | Hit@1 | Recall@10 |", len(r.queries))
	for _, set := range r.sets() {
		line += " nDCG " + set + " |"
	}
	line += extra
	r.printf("%s\n|---|%s\n", line, strings.Repeat("--:|", strings.Count(line, "|")-2))
}

func (r *report) row(name string, outcomes []outcome) {
	m := mean(outcomes, all)
	r.printf("| %-15s | %.3f | %.3f | %.3f |", name, m.ndcg, m.hit, m.recall)
	for _, set := range r.sets() {
		r.printf(" %.3f |", mean(outcomes, func(i int) bool { return r.queries[i].Set == set }).ndcg)
	}
}

// scale times search on several copies of the pool, and the reindexing of one edit.
func (r *report) scale(ctx context.Context, pool *catalog.View, copies int) error {
	dir, err := os.MkdirTemp("", "search-eval")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for n := range copies {
		for _, s := range pool.Skills() {
			if err := writeSkill(filepath.Join(dir, strconv.Itoa(n), s.ID), []byte(s.Text)); err != nil {
				return err
			}
		}
	}
	snapshot, err := loader.LoadOnce(source.Folder(dir, ""), loader.Rules{})
	if err != nil {
		return err
	}
	engine, err := r.build(ctx, snapshot)
	if err != nil {
		return err
	}
	r.printf("| %d copies | p50 ms | p95 ms |\n|---|--:|--:|\n", copies)
	for _, mode := range search.Modes() {
		outcomes, err := measureSteadily(engineRanker(ctx, engine, snapshot.View(catalog.Everything), mode), r.queries)
		if err != nil {
			return err
		}
		r.printf("| %-8s | %.2f | %.2f |\n", mode, percentile(outcomes, 0.5), percentile(outcomes, 0.95))
	}

	edited := pool.Skills()[0]
	if err := writeSkill(filepath.Join(dir, "0", edited.ID), []byte(edited.Text+"\nEdited.\n")); err != nil {
		return err
	}
	if snapshot, err = loader.LoadOnce(source.Folder(dir, ""), loader.Rules{}); err != nil {
		return err
	}
	view := snapshot.View(catalog.Everything)
	runtime.GC()
	start := time.Now()
	_, err = engine.Search(ctx, view, search.Query{Text: r.queries[0].Text})
	r.printf("\nAfter one edit, reindexing and the first search took %d ms.\n", time.Since(start).Milliseconds())
	return err
}
