package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/org/mcp-skills-server/internal/devtools/company"
	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

// visitOf is what an agent sends for one task. The others have no search, and the TypeScript SDK's skills no tools.
func (c *companyBench) visitOf(server string, caller, n int) []request {
	list := func(method string) request {
		return newRequest(version2025, mcpclient.Call{Method: method}, func(r *result) error { return require(len(r.Tools)+len(r.Skills) > 0, "a list") })
	}
	switch s := c.ownSkill(caller, n); server {
	case typeScript:
		return []request{list("skills/list"), read(version2025, c.pool.hot())} // It refuses many of the pool's skills.
	case goSDK:
		return []request{list("tools/list"), labelled(read(version2025, s))}
	default:
		load := call(version2025, s)
		load.Params = mcpclient.CallTool("load_skill", mcpclient.Member("skill", s.name)).Params
		return []request{list("tools/list"), labelled(searchAmongOwn(version2025, s)), labelled(load)}
	}
}

// visit opens a connection and a session, and sends the requests in it.
func (e endpoint) visit(requests []request) error {
	c, err := e.dial(0)
	if err != nil {
		return err
	}
	defer c.Close()
	for i, r := range append([]request{initialize()}, requests...) {
		header, err := c.roundTrip(e.encode(r.Call))
		if err == nil {
			_, err = (&prepared{request: r}).decode(c.body.Bytes(), []byte(strconv.Itoa(firstID)))
		}
		if err == nil && i == 0 {
			e.session = header.Get("Mcp-Session-Id")
			_, err = c.roundTrip(e.encode(mcpclient.Call{Method: "notifications/initialized", Version: version2025}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *companyBench) measureVisits(ctx context.Context) error {
	pemFile := c.path("tls.pem")
	trusting, err := company.WriteCertificate(pemFile)
	if err != nil {
		return err
	}
	servers := append([]*server{c.server(ours, "", teams, "--tls-cert-file", pemFile, "--tls-key-file", pemFile)},
		slices.DeleteFunc(c.servers(), func(s *server) bool { return s.name != goSDK && s.name != typeScript })...)
	var running []*process
	for _, s := range servers {
		s.tls, s.env = trusting, append(s.env, "BENCH_TLS_PEM="+pemFile)
		p, err := c.start(ctx, s)
		if err != nil {
			return err
		}
		defer p.stop()
		running = append(running, p)
	}
	tokens := make([]string, c.callers*3/5)
	for i := range tokens {
		if tokens[i], err = c.accessToken(running[0].endpoint, i); err != nil {
			return err
		}
	}
	// The first round only warms up.
	for round := range c.rounds + 1 {
		for _, p := range running {
			measured, err := c.visitAll(p, tokens, round)
			if err != nil {
				return fmt.Errorf("%s, a visit: %w", p.server.name, err)
			}
			if round > 0 {
				c.results.add(caseVisit, p.server.name, measured)
			}
		}
		slices.Reverse(running)
	}
	return nil
}

// visitAll has each caller come once, for another skill than in the last round.
func (c *companyBench) visitAll(p *process, tokens []string, round int) (sample, error) {
	visits := make([][]request, len(tokens))
	for i := range visits {
		visits[i] = c.visitOf(p.server.name, i, round)
	}
	before, err := p.awaitQuiet(c.duration / 10)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	var next atomic.Int64
	latencies, began := make([]time.Duration, len(tokens)), time.Now()
	for range c.connections {
		group.Go(func() error {
			for i := next.Add(1) - 1; i < int64(len(tokens)); i = next.Add(1) - 1 {
				e, arrived := p.endpoint, time.Now()
				if e.token = tokens[i]; p.server.name == goSDK {
					e.path = p.server.sessionPath
				}
				if err := e.visit(visits[i]); err != nil {
					return err
				}
				latencies[i] = time.Since(arrived)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	took := time.Since(began)
	after, err := p.awaitQuiet(20 * time.Millisecond)
	slices.Sort(latencies)
	return newSample(latencies, took, after-before), err
}
