package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/org/mcp-skills-server/internal/devtools/company"
	"github.com/org/mcp-skills-server/internal/devtools/githost"
	"github.com/org/mcp-skills-server/internal/devtools/launch"
	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
	"github.com/org/mcp-skills-server/telemetry/slo"
)

const (
	replicaCount = 3
	drainDelay   = 2 * time.Second
	// pilotEdition marks the channel's version of a skill.
	pilotEdition = 999_999
)

// replica keeps its addresses when its process is replaced.
type replica struct {
	address, peerAddress string
	ready, stopping      atomic.Bool

	server *server
	admin  *mcpclient.Client
	// stopWatching ends its probes.
	stopWatching func()
}

// cluster is three replicas with what stands around them in a company.
type cluster struct {
	*trial
	dir           string
	skillCount    int
	main, pilot   *githost.Host
	provider      *company.Provider
	trusting      *tls.Config
	webhookSecret string
	replicas      []*replica
	balancer      *balancer
	// objectives add up the lives of all processes.
	objectives []slo.Result
}

// startCluster returns a function that stops whatever has started, even if it fails.
func startCluster(ctx context.Context, t *trial, dir, clusterKey string) (c *cluster, stop func(), err error) {
	c = &cluster{trial: t, dir: dir, skillCount: t.scaled(2000, 2*company.SharedSkills), provider: company.StartProvider(), webhookSecret: rand.Text()}
	if err := c.writeFiles(ctx); err != nil {
		return nil, c.close, err
	}
	addresses, err := launch.FreeAddresses(2 * replicaCount)
	for pair := range slices.Chunk(addresses, 2) {
		c.replicas = append(c.replicas, &replica{address: pair[0], peerAddress: pair[1]})
	}
	c.balancer = newBalancer(c.trusting, c.replicas)
	for i := 0; i < len(c.replicas) && err == nil; i++ {
		err = c.start(ctx, c.replicas[i], clusterKey)
	}
	return c, c.close, err
}

func (c *cluster) close() {
	for _, r := range c.replicas {
		if r.server != nil {
			r.stopWatching()
			r.server.kill()
		}
	}
	for _, host := range []*githost.Host{c.main, c.pilot} {
		if host != nil {
			host.Close()
		}
	}
	c.provider.Stop()
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

func skillID(position int) string { return company.FolderOf(position) + "/" + skillName(position) }

func (c *cluster) writeSkill(repository string, position, edition int) error {
	return (&skills{dir: filepath.Join(c.dir, repository, company.FolderOf(position))}).write(skillName(position), edition)
}

func (c *cluster) writeFiles(ctx context.Context) (err error) {
	for i := range c.skillCount {
		if err = c.writeSkill("main", i, i); err == nil && i < company.PilotedSkills {
			err = c.writeSkill("pilot", i, pilotEdition)
		}
		if err != nil {
			return err
		}
	}
	if c.main, err = githost.Start(ctx, c.path("main.git"), c.path("main")); err != nil {
		return err
	}
	if c.pilot, err = githost.Start(ctx, c.path("pilot.git"), c.path("pilot")); err != nil {
		return err
	}
	c.trusting, err = company.WriteCertificate(c.path("tls.pem"))
	return errors.Join(err, os.WriteFile(c.path("policy.yaml"), company.Policy(c.skillCount), 0o600))
}

// start runs a process with an empty cache, as a new pod has, and waits until it is ready.
func (c *cluster) start(ctx context.Context, r *replica, clusterKeys ...string) (err error) {
	var peers []string
	for _, peer := range c.replicas {
		peers = append(peers, peer.peerAddress)
	}
	r.server, err = launchServer(ctx, c.options, c.dir, []string{
		"--listen", r.address, "--public-url", publicURL, "--tls-cert-file", c.path("tls.pem"), "--tls-key-file", c.path("tls.pem"),
		"--peer-listen", r.peerAddress, "--peers", strings.Join(peers, ","), "--drain-delay", drainDelay.String(),
		"--source", c.main.Source(), "--channel", "pilot=" + c.pilot.Source(), "--cache-dir", c.path("cache-" + rand.Text()),
		"--policy-file", c.path("policy.yaml"),
	}, slices.Concat(c.collector.environment(false), c.provider.Env(), []string{
		"MCP_CLUSTER_KEY=" + strings.Join(clusterKeys, "\n"), "MCP_WEBHOOK_SECRET=" + c.webhookSecret,
	}))
	if err != nil {
		return err
	}
	r.admin = c.client(r.server.adminURL, "", &http.Transport{TLSClientConfig: c.trusting.Clone()})
	r.stopWatching = background(ctx, func(ctx context.Context) { c.watch(ctx, r) })
	if !eventually(ctx, r.ready.Load) {
		return fmt.Errorf("a replica never became ready:\n%s", r.server.log.tail())
	}
	return nil
}

func (c *cluster) client(url, token string, transport http.RoundTripper) *mcpclient.Client {
	return &mcpclient.Client{URL: url, Token: token, Timeout: requestTimeout, HTTP: &http.Client{Transport: transport}}
}

// watch probes a replica for the balancer, and holds it to the memory cap.
func (c *cluster) watch(ctx context.Context, r *replica) {
	kubelet := c.client("https://"+r.address, "", &http.Transport{TLSClientConfig: c.trusting.Clone(), DisableKeepAlives: true})
	for pause(ctx, 200*time.Millisecond) {
		began := time.Now()
		ready := kubelet.Get(ctx, "/readyz").Status == http.StatusOK
		_, peak, _ := launch.Memory(r.server.PID()) // A dead replica shows when it is stopped.
		// The balancer would hide a replica that drops out.
		c.expect(ready || !r.ready.Load() || r.stopping.Load() || ctx.Err() != nil, "a ready replica failed a probe")
		c.mu.Lock()
		if c.peakMemory = max(c.peakMemory, peak); r.ready.Swap(ready) && ready {
			c.probes = append(c.probes, time.Since(began))
		}
		c.mu.Unlock()
		if !c.expect(peak <= c.memoryCap, "a replica passed the memory cap of %s MiB, and was killed", mebibytes(c.memoryCap)) {
			r.server.kill()
		}
	}
}

// stop takes a replica's figures, and shuts it down.
func (c *cluster) stop(ctx context.Context, r *replica) {
	last := c.scrapeOf(ctx, r.admin)
	c.notePeaks(last)
	c.expect(last.sum("mcp_server_panics_total") == 0, "a handler panicked")
	for i, result := range slo.Evaluate(nil, last.all()) {
		if i == len(c.objectives) {
			c.objectives = append(c.objectives, slo.Result{Objective: result.Objective})
		}
		c.objectives[i].Good += result.Good
		c.objectives[i].Valid += result.Valid
	}
	r.stopping.Store(true)
	err := r.server.stop()
	c.expect(err == nil, "a replica did not shut down cleanly: %v", err)
	r.stopWatching()
	r.ready.Store(false)
	r.stopping.Store(false)
	r.server.kill()
}

// rollOut replaces one replica after another.
func (c *cluster) rollOut(ctx context.Context, clusterKeys ...string) error {
	for _, r := range c.replicas {
		c.stop(ctx, r)
		if err := c.start(ctx, r, clusterKeys...); err != nil {
			return err
		}
	}
	return nil
}
