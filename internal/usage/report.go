package usage

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/org/mcp-skills-server/internal/errcode"
)

// A Report covers one period.
type Report struct {
	Version  int       `json:"version"`
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
	Lines    int       `json:"lines"`
	BadLines int       `json:"badLines"`
	Loads    int       `json:"loads"`
	Callers  int       `json:"callers"`
	Misses   int       `json:"misses"`
	// Missing counts the feedback that a skill is missing.
	Missing int   `json:"missing"`
	Skills  []Row `json:"skills"`
	// Unused is nil if no catalog was given.
	Unused  []string `json:"unused"`
	Queries []Miss   `json:"missedQueries,omitempty"`
	// Notes holds the newest.
	Notes  []Note   `json:"notes,omitempty"`
	Behind []Laptop `json:"laptopsBehind,omitempty"`

	callers distinct
}

// A Row is one version of a skill in one channel.
type Row struct {
	Skill   string `json:"skill"`
	Version string `json:"version,omitempty"`
	Channel string `json:"channel,omitempty"`
	Loads   int    `json:"loads"`
	Callers int    `json:"callers"`
	Helped  int    `json:"helped"`
	Failed  int    `json:"failed"`

	callers distinct
}

// A Miss is a group of queries with the same words, in any form and order, that nothing fitted.
type Miss struct {
	Query   string `json:"query"`
	Count   int    `json:"count"`
	Callers int    `json:"callers"`

	callers distinct
}

// A Note is what an agent wrote.
type Note struct {
	At      time.Time `json:"at"`
	Outcome string    `json:"outcome"`
	Skill   string    `json:"skill,omitempty"`
	Note    string    `json:"note"`
}

// A Laptop is a caller's installed skills.
type Laptop struct {
	Caller   string    `json:"caller"`
	LastSeen time.Time `json:"lastSeen"`
	Reason   string    `json:"reason"`

	last, previous update
}

type update struct {
	at           time.Time
	had, offered string
}

// Report ends the tally. served holds the ids of the catalog's skills, or is nil.
func (t *Tally) Report(served []string) *Report {
	r, used := t.report, map[string]bool{}
	r.Version, r.Callers, r.Skills = 1, r.callers.count(), []Row{}
	for _, row := range t.rows {
		row.Callers, used[row.Skill] = row.callers.count(), used[row.Skill] || row.Loads > 0
		r.Skills = append(r.Skills, *row)
	}
	slices.SortFunc(r.Skills, func(a, b Row) int {
		return cmp.Or(b.Loads-a.Loads, cmp.Compare(a.Skill, b.Skill), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Channel, b.Channel))
	})
	r.Unused = slices.DeleteFunc(served, func(id string) bool { return used[id] })
	for _, miss := range t.queries {
		miss.Callers = miss.callers.count()
		r.Queries = append(r.Queries, *miss)
	}
	slices.SortFunc(r.Queries, func(a, b Miss) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Query, b.Query)) })
	for _, laptop := range t.laptops {
		switch last := laptop.last; {
		case last.had != last.offered && laptop.previous.had == last.had && laptop.previous.offered != last.had:
			laptop.Reason = "its updates do not complete"
		case t.superseded[last.offered].After(last.at):
			laptop.Reason = "it has not asked since the skills changed"
		default:
			continue
		}
		laptop.LastSeen = laptop.last.at
		r.Behind = append(r.Behind, *laptop)
	}
	slices.SortFunc(r.Behind, func(a, b Laptop) int { return cmp.Or(a.LastSeen.Compare(b.LastSeen), cmp.Compare(a.Caller, b.Caller)) })
	return &r
}

// section is one table of the text and CSV forms.
type section struct {
	name, title string
	columns     []string
	rows        [][]string
}

func (r *Report) sections() []section {
	n, day := strconv.Itoa, func(at time.Time) string { return at.UTC().Format(time.DateOnly) }
	skills := section{name: "skill", title: "Loads", columns: []string{"skill", "version", "channel", "count", "callers", "helped", "failed"}}
	for _, s := range r.Skills {
		skills.rows = append(skills.rows, []string{s.Skill, s.Version, s.Channel, n(s.Loads), n(s.Callers), n(s.Helped), n(s.Failed)})
	}
	unused := section{name: "unused", title: "Never used", columns: []string{"skill"}}
	for _, id := range r.Unused {
		unused.rows = append(unused.rows, []string{id})
	}
	queries := section{name: "miss", title: "Searches that nothing fitted", columns: []string{"count", "callers", "text"}}
	for _, q := range r.Queries {
		queries.rows = append(queries.rows, []string{n(q.Count), n(q.Callers), q.Query})
	}
	notes := section{name: "note", title: "Newest notes", columns: []string{"date", "outcome", "skill", "text"}}
	for _, note := range r.Notes {
		notes.rows = append(notes.rows, []string{day(note.At), note.Outcome, note.Skill, note.Note})
	}
	behind := section{name: "behind", title: "Laptops that are behind", columns: []string{"caller", "date", "text"}}
	for _, l := range r.Behind {
		behind.rows = append(behind.rows, []string{l.Caller, day(l.LastSeen), l.Reason})
	}
	return []section{skills, unused, queries, notes, behind}
}

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if !r.From.IsZero() {
		fmt.Fprintf(out, "From %s to %s\n", r.From.UTC().Format(time.RFC3339), r.To.UTC().Format(time.RFC3339))
	}
	fmt.Fprintf(out, "Loads: %d. Callers: %d. Misses: %d. Reported as missing: %d. Lines: %d, of which skipped: %d.\n", r.Loads, r.Callers, r.Misses, r.Missing, r.Lines, r.BadLines)
	for _, s := range r.sections() {
		if len(s.rows) == 0 {
			continue
		}
		fmt.Fprintf(out, "\n%s\n%s\n", s.title, strings.ToUpper(strings.Join(s.columns, "\t")))
		for _, row := range s.rows {
			for i, cell := range row {
				row[i] = cmp.Or(errcode.Printable(strings.Join(strings.Fields(cell), " ")), "-")
			}
			fmt.Fprintln(out, strings.Join(row, "\t"))
		}
	}
	fmt.Fprintln(out, "\nAn agent that reads an installed skill from its own disk is not seen.")
	return out.Flush()
}

// WriteCSV writes one table, whose first column says what each row is.
func (r *Report) WriteCSV(w io.Writer) error {
	columns := []string{"kind", "skill", "version", "channel", "count", "callers", "helped", "failed", "outcome", "caller", "date", "text"}
	totals := section{name: "total", columns: []string{"text", "count"}, rows: [][]string{
		{"loads", strconv.Itoa(r.Loads)}, {"misses", strconv.Itoa(r.Misses)}, {"reported as missing", strconv.Itoa(r.Missing)}, {"skipped lines", strconv.Itoa(r.BadLines)},
	}}
	records := [][]string{columns}
	for _, s := range append(r.sections(), totals) {
		for _, row := range s.rows {
			record := make([]string, len(columns))
			record[0] = s.name
			for i, cell := range row {
				record[slices.Index(columns, s.columns[i])] = asText(cell, s.columns[i] == "version")
			}
			records = append(records, record)
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// asText keeps a spreadsheet from running a cell as a formula, or from reading version 1.10 as the number 1.1.
func asText(cell string, always bool) string {
	if trimmed := strings.TrimSpace(cell); trimmed != "" && (always || strings.ContainsAny(trimmed[:1], "=+-@")) {
		return "'" + cell
	}
	return cell
}
