package telemetry

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// foldedSkills is the skill label of loads past the cap.
const foldedSkills = "_other"

// usage counts loads by skill and by client.
type usage struct {
	limit       int
	series      prometheus.Gauge
	unused      prometheus.Gauge
	fileReads   prometheus.Counter
	byChannel   *prometheus.CounterVec
	inMain      prometheus.Counter
	clients     []knownClient
	otherClient prometheus.Counter
	unnamed     prometheus.Counter

	mu     sync.Mutex
	reads  *lru.Cache[string, recentReads] // by caller
	counts map[string]loadCount            // at most limit
	folded loadCount
	idle   map[string]bool // every served skill; true until it is loaded
}

// loadCount is one skill's series. In a CounterVec, each would cost every garbage collection nine objects, and every
// scrape the registry's checks.
type loadCount struct {
	loads        int
	createdMicro int64
}

func newLoadCount() loadCount { return loadCount{createdMicro: time.Now().UnixMicro()} }

type knownClient struct {
	prefix  string
	counter prometheus.Counter
}

func newUsage(f factory, options Options) *usage {
	u := &usage{
		limit:     cmp.Or(options.MaxSkillSeries, DefaultMaxSkillSeries),
		series:    f.gauge("mcp_skills_invocation_series", "Skills that have a series of their own."),
		unused:    f.gauge("mcp_skills_unused", "Served skills that this replica has not been asked for since it started."),
		fileReads: f.counter("mcp_skills_file_reads_total", "Reads of a skill's supporting files."),
		counts:    map[string]loadCount{},
		folded:    newLoadCount(),
	}
	u.byChannel = f.counters("mcp_skills_channel_invocations_total", `Loads of a skill, by the caller's channel, or "main".`, "channel")
	u.reads, _ = lru.New[string, recentReads](trackedCallers) // It fails only for a size under 1.
	u.inMain = u.byChannel.WithLabelValues("main")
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

// invocations returns the series of the skills.
func (u *usage) invocations() *dto.MetricFamily {
	u.mu.Lock()
	counts, folded := maps.Clone(u.counts), u.folded
	u.mu.Unlock()
	counts[foldedSkills] = folded
	family := &dto.MetricFamily{
		Name: new("mcp_skills_invocations_total"), Type: dto.MetricType_COUNTER.Enum(),
		Help: new(`Loads of a skill, by its id. Skills past the cap are counted as "_other".`),
	}
	label := new("skill")
	for _, id := range slices.Sorted(maps.Keys(counts)) {
		count := counts[id]
		family.Metric = append(family.Metric, &dto.Metric{
			Label:   []*dto.LabelPair{{Name: label, Value: &id}},
			Counter: &dto.Counter{Value: new(float64(count.loads)), CreatedTimestamp: timestamppb.New(time.UnixMicro(count.createdMicro))},
		})
	}
	return family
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
	for id := range u.counts {
		if neverLoaded, served := idle[id]; !served || (neverLoaded && !fits) {
			delete(u.counts, id)
		}
	}
	if fits {
		for _, id := range ids {
			u.count(id, 0)
		}
	}
	u.idle = idle
	u.unused.Set(float64(unused))
	u.series.Set(float64(len(u.counts)))
}

// count needs u.mu.
func (u *usage) count(id string, loads int) {
	count, ok := u.counts[id]
	switch {
	case ok:
	case len(u.counts) >= u.limit || id == foldedSkills || !utf8.ValidString(id):
		u.folded.loads += loads
		return
	default:
		count = newLoadCount()
		u.series.Inc()
	}
	count.loads += loads
	u.counts[id] = count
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
	u.count(load.ID, 1)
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
