package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/search"
)

// sample is a small catalog, as a view of the pool.
type sample struct {
	key string
	ids map[string]bool
}

func (s *sample) Key() string           { return s.key }
func (s *sample) Allows(id string) bool { return s.ids[id] }

// drawSample picks skills at random, and the query's first relevant one.
func drawSample(random *rand.Rand, pool *catalog.View, size int, q labelledQuery) *catalog.View {
	skills := pool.Skills()
	if size >= len(skills) {
		return pool
	}
	s := &sample{fmt.Sprint(random.Uint64()), map[string]bool{}}
	if at := slices.IndexFunc(skills, func(s *catalog.Skill) bool { return slices.Contains(q.Relevant, folderOf(s)) }); at >= 0 {
		s.ids[skills[at].ID] = true
	}
	for len(s.ids) < size {
		s.ids[skills[random.IntN(len(skills))].ID] = true
	}
	return pool.Snapshot().View(s)
}

// fit reports how often search_and_load would load nothing when nothing fits, and would load a right first answer.
func (r *report) fit(ctx context.Context, engine *search.Engine, pool *catalog.View, more []labelledQuery) error {
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // seeded, so that the result can be repeated
	r.printf("| Skills | No fit: loads nothing | The same, beside the nearest skill | Right first answer: loads |\n|--:|--:|--:|--:|\n")
	for _, size := range []int{5, 20, 150, len(pool.Skills())} {
		var unfit, withheld, withheldBeside, right, loaded int
		for _, q := range slices.Concat(r.queries, more) {
			result, err := engine.Search(ctx, drawSample(random, pool, size, q), search.Query{Text: q.Text})
			switch {
			case err != nil:
				return err
			case len(q.Relevant) == 0:
				if unfit++; result.Missed() {
					withheld++
				}
				missed, err := missesBesideNearest(ctx, engine, pool, size, q)
				if err != nil {
					return err
				} else if missed {
					withheldBeside++
				}
			case len(result.Hits) > 0 && slices.Contains(q.Relevant, folderOf(result.Hits[0].Skill)):
				if right++; !result.Missed() {
					loaded++
				}
			}
		}
		r.printf("| %d | %d of %d | %d of %d | %d of %d |\n", size, withheld, unfit, withheldBeside, unfit, loaded, right)
	}
	r.printf("\n")
	return nil
}

// missesBesideNearest is the hard case: the catalog has the skill that the whole pool ranks first for a request that none fits.
func missesBesideNearest(ctx context.Context, engine *search.Engine, pool *catalog.View, size int, q labelledQuery) (bool, error) {
	result, err := engine.Search(ctx, pool, search.Query{Text: q.Text})
	if err != nil || len(result.Hits) == 0 {
		return true, err
	}
	q.Relevant = []string{folderOf(result.Hits[0].Skill)}
	random := rand.New(rand.NewPCG(uint64(size), uint64(len(q.Text)))) //nolint:gosec // As above.
	result, err = engine.Search(ctx, drawSample(random, pool, size, q), search.Query{Text: q.Text})
	return result.Missed(), err
}
