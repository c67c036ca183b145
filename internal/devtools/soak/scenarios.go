package main

import (
	"context"
	"strconv"
	"time"
)

// scenario is one kind of stress. Each gets a server of its own.
type scenario struct {
	name string
	// flags are the server's settings that differ from the defaults.
	flags func(options) []string
	// load applies the stress, checks what is special to it, and leaves no connection open.
	load func(context.Context, *trial)
	// run takes the place of load for a scenario that starts its own servers in a folder. It fails if it cannot.
	run func(ctx context.Context, t *trial, dir string) error
	// probeLimit is for a probe that must be quicker than Kubernetes demands.
	probeLimit time.Duration
	// traceAll samples every request, rather than a tenth.
	traceAll bool
	// shedsAll says that even a small request of an ordinary client may be refused.
	shedsAll bool
	// queuesReplies says that replies wait for clients that do not read, each in a goroutine.
	queuesReplies bool
}

func scenarios() []scenario {
	number := func(flag string, full, least int) func(options) []string {
		return func(o options) []string { return []string{flag, strconv.Itoa(o.scaled(full, least))} }
	}
	return []scenario{
		{name: "mixed", load: mixedTraffic},
		{name: "streams", load: openStreams, flags: number("--max-streams", fullStreams, leastStreams)},
		{name: "sessions", load: abandonSessions, flags: number("--max-sessions", fullSessionLimit, leastSessionLimit)},
		{name: "slow-readers", load: slowReaders, queuesReplies: true},
		{name: "slow-writers", load: slowWriters, flags: number("--max-connections", fullConnectionLimit, leastConnectionLimit)},
		{name: "large-bodies", load: largeBodies, probeLimit: 100 * time.Millisecond},
		{name: "storm", load: storm, shedsAll: true},
		{name: "unknown-tools", load: unknownTools},
		{name: "bad-tokens", load: badTokens},
		{name: "dead-collector", load: deadCollector, traceAll: true},
		{name: "full-disk", load: fullDisk, flags: func(options) []string { return []string{"--audit-required=false", "--log-json-file", "/dev/full"} }},
		{name: "replicas", run: runReplicas},
	}
}

func scenarioNames() []string {
	var names []string
	for _, scenario := range scenarios() {
		names = append(names, scenario.name)
	}
	return names
}
