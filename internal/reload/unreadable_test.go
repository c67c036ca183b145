package reload

import (
	"io/fs"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/org/mcp-skills-server/internal/catalog/catalogtest"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/source"
)

// faultyFS fails to open some paths. Permission bits would not stop a test that runs as root.
type faultyFS struct {
	tree fs.FS
	errs map[string]error
}

func (f faultyFS) Open(name string) (fs.File, error) {
	if err := f.errs[name]; err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return f.tree.Open(name)
}

func faulty(tree catalogtest.Files) (Options, map[string]error) {
	errs := map[string]error{}
	return Options{Sources: []source.Source{source.Embedded("faulty", faultyFS{catalogtest.InMemory(tree), errs}, "")}}, errs
}

func TestWhatTurnsUnreadableIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options, errs := faulty(catalogtest.SkillsAt("file", "folder", "main", "team/a").And(catalogtest.Files{"file/x.md": "x"}))
		c := open(t, options)
		for _, path := range []string{"file/x.md", "folder", "main/SKILL.md", "team"} {
			errs[path] = fs.ErrPermission
		}
		catalogtest.Equal(t, "served at first", catalogtest.Served(t, rescanned(t, c)), []string{"file: SKILL.md", "folder: SKILL.md", "main: SKILL.md"})
		time.Sleep(loader.GracePeriod)
		catalogtest.Equal(t, "served", catalogtest.Served(t, rescanned(t, c)), []string{"file: SKILL.md"})
		catalogtest.Equal(t, "reported", catalogtest.Reported(c.Current()), []string{
			"file/x.md unreadable", "folder/SKILL.md unreadable", "main/SKILL.md unreadable", "team unreadable",
		})
	})
}

func TestAScanThatCannotBeTrustedKeepsTheLastSnapshot(t *testing.T) {
	for path, fault := range map[string]error{".": fs.ErrPermission, "a": syscall.EMFILE, "a/SKILL.md": syscall.ENOMEM} {
		options, errs := faulty(catalogtest.SkillsAt("a"))
		c := open(t, options)
		before := c.Current()
		errs[path] = fault
		catalogtest.Equal(t, "error", c.Rescan(t.Context()), fault)
		catalogtest.Equal(t, "snapshot kept", c.Current() == before, true)
		catalogtest.Equal(t, "code at start-up", errcode.CodeOf(New(options).Load(t.Context())), errcode.SkillsDirUnreadable)
	}
}
