package web

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/auth/authfile"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/lint"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/telemetry/slo"
)

type statusPage struct {
	Replica, Revision string
	Started           time.Time
	Served            int
	Sources           []sourceRow
	// Unread counts the sources that have never been read.
	Unread          int
	Failing         int
	Files           []fileRow
	Dependencies    []dependency
	ChannelProblems []string
	troubles
	Objectives []objectiveRow
	// Measured counts the objectives that have had events, and Missed those of them that are not met.
	Measured, Missed int
}

type sourceRow struct {
	reload.SourceStatus
	From         sourceSummary
	Problem, Fix string
}

type fileRow struct {
	authfile.Problem
	Cause problem
}

type objectiveRow struct {
	Name, Covers, Goal string
	Events             int
	Good, Latency      string
	// Used is the measured latency as a share of the threshold.
	Used float64
	Met  bool
}

func replicaName() string {
	name, _ := os.Hostname() // The page does without it.
	return name
}

func (s *Site) showStatus(req *request) error {
	status := s.opts.Catalog.Status()
	content := statusPage{Replica: s.replica, Revision: status.Revision, Started: s.started, Served: len(req.view.Skills())}
	for _, src := range status.Sources {
		row := sourceRow{SourceStatus: src, From: summarizeSource(src.Info, src.Revision, true)}
		if src.Err != nil {
			content.Failing++
			row.Problem = src.Err.Error()
		}
		if src.LastSuccess.IsZero() && src.Skills == 0 {
			content.Unread++
		}
		if coded, ok := errors.AsType[*errcode.Error](src.Err); ok {
			row.Fix = coded.Remedy()
		}
		content.Sources = append(content.Sources, row)
	}
	refused := append(s.opts.Policy.FileProblems(), s.opts.Auth.FileProblems()...)
	content.Dependencies, content.ChannelProblems = s.dependencies(req.ctx, refused, status.Revision), s.channelProblems()
	for _, failed := range refused {
		content.Files = append(content.Files, fileRow{failed, problemOf(failed.Err)})
	}
	content.troubles = catalog.Derive(req.view, troublesKey{}, func() troubles { return s.troublesOf(req.view) })
	for _, result := range s.opts.Telemetry.SLOStatus() {
		content.Objectives = append(content.Objectives, describeObjective(result))
		if result.Valid > 0 {
			content.Measured++
		}
		if !result.Met() {
			content.Missed++
		}
	}
	s.render(req, http.StatusOK, page{Template: "status", Title: "Status", Section: "status", Content: content})
	return nil
}

func (s *Site) channelProblems() []string {
	problems, current := s.opts.Policy.UnknownChannels(), s.opts.Catalog.Current()
	for _, name := range current.Channels() {
		for _, skipped := range current.Channel(name).Skipped() {
			if skipped.Source.Channel == name && len(problems) < shownFindings {
				problems = append(problems, fmt.Sprintf("Channel %s cannot serve %s: %s %s", name, skipped.ID, catalog.AtLine(skipped.Cause), skipped.Cause.Fix))
			}
		}
	}
	return problems
}

type troublesKey struct{}

// troubles are the causes of skipped skills, and the errors in what is served all the same.
type troubles struct {
	Skipped, Held, Errors findingList
	Warnings              int
}

func (s *Site) troublesOf(view *catalog.View) (found troubles) {
	snapshot := view.Snapshot()
	var causes []skill.Finding
	ofSkipped := map[skill.Finding]bool{}
	for _, skipped := range snapshot.Skipped() {
		causes = append(causes, skipped.Cause)
		for _, f := range skipped.Findings {
			ofSkipped[f] = true
		}
	}
	var held, errs []skill.Finding
	for _, f := range snapshot.Findings() {
		switch {
		case ofSkipped[f]:
		case f.Rule == lint.RuleLastGoodVersion:
			held = append(held, f)
		case f.Severity == skill.SeverityError:
			errs = append(errs, f)
		case f.Severity == skill.SeverityWarning:
			found.Warnings++
		}
	}
	describe := func(f skill.Finding) finding {
		described := finding{Finding: f, Place: atLine(snapshot.PathOf(f), f.Line) + " in " + snapshot.SourceOf(f).Name}
		if !ofSkipped[f] && view.ByID(f.Skill) != nil {
			described.URL = s.links.skill(f.Skill) + "#findings"
		}
		return described
	}
	found.Skipped, found.Held, found.Errors = listFindings(causes, describe), listFindings(held, describe), listFindings(errs, describe)
	return found
}

func describeObjective(result slo.Result) objectiveRow {
	row := objectiveRow{
		Name: result.Name, Covers: strings.ReplaceAll(result.Covers, "`", ""), Goal: percent(result.Target) + " succeed",
		Events: int(result.Valid), Good: percent(result.Ratio()), Met: result.Met(),
	}
	if result.Threshold > 0 {
		row.Goal = percent(result.Target) + " within " + duration(result.Threshold)
		row.Latency, row.Used = duration(result.Latency), min(1, float64(result.Latency)/float64(result.Threshold))
	}
	return row
}

// percent rounds down, so that a missed target never reads as met.
func percent(share float64) string {
	return strconv.FormatFloat(math.Floor(share*1e4+1e-6)/100, 'f', -1, 64) + "%"
}

func duration(d time.Duration) string {
	if milliseconds := d.Seconds() * 1000; milliseconds < 999.5 {
		return fmt.Sprintf("%.3g ms", milliseconds)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}
