package web

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/source"
)

const shownHighlights = 5

// highlight is a short list that leads the front page.
type highlight struct {
	Title  string
	Skills []notedSkill
}

type notedSkill struct {
	*catalog.Skill
	Note string
}

func (s *Site) highlights(req *request) []highlight {
	pinned, used, changed := highlight{Title: "Pinned for you"}, highlight{Title: "Most used"}, highlight{Title: "Recently changed"}
	pinned.Skills = catalog.Derive(req.agentsView, pinsKey{}, func() []notedSkill { return pinnedSkills(req.agentsView, s.opts.Archives.Pins) })
	// A catalog that fits on one page needs no way in.
	if len(req.view.Skills()) > skillsPerPage {
		most := mostUsed(req.agentsView, s.history.Summary(req.ctx, usualDays))
		for _, sk := range most[:min(len(most), shownHighlights)] {
			used.Skills = append(used.Skills, notedSkill{sk.Skill, counted(sk.Loads, "load")})
		}
		changed.Skills = s.changes.latest(req.agentsView)
	}
	return slices.DeleteFunc([]highlight{pinned, used, changed}, func(h highlight) bool { return h.Skills == nil })
}

type pinsKey struct{}

func pinnedSkills(view *catalog.View, pins []string) (pinned []notedSkill) {
	var named []*catalog.Skill
	for _, pin := range pins {
		named = append(named, view.Resolve(pin)...)
	}
	for _, sk := range view.Skills() {
		if len(pinned) < skillsPerPage && (view.Pinned(sk) || slices.Contains(named, sk)) {
			pinned = append(pinned, notedSkill{sk, placeOf(sk)})
		}
	}
	return pinned
}

// changeTimes holds when this replica saw each served skill arrive or change. Sources keep no time for a skill, so
// what a source held at first has none.
type changeTimes struct {
	times atomic.Pointer[map[*catalog.Skill]time.Time]
}

func (c *changeTimes) all() map[*catalog.Skill]time.Time {
	if times := c.times.Load(); times != nil {
		return *times
	}
	return nil
}

func (c *changeTimes) record(old, next *catalog.Snapshot) {
	earlier, times, now := c.all(), map[*catalog.Skill]time.Time{}, time.Now()
	for _, channel := range append(next.Channels(), "") {
		before, loaded := old.Channel(channel).View(catalog.Everything), map[source.Info]bool{}
		for _, sk := range before.Skills() {
			loaded[sk.Source] = true
		}
		for _, sk := range next.Channel(channel).Skills() {
			switch was := before.ByID(sk.ID); {
			case was == sk || was != nil && was.SkillDigest() == sk.SkillDigest():
				if at, ok := earlier[was]; ok {
					times[sk] = at
				}
			case loaded[sk.Source] && sk.Source.Channel == channel:
				times[sk] = now
			}
		}
	}
	c.times.Store(&times)
}

func (c *changeTimes) latest(view *catalog.View) (latest []notedSkill) {
	times := c.all()
	visible := slices.DeleteFunc(slices.Collect(maps.Keys(times)), func(sk *catalog.Skill) bool { return view.ByID(sk.ID) != sk })
	slices.SortFunc(visible, func(a, b *catalog.Skill) int { return cmp.Or(times[b].Compare(times[a]), cmp.Compare(a.ID, b.ID)) })
	for _, sk := range visible[:min(len(visible), shownHighlights)] {
		latest = append(latest, notedSkill{sk, ago(times[sk])})
	}
	return latest
}
