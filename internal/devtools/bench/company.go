package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

// The cases and servers of a company: a folder rule for each skill of the pool, and callers with rights of their own.
const (
	caseRights, caseVisit  = "rights", "visit"
	caseStreams, caseQuiet = "edit-streams", "edit-quiet"

	teams, teamsTenfold, teamsChannel = "teams", "teams-tenfold", "teams-channel"

	groups, groupsEach    = 200, 10
	fewCallers            = 20
	sharedSkills, piloted = 50, 10
	companyRequests       = 2000
)

type company struct {
	*bench
	tokens   []string
	provider *provider
}

// groupsOf gives each of 500 callers another set.
func groupsOf(caller int) (names []string) {
	for i := range groupsEach {
		names = append(names, fmt.Sprint("g", (caller+i*(1+2*(caller/groups)))%groups))
	}
	return names
}

// folderOf puts the first skills where everyone sees them, and each of the others in a folder with a rule of its own.
func folderOf(position int) string {
	if position < sharedSkills {
		return "shared"
	}
	return fmt.Sprint("team", position)
}

func (c *company) write() error {
	skills := slices.Concat(c.pool.plain, slices.DeleteFunc(slices.Clone(c.pool.all), func(s skill) bool { return slices.Contains(c.pool.plain, s) }))
	var policy strings.Builder
	policy.WriteString("version: 1\nchannels: {pilot: {percent: 50}}\nrules:\n  - {skills: [shared/**], everyone: true}\n")
	for i, s := range skills {
		if i >= sharedSkills {
			fmt.Fprintf(&policy, "  - {skills: [%s/**], groups: [g%d]}\n", folderOf(i), i%groups)
		}
		one := &pool{all: []skill{s}}
		for dir, copies := range map[string]int{teams: 1, teamsTenfold: 10} {
			if err := one.writeCopies(c.path(dir+"/"+folderOf(i)), copies); err != nil {
				return err
			}
		}
		// The channel is a whole branch. Its additions leave the start of each text, which is what a load checks.
		if i < piloted {
			s.text += "\nA piloted line.\n"
		}
		if err := s.write(c.path(teamsChannel + "/" + folderOf(i))); err != nil {
			return err
		}
	}
	for i := range c.callers {
		token, err := auth.CreateToken(c.path(tokensFile), auth.Token{Subject: fmt.Sprint("caller", i), Groups: groupsOf(i)})
		if err != nil {
			return err
		}
		c.tokens = append(c.tokens, token)
	}
	return os.WriteFile(c.path("policy.yaml"), []byte(policy.String()), 0o600)
}

func (c *company) server(name, title, dir string, more ...string) *server {
	first := call(version2026, c.pool.hot())
	s := c.deployed(name, title, c.binary, first, append([]string{"--skills-dir", c.path(dir), "--policy-file", c.path("policy.yaml")}, more...))
	s.env = c.provider.Env()
	return s
}

// ownSkill returns the nth skill that only some callers, this one among them, may see.
func (c *company) ownSkill(caller, n int) skill {
	var own []skill
	mine := groupsOf(caller)
	for i := sharedSkills; i < len(c.pool.plain); i++ {
		if slices.Contains(mine, fmt.Sprint("g", i%groups)) {
			own = append(own, c.pool.plain[i])
		}
	}
	if len(own) == 0 {
		return c.pool.hot()
	}
	return own[n%len(own)]
}

func searchAmongOwn(version string, s skill) request {
	call := mcpclient.CallTool("search_skills", mcpclient.Member("query", "help me with "+strings.ReplaceAll(s.name, "-", " ")), `"numResults":10`)
	return newRequest(version, call, func(r *result) error { return require(len(r.StructuredContent.Results) > 0, "a match for "+s.name) })
}

// workloads has each kind of request from few callers and from all. Every search is another, so none is cached.
func (c *company) workloads() (all []workload) {
	for _, kind := range []string{"ping", "load", "search"} {
		for _, callers := range []int{min(fewCallers, c.callers), c.callers} {
			w := workload{name: companyWork(kind, callers == c.callers)}
			for i := range min(companyRequests, 4*c.callers) {
				caller, n := i%callers, i/callers
				r := newRequest(version2025, mcpclient.Call{Method: "ping"}, func(*result) error { return nil })
				switch kind {
				case "load":
					r = call(version2026, c.pool.plain[(caller+n)%sharedSkills])
				case "search":
					r = searchAmongOwn(version2026, c.ownSkill(caller, n))
				}
				r.token = c.tokens[caller]
				w.requests = append(w.requests, r)
			}
			all = append(all, w)
		}
	}
	return all
}

func companyWork(kind string, many bool) string {
	if many {
		return kind + "-many"
	}
	return kind + "-few"
}

func (b *bench) measureCompany(ctx context.Context) error {
	if !b.wants(caseRights) && !b.wants(caseVisit) {
		return nil
	}
	fmt.Fprintln(b.progress, "A company's rights and visits")
	c := &company{bench: b, provider: startProvider()}
	defer c.provider.stop()
	err := c.write()
	if err == nil && b.wants(caseRights) {
		err = c.measureRights(ctx)
	}
	if err == nil && b.wants(caseVisit) {
		err = c.measureVisits(ctx)
	}
	return err
}

func (c *company) measureRights(ctx context.Context) error {
	var turns []turn
	var running []*process
	workloads := c.workloads()
	for _, s := range []*server{
		c.server(teams, "", teams), c.server(teamsChannel, "", teams, "--channel", "pilot="+c.path(teamsChannel)), c.server(teamsTenfold, "", teamsTenfold),
	} {
		p, err := c.start(ctx, s)
		if err != nil {
			return err
		}
		defer p.stop()
		if _, err := p.awaitQuiet(c.duration / 3); err != nil {
			return err
		}
		running = append(running, p)
		own := workloads
		if s.name != teamsTenfold {
			brokered := call(version2026, c.pool.hot())
			if brokered.token, err = c.provider.logIn(p.endpoint, 0); err != nil {
				return err
			}
			static := brokered
			static.token = c.tokens[0]
			own = append(slices.Clone(own), workload{name: "static", requests: []request{static}}, workload{name: "brokered", requests: []request{brokered}})
		}
		for _, w := range own {
			t, err := newTraffic(p, w)
			if err == nil {
				_, err = t.measure(c.connections, c.duration/3)
			}
			if err != nil {
				return fmt.Errorf("%s, %s: %w", s.name, w.name, err)
			}
			turns = append(turns, turn{w.name, t})
		}
	}
	// Those that are compared take their turns one after the other.
	slices.SortStableFunc(turns, func(a, b turn) int { return strings.Compare(a.workload[:4], b.workload[:4]) })
	if err := c.takeTurns(turns, c.duration/2); err != nil {
		return err
	}
	for _, p := range running {
		_, peak, err := p.memory()
		if err != nil {
			return err
		}
		c.results.add(caseRights, p.server.name, sample{memoryMB: peak})
	}
	if err := c.writeProfiles(turns); err != nil {
		return err
	}
	return c.measureEdits(ctx, running[2])
}

// measureEdits changes the description of a skill that everyone sees, first with no stream open and then with one for each caller.
func (c *company) measureEdits(ctx context.Context, p *process) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, name := range []string{caseQuiet, caseStreams} {
		for round := range c.starts {
			measured, err := c.timeEdit(p, fmt.Sprint(name, round))
			if err != nil {
				return err
			}
			c.results.add(name, teamsTenfold, measured)
		}
		for i := 0; name == caseQuiet && i < len(c.tokens); i++ {
			if err := p.endpoint.listen(ctx, c.tokens[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// timeEdit loads another skill and probes all the while, and for as long as the streams' notifications are spread.
func (c *company) timeEdit(p *process, mark string) (sample, error) {
	before, err := p.awaitQuiet(c.duration / 3)
	if err != nil {
		return nil, err
	}
	edited := c.pool.plain[1]
	edited.text = strings.Replace(edited.text, "\ndescription:", "\nwhen_to_use: "+mark+"\ndescription:", 1)
	if err := edited.write(filepath.Join(c.path(teamsTenfold), "shared")); err != nil {
		return nil, err
	}
	var slowest time.Duration
	for began, left := time.Now(), 25; left > 0; time.Sleep(c.duration / 50) {
		asked := time.Now()
		_, _, notYet := p.endpoint.ask(call(version2026, edited))
		answered := time.Now()
		if _, err := p.fetch("/readyz"); err != nil {
			return nil, err
		}
		if slowest = max(slowest, answered.Sub(asked), time.Since(answered)); notYet == nil {
			left--
		} else if time.Since(began) > patience {
			return nil, notYet
		}
	}
	after, err := p.awaitQuiet(c.duration / 3)
	return sample{cpuMicros: 1000 * millis(after-before), slowestMillis: millis(slowest)}, err
}
