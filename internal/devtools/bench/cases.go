package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

const (
	version2025 = mcpclient.SessionVersion
	version2026 = mcpclient.ModernVersion
)

// The cases that measure a process's life and not a kind of request.
const (
	caseStart = "start"
	caseIdle  = "idle"
	caseEdit  = "edit"
)

// wholeRun holds the peak memory of the process that answered every round of requests.
const wholeRun = "whole-run"

// request is a question, and how to tell that its answer is right.
type request struct {
	mcpclient.Call
	check func(*result) error
	// token replaces the endpoint's, unless it is empty.
	token string
}

func newRequest(version string, call mcpclient.Call, check func(*result) error) request {
	call.Version, call.ClientName = version, clientName
	return request{Call: call, check: check}
}

// result holds the members of a result that are checked.
type result struct {
	Content, Contents []struct{ Text string }
	Tools             []struct{ Name string }
	Skills            []struct{ URI string }
	StructuredContent struct{ Results []struct{ ID string } }
	ProtocolVersion   string
	IsError           bool
}

// workload is a kind of traffic. Its requests are sent in turn, over and over.
type workload struct {
	name, title string
	requests    []request
	inSession   bool
	// servers are those that offer it.
	servers []string
}

func workloads(p *pool) []workload {
	goServers := []string{ours, baseline, floor, goSDK}
	with := func(more ...string) []string { return slices.Concat(goServers, more) }
	one := func(r request) []request { return []request{r} }
	var everySkill []request
	for _, s := range p.plain {
		everySkill = append(everySkill, read(version2026, s))
	}
	return []workload{
		{"call-2025", "`tools/call`, " + version2025, one(call(version2025, p.hot())), false, goServers},
		{"call-2026", "`tools/call`, " + version2026, one(call(version2026, p.hot())), false, with(tenfold)},
		{"read-2025", "`resources/read`, " + version2025, one(read(version2025, p.hot())), false, with(typeScript, fastMCP)},
		{"read-2026", "`resources/read`, " + version2026, one(read(version2026, p.hot())), false, with(typeScript)},
		{"tools-list", "`tools/list`, 100 tools", one(listTools(p.hot())), false, with(uncached)},
		{"skills-list", "`skills/list`, one page", one(listSkills()), false, []string{ours, baseline, floor, typeScript}},
		{"session", "`tools/call` in a session", one(call(version2025, p.hot())), true, []string{ours, baseline, goSDK}},
		{"call-labelled", "`tools/call` with a client's own `_meta`", one(labelled(call(version2025, p.hot()))), false, with(uncached)},
		{"every-skill", "`resources/read` of each skill in turn", everySkill, false, []string{ours, baseline, tenfold, floor, goSDK}},
		mixed(p),
	}
}

// mixed touches every skill and every part of the search index, and so fills every cache.
func mixed(p *pool) workload {
	w := workload{name: "mixed", title: "A search, a call and a read of each skill", servers: []string{ours, baseline}}
	for i, s := range p.plain {
		w.requests = append(w.requests, search([]string{"deep", "balanced", "fast"}[i%3], s), call(version2026, s), read(version2025, s))
	}
	return w
}

func call(version string, s skill) request {
	return newRequest(version, mcpclient.CallTool(s.name), func(r *result) error {
		return require(len(r.Content) > 0 && strings.HasPrefix(r.Content[0].Text, s.text), "the text of "+s.name)
	})
}

// labelled adds what some clients send with every call, and what the reply cache must look past.
func labelled(r request) request {
	r.Params += `,"_meta":{"progressToken":7,"claudecode/toolUseId":"toolu_0123456789"}`
	return r
}

func read(version string, s skill) request {
	return newRequest(version, mcpclient.ReadResource(s.uri()), func(r *result) error {
		return require(len(r.Contents) == 1 && r.Contents[0].Text == s.text, "the text of "+s.name)
	})
}

func listTools(s skill) request {
	return newRequest(version2026, mcpclient.Call{Method: "tools/list"}, func(r *result) error {
		return require(len(r.Tools) == listedTools && slices.Contains(r.Tools, struct{ Name string }{s.name}), "100 tools, with "+s.name)
	})
}

func listSkills() request {
	return newRequest(version2026, mcpclient.Call{Method: "skills/list"}, func(r *result) error {
		return require(len(r.Skills) >= listedTools && strings.HasPrefix(r.Skills[0].URI, "skill://"), "a page of at least 100 skills")
	})
}

func search(mode string, s skill) request {
	call := mcpclient.CallTool("search_skills", mcpclient.Member("query", strings.ReplaceAll(s.name, "-", " ")), mcpclient.Member("mode", mode))
	return newRequest(version2026, call, func(r *result) error {
		return require(slices.Contains(r.StructuredContent.Results, struct{ ID string }{s.name}), s.name+" among the matches")
	})
}

func initialize() request {
	return newRequest(version2025, mcpclient.Initialize(clientName), func(r *result) error {
		return require(r.ProtocolVersion == version2025, "version "+version2025)
	})
}

func require(holds bool, what string) error {
	if !holds {
		return fmt.Errorf("expected %s", what)
	}
	return nil
}
