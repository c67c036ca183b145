package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/devtools/company"
	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

// The cases and servers of a company: a folder rule for each skill of the pool, and callers with rights of their own.
const (
	caseRights, caseVisit  = "rights", "visit"
	caseStreams, caseQuiet = "edit-streams", "edit-quiet"

	teams, teamsTenfold, teamsChannel = "teams", "teams-tenfold", "teams-channel"

	fewCallers      = 20
	companyRequests = 2000
)

type companyBench struct {
	*bench
	tokens   []string
	provider *company.Provider
}

func (c *companyBench) write() error {
	skills := slices.Concat(c.pool.plain, slices.DeleteFunc(slices.Clone(c.pool.all), func(s skill) bool { return slices.Contains(c.pool.plain, s) }))
	for i, s := range skills {
		one := &pool{all: []skill{s}}
		for dir, copies := range map[string]int{teams: 1, teamsTenfold: 10} {
			if err := one.writeCopies(c.path(dir+"/"+company.FolderOf(i)), copies); err != nil {
				return err
			}
		}
		// The channel is a whole branch. Its additions leave the start of each text, which is what a load checks.
		if i < company.PilotedSkills {
			s.text += "\nA piloted line.\n"
		}
		if err := s.write(c.path(teamsChannel + "/" + company.FolderOf(i))); err != nil {
			return err
		}
	}
	for i := range c.callers {
		token, err := auth.CreateToken(c.path(tokensFile), auth.Token{Subject: fmt.Sprint("caller", i), Groups: company.GroupsOf(i)})
		if err != nil {
			return err
		}
		c.tokens = append(c.tokens, token)
	}
	return os.WriteFile(c.path("policy.yaml"), company.Policy(len(skills)), 0o600)
}

func (c *companyBench) server(name, title, dir string, more ...string) *server {
	first := call(version2026, c.pool.hot())
	s := c.deployed(name, title, c.binary, first, append([]string{"--skills-dir", c.path(dir), "--policy-file", c.path("policy.yaml")}, more...))
	s.env = c.provider.Env()
	return s
}

// ownSkill returns the nth skill that only some callers, this one among them, may see.
func (c *companyBench) ownSkill(caller, n int) skill {
	own := company.OwnSkills(caller, len(c.pool.plain))
	if len(own) == 0 {
		return c.pool.hot()
	}
	return c.pool.plain[own[n%len(own)]]
}

func searchAmongOwn(version string, s skill) request {
	call := mcpclient.CallTool("search_skills", mcpclient.Member("query", "help me with "+strings.ReplaceAll(s.name, "-", " ")), `"numResults":10`)
	return newRequest(version, call, func(r *result) error { return require(len(r.StructuredContent.Results) > 0, "a match for "+s.name) })
}

// workloads has each kind of request from few callers and from all. Every search is another, so none is cached.
func (c *companyBench) workloads() (all []workload) {
	for _, kind := range []string{"ping", "load", "search"} {
		for _, callers := range []int{min(fewCallers, c.callers), c.callers} {
			w := workload{name: companyWork(kind, callers == c.callers)}
			for i := range min(companyRequests, 4*c.callers) {
				caller, n := i%callers, i/callers
				r := newRequest(version2025, mcpclient.Call{Method: "ping"}, func(*result) error { return nil })
				switch kind {
				case "load":
					r = call(version2026, c.pool.plain[(caller+n)%company.SharedSkills])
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
	if !b.wants(caseRights) && !b.wants(caseVisit) && !b.wants(caseLaptops) {
		return nil
	}
	fmt.Fprintln(b.progress, "A company's rights and visits")
	c := &companyBench{bench: b, provider: company.StartProvider()}
	defer c.provider.Stop()
	err := c.write()
	if err == nil && b.wants(caseRights) {
		err = c.measureRights(ctx)
	}
	if err == nil && b.wants(caseVisit) {
		err = c.measureVisits(ctx)
	}
	if err == nil && b.wants(caseLaptops) {
		err = c.measureLaptops(ctx)
	}
	return err
}

func (c *companyBench) measureRights(ctx context.Context) error {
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
			if brokered.token, err = c.accessToken(p.endpoint, 0); err != nil {
				return err
			}
			static := brokered
			static.token = c.tokens[0]
			own = append(slices.Clone(own), workload{name: "token-static", requests: []request{static}}, workload{name: "token-brokered", requests: []request{brokered}})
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
func (c *companyBench) measureEdits(ctx context.Context, p *process) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	notified := make([]atomic.Bool, len(c.tokens))
	for _, name := range []string{caseQuiet, caseStreams} {
		for round := range c.starts {
			measured, err := c.timeEdit(p, fmt.Sprint(name, round))
			if err != nil {
				return err
			}
			c.results.add(name, teamsTenfold, measured)
			for i := 0; name == caseStreams && i < len(notified); i++ {
				if err := awaitNotified(&notified[i]); err != nil {
					return err
				}
			}
		}
		for i := 0; name == caseQuiet && i < len(c.tokens); i++ {
			if err := p.endpoint.listen(ctx, c.tokens[i], &notified[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitNotified keeps a server that tells no stream of an edit from looking fast.
func awaitNotified(notified *atomic.Bool) error {
	for began := time.Now(); !notified.Swap(false); time.Sleep(time.Millisecond) {
		if time.Since(began) > timeout {
			return errors.New("a stream was not told of an edit")
		}
	}
	return nil
}

// timeEdit loads another skill and probes all the while, and for as long as the streams' notifications are spread.
func (c *companyBench) timeEdit(p *process, mark string) (sample, error) {
	before, err := p.awaitQuiet(c.duration / 3)
	if err != nil {
		return nil, err
	}
	edited := c.pool.plain[1]
	edited.text = strings.Replace(edited.text, "\ndescription:", "\ndescription: "+mark+"\nearlier-description:", 1)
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
		} else if time.Since(began) > timeout {
			return nil, notYet
		}
	}
	after, err := p.awaitQuiet(c.duration / 3)
	return sample{cpuMicros: 1000 * millis(after-before), slowestMillis: millis(slowest)}, err
}
