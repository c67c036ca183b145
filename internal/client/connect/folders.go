package connect

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// chooseFolders returns folders in which every agent finds the skills. That is the shared folder where it can be, since
// an agent that is installed later reads it too. If one would then list them twice, the agents' own folders are tried.
func chooseFolders(agents []agent, shared string) []string {
	listsTwice := func(dirs []string) bool {
		return slices.ContainsFunc(agents, func(a agent) bool { return !a.mergesByName && len(a.readsOf(dirs)) > 1 })
	}
	usual, own := cover(agents, []string{shared}), cover(agents, nil)
	if listsTwice(usual) && !listsTwice(own) {
		return own
	}
	return usual
}

// cover adds the own folder of each agent that reads none of dirs.
func cover(agents []agent, dirs []string) []string {
	for _, a := range agents {
		if len(a.readsOf(dirs)) == 0 {
			dirs = append(dirs, a.skillDirs[0])
		}
	}
	return dirs
}

func (a agent) readsOf(dirs []string) []string {
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return !slices.Contains(a.skillDirs, dir) })
}

// plan decides where skills go, and how many.
func (r *run) plan(ctx context.Context, agents []agent) error {
	home, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	s, shared := r.state, skillsIn(home, ".agents")
	dirs := chooseFolders(agents, shared)
	// A folder that none of these agents reads belongs to a profile that was connected with other variables.
	for _, dir := range slices.Concat(s.Dirs, s.LinkDirs) {
		if dir != shared && !slices.ContainsFunc(agents, func(a agent) bool { return slices.Contains(a.skillDirs, dir) }) {
			dirs = appendNew(dirs, dir)
		}
	}
	var linkDirs []string
	// Links need a privilege on Windows, and Cursor and Copilot CLI may not follow one to their only copy.
	if dirs[0] == shared && runtime.GOOS != "windows" {
		dirs, linkDirs = dirs[:1], dirs[1:]
	}
	if err := r.vacate(ctx, dirs); err != nil {
		return err
	}
	s.Dirs, s.LinkDirs, s.Budget = dirs, linkDirs, largeBudget
	for _, a := range agents {
		s.Budget = min(s.Budget, a.budget)
	}
	s.Budget -= s.Budget / 4 // For the agents' own skills, and the user's.
	if r.DryRun {
		return nil
	}
	return s.save()
}

// vacate takes the skills, and the links to them, out of the folders that are not kept.
func (r *run) vacate(ctx context.Context, kept []string) (problems error) {
	s := r.state
	if slices.Equal(s.Dirs, kept) {
		return nil
	}
	dropped := slices.DeleteFunc(slices.Clone(s.Dirs), func(dir string) bool { return slices.Contains(kept, dir) })
	for _, c := range s.Connections {
		c.ETag = "" // So that the next update fills the new folders.
		problems = errors.Join(problems, r.remove(ctx, c, dropped, c.Folders))
	}
	for _, dir := range s.LinkDirs {
		problems = errors.Join(problems, r.linkIn(dir, nil))
	}
	return problems
}

// reportDuplicates names the skills that an agent finds in two folders. One of them may be the user's own, so both stay.
func (r *run) reportDuplicates(agents []agent, c *connection) {
	ours := slices.Concat(r.state.Dirs, r.state.LinkDirs)
	for _, a := range agents {
		first := a.readsOf(ours)[0]
		for _, dir := range a.skillDirs {
			if a.mergesByName || dir == first || sameFile(dir, first) {
				continue
			}
			twice, remedy := c.Folders, "another agent needs them there"
			if !slices.Contains(ours, dir) {
				twice = slices.DeleteFunc(slices.Clone(twice), func(name string) bool { return !r.remains(filepath.Join(dir, name)) })
				remedy = "remove those copies"
			}
			if len(twice) > 0 {
				r.Report(Step{"twice", fmt.Sprintf("%s also finds %s in %s; %s", a.name, shortList(twice), dir, remedy)})
			}
		}
	}
}

func skillsIn(dir ...string) string { return filepath.Join(filepath.Join(dir...), "skills") }

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
