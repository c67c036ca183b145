package loader

import (
	"context"
	"errors"
	"io/fs"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/source"
)

// Progress is one step of a longer piece of work.
type Progress struct {
	Done, Total int
	// Message is a skill's id during Load, and a sentence during Refresh.
	Message string
	// Failed says that the skill was skipped, or that the source did not answer.
	Failed bool
	// Reason says why a skill was skipped.
	Reason string
}

// Explain explains why a folder could not be loaded at all.
func Explain(info source.Info, err error) error {
	switch {
	case errors.Is(err, source.ErrNotFolder):
		return errcode.New(errcode.SkillsDirNotFound, "the path is not a folder").With("Path", info.Name).
			WithFix("Give the folder that holds the skill or skills, not a file.")
	case errors.Is(err, fs.ErrNotExist):
		return errcode.New(errcode.SkillsDirNotFound, "").With("Path", info.Name)
	case errors.Is(err, fs.ErrPermission):
		return errcode.New(errcode.SkillsDirUnreadable, "").With("Path", info.Name)
	}
	return errcode.New(errcode.SkillsDirUnreadable, "").With("Path", info.Name).Wrap(err)
}

// LoadOnce loads a source that is not followed afterwards.
func LoadOnce(s source.Source, rules Rules) (*catalog.Snapshot, error) {
	tree, err := s.Fetch(context.Background())
	if err != nil {
		return nil, Explain(s.Info(), err)
	}
	found, err := Load(context.Background(), s.Info(), tree, rules, Baseline{}, nil)
	if err != nil {
		return nil, Explain(s.Info(), err)
	}
	return catalog.NewSnapshot(nil, found.Layer), nil
}
