package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/devtools/githost"
	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

const (
	// fromGit is this server with the pool in a repository. It needs the git program.
	fromGit = "git"

	caseGitEdit, caseGitFirst = "git-edit", "git-first"
	wireBytes                 = "bytes on the wire"
	cpuBeforeLint             = "CPU µs until served and indexed"
)

// measureGit compares a commit that edits one skill with the first fetch. Each is measured before the linting
// and after it, since that is most of the first fetch's cost. The first leaves out what starting with the examples costs.
func (b *bench) measureGit(ctx context.Context) error {
	if !b.wants(caseGitEdit) || !slices.Contains(b.serverNames, fromGit) {
		return nil
	}
	if err := os.CopyFS(b.path(fromGit), os.DirFS(b.pool.dir)); err != nil {
		return err
	}
	host, err := githost.Start(ctx, b.path("skills.git"), b.path(fromGit))
	if err != nil {
		return err
	}
	defer host.Close()
	admin, err := auth.CreateToken(b.path(tokensFile), auth.Token{Subject: "operator", Admin: true})
	if err != nil {
		return err
	}
	for round := range b.starts {
		fmt.Fprintf(b.progress, "A git source, round %d of %d\n", round+1, b.starts)
		if err := b.fetchAndEdit(ctx, host, admin, round); err != nil {
			return fmt.Errorf("from git: %w", err)
		}
	}
	return nil
}

func (b *bench) fetchAndEdit(ctx context.Context, host *githost.Host, admin string, round int) error {
	start, err := b.cpuOfStarting(ctx)
	if err != nil {
		return err
	}
	ping := newRequest(version2025, mcpclient.Call{Method: "ping"}, func(*result) error { return nil })
	transferred := host.Transferred()
	s := b.deployed(fromGit, "", b.binary, ping, []string{"--source", host.Source(), "--cache-dir", b.path(fmt.Sprint("cache", round)), "--source-poll-interval", "0"})
	s.env = []string{"MCP_WEBHOOK_SECRET=" + admin}
	p, err := b.start(ctx, s)
	if err != nil {
		return err
	}
	defer p.stop()
	operator := &mcpclient.Client{URL: p.endpoint.url(), Token: admin, HTTP: p.endpoint.httpClient(), Timeout: timeout}
	cpu := start
	record := func(name string, served skill) error {
		if err := p.awaitServing(served); err != nil {
			return err
		}
		if _, _, err := p.endpoint.ask(search("balanced", served)); err != nil {
			return err
		}
		unlinted, err := p.awaitQuiet(b.duration)
		if err != nil {
			return err
		}
		// The page finishes the linting, which the server would otherwise spread over minutes.
		if _, err := operator.Get(ctx, "/status").Content(); err != nil {
			return fmt.Errorf("the status page: %w", err)
		}
		after, err := p.awaitQuiet(b.duration)
		b.results.add(name, fromGit, sample{
			cpuMicros: 1000 * millis(after-cpu), cpuBeforeLint: 1000 * millis(unlinted-cpu), wireBytes: float64(host.Transferred() - transferred),
		})
		fmt.Fprintf(b.progress, "%s: %s of CPU, %s with linting, %d bytes\n",
			name, (unlinted - cpu).Round(time.Millisecond), (after - cpu).Round(time.Millisecond), host.Transferred()-transferred)
		cpu, transferred = after, host.Transferred()
		return err
	}
	if err := record(caseGitFirst, b.pool.hot()); err != nil {
		return err
	}
	edited := b.pool.plain[1]
	edited.text += fmt.Sprintf("\nOne more line, number %d.\n", round)
	if err := errors.Join(edited.write(b.path(fromGit)), host.Commit(ctx, edited.name)); err != nil {
		return err
	}
	if got := operator.Do(operator.Request(ctx, http.MethodPost, "/hooks/refresh", nil)); got.Status != http.StatusAccepted {
		return fmt.Errorf("the webhook: %s", got)
	}
	return record(caseGitEdit, edited)
}

func (b *bench) cpuOfStarting(ctx context.Context) (time.Duration, error) {
	s, err := b.withExamples()
	if err != nil {
		return 0, err
	}
	p, err := b.start(ctx, s)
	if err != nil {
		return 0, err
	}
	defer p.stop()
	return p.awaitQuiet(b.duration / 3)
}

// awaitServing asks seldom, so that asking adds little to the server's CPU time.
func (p *process) awaitServing(s skill) error {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if _, _, err := p.endpoint.ask(call(version2026, s)); err == nil || time.Since(began) > timeout {
			return err
		}
	}
}

func gitTargets(r results) []target {
	share := func(quantity string) series {
		return r[figure{caseGitEdit, fromGit, quantity}].over(r[figure{caseGitFirst, fromGit, quantity}])
	}
	const work = "One edit in a git source"
	return []target{
		{work, "CPU until served and indexed ÷ the first fetch's", 0.2, share(cpuBeforeLint)},
		{work, "The same with the background linting on both sides", 0.2, share(cpuMicros)},
		{work, "Bytes ÷ the first fetch's", 0.2, share(wireBytes)},
	}
}
