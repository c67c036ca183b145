package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/search"
	"github.com/org/mcp-skills-server/telemetry"
	"github.com/org/mcp-skills-server/telemetry/slo"
)

const (
	searchCursor   = "s"
	defaultResults = 10
	maxResults     = 50
)

// SearchOptions configures the search tools. The zero value searches with an
// uncached engine of its own, and asks no model.
type SearchOptions struct {
	Engine *search.Engine
	Rerank RerankOptions
}

const (
	toolSearch        = "search_skills"
	toolSearchAndLoad = "search_and_load"
)

// IsSearch reports whether a tool searches, which takes far more CPU than any other request.
func IsSearch(tool string) bool { return tool == toolSearch || tool == toolSearchAndLoad }

type searchArgs struct {
	Query        string   `json:"query" jsonschema:"Keywords, a name or the whole task, e.g. \"merge PDF files\"."`
	Mode         string   `json:"mode,omitempty" jsonschema:"fast: names, descriptions, tags (max 2 s). balanced: also instructions (5 s). deep: also reference files, model-reranked (15 s). E.g. \"deep\"."`
	NumResults   int      `json:"numResults,omitempty" jsonschema:"Page size, e.g. 5."`
	Cursor       string   `json:"cursor,omitempty" jsonschema:"nextCursor of the same search, e.g. \"MXMAeDk\"."`
	IDPrefix     string   `json:"idPrefix,omitempty" jsonschema:"Only ids that start so, e.g. \"payments/\"."`
	Tag          string   `json:"tag,omitempty" jsonschema:"Only this tag or category, e.g. \"security\"."`
	RequiredText []string `json:"requiredText,omitempty" jsonschema:"Text a skill must contain, e.g. [\"TypeScript\"]."`
	ExcludedText []string `json:"excludedText,omitempty" jsonschema:"Text it must not contain, e.g. [\"Azure\"]."`
}

type searchOutput struct {
	Results    []searchHit `json:"results" jsonschema:"Best first."`
	HasMore    bool        `json:"hasMore" jsonschema:"Another page exists."`
	NextCursor string      `json:"nextCursor,omitempty" jsonschema:"Gets that page."`
	SearchTime float64     `json:"searchTime" jsonschema:"Milliseconds."`
	Partial    bool        `json:"partial,omitempty" jsonschema:"Time ran out or reranking failed."`
	Reranked   bool        `json:"reranked,omitempty" jsonschema:"A model set the order."`
	Hint       string      `json:"hint,omitempty" jsonschema:"What happened, or what to try."`
}

type searchHit struct {
	ID          string  `json:"id" jsonschema:"For load_skill."`
	Name        string  `json:"name" jsonschema:"May not be unique."`
	Title       string  `json:"title,omitempty" jsonschema:"The name as written."`
	Description string  `json:"description" jsonschema:"What it is for."`
	URI         string  `json:"uri" jsonschema:"Of its SKILL.md."`
	Relevance   float64 `json:"relevance" jsonschema:"0 to 1: 1 is an exact name, under 0.45 is weak."`
}

func (s *Service) searchSkillsTool() catalogTool {
	return newTool(&mcp.Tool{
		// Claude Code otherwise shows the model only the names of tools.
		Meta:  mcp.Meta{"anthropic/alwaysLoad": true},
		Name:  toolSearch,
		Title: "Search skills",
		Description: "What: finds the skills (expert instructions) that fit a task. " +
			"When to use: before you start a task. " +
			"How: describe the task, then call load_skill with the best id.",
		InputSchema:  searchSchema[searchArgs](defaultResults, maxResults),
		OutputSchema: schemaOf[searchOutput](),
		Annotations:  readOnly(),
	}, s.searchSkills)
}

// searchSchema adds the defaults and bounds of the arguments that both search tools take.
func searchSchema[Args any](results, most int) *jsonschema.Schema {
	schema := schemaOf[Args]()
	mode, count := schema.Properties["mode"], schema.Properties["numResults"]
	for _, m := range search.Modes() {
		mode.Enum = append(mode.Enum, string(m))
	}
	mode.Default = mustJSON(search.Balanced)
	count.Default, count.Minimum, count.Maximum = json.RawMessage(strconv.Itoa(results)), new(1.0), new(float64(most))
	return schema
}

// searchSkills has no typed output, since the SDK would attach an empty one to
// a request for sampling.
func (s *Service) searchSkills(ctx context.Context, req *mcp.CallToolRequest, args searchArgs) (*mcp.CallToolResult, any, error) {
	start := time.Now()
	query := search.Query{Text: args.Query, Mode: search.Mode(args.Mode), Filter: search.Filter{
		IDPrefix: args.IDPrefix, Tag: args.Tag, Required: args.RequiredText, Excluded: args.ExcludedText,
	}}
	var (
		found        foundSkills
		inputRequest *mcp.CallToolResult
		offset       int
		err          error
	)
	if args.Cursor == "" {
		found, inputRequest, err = s.findSkills(ctx, req, query)
	} else {
		found, offset, err = s.resumeSearch(ctx, query, args.Cursor)
	}
	if err != nil || inputRequest != nil {
		return inputRequest, nil, err
	}

	out := searchOutput{Results: []searchHit{}, Partial: found.Partial, Reranked: len(found.promoted) > 0, Hint: found.Note}
	var text strings.Builder
	end := offset
	for _, hit := range found.Hits[offset:min(len(found.Hits), offset+args.NumResults)] {
		entry := describeHit(end+1, hit)
		// Each result is sent twice, as text and as structured content.
		if end > offset && 2*(text.Len()+len(entry)) > s.opts.PageBytes {
			break
		}
		text.WriteString(entry)
		sk := hit.Skill
		out.Results = append(out.Results, searchHit{ID: sk.ID, Name: sk.Name, Title: sk.WrittenTitle(), Description: summary(sk), URI: sk.URI, Relevance: hit.Relevance})
		end++
	}
	if out.HasMore = end < len(found.Hits); out.HasMore {
		out.NextCursor = encodeCursor(searchCursor, query.Fingerprint(), strconv.Itoa(end), idMark(found.Hits[end-1]), strings.Join(found.promoted, ""))
	}
	out.SearchTime = float64(time.Since(start).Microseconds()) / 1000
	return textResult(text.String() + out.closingText()), out, nil
}

func describeHit(rank int, hit search.Hit) string {
	sk, name := hit.Skill, ""
	if sk.Title() != sk.ID {
		name = "name " + sk.Title() + ", "
	}
	return fmt.Sprintf("%d. %s (%srelevance %.2f, %s)\n   %s\n", rank, oneLine(sk.ID), name, hit.Relevance, sk.URI, oneLine(summary(sk)))
}

// closingText tells a client that shows only text what the other fields say.
func (out searchOutput) closingText() string {
	var lines []string
	if len(out.Results) > 0 {
		lines = append(lines, "", "Call load_skill with an id to get that skill's instructions.")
	} else if out.Hint == "" {
		lines = append(lines, "There are no more results.")
	}
	if out.Hint != "" {
		lines = append(lines, out.Hint)
	}
	if out.HasMore {
		lines = append(lines, fmt.Sprintf("For more results, repeat the search with cursor %q.", out.NextCursor))
	}
	return strings.Join(lines, "\n")
}

// foundSkills is a search's result, in its final order.
type foundSkills struct {
	search.Result
	// promoted holds the idMark of each hit that a model moved to the front.
	promoted []string
}

// findSkills runs a new search. It returns a question instead when the client
// must first ask its model.
func (s *Service) findSkills(ctx context.Context, req *mcp.CallToolRequest, query search.Query) (foundSkills, *mcp.CallToolResult, error) {
	start := time.Now()
	found, err := s.runSearch(ctx, query)
	if err != nil {
		return found, nil, err
	}
	if query.Mode == search.Deep {
		if inputRequest, err := s.rerank(ctx, req, query, &found, start); err != nil || inputRequest != nil {
			return found, inputRequest, err
		}
	}
	s.opts.Search.Engine.Count(query.Mode, found.Result)
	if found.Missed() && len(found.promoted) == 0 {
		telemetry.FromContext(ctx).Signal(telemetry.Signal{Kind: telemetry.SignalMiss, Text: query.Text})
	}
	return found, nil, nil
}

func (s *Service) runSearch(ctx context.Context, query search.Query) (foundSkills, error) {
	class := slo.SearchBalanced
	switch query.Mode {
	case search.Fast:
		class = slo.SearchFast
	case search.Deep:
		class = slo.SearchDeep
	}
	telemetry.FromContext(ctx).SetClass(class)
	query.Uncounted = true // only a search's first page counts, once its reranking is over
	result, err := s.opts.Search.Engine.Search(ctx, CallFrom(ctx).View, query)
	return foundSkills{Result: result}, err
}

// resumeSearch repeats a search and finds where the previous page ended. The
// cursor carries a model's order, so that no replica has to ask again.
func (s *Service) resumeSearch(ctx context.Context, query search.Query, cursor string) (found foundSkills, offset int, err error) {
	parts, badCursor := decodeCursor(searchCursor, cursor, 4)
	if badCursor != nil {
		return found, 0, badCursor
	}
	fingerprint, last, promoted := parts[0], parts[2], parts[3]
	if offset, err = strconv.Atoi(parts[1]); err != nil || offset < 1 || len(promoted)%idMarkLength != 0 {
		return found, 0, invalidCursor()
	}
	if fingerprint != query.Fingerprint() {
		return found, 0, errcode.New(errcode.InvalidCursor, "The cursor belongs to another search").
			WithFix("Repeat the query, mode and filters exactly, or leave the cursor out to start a new search.")
	}
	if found, err = s.runSearch(ctx, query); err != nil {
		return found, 0, err
	}
	var marks []string
	for mark := range slices.Chunk([]byte(promoted), idMarkLength) {
		marks = append(marks, string(mark))
	}
	found.promote(marks)
	// If the catalog has changed, the last result may have moved.
	if at := slices.IndexFunc(found.Hits, func(hit search.Hit) bool { return idMark(hit) == last }); at >= 0 {
		offset = at + 1
	}
	return found, min(offset, len(found.Hits)), nil
}
