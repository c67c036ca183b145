package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/usage"
)

const (
	pathUsage = "/usage"
	// usualDays is the period wherever a caller cannot choose one.
	usualDays   = 7
	shownUsed   = 25
	shownUnused = 200
	chartHeight = 100
)

type usagePage struct {
	usage.Summary
	Periods                 []int
	Total, Served           int
	Used                    []usedSkill
	Unused                  []*catalog.Skill
	UnusedCount, MoreUsed   int
	LoadsChart, MissesChart *chart
}

type usedSkill struct {
	*catalog.Skill
	Loads int
}

// chart is a bar for each day, in a box of 10 units by chartHeight for each.
type chart struct {
	Label, From, To string
	Width, Most     int
	Bars            []bar
}

type bar struct {
	X, Y, Height, Count int
	Day                 string
}

// newChart returns nil without a history.
func newChart(label string, summary usage.Summary, counts []int) *chart {
	if summary.Days == 0 {
		return nil
	}
	counts = append(slices.Clone(counts), make([]int, summary.Days-len(counts))...)
	c := &chart{Label: label, Width: 10 * len(counts), Most: slices.Max(counts)}
	for i, count := range counts {
		height := max(1, chartHeight*count/max(1, c.Most))
		day := summary.Until.Add(time.Duration(i+1-len(counts)) * 24 * time.Hour).UTC().Format("2 Jan")
		c.Bars = append(c.Bars, bar{X: 10*i + 1, Y: chartHeight - height, Height: height, Count: count, Day: day})
	}
	c.From, c.To = c.Bars[0].Day, c.Bars[len(counts)-1].Day
	return c
}

// mostUsed returns the view's skills that were loaded, the most used first.
func mostUsed(view *catalog.View, summary usage.Summary) (used []usedSkill) {
	for id, loads := range summary.Loads {
		if sk := view.ByID(id); sk != nil && loads > 0 {
			used = append(used, usedSkill{sk, loads})
		}
	}
	slices.SortFunc(used, func(a, b usedSkill) int { return cmp.Or(b.Loads-a.Loads, cmp.Compare(a.ID, b.ID)) })
	return used
}

func (s *Site) showUsage(req *request) error {
	days := usualDays
	if req.r.URL.Query().Get("days") == "30" {
		days = 30
	}
	summary := s.history.Summary(req.ctx, days)
	used := mostUsed(req.view, summary)
	content := usagePage{
		Summary: summary, Periods: []int{usualDays, 30}, Served: len(req.view.Skills()),
		Used: used[:min(len(used), shownUsed)], MoreUsed: max(0, len(used)-shownUsed),
		LoadsChart: newChart("Loads", summary, summary.DailyLoads[""]), MissesChart: newChart("Misses", summary, summary.DailyMisses),
	}
	for _, loads := range summary.Loads {
		content.Total += loads
	}
	for _, sk := range req.view.Skills() {
		if summary.Loads[sk.ID] > 0 {
			continue
		}
		if content.UnusedCount++; len(content.Unused) < shownUnused {
			content.Unused = append(content.Unused, sk)
		}
	}
	s.render(req, http.StatusOK, page{Template: "usage", Title: "Usage", Section: "usage", Content: content})
	return nil
}

// skillUse is one skill's share of a summary.
type skillUse struct {
	Loads, Days int
	Chart       *chart
}

func (s *Site) useOf(req *request, sk *catalog.Skill) skillUse {
	summary := s.history.Summary(req.ctx, usualDays)
	use := skillUse{Loads: summary.Loads[sk.ID], Days: summary.Days}
	if use.Loads > 0 {
		use.Chart = newChart("Loads", summary, summary.DailyLoads[sk.ID])
	}
	return use
}
