package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/search"
)

const (
	// By default only the best match is loaded: a wrong skill costs the model far more than a line about it.
	defaultLoads = 1
	maxLoads     = 5
	// runnersUp is how many further matches are named.
	runnersUp     = 4
	runnerUpBytes = 160
	// minLoadBytes is the least of a skill that is worth showing beside another.
	minLoadBytes = 2 << 10
)

const noFit = "No skill fits this task, so none was loaded. Go on without one, unless a description below does fit."

type searchAndLoadArgs struct {
	Query      string `json:"query" jsonschema:"As in search_skills, e.g. \"merge PDF files\"."`
	NumResults int    `json:"numResults,omitempty" jsonschema:"How many to load, e.g. 3."`
	Mode       string `json:"mode,omitempty" jsonschema:"As in search_skills, e.g. \"fast\"."`
}

func (s *Service) searchAndLoadTool() catalogTool {
	return newTool(&mcp.Tool{
		Name:  toolSearchAndLoad,
		Title: "Search and load",
		Description: "What: search_skills and load_skill in one call. " +
			"When to use: the task is clear. " +
			"How: check that a loaded skill fits, then follow it.",
		InputSchema: searchSchema[searchAndLoadArgs](defaultLoads, maxLoads),
		Annotations: readOnly(),
	}, s.searchAndLoad)
}

func (s *Service) searchAndLoad(ctx context.Context, req *mcp.CallToolRequest, args searchAndLoadArgs) (*mcp.CallToolResult, any, error) {
	call := CallFrom(ctx)
	found, inputRequest, err := s.findSkills(ctx, req, search.Query{Text: args.Query, Mode: search.Mode(args.Mode)})
	if err != nil || inputRequest != nil {
		return inputRequest, nil, err
	}
	if len(found.Hits) == 0 {
		return textResult(found.Note), nil, nil
	}

	// A client's model that has put a skill first knows better than the words do.
	fitting := len(found.promoted)
	for fitting < len(found.Hits) && found.Hits[fitting].Fits() {
		fitting++
	}
	if fitting == 0 {
		return textResult(noFit + "\n\n" + strings.TrimSpace(nameRunnersUp("Nearest", found.Hits))), nil, nil
	}
	count := min(args.NumResults, fitting, len(found.Hits), max(1, s.opts.PageBytes/minLoadBytes))
	closing := nameRunnersUp("Other", found.Hits[count:])
	var text strings.Builder
	if found.Note != "" {
		text.WriteString(found.Note + "\n\n")
	}
	for i, hit := range found.Hits[:count] {
		fmt.Fprintf(&text, "=== Match %d of %d: %s (relevance %.2f) ===\n\n", i+1, count, oneLine(hit.Skill.ID), hit.Relevance)
		// The skills share one page. Each gets an equal part, or all that the later ones do not need.
		bytesLeft := s.opts.PageBytes - text.Len() - len(closing) - len("\n\n")
		spare := bytesLeft
		for _, later := range found.Hits[i+1 : count] {
			spare -= len(later.Skill.ToolText) + minLoadBytes
		}
		page, err := s.loadPage(ctx, call, hit.Skill, "", max(bytesLeft/(count-i), spare))
		if err != nil {
			return nil, nil, err
		}
		text.WriteString(page + "\n\n")
		notifyLoaded(ctx, req.Session, hit.Skill, skillFile)
	}
	return textResult(strings.TrimRight(text.String()+closing, "\n")), nil, nil
}

func nameRunnersUp(which string, hits []search.Hit) string {
	if len(hits) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("=== " + which + " matches, for load_skill ===\n")
	for _, hit := range hits[:min(len(hits), runnersUp)] {
		fmt.Fprintf(&text, "- %s (relevance %.2f): %s\n", oneLine(hit.Skill.ID), hit.Relevance, clip.Text(oneLine(summary(hit.Skill)), runnerUpBytes))
	}
	return text.String()
}
