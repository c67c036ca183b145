package connect

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/client/pull"
)

// install makes the folders hold the skills that are chosen from the index, and no other that it put there.
func (r *run) install(ctx context.Context, c *connection, offered index, token string) (problems error) {
	chosen, leftOut := choose(offered.Skills, c.Names, r.state.Budget/len(r.state.Connections))
	var ids, folders []string
	for _, e := range chosen {
		ids, folders = append(ids, e.ID), append(folders, e.Name)
	}
	// What is missing from an incomplete index may be back in a moment.
	var dropped []string
	if offered.Complete {
		dropped = slices.DeleteFunc(slices.Clone(c.Folders), func(name string) bool { return slices.Contains(folders, name) })
	}
	problems = r.uninstall(ctx, c, dropped)
	// They are recorded first, so that disconnect finds them after a crash.
	for _, name := range folders {
		c.Folders = appendNew(c.Folders, name)
	}
	if c.ETag = ""; !r.DryRun {
		problems = errors.Join(problems, r.state.save())
	}
	if len(offered.Blocked) > 0 {
		problems = errors.Join(problems, r.inEachDir(c, r.state.Dirs, func(opts pull.Options) ([]pull.Outcome, error) { return pull.RemoveBlocked(ctx, opts, offered.Blocked) }))
	}
	if problems = errors.Join(problems, r.pull(ctx, c, ids, token), r.link()); problems == nil && !r.unsettled {
		c.ETag, c.Revision = offered.etag, offered.Revision
	}
	r.Report(Step{"chose", fmt.Sprintf("%d of %d skills for %s; agents find all by search", len(chosen), len(offered.Skills), strings.Join(r.state.Dirs, " and "))})
	if len(leftOut) > 0 {
		r.Report(Step{"left out", shortList(leftOut) + ": agents list no more descriptions"})
	}
	return problems
}

func shortList(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// uninstall forgets a folder only once it is gone.
func (r *run) uninstall(ctx context.Context, c *connection, folders []string) error {
	err := r.remove(ctx, c, r.state.Dirs, folders)
	if err == nil {
		c.Folders = slices.DeleteFunc(slices.Clone(c.Folders), func(name string) bool { return slices.Contains(folders, name) })
	}
	return err
}

func (r *run) remove(ctx context.Context, c *connection, dirs, folders []string) error {
	if len(folders) == 0 {
		return nil
	}
	return r.inEachDir(c, dirs, func(opts pull.Options) ([]pull.Outcome, error) { return pull.Remove(ctx, opts, folders) })
}

// pull also removes what the server has withdrawn or blocked.
func (r *run) pull(ctx context.Context, c *connection, skills []string, token string) error {
	// To pull, no name would mean every skill.
	if len(skills) == 0 {
		return nil
	}
	return r.inEachDir(c, r.state.Dirs, func(opts pull.Options) ([]pull.Outcome, error) {
		opts.Skills, opts.Token = skills, token
		return pull.Run(ctx, opts)
	})
}

func (r *run) inEachDir(c *connection, dirs []string, do func(pull.Options) ([]pull.Outcome, error)) error {
	address, problems := pull.IndexURL(c.Server)
	if problems != nil {
		return problems
	}
	for _, dir := range dirs {
		outcomes, err := do(pull.Options{Index: address, Dir: dir, DryRun: r.DryRun, Progress: func(float64, int, int) {}, Waiting: func() {}})
		problems = errors.Join(problems, err)
		for _, outcome := range outcomes {
			if path := filepath.Join(dir, outcome.Folder); outcome.Status == pull.Withdrawn {
				r.removed = append(r.removed, path)
			} else if r.DryRun && slices.Contains(r.removed, path) {
				outcome = pull.Outcome{Folder: outcome.Folder, Status: pull.Added}
			}
			if outcome.Err != nil {
				problems = errors.Join(problems, outcome.Err)
			} else if outcome.Status != pull.Unchanged {
				r.unsettled = r.unsettled || outcome.Status == pull.Refused
				r.Report(describe(outcome, dir))
			}
		}
	}
	return problems
}

func describe(outcome pull.Outcome, dir string) Step {
	step := Step{string(outcome.Status), filepath.Join(dir, outcome.Folder)}
	switch outcome.Status {
	case pull.Withdrawn:
		step.Verb = "removed"
	case pull.Refused:
		step.Verb = "skipped"
	}
	if why := outcome.Edits + outcome.Note; why != "" {
		step.Object += " (" + why + ")"
	}
	if outcome.SetAside != "" {
		step.Object += "; your files are set aside in " + filepath.Join(dir, outcome.SetAside)
	}
	return step
}
