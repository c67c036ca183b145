package reload

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/org/mcp-skills-server/internal/catalog/catalogtest"
	"github.com/org/mcp-skills-server/internal/source"
)

// watchOnly follows dir with polling out of reach, so that only events can explain a reload.
func watchOnly(t *testing.T, dir string) *Reloader {
	c := openDir(t, dir)
	c.pollFloor = time.Hour
	loaded := c.Status().Sources[0].LastSuccess
	keepRunning(t, c)
	eventually(t, "the scan that follows the watches", func() bool { return c.Status().Sources[0].LastSuccess.After(loaded) })
	return c
}

func waitForBody(t *testing.T, c *Reloader, id, body string) {
	t.Helper()
	eventually(t, id+" to say "+body, func() bool { return catalogtest.Bodies(all(c))[id] == body })
}

func TestWatchFollowsEdits(t *testing.T) {
	t.Parallel()
	top := catalogtest.SkillsAt("src/a", "out/linked").And(catalogtest.Files{"src/linked": "-> ../out/linked", "src/shared/b.md": catalogtest.Text("b", "1"), "src/b/SKILL.md": "-> ../shared/b.md"}).Create(t)
	dir := filepath.Join(top, "src")
	c := watchOnly(t, dir)
	move := func(from, to string) {
		catalogtest.Must(t, os.Rename(filepath.Join(top, from), filepath.Join(top, to)))
	}

	for _, body := range []string{"renamed once", "renamed twice"} {
		catalogtest.Files{"a/.SKILL.md.tmp": catalogtest.Text("a", body)}.WriteTo(t, dir)
		move("src/a/.SKILL.md.tmp", "src/a/SKILL.md")
		waitForBody(t, c, "a", body)
	}
	for path, id := range map[string]string{"src/a/SKILL.md": "a", "out/linked/SKILL.md": "linked", "src/shared/b.md": "b"} {
		catalogtest.Files{path: catalogtest.Text(id, "in place")}.WriteTo(t, top)
		waitForBody(t, c, id, "in place")
	}
	for _, body := range []string{"in a new folder", "edited there"} {
		catalogtest.Files{"team/deep/c/SKILL.md": catalogtest.Text("c", body)}.WriteTo(t, dir)
		waitForBody(t, c, "team/deep/c", body)
	}

	catalogtest.Files{"staged/deep/c/SKILL.md": catalogtest.Text("c", "replaced")}.WriteTo(t, top)
	move("src/team", "retired")
	move("staged", "src/team")
	waitForBody(t, c, "team/deep/c", "replaced")
	catalogtest.Files{"team/deep/c/SKILL.md": catalogtest.Text("c", "edited in the replacement")}.WriteTo(t, dir)
	waitForBody(t, c, "team/deep/c", "edited in the replacement")

	catalogtest.Must(t, os.RemoveAll(filepath.Join(dir, "team")))
	waitForBody(t, c, "team/deep/c", "")

	move("src", "away")
	eventually(t, "the source to be stale", func() bool { return c.Status().Sources[0].Stale })
	catalogtest.Files{"a/SKILL.md": catalogtest.Text("a", "back")}.WriteTo(t, dir)
	waitForBody(t, c, "a", "back")
}

func TestAnEditToAManifestChangesTheRequirements(t *testing.T) {
	t.Parallel()
	dir := catalogtest.SkillsAt("plugin/skills/a", "b").Create(t)
	c := watchOnly(t, dir)
	for _, server := range []string{"linear", "github"} {
		for id, path := range map[string]string{"a": "plugin/.mcp.json", "b": "b/.mcp.json"} {
			catalogtest.Files{path: `{"mcpServers": {"` + server + `": {}}}`}.WriteTo(t, dir)
			eventually(t, id+" to need "+server, func() bool {
				needs := catalogtest.One(t, all(c), id).Requirements()
				return len(needs) == 1 && needs[0].Server == server
			})
		}
	}
	before := rescanned(t, c).Snapshot()
	catalogtest.Equal(t, "a swap with nothing changed", rescanned(t, c).Snapshot() != before, false)
}

func TestWatchFollowsLinkSwaps(t *testing.T) {
	for _, p := range publishers() {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			p.publish(t, dir, 0, "zero")
			c := watchOnly(t, filepath.Join(dir, p.served))
			for n, body := range []string{"one", "two", "three"} {
				p.publish(t, dir, n+1, body)
				waitForBody(t, c, "c", body)
			}
		})
	}
}

// scarceNotifier has room for so many watches, and never sends an event.
type scarceNotifier struct {
	capacity int
	watches  []string
}

func (n *scarceNotifier) Add(dir string) error {
	if len(n.watches) == n.capacity {
		return syscall.ENOSPC
	}
	n.watches = append(n.watches, dir)
	return nil
}

func (n *scarceNotifier) Remove(dir string) error {
	n.watches = slices.DeleteFunc(n.watches, func(watched string) bool { return watched == dir })
	return nil
}

func (n *scarceNotifier) WatchList() []string { return slices.Clone(n.watches) }

func (n *scarceNotifier) Close() error {
	n.watches = nil
	return nil
}

func TestPollingCoversForWatches(t *testing.T) {
	for name, tc := range map[string]struct {
		mode               ReloadMode
		openErr            error
		capacity, wantHeld int
		want               string
	}{
		"no watcher":       {openErr: syscall.EMFILE, want: "New."},
		"too few watches":  {capacity: 2, want: "New."},
		"silent watches":   {capacity: 9, wantHeld: 4, want: "New."},
		"told to poll":     {mode: ReloadPoll, capacity: 9, want: "New."},
		"told not to look": {mode: ReloadOff, capacity: 9, want: "Steps."},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := catalogtest.SkillsAt("a", "b").Create(t)
				c := open(t, Options{Sources: []source.Source{source.Folder(dir, "")}, Reload: tc.mode})
				scarce := &scarceNotifier{capacity: tc.capacity}
				c.openWatcher = func() (notifier, <-chan fsnotify.Event, <-chan error, error) {
					if tc.openErr != nil {
						return nil, nil, nil, tc.openErr
					}
					return scarce, nil, nil, nil
				}
				keepRunning(t, c)
				time.Sleep(5 * time.Second)
				catalogtest.Files{"a/SKILL.md": catalogtest.Text("a", "New.")}.WriteTo(t, dir)
				time.Sleep(2 * time.Second)
				synctest.Wait()
				catalogtest.Equal(t, "body", catalogtest.Bodies(all(c))["a"], tc.want)
				catalogtest.Equal(t, "watches held", len(scarce.watches), tc.wantHeld)
			})
		})
	}
}
