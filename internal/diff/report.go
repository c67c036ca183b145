package diff

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/prettyjson"
)

const (
	// A GitHub comment holds 65,536 characters.
	markdownBytes = 60_000
	// The limits on one detail in Markdown, so that no skill crowds out the others.
	markdownValues     = 20
	markdownValueBytes = 1100
)

// Detail is one line about a change. Label is the program's own text, and Values are the skill's.
type Detail struct {
	Label  string
	Values []string
}

// Details lists what a reader should know of a change, what it lets an agent do first.
func (c Change) Details() []Detail {
	var details []Detail
	add := func(label string, values ...string) {
		if values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" }); len(values) > 0 {
			details = append(details, Detail{label, values})
		}
	}
	addFiles := func(label string, scripts bool) {
		for _, kind := range []Kind{Added, Changed, Removed} {
			var paths []string
			for _, file := range c.Files {
				if file.Kind == kind && file.Script == scripts {
					paths = append(paths, file.Path)
				}
			}
			add(label+" "+string(kind), paths...)
		}
	}
	if c.Aliased {
		add("Old id, kept as an alias", c.From)
	} else {
		add("Old id, with no alias", c.From)
	}
	add("New hosts", c.Hosts...)
	add("New allowed tools", c.AllowedTools...)
	add("New MCP servers", c.Servers...)
	addFiles("Scripts", true)
	add("Old description", c.OldDescription)
	add("Description", c.Description)
	add("Frontmatter", c.Keys...)
	addFiles("Files", false)
	for _, query := range c.Queries {
		add("Test query that now fails", query.Expectation()+": "+query.Reason)
	}
	for _, f := range c.Findings {
		place := f.File
		if f.Line > 0 {
			place += fmt.Sprint(":", f.Line)
		}
		add(fmt.Sprintf("New %s (%s)", f.Severity, f.Rule), strings.TrimPrefix(place+": "+f.Message, ": "))
	}
	return details
}

// Name is the skill's id, or stands for the source, whose own findings have none.
func (c Change) Name() string {
	if c.ID == "" {
		return "(the source)"
	}
	return c.ID
}

// Summary counts the changes in one sentence.
func (r Report) Summary() string {
	if len(r) == 0 {
		return "Nothing changes for agents."
	}
	counts, findings := map[Kind]int{}, 0
	for _, change := range r {
		counts[change.Kind]++
		findings += len(change.Findings)
	}
	return fmt.Sprintf("Skills: %d added, %d removed, %d renamed, %d changed. New findings: %d.", counts[Added], counts[Removed], counts[Renamed], counts[Changed], findings)
}

// WriteText writes the whole report for a terminal.
func (r Report) WriteText(w io.Writer) error {
	var out strings.Builder
	for _, change := range r {
		fmt.Fprintf(&out, "%s %s\n", change.Kind, errcode.Printable(change.Name()))
		for _, detail := range change.Details() {
			fmt.Fprintf(&out, "  %s: %s\n", detail.Label, errcode.Printable(strings.Join(detail.Values, ", ")))
		}
		out.WriteByte('\n')
	}
	_, err := io.WriteString(w, out.String()+r.Summary()+"\n")
	return err
}

// WriteMarkdown writes as much as fits a pull request comment, and says what it left out.
func (r Report) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	out.WriteString("### What changes for agents\n\n" + r.Summary() + "\n\n")
	omitted := 0
	for _, change := range r {
		if entry := change.markdown(); out.Len()+len(entry) <= markdownBytes {
			out.WriteString(entry)
		} else {
			omitted++
		}
	}
	if omitted > 0 {
		fmt.Fprintf(&out, "\n**%d more do not fit here.** `--format text` shows them all.\n", omitted)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (c Change) markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "- **%s** %s\n", c.Kind, codeSpan(c.Name()))
	details := c.Details()
	for _, detail := range details[:min(len(details), markdownValues)] {
		var spans []string
		for _, value := range detail.Values[:min(len(detail.Values), markdownValues)] {
			spans = append(spans, codeSpan(value))
		}
		if more := len(detail.Values) - markdownValues; more > 0 {
			spans = append(spans, fmt.Sprintf("and %d more", more))
		}
		fmt.Fprintf(&out, "  - %s: %s\n", detail.Label, strings.Join(spans, ", "))
	}
	if more := len(details) - markdownValues; more > 0 {
		fmt.Fprintf(&out, "  - and %d more findings\n", more)
	}
	return out.String()
}

// codeSpan keeps text from becoming a link, an image, a mention or HTML.
func codeSpan(text string) string {
	text = clip.Text(errcode.Printable(text), markdownValueBytes)
	// GitHub takes no fence of over 80 backticks, so this is the shortest that matches no run in the text.
	runs := strings.FieldsFunc(text, func(r rune) bool { return r != '`' })
	fence := "`"
	for slices.Contains(runs, fence) {
		fence += "`"
	}
	if len(runs) > 0 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// WriteJSON writes one object, whose version changes only if a field is removed or changes meaning.
func (r Report) WriteJSON(w io.Writer) error {
	return prettyjson.Write(struct {
		Version int      `json:"version"`
		Changes []Change `json:"changes"`
	}{1, append([]Change{}, r...)}, w)
}
