// Package usage tells skills' owners what is used and what is missing, from JSON logs or from Prometheus.
package usage

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/org/mcp-skills-server/internal/search"
	"github.com/org/mcp-skills-server/telemetry"
)

// These bound the memory of a report, whatever the logs hold.
const (
	maxLineBytes = 256 << 10
	maxRows      = 100_000
	maxQueries   = 10_000
	maxNotes     = 200
)

// event is what the report needs of a log line.
type event struct {
	Timestamp                           time.Time
	Level                               string
	Audit, Usage, Method, Subject, Auth string
	Address, Skill, File, Channel       string
	Outcome, Note, Query, Revision      string
	Continued, Sweep                    bool
	Version                             string    `json:"skill_version"`
	ErrorType                           string    `json:"error_type"`
	ClientRevision                      string    `json:"client_revision"`
	ReportedAt                          time.Time `json:"reported_at"`
}

func (e *event) caller() string {
	if e.Subject == "" || e.Auth == "anonymous" {
		return e.Address
	}
	return e.Subject
}

func (e *event) isUse() bool {
	return e.Audit == "load" && (e.File == "" || e.File == "SKILL.md") && !e.Continued && !e.Sweep && e.ErrorType == "" && e.Method != telemetry.MethodPage
}

// A Tally adds up the logs of any number of replicas, in any order.
type Tally struct {
	// Since and Until bound the period. Zero means no bound.
	Since, Until time.Time

	report     Report
	sawJSON    bool
	rows       map[rowKey]*Row
	queries    map[string]*Miss
	laptops    map[string]*Laptop
	superseded map[string]time.Time // by revision
}

type rowKey struct{ skill, version, channel string }

// Read adds one log, which may be compressed with gzip.
func (t *Tally) Read(log io.Reader) error {
	if t.rows == nil {
		t.rows, t.queries, t.laptops, t.superseded = map[rowKey]*Row{}, map[string]*Miss{}, map[string]*Laptop{}, map[string]time.Time{}
	}
	raw := bufio.NewReader(log)
	log = raw
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if log, err = gzip.NewReader(raw); err != nil {
			return err
		}
	}
	lines := bufio.NewReaderSize(transform.NewReader(log, unicode.BOMOverride(transform.Nop)), maxLineBytes)
	for tooLong := false; ; {
		line, err := lines.ReadSlice('\n')
		if !tooLong {
			t.addLine(line)
		}
		switch tooLong = errors.Is(err, bufio.ErrBufferFull); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			t.report.BadLines++ // A log that was copied while it was being compressed still counts as far as it goes.
			return nil
		case err != nil && !tooLong:
			return err
		}
	}
}

// OnlyBadLines reports that the logs are not in JSON, so that a report would call every skill unused.
func (t *Tally) OnlyBadLines() bool { return t.report.BadLines > 0 && !t.sawJSON }

func (t *Tally) addLine(line []byte) {
	if line = bytes.TrimSpace(line); len(line) == 0 {
		return
	}
	t.report.Lines++
	// kubectl and container runtimes put a prefix before each line.
	line = line[max(0, bytes.IndexByte(line, '{')):]
	var e event
	if json.Unmarshal(line, &e) != nil || e.Timestamp.IsZero() {
		t.report.BadLines++
		return
	}
	// The ready line has no level, and is JSON in a text log too.
	t.sawJSON = t.sawJSON || e.Level != ""
	if !e.ReportedAt.IsZero() && e.ReportedAt.Before(e.Timestamp) {
		e.Timestamp = e.ReportedAt
	}
	if e.Timestamp.Before(t.Since) || !t.Until.IsZero() && !e.Timestamp.Before(t.Until) {
		return
	}
	if t.report.From.IsZero() || e.Timestamp.Before(t.report.From) {
		t.report.From = e.Timestamp
	}
	if e.Timestamp.After(t.report.To) {
		t.report.To = e.Timestamp
	}
	switch {
	case e.isUse():
		t.report.Loads++
		t.report.callers.add(e.caller())
		row := t.row(&e)
		row.Loads++
		row.callers.add(e.caller())
	case e.Usage == telemetry.SignalMiss:
		t.addMiss(&e)
	case e.Usage == telemetry.SignalFeedback:
		t.addFeedback(&e)
	case e.ClientRevision != "" && e.Revision != "":
		t.addUpdate(&e)
	}
}

func (t *Tally) row(e *event) *Row {
	key := rowKey{e.Skill, e.Version, e.Channel}
	if t.rows[key] == nil && len(t.rows) >= maxRows {
		key = rowKey{skill: "_other"}
	}
	if t.rows[key] == nil {
		t.rows[key] = &Row{Skill: key.skill, Version: key.version, Channel: key.channel}
	}
	return t.rows[key]
}

func (t *Tally) addMiss(e *event) {
	if t.report.Misses++; e.Query == "" {
		return
	}
	key := strings.Join(search.Terms(e.Query), " ")
	if t.queries[key] == nil && len(t.queries) < maxQueries {
		t.queries[key] = &Miss{Query: e.Query}
	}
	if miss := t.queries[key]; miss != nil {
		miss.Count++
		miss.callers.add(e.caller())
		// The shortest wording stands for the group, whatever the order of the logs.
		if cmp.Or(len(e.Query)-len(miss.Query), strings.Compare(e.Query, miss.Query)) < 0 {
			miss.Query = e.Query
		}
	}
}

func (t *Tally) addFeedback(e *event) {
	switch e.Outcome {
	case "helped":
		t.row(e).Helped++
	case "failed":
		t.row(e).Failed++
	default:
		t.report.Missing++
	}
	if e.Note != "" {
		notes := t.report.Notes
		at, _ := slices.BinarySearchFunc(notes, e.Timestamp, func(n Note, at time.Time) int { return at.Compare(n.At) })
		notes = slices.Insert(notes, at, Note{At: e.Timestamp, Outcome: e.Outcome, Skill: e.Skill, Note: e.Note})
		t.report.Notes = notes[:min(len(notes), maxNotes)]
	}
}

// addUpdate takes a laptop's request for the index, which says what it had and what it was offered.
func (t *Tally) addUpdate(e *event) {
	outdated := e.ClientRevision != e.Revision
	if last, known := t.superseded[e.ClientRevision]; outdated && e.Timestamp.After(last) && (known || len(t.superseded) < maxRows) {
		t.superseded[e.ClientRevision] = e.Timestamp
	}
	if t.laptops[e.caller()] == nil && len(t.laptops) < maxRows {
		t.laptops[e.caller()] = &Laptop{Caller: e.caller()}
	}
	laptop := t.laptops[e.caller()]
	if laptop == nil {
		return
	}
	request := update{e.Timestamp, e.ClientRevision, e.Revision}
	if request.at.After(laptop.last.at) {
		laptop.last, laptop.previous = request, laptop.last
	} else if request.at.After(laptop.previous.at) {
		laptop.previous = request
	}
}
