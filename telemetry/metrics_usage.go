package telemetry

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"
)

// foldedSkills is the skill label of loads past the cap.
const foldedSkills = "_other"

// usage counts loads by skill and by client.
type usage struct {
	limit       int
	invocations *prometheus.CounterVec
	folded      prometheus.Counter
	series      prometheus.Gauge
	unused      prometheus.Gauge
	fileReads   prometheus.Counter
	byChannel   *prometheus.CounterVec
	inMain      prometheus.Counter
	clients     []knownClient
	otherClient prometheus.Counter
	unnamed     prometheus.Counter

	mu       sync.Mutex
	reads    *lru.Cache[string, recentReads] // by caller
	counters map[string]prometheus.Counter   // at most limit
	idle     map[string]bool                 // every served skill; true until it is loaded
}

type knownClient struct {
	prefix  string
	counter prometheus.Counter
}

func newUsage(f factory, options Options) *usage {
	u := &usage{
		limit:       cmp.Or(options.MaxSkillSeries, DefaultMaxSkillSeries),
		invocations: f.counters("mcp_skills_invocations_total", `Loads of a skill, by its id. Skills past the cap are counted as "_other".`, "skill"),
		series:      f.gauge("mcp_skills_invocation_series", "Skills that have a series of their own."),
		unused:      f.gauge("mcp_skills_unused", "Served skills that this replica has not been asked for since it started."),
		fileReads:   f.counter("mcp_skills_file_reads_total", "Reads of a skill's supporting files."),
		counters:    map[string]prometheus.Counter{},
	}
	u.byChannel = f.counters("mcp_skills_channel_invocations_total", `Loads of a skill, by the caller's channel, or "main".`, "channel")
	u.reads, _ = lru.New[string, recentReads](trackedCallers) // It fails only for a size under 1.
	u.inMain = u.byChannel.WithLabelValues("main")
	u.folded = u.invocations.WithLabelValues(foldedSkills)
	f.gauge("mcp_skills_invocation_series_limit", "The cap on skills with a series of their own.").Set(float64(u.limit))

	byClient := f.counters("mcp_skills_client_invocations_total", "Loads of a skill, by client name from an allow-list.", "client")
	u.otherClient, u.unnamed = byClient.WithLabelValues(other), byClient.WithLabelValues("unknown")
	wellKnown := []string{
		"claude-code", "claude", "cline", "codex", "continue", "cursor", "gemini-cli", "github-copilot", "goose",
		"mcp-inspector", "opencode", "roo code", "visual studio code", "windsurf", "zed",
	}
	for _, name := range slices.Concat(options.ClientNames, wellKnown) {
		if label := strings.ReplaceAll(strings.ToLower(name), " ", "-"); label != "" {
			u.clients = append(u.clients, knownClient{name, byClient.WithLabelValues(label)})
		}
	}
	u.clients = append(u.clients, knownClient{"inspector-cli", byClient.WithLabelValues("mcp-inspector")})
	return u
}

// setSkills frees the series of removed skills. While the catalog fits under
// the cap every skill starts at zero; past it, series go to the first used.
func (u *usage) setSkills(ids []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	idle := make(map[string]bool, len(ids))
	unused := 0
	for _, id := range ids {
		wasIdle, known := u.idle[id]
		idle[id] = wasIdle || !known
		if idle[id] {
			unused++
		}
	}
	fits := len(ids) <= u.limit
	for id := range u.counters {
		if neverLoaded, served := idle[id]; !served || (neverLoaded && !fits) {
			delete(u.counters, id)
			u.invocations.DeleteLabelValues(id)
		}
	}
	if fits {
		for _, id := range ids {
			u.counter(id)
		}
	}
	u.idle = idle
	u.unused.Set(float64(unused))
	u.series.Set(float64(len(u.counters)))
}

// counter needs u.mu.
func (u *usage) counter(id string) prometheus.Counter {
	if counter, ok := u.counters[id]; ok {
		return counter
	}
	if len(u.counters) >= u.limit || id == foldedSkills || !utf8.ValidString(id) {
		return u.folded
	}
	u.counters[id] = u.invocations.WithLabelValues(id)
	u.series.Set(float64(len(u.counters)))
	return u.counters[id]
}

// ended counts the loads that were delivered. A person who reads a skill has not used it. It needs r.mu.
func (u *usage) ended(r *Record) {
	for _, load := range r.loads {
		if r.outcome == outcomeOK && !load.Continued && !load.Unlisted && !r.sweep && r.request.Method != MethodPage {
			u.loaded(load, r.request.ClientName)
		}
	}
}

func (u *usage) loaded(load *Load, client string) {
	if load.supportingFile() {
		u.fileReads.Inc()
		return
	}
	u.client(client).Inc()
	if load.Channel == "" {
		u.inMain.Inc()
	} else {
		u.byChannel.WithLabelValues(load.Channel).Inc()
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.idle[load.ID] {
		u.idle[load.ID] = false
		u.unused.Dec()
	}
	u.counter(load.ID).Inc()
}

// client matches by prefix, because clients add their flavour: "cursor-vscode".
func (u *usage) client(name string) prometheus.Counter {
	if name == "" {
		return u.unnamed
	}
	for _, known := range u.clients {
		if len(name) >= len(known.prefix) && strings.EqualFold(name[:len(known.prefix)], known.prefix) {
			return known.counter
		}
	}
	return u.otherClient
}
