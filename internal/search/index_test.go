package search

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/source"
)

// babble makes seeded text from a small vocabulary, so that skills overlap and typos have near words.
type babble struct{ *rand.Rand }

func newBabble() babble { return babble{rand.New(rand.NewPCG(7, 7))} }

func (b babble) text(length int) string {
	syllables := strings.Fields("ka ro mi tu sel van dor pli")
	words := make([]string, length)
	for i := range words {
		for range 2 + b.IntN(3) {
			words[i] += syllables[b.IntN(len(syllables))]
		}
	}
	return strings.Join(words, " ")
}

func (b babble) addSkill(files tree, id string) {
	files.add(id, b.text(6), b.text(40))
	files[id+"/references/notes.md"] = &fstest.MapFile{Data: []byte(b.text(20))}
}

// answers runs seeded queries, and returns all that a caller could observe of them.
func answers(t *testing.T, e *Engine, view *catalog.View) (seen []string) {
	t.Helper()
	b := newBabble()
	for i := range 60 {
		q := Query{Text: b.text(1 + i%4), Mode: Modes()[i%3]}
		if i%5 == 0 {
			q.Required = []string{b.text(1)}
		}
		result := find(t, e, view, q)
		seen = append(seen, q.Text+": "+result.Note)
		for _, hit := range result.Hits {
			seen = append(seen, fmt.Sprint(hit.Skill.ID, " ", hit.Relevance))
		}
	}
	return seen
}

type hiding string

func (h hiding) Key() string           { return string(h) }
func (h hiding) Allows(id string) bool { return !strings.Contains(id, string(h)) }

func TestHiddenSkillsLeaveNoTrace(t *testing.T) {
	b, public := newBabble(), tree{}
	for i := range 40 {
		b.addSkill(public, fmt.Sprint("open/s", i))
	}
	everything := maps.Clone(public)
	for i := range 40 {
		b.addSkill(everything, fmt.Sprint("secret/s", i))
		b.addSkill(everything, fmt.Sprint("open/s", i, "/secret"))
	}
	engine, snapshot := New(Options{CacheSize: 1000}), everything.snapshot(t)
	unrestricted := answers(t, engine, snapshot.View(catalog.Everything)) // also fills the cache
	want := answers(t, New(Options{}), public.view(t))
	if diff := cmp.Diff(want, answers(t, engine, snapshot.View(hiding("secret")))); diff != "" {
		t.Errorf("hidden skills changed the answers (-without +with):\n%s", diff)
	}
	if slices.Equal(want, unrestricted) || !strings.Contains(strings.Join(want, ""), "Read ") {
		t.Error("the queries reach no hidden skill, or no correction")
	}
}

// Replicas have different histories, and must still agree for cursors to work.
func TestEditedIndexAnswersLikeAFreshOne(t *testing.T) {
	b, files := newBabble(), tree{}
	for i := range 200 {
		b.addSkill(files, fmt.Sprint("s", i))
	}
	engine, original := New(Options{CacheSize: 1000}), maps.Clone(files)
	for round, edits := range []int{0, 1, 80, 3, 0, 150} {
		for range edits {
			id := fmt.Sprint("s", b.IntN(260))
			if b.addSkill(files, id); b.IntN(4) == 0 {
				delete(files, id+"/SKILL.md")
			}
		}
		if round == 4 {
			files = maps.Clone(original)
		}
		view := files.view(t)
		if diff := cmp.Diff(answers(t, New(Options{}), view), answers(t, engine, view)); diff != "" {
			t.Fatalf("round %d (-fresh +edited):\n%s", round, diff)
		}
	}
}

func TestEditsAreIndexedAloneAndSegmentsStayFew(t *testing.T) {
	var reads atomic.Int64
	documents := make([]document, 3*segmentDocuments)
	for i := range documents {
		documents[i] = document{key: documentKey(i), read: func() (content, bool) {
			reads.Add(1)
			return content{name: "skill", body: "text"}, true
		}}
	}
	var x *index
	rebuild := func() []*segment {
		reads.Store(0)
		x = startIndex(x, func() []document { return documents }, func(time.Duration) {})
		segments, _ := x.wait(t.Context())
		return segments
	}
	rebuild()
	for i := range 150 {
		documents[i*7].key = documentKey(len(documents) + i)
		if segments := rebuild(); reads.Load() > segmentDocuments/minSegmentShare || len(segments) > 6 {
			t.Fatalf("edit %d read %d documents and left %d segments", i, reads.Load(), len(segments))
		}
	}
}

// stallingFS blocks reads of reference files once it has a gate.
type stallingFS struct {
	fs.FS
	gate chan struct{}
}

func (s *stallingFS) Open(name string) (fs.File, error) {
	if s.gate != nil && strings.Contains(name, "references/") {
		<-s.gate
	}
	return s.FS.Open(name)
}

func TestSearchThatRunsOutOfTimeReturnsWhatItHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &stallingFS{FS: fstest.MapFS(sampleTree())}
		snapshot, err := loader.LoadOnce(source.Embedded("embedded", disk, ""), loader.Rules{})
		if err != nil {
			t.Fatal(err)
		}
		disk.gate = make(chan struct{})
		engine, view := New(Options{CacheSize: 16}), snapshot.View(catalog.Everything)
		q := Query{Text: "kubernetes pgbackrest", Mode: Deep}

		start := time.Now()
		result := find(t, engine, view, q)
		if took := time.Since(start); took > Deep.Deadline() || !result.Partial || !strings.Contains(result.Note, "Time ran out") ||
			!slices.Equal(ids(result), []string{"ops/cluster-rollout"}) {
			t.Errorf("after %v: %v, partial %t, note %q", took, ids(result), result.Partial, result.Note)
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if result, err := engine.Search(ctx, view, q); err != nil || ctx.Err() != nil || !result.Partial {
			t.Errorf("a shorter request timeout gave %v, %v, partial %t", err, ctx.Err(), result.Partial)
		}

		close(disk.gate)
		if result := find(t, engine, view, q); result.Partial || len(result.Hits) != 2 {
			t.Errorf("once indexed: %v, partial %t", ids(result), result.Partial)
		}
	})
}

func TestRequestsOnOldAndNewSnapshotsOverlap(t *testing.T) {
	files := sampleTree()
	before := files.view(t)
	files.add("new/arrival", "Handle a quokka.", "Gently.")
	engine, views := New(Options{CacheSize: 16}), []*catalog.View{before, files.view(t)}
	var group sync.WaitGroup
	for i := range 24 {
		group.Go(func() {
			result, err := engine.Search(t.Context(), views[i%2], Query{Text: "quokka", Mode: Modes()[i%3]})
			if err != nil || len(result.Hits) != i%2 {
				t.Errorf("view %d found %v, %v", i%2, ids(result), err)
			}
		})
	}
	group.Wait()
}

func FuzzSearch(f *testing.F) {
	for _, seed := range []string{"C# and .NET's APIs", "請求書ﾒｰﾙ", "don't-x.y", "\xff'’#++", "ǅ ﬁ ㍿ ﷺ", "ﾞ a\u0301\u0301"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, text, query string) {
		files := tree{}
		files.add("one", "Any "+text, text)
		files.add("two", "Another skill.", query)
		q := Query{Text: query, Filter: Filter{Excluded: []string{text + "absent"}}}
		if q.Validate() != nil {
			return
		}
		previous := 1.0
		for _, hit := range find(t, New(Options{}), files.view(t), q).Hits {
			if hit.Relevance <= 0 || hit.Relevance > previous {
				t.Errorf("relevance %v follows %v", hit.Relevance, previous)
			}
			previous = hit.Relevance
		}
	})
}
