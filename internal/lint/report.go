package lint

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/org/mcp-skills-server/internal/format"
	"github.com/org/mcp-skills-server/internal/prettyjson"
	"github.com/org/mcp-skills-server/internal/skill"
)

// Report is the outcome of checking some folders.
type Report struct {
	// Served and Skipped count skills.
	Served, Skipped int
	Findings        []Located
}

// Located is a finding with the place of its file.
type Located struct {
	skill.Finding
	// Path has forward slashes, and is absolute or relative to the working directory.
	Path string `json:"path"`
}

// Count returns the number of findings of one severity.
func (r Report) Count(severity skill.Severity) int {
	count := 0
	for _, f := range r.Findings {
		if f.Severity == severity {
			count++
		}
	}
	return count
}

// WriteText writes each finding as path:line, which editors and terminals can open, and then the totals.
func (r Report) WriteText(w io.Writer) error {
	var out strings.Builder
	for _, f := range r.Findings {
		place := f.Path
		if f.Line > 0 {
			place += ":" + strconv.Itoa(f.Line)
		}
		fmt.Fprintf(&out, "%s: %s: %s [%s]\n  fix: %s\n", visible(place), f.Severity, visible(f.Message), f.Rule, visible(f.Fix))
	}
	if len(r.Findings) > 0 {
		out.WriteString("\n")
	}
	fmt.Fprintf(&out, "%s checked", format.Count(r.Served+r.Skipped, "skill"))
	if r.Skipped > 0 {
		fmt.Fprintf(&out, ", %d of which would not be served", r.Skipped)
	}
	fmt.Fprintf(&out, ": %s, %s, %d info\n", format.Count(r.Count(failure), "error"), format.Count(r.Count(warning), "warning"), r.Count(advice))
	_, err := io.WriteString(w, out.String())
	return err
}

// visible escapes what a file's name or text could use to forge a line or steer a terminal.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// WriteJSON writes one object, whose version changes only if a field is removed or changes meaning.
func (r Report) WriteJSON(w io.Writer) error {
	return prettyjson.Write(struct {
		Version  int       `json:"version"`
		Served   int       `json:"served"`
		Skipped  int       `json:"skipped"`
		Errors   int       `json:"errors"`
		Warnings int       `json:"warnings"`
		Info     int       `json:"info"`
		Findings []Located `json:"findings"`
	}{1, r.Served, r.Skipped, r.Count(failure), r.Count(warning), r.Count(advice), append([]Located{}, r.Findings...)}, w)
}
