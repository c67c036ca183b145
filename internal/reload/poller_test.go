package reload

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/org/mcp-skills-server/internal/catalog/catalogtest"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/lint"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/source"
)

var errDown = errors.New("connection refused")

type fakeRemote struct {
	cached source.Tree
	delay  time.Duration

	mu       sync.Mutex
	tree     source.Tree
	err      error
	fetches  int
	released []string
}

func (f *fakeRemote) Info() source.Info {
	return source.Info{Kind: source.KindGit, Name: "git+https://git.example/org/handbook.git#main"}
}

func (f *fakeRemote) Cached() (source.Tree, bool) { return f.cached, f.cached.Root != "" }

func (f *fakeRemote) Fetch(ctx context.Context) (source.Tree, error) {
	f.mu.Lock()
	tree, err := f.tree, f.err
	f.fetches++
	f.mu.Unlock()
	if !sleep(ctx, f.delay) {
		return source.Tree{}, ctx.Err()
	}
	return tree, err
}

func (f *fakeRemote) Release(tree source.Tree) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.released = append(f.released, tree.Revision)
}

func (f *fakeRemote) Refuse(tree source.Tree, _ error) { f.Release(tree) }

func (*fakeRemote) OnDownload(func(context.Context, string)) {}

func (f *fakeRemote) set(tree source.Tree, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tree, f.err = tree, err
}

func commit(t *testing.T, revision string, tree catalogtest.Files) source.Tree {
	return source.Tree{Root: tree.Create(t), Revision: revision}
}

func refresh(t *testing.T, c *Reloader) Change {
	t.Helper()
	change, err := c.Refresh(t.Context(), nil)
	catalogtest.Must(t, err)
	return change
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestARemoteIsRetriedThenPolled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		repo := &fakeRemote{err: errDown}
		c := open(t, Options{Sources: []source.Source{repo}, PollInterval: time.Minute})
		catalogtest.Equal(t, "fetches by Load", repo.fetches, 0)
		keepRunning(t, c)
		pass(10 * time.Second)
		catalogtest.Equal(t, "fetches after 0, 1, 3 and 7 seconds", repo.fetches, 4)
		catalogtest.Equal(t, "ready with nothing", c.Ready(), false)
		catalogtest.Equal(t, "cause", c.Status().Sources[0].Err, errDown)

		repo.set(commit(t, "c1", catalogtest.SkillsAt("a")), nil)
		pass(10 * time.Second)
		first := catalogtest.One(t, all(c), "a")
		catalogtest.Equal(t, "ready, stale", []bool{c.Ready(), c.Status().Sources[0].Stale}, []bool{true, false})

		repo.set(source.Tree{}, errDown)
		pass(time.Minute)
		catalogtest.Equal(t, "ready, stale in an outage", []bool{c.Ready(), c.Status().Sources[0].Stale}, []bool{true, true})
		catalogtest.Equal(t, "served in an outage", catalogtest.Served(t, all(c)), []string{"a: SKILL.md"})

		repo.set(commit(t, "c2", catalogtest.SkillsAt("a", "b")), nil)
		pass(time.Minute)
		catalogtest.Equal(t, "revisions", []string{catalogtest.One(t, all(c), "a").SourceRevision, c.Status().Sources[0].Revision}, []string{"c2", "c2"})
		catalogtest.Equal(t, "document kept across commits", catalogtest.One(t, all(c), "a").Document == first.Document, true)
	})
}

func TestFindingsAreKeptAcrossCommitsWhileTheyHold(t *testing.T) {
	text := func(name, body string) string {
		return "---\nname: " + name + "\ndescription: Use when testing.\n---\n" + body + "\n"
	}
	files := catalogtest.Files{
		"kept/SKILL.md": text("kept", "See [notes](absent.md)."), "mended/SKILL.md": text("mended", "See [notes](notes.md)."),
		"above/SKILL.md": text("above", "Read `references/guide.md` first."), "above/references/other.md": "Other.",
	}
	repo := &fakeRemote{tree: commit(t, "c1", files)}
	c := open(t, Options{Sources: []source.Source{repo}})
	refresh(t, c)
	missing := func(findings []skill.Finding) (ids []string) {
		for _, f := range findings {
			if f.Rule == lint.RuleFileMissing {
				ids = append(ids, f.Skill)
			}
		}
		return ids
	}
	catalogtest.Equal(t, "at first", missing(c.Current().Findings()), []string{"above", "kept", "mended"})

	files["mended/notes.md"], files["references/guide.md"] = "Notes.", "A guide."
	repo.set(commit(t, "c2", files), nil)
	refresh(t, c)
	catalogtest.Equal(t, "known without linting", missing(c.Current().KnownFindings()), []string{"kept"})
	catalogtest.Equal(t, "after linting", missing(c.Current().Findings()), []string{"kept"})
}

func TestAFailedRefreshIsRetried(t *testing.T) {
	for _, interval := range []time.Duration{0, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			repo := &fakeRemote{tree: commit(t, "c1", catalogtest.SkillsAt("a"))}
			c := open(t, Options{Sources: []source.Source{repo}, PollInterval: interval})
			keepRunning(t, c)
			pass(time.Minute)

			repo.set(source.Tree{}, errDown)
			catalogtest.Equal(t, "failed sources", len(refresh(t, c).Failed), 1)
			pass(2 * time.Second)
			repo.set(commit(t, "c2", catalogtest.SkillsAt("b")), nil)
			pass(time.Minute)
			catalogtest.Equal(t, "served", catalogtest.IDsOf(all(c).Skills()), []string{"b"})
			catalogtest.Equal(t, "fetches: the first, the refresh and two retries", repo.fetches, 4)
		})
	}
}

func TestReadyWithAnyContent(t *testing.T) {
	down := func(cached source.Tree) source.Source { return &fakeRemote{err: errDown, cached: cached} }
	for name, tc := range map[string]struct {
		sources []source.Source
		want    bool
	}{
		"an empty folder":              {[]source.Source{source.Folder(t.TempDir(), "")}, true},
		"an empty folder and a remote": {[]source.Source{source.Folder(t.TempDir(), ""), down(source.Tree{})}, false},
		"local skills and a remote":    {[]source.Source{source.Folder(catalogtest.SkillsAt("a").Create(t), ""), down(source.Tree{})}, true},
		"a cached copy":                {[]source.Source{down(commit(t, "c1", catalogtest.SkillsAt("a")))}, true},
		"a cached copy that is gone":   {[]source.Source{down(source.Tree{Root: t.TempDir() + "/gone"})}, false},
	} {
		catalogtest.Equal(t, name, open(t, Options{Sources: tc.sources}).Ready(), tc.want)
	}
}

func TestRefreshSaysWhatChanged(t *testing.T) {
	repo := &fakeRemote{cached: commit(t, "c1", catalogtest.SkillsAt("same", "edited", "removed", "broken"))}
	repo.tree = commit(t, "c2", catalogtest.SkillsAt("same", "edited", "added").And(catalogtest.Files{"edited/x.md": "x", "broken/SKILL.md": ""}))
	local := t.TempDir()
	c := open(t, Options{Sources: []source.Source{repo, source.Folder(local, "local")}})
	catalogtest.SkillsAt("new").WriteTo(t, local)
	before := c.Current().Revision()

	var steps [][2]int
	change, err := c.Refresh(t.Context(), func(p loader.Progress) { steps = append(steps, [2]int{p.Done, p.Total}) })
	catalogtest.Must(t, err)
	catalogtest.Equal(t, "progress", steps, [][2]int{{0, 2}, {1, 2}, {2, 2}})
	catalogtest.Equal(t, "change", change, Change{
		Previous: before, Revision: c.Current().Revision(),
		Added: []string{"added", "local/new"}, Updated: []string{"edited"}, Removed: []string{"broken", "removed"},
	})

	repo.set(source.Tree{Root: repo.tree.Root, Subfolder: "moved", Revision: "c3"}, nil)
	change = refresh(t, c)
	if len(change.Failed) != 1 || change.Failed[0].Revision != "c2" || change.Revision != change.Previous {
		t.Errorf("after the subfolder went missing: %+v", change)
	}
}

func TestRefreshesCoalesceWithoutMissingAPush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		repo := &fakeRemote{tree: commit(t, "c1", catalogtest.SkillsAt("a")), delay: time.Second}
		c := open(t, Options{Sources: []source.Source{repo}})
		var callers sync.WaitGroup
		callers.Go(func() { refresh(t, c) })
		synctest.Wait()
		repo.set(commit(t, "c2", catalogtest.SkillsAt("a", "b")), nil)
		for range 20 {
			callers.Go(func() { catalogtest.Equal(t, "added", refresh(t, c).Added, []string{"a", "b"}) })
		}
		callers.Wait()
		catalogtest.Equal(t, "fetches", repo.fetches, 2)
	})
}

func TestARefreshStopsOnlyWhenAllItsCallersHave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		repo := &fakeRemote{tree: commit(t, "c1", catalogtest.SkillsAt("a")), delay: time.Minute}
		c := open(t, Options{Sources: []source.Source{repo}})
		giveUpAfter := func(d time.Duration) {
			ctx, cancel := context.WithTimeout(t.Context(), d)
			defer cancel()
			_, err := c.Refresh(ctx, nil)
			catalogtest.Equal(t, "error", err, context.DeadlineExceeded)
		}
		giveUpAfter(time.Second)
		pass(time.Hour)
		catalogtest.Equal(t, "ready, stale after a cancelled fetch", []bool{c.Ready(), c.Status().Sources[0].Stale}, []bool{false, false})

		go giveUpAfter(time.Second)
		synctest.Wait()
		go giveUpAfter(2 * time.Second)
		catalogtest.Equal(t, "added for the caller who stayed", refresh(t, c).Added, []string{"a"})
	})
}

func TestASlowRemoteTimesOutAndHoldsUpNoOtherSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		c := open(t, Options{Sources: []source.Source{&fakeRemote{delay: time.Hour}, source.Folder(dir, "")}, Reload: ReloadPoll, FetchTimeout: time.Minute})
		keepRunning(t, c)
		catalogtest.SkillsAt("a").WriteTo(t, dir)
		pass(2 * time.Second)
		catalogtest.Equal(t, "served", catalogtest.IDsOf(all(c).Skills()), []string{"a"})
		pass(time.Minute)
		catalogtest.Equal(t, "code", errcode.CodeOf(c.Status().Sources[0].Err), errcode.SourceUnavailable)
	})
}

func TestOldTreesAreReleasedButNeverTheServedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := commit(t, "c1", catalogtest.SkillsAt("a")), commit(t, "c2", catalogtest.SkillsAt("b"))
		repo := &fakeRemote{cached: first, tree: second}
		c := open(t, Options{Sources: []source.Source{repo}, PollInterval: 10 * time.Second})
		inUse := all(c)
		keepRunning(t, c)
		pass(time.Hour)
		catalogtest.Equal(t, "released while a request holds it", repo.released, nil)
		runtime.KeepAlive(inUse)

		repo.set(source.Tree{}, errDown)
		pass(time.Minute)
		catalogtest.Equal(t, "released once unused", repo.released, []string{"c1"})
	})
}

func TestARepositoryThatIsOneSkillTakesItsName(t *testing.T) {
	c := open(t, Options{Sources: []source.Source{&fakeRemote{cached: commit(t, "c1", catalogtest.Files{"SKILL.md": catalogtest.Text("guide", "Steps.")})}}})
	catalogtest.Equal(t, "ids", catalogtest.IDsOf(all(c).Skills()), []string{"handbook"})
}
