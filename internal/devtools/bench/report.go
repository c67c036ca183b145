package main

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// The lines of a document between which -update puts the report.
const (
	reportBegins = "<!-- bench:begin -->\n"
	reportEnds   = "<!-- bench:end -->"
)

// table is a Markdown table under a heading.
type table struct {
	heading string
	columns []string
	// labels is how many columns hold words. The rest hold figures.
	labels int
	rows   [][]string
}

// add leaves out a first cell that only repeats the row above.
func (t *table) add(cells ...string) {
	for i := len(t.rows) - 1; i >= 0; i-- {
		if above := t.rows[i][0]; above != "" {
			if above == cells[0] {
				cells[0] = ""
			}
			break
		}
	}
	t.rows = append(t.rows, cells)
}

func (t *table) String() string {
	if len(t.rows) == 0 {
		return ""
	}
	row := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	var text strings.Builder
	text.WriteString("\n### " + t.heading + "\n\n" + row(t.columns))
	text.WriteString("|" + strings.Repeat("---|", t.labels) + strings.Repeat("--:|", len(t.columns)-t.labels) + "\n")
	for _, cells := range t.rows {
		text.WriteString(row(cells))
	}
	return text.String()
}

func (b *bench) report(targets []target) string {
	limits := &table{heading: "Targets", columns: []string{"Work", "Measure", "At most", "Measured", "Outcome"}, labels: 2}
	for _, v := range targets {
		word := "met"
		if !v.met() {
			word = "**missed**"
		}
		most := threeDigits(v.most)
		if strings.Contains(most, ".") {
			most = strings.TrimSuffix(strings.TrimRight(most, "0"), ".")
		}
		limits.add(v.work, v.measure, most, v.measured.String(), word)
	}

	requests := &table{heading: "Requests", columns: []string{"Work", "Server", "Requests/s", "CPU per request, µs", "p95, ms"}, labels: 2}
	for _, w := range workloads(b.pool) {
		for _, s := range b.servers() {
			cell := func(quantity string) string { return b.results[figure{w.name, s.name, quantity}].String() }
			if cell(perSecond) != "" {
				requests.add(w.title, s.title, cell(perSecond), cell(cpuMicros), cell(p95Millis))
			}
		}
	}

	visits := &table{heading: "A visit", columns: []string{"Server", "Visits/s", "CPU per visit, µs", "p50, ms", "p95, ms"}, labels: 1}
	for _, s := range b.servers() {
		if cell := func(quantity string) string { return b.results[figure{caseVisit, s.name, quantity}].String() }; cell(perSecond) != "" {
			visits.add(s.title, cell(perSecond), cell(cpuMicros), cell(p50Millis), cell(p95Millis))
		}
	}

	lives := &table{heading: "Start-up and memory", columns: []string{"Server", "First answer, ms", "Memory, MB"}, labels: 1}
	addLife := func(title, of, server string) {
		if first := b.results[figure{of, server, firstMillis}]; first != nil {
			lives.add(title, first.String(), b.results[figure{of, server, memoryMB}].String())
		}
	}
	addLife("This server, idle with the examples", caseIdle, ours)
	for _, s := range b.servers() {
		addLife(s.title, caseStart, s.name)
	}
	return b.conditions() + visits.String() + limits.String() + requests.String() + lives.String() + b.laptopCosts().String()
}

func (b *bench) conditions() string {
	processor, goVersion, kind := runtime.GOARCH, "Go", "skills"
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, _ := proc.CPUInfo(); len(cpus) > 0 && cpus[0].ModelName != "" {
			processor = cpus[0].ModelName
		}
	}
	if info, err := buildinfo.ReadFile(b.binary); err == nil {
		goVersion = strings.Replace(info.GoVersion, "go", "Go ", 1)
	}
	if b.poolDir == "" {
		kind = "generated skills"
	}
	return fmt.Sprintf("Measured on %s with %s, on %d cores (%s) that the servers share with the load.\n"+
		"The pool has %s %s, and the one that is called has %s bytes. %d connections; %d rounds of %s, and %d starts.\n"+
		"Each figure is the median of its rounds, ± half their range.\n",
		time.Now().Format(time.DateOnly), goVersion, runtime.NumCPU(), processor,
		withCommas(len(b.pool.all)), kind, withCommas(len(b.pool.hot().text)), b.connections, b.rounds, b.duration, b.starts)
}

// updateDocument replaces the report in a Markdown file.
func updateDocument(path, report string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(text), reportBegins)
	_, after, found := strings.Cut(rest, reportEnds)
	if !found {
		return fmt.Errorf("%s needs the lines %s and %s around the place for the report", path, strings.TrimSpace(reportBegins), reportEnds)
	}
	return os.WriteFile(path, []byte(before+reportBegins+report+reportEnds+after), 0o644)
}
