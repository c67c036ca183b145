package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	random "math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/org/mcp-skills-server/internal/devtools/company"
	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
	"github.com/org/mcp-skills-server/telemetry/slo"
)

const commitPause = 5 * time.Second

// person is a caller with rights of their own.
type person struct {
	login atomic.Pointer[company.Login]
	// piloted is set by the first load that shows whether they are in the channel.
	piloted atomic.Pointer[bool]
}

// workday is what the people of a company do to a cluster.
type workday struct {
	*cluster
	people                                   []person
	requests, commits, logins, notifications atomic.Int64
}

// runReplicas rotates the cluster key with two rolling restarts, and then lets the same processes work on, so that their
// memory can be compared. People work, log in and commit throughout.
func runReplicas(ctx context.Context, t *trial, dir string) error {
	duration, oldKey, newKey := t.duration*3/10, rand.Text()+rand.Text(), rand.Text()+rand.Text()
	c, stop, err := startCluster(ctx, t, dir, oldKey)
	defer stop()
	if err != nil {
		return err
	}
	w := &workday{cluster: c, people: make([]person, t.scaled(500, 20))}
	for i := range w.people {
		if err := w.logIn(i); err != nil {
			return err
		}
	}
	began := time.Now()
	stopWork := background(ctx, w.visitAll, w.renewLogins, w.commitEdits, w.listenAll)
	defer stopWork()
	for _, keys := range [][]string{{oldKey, newKey}, {newKey, oldKey}} {
		if err := c.rollOut(ctx, keys...); err != nil {
			return err
		}
	}
	c.provider.RotateKey()
	// The first third fills the caches.
	left := max(duration-time.Since(began), duration/2)
	pause(ctx, left/3)
	before := w.scrapeAll(ctx)
	pause(ctx, left*2/3)
	after := w.scrapeAll(ctx)
	stopWork()

	w.checkMemory(before, after)
	w.checkAgreement(ctx)
	c.balancer.transport.CloseIdleConnections()
	for _, r := range c.replicas {
		c.stop(ctx, r)
	}
	w.checkObjectives()
	t.describe("%d people send %d requests over HTTP/2 in %s, through two rolling restarts of three replicas, %d logins or refreshes and %d commits",
		len(w.people), w.requests.Load(), time.Since(began).Round(time.Second), w.logins.Load(), w.commits.Load())
	return nil
}

func (w *workday) logIn(caller int) error {
	login, err := w.provider.LogIn(w.balancer, publicURL, caller)
	if err == nil {
		w.people[caller].login.Store(login)
	}
	return err
}

func (w *workday) clientOf(caller int) *mcpclient.Client {
	return w.client(publicURL, w.people[caller].login.Load().AccessToken(), w.balancer)
}

// renewLogins refreshes each login in turn, and has every tenth person log in afresh.
func (w *workday) renewLogins(ctx context.Context) {
	for n := 0; pause(ctx, 100*time.Millisecond); n++ {
		if caller := n % len(w.people); n%10 == 9 {
			err := w.logIn(caller)
			w.expect(err == nil, "a login failed: %v", err)
		} else {
			err := w.people[caller].login.Load().Refresh(w.balancer)
			w.expect(err == nil, "a refresh failed: %v", err)
		}
		w.logins.Add(1)
	}
}

// visitAll starts 30 visits a second, of six to nine requests each.
func (w *workday) visitAll(ctx context.Context) {
	pace := rate.NewLimiter(rate.Limit(w.scaled(30, 10)), 1)
	spread(ctx, 16, func(int) bool { return pace.Wait(ctx) == nil }, func(n int) {
		w.visit(context.WithoutCancel(ctx), n%len(w.people), random.IntN(2) == 0)
	})
}

func (w *workday) visit(ctx context.Context, caller int, modern bool) {
	client, session := w.clientOf(caller), ""
	send := func(call mcpclient.Call) mcpclient.Response {
		if call.Session = session; modern {
			call.Version = mcpclient.ModernVersion
		}
		w.requests.Add(1)
		return client.Send(ctx, call)
	}
	succeed := func(call mcpclient.Call, wanted string) mcpclient.Response {
		got := send(call)
		w.expect(got.OK(wanted), strings.TrimSpace(call.Method+" "+call.Name)+" failed: %s", got)
		return got
	}
	load := func(position int) mcpclient.Response {
		began := time.Now()
		got := succeed(loadSkill(skillID(position)), "# "+skillName(position))
		w.mu.Lock()
		defer w.mu.Unlock()
		w.loads = append(w.loads, time.Since(began))
		return got
	}

	if modern {
		succeed(mcpclient.Call{Method: "server/discover"}, mcpclient.ModernVersion)
	} else {
		session = succeed(mcpclient.Initialize("soak"), mcpclient.SessionVersion).Header.Get("Mcp-Session-Id")
		succeed(mcpclient.Call{Method: "notifications/initialized"}, "")
	}
	succeed(mcpclient.Call{Method: "tools/list"}, "search_skills")
	succeed(search(random.Int(), "balanced"), "skill://")
	load(random.IntN(company.SharedSkills))
	if got := load(random.IntN(company.PilotedSkills)); got.OK("") {
		piloted := got.Holds(prose(pilotEdition, 200))
		earlier := w.people[caller].piloted.Swap(&piloted)
		w.expect(earlier == nil || *earlier == piloted, "a person moved into or out of the channel")
	}
	own := company.OwnSkills(caller, w.skillCount)
	if len(own) > 0 {
		load(own[random.IntN(len(own))])
	}
	if other := company.SharedSkills + random.IntN(w.skillCount-company.SharedSkills); !slices.Contains(own, other) {
		got := send(loadSkill(skillID(other)))
		w.expect(got.Holds("ERR_MCP_300"), "another team's skill was not refused as unknown: %s", got)
	}
	if session != "" {
		request := client.Request(ctx, http.MethodDelete, "/mcp", nil)
		request.Header.Set("Mcp-Session-Id", session)
		got := client.Do(request)
		w.expect(got.OK(""), "a session could not be ended: %s", got)
	}
}

// commitEdits changes a skill that everyone sees, sends the webhook, and waits until the edit is served.
func (w *workday) commitEdits(editing context.Context) {
	ctx, hook := context.WithoutCancel(editing), w.client(publicURL, w.webhookSecret, w.balancer)
	for edition := w.skillCount; pause(editing, commitPause); edition++ {
		position := company.PilotedSkills + edition%(company.SharedSkills-company.PilotedSkills)
		err := errors.Join(w.writeSkill("main", position, edition), w.main.Commit(ctx, skillID(position)))
		w.expect(err == nil, "the soak could not commit: %v", err)
		got := hook.Do(hook.Request(ctx, http.MethodPost, "/hooks/refresh", nil))
		w.expect(got.Status == http.StatusAccepted, "a webhook failed: %s", got)
		w.expect(eventually(ctx, func() bool {
			for range replicaCount {
				if !w.clientOf(0).Send(ctx, mcpclient.ReadResource("skill://"+skillID(position)+"/SKILL.md")).OK(fmt.Sprintf("edition %d.", edition)) {
					return false
				}
			}
			return true
		}), "a commit was never served")
		w.commits.Add(1)
	}
}

// listenAll has a fifth of the people keep a stream open, which they reopen when its replica stops.
func (w *workday) listenAll(ctx context.Context) {
	listeners := len(w.people) / 5
	spread(ctx, listeners, upTo(listeners), func(caller int) {
		for pause(ctx, random.N(time.Second)) {
			w.listenOnce(ctx, w.clientOf(caller))
		}
	})
}

func (w *workday) listenOnce(ctx context.Context, client *mcpclient.Client) {
	response, err := client.HTTP.Do(client.Post(ctx, "/mcp", mcpclient.Call{
		Method: "subscriptions/listen", Version: mcpclient.ModernVersion, Params: `"notifications":{"resourcesListChanged":true}`,
	}))
	if err != nil {
		w.expect(ctx.Err() != nil, "a stream did not open: %v", err)
		return
	}
	defer response.Body.Close()
	w.expect(response.Header.Get("Content-Type") == "text/event-stream", "a stream was refused: %s", response.Status)
	for events := bufio.NewScanner(response.Body); events.Scan(); {
		if strings.Contains(events.Text(), "notifications/resources/list_changed") {
			w.notifications.Add(1)
		}
	}
}

func (w *workday) scrapeAll(ctx context.Context) (scrapes []scrape) {
	for _, r := range w.replicas {
		scrapes = append(scrapes, w.scrapeLive(ctx, r.admin))
	}
	return scrapes
}

// checkMemory reports the replica whose heap grew most.
func (w *workday) checkMemory(before, after []scrape) {
	for i := range after {
		grown := after[i].heap() - before[i].heap()
		if i == 0 || grown > w.after.heap()-w.before.heap() {
			w.before, w.after = before[i], after[i]
		}
		w.expect(before[i].heap() > 0 && grown <= heapAllowance, "a replica's live heap grew from %s to %s MiB", mebibytes(before[i].heap()), mebibytes(after[i].heap()))
		// Streams may move, and requests are in progress.
		w.expect(after[i].goroutines() <= before[i].goroutines()+int64(len(w.people))/5+100, "a replica's goroutines grew from %d to %d", before[i].goroutines(), after[i].goroutines())
	}
}

func (w *workday) checkAgreement(ctx context.Context) {
	w.expect(eventually(ctx, func() bool {
		var revisions []string
		for _, r := range w.replicas {
			revisions = append(revisions, w.scrapeOf(ctx, r.admin).label("mcp_skills_catalog_info", "revision"))
		}
		return revisions[0] != "" && len(slices.Compact(revisions)) == 1
	}), "the replicas serve different revisions")
	channels := map[bool]bool{}
	for i := range w.people {
		if piloted := w.people[i].piloted.Load(); piloted != nil {
			channels[*piloted] = true
		}
	}
	w.expect(len(channels) == 2, "the channel has everyone or nobody")
	w.expect(w.commits.Load() > 0 && w.notifications.Load() > 0, "no stream heard of a commit")
}

func (w *workday) checkObjectives() {
	for _, objective := range w.objectives {
		if objective.Threshold == 0 || w.checkTiming {
			w.expect(objective.Met(), "the objective "+objective.Name+" was missed: %.2f%% of %d were good", 100*objective.Ratio(), objective.Valid)
		}
		if objective.Class == slo.Call {
			w.expect(objective.Valid > 0, "the replicas' histograms hold no load")
			took := w.loads.quantile(objective.Target)
			w.expect(took <= objective.Threshold || !w.checkTiming, "loads took %s at p%.4g", took, 100*objective.Target)
		}
	}
	w.expect(w.probes.quantile(1) <= probeTimeout || !w.checkTiming, "a probe took %s", w.probes.quantile(1))
}
