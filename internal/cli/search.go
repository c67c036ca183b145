package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/org/mcp-skills-server/internal/app"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/prettyjson"
	"github.com/org/mcp-skills-server/internal/search"
	"github.com/org/mcp-skills-server/internal/textfile"
)

// shownDescription is how many characters of a description the text format shows.
const shownDescription = 90

type searchFlags struct {
	mode, format string
	count        int
	filter       search.Filter
}

func searchCommand() *command {
	var f searchFlags
	return &command{
		name: "search", args: "QUERY", minArgs: 1, maxArgs: anyNumber,
		summary: "Find skills as an agent would",
		about:   "Ranks the configured skills as the search_skills tool does. A QUERY of - is read from stdin.",
		examples: []example{
			{"Search a folder", "search --skills-dir ./skills merge PDF files"},
			{"Search with a whole task, for a script", "search --format json - < task.md"},
		},
		settings: []string{"skills-dir", "source", "exclude", "demo", "strict"},
		flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&f.mode, "mode", string(search.Balanced), "Search `MODE`: fast, balanced or deep")
			flags.IntVarP(&f.count, "num-results", "n", 10, "Show at most `N` skills")
			flags.StringVar(&f.filter.IDPrefix, "id-prefix", "", "Only skills whose id starts with `PREFIX`")
			flags.StringVar(&f.filter.Tag, "tag", "", "Only skills with this `TAG` or category")
			flags.StringArrayVar(&f.filter.Required, "required-text", nil, "Only skills that contain `TEXT` (repeatable)")
			flags.StringArrayVar(&f.filter.Excluded, "excluded-text", nil, "Only skills that do not contain `TEXT` (repeatable)")
			flags.StringVar(&f.format, "format", "text", "Output `FORMAT`: text or json")
		},
		run: f.run,
	}
}

func (f *searchFlags) run(ctx context.Context, inv *invocation) error {
	query, err := f.query(inv)
	if err != nil {
		return err
	}
	result, skills, err := app.Search(ctx, inv.Config, query)
	if err != nil {
		return suggestSkillsFolders(inv.Config, err)
	}
	hasMore := len(result.Hits) > f.count
	result.Hits = result.Hits[:min(len(result.Hits), f.count)]
	if f.format == "json" {
		err = printHitsAsJSON(inv.Stdout, result, hasMore)
	} else if err = printHits(inv.Stdout, result.Hits); result.Note != "" {
		fmt.Fprintln(inv.Stderr, result.Note)
	}
	if skipped := len(skills.Current().Skipped()); skipped > 0 {
		fmt.Fprintf(inv.Stderr, "Skills that could not be loaded, and so were not searched: %d. The lint command says why.\n", skipped)
	}
	// A script must not take a missing source for a missing skill.
	for _, source := range skills.Status().Sources {
		if source.Stale {
			err = errors.Join(err, source.Err)
		}
	}
	return err
}

func (f *searchFlags) query(inv *invocation) (search.Query, error) {
	query := search.Query{Text: strings.Join(inv.Args, " "), Mode: search.Mode(strings.ToLower(f.mode)), Filter: f.filter}
	if f.format = strings.ToLower(f.format); f.format != "text" && f.format != "json" {
		return query, errcode.New(errcode.InvalidSetting, "There is no format %q", f.format).WithFix("Use --format text or --format json.")
	}
	if f.count < 1 || f.count > search.MaxHits {
		return query, errcode.New(errcode.InvalidSetting, "--num-results is %d", f.count).
			WithFix(fmt.Sprintf("Give a number from 1 to %d.", search.MaxHits))
	}
	if query.Text == "-" {
		// UTF-16 takes two bytes for each one of the limit.
		raw, err := io.ReadAll(io.LimitReader(inv.Stdin, 2*search.MaxQueryBytes+8))
		if err != nil {
			return query, fmt.Errorf("reading the query: %w", err)
		}
		query.Text = string(textfile.Decode(raw))
	}
	if invalid, ok := errors.AsType[*errcode.Error](query.Validate()); ok {
		return query, errcode.New(errcode.InvalidSetting, "%s", invalid.Message).WithFix(invalid.Fix)
	}
	return query, nil
}

func printHits(out io.Writer, hits []search.Hit) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, hit := range hits {
		fmt.Fprintf(table, "%.2f\t%s\t%s\n", hit.Relevance, printableLine(hit.Skill.ID), shortDescription(hit.Skill.Titled(hit.Skill.Description)))
	}
	return table.Flush()
}

func shortDescription(text string) string {
	description := []rune(printableLine(text))
	if len(description) > shownDescription {
		description = append(description[:shownDescription-1], '…')
	}
	return string(description)
}

// printableLine keeps a skill's text from moving the cursor of a terminal.
func printableLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' }), " ")
}

func printHitsAsJSON(out io.Writer, result search.Result, hasMore bool) error {
	type hit struct {
		ID          string  `json:"id"`
		Name        string  `json:"name"`
		Title       string  `json:"title,omitempty"`
		Description string  `json:"description"`
		URI         string  `json:"uri"`
		Relevance   float64 `json:"relevance"`
	}
	hits := make([]hit, len(result.Hits))
	for i, h := range result.Hits {
		hits[i] = hit{h.Skill.ID, h.Skill.Name, h.Skill.WrittenTitle(), h.Skill.Description, h.Skill.URI, h.Relevance}
	}
	return prettyjson.Write(struct {
		Results    []hit   `json:"results"`
		HasMore    bool    `json:"hasMore"`
		SearchTime float64 `json:"searchTime"`
		Hint       string  `json:"hint,omitempty"`
	}{hits, hasMore, float64(result.Took.Microseconds()) / 1000, result.Note}, out)
}
