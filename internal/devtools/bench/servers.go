package main

import (
	"crypto/tls"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/org/mcp-skills-server/examples"
)

// The servers, as -servers names them.
const (
	ours       = "ours"
	uncached   = "uncached"
	tenfold    = "tenfold"
	baseline   = "baseline"
	floor      = "floor"
	goSDK      = "go-sdk"
	typeScript = "typescript"
	fastMCP    = "fastmcp"
)

func serverNames() []string {
	return []string{ours, baseline, uncached, tenfold, floor, goSDK, typeScript, fastMCP, fromGit}
}

// server says how to run one of the servers.
type server struct {
	name, title string
	program     string
	args        func(address, admin string) []string
	env         []string
	sessionPath string
	// tls is what its clients need, if it speaks TLS.
	tls *tls.Config
	// first is the request that shows it to be up.
	first request
	// observed says that it logs, counts and traces.
	observed bool
}

func (b *bench) servers() []*server {
	first := read(version2025, b.pool.hot())
	other := func(name, title, program string, before []string, after ...string) *server {
		return &server{name: name, title: title, program: program, first: first, sessionPath: "/session", args: func(address, _ string) []string {
			return slices.Concat(before, []string{address}, after)
		}}
	}
	peer := func(path string) string { return filepath.Join(b.peers, path) }
	python := other(fastMCP, "FastMCP", peer("conda/bin/python"), []string{peer("fastmcp_skills.py")}, b.pool.dir)
	python.env = []string{"FASTMCP_CHECK_FOR_UPDATES=off"}

	var pins []string
	for _, name := range b.pool.names(listedTools - catalogTools) {
		pins = append(pins, "--pin", name)
	}
	serving := func(dir string, more ...string) []string {
		return slices.Concat([]string{"--skills-dir", dir}, pins, more)
	}
	all := []*server{
		b.deployed(ours, "**This server**", b.binary, first, serving(b.pool.dir)),
		b.deployed(baseline, "The baseline build", b.baseline, first, serving(b.pool.dir)),
		b.deployed(uncached, "This server, reply cache off", b.binary, first, serving(b.pool.dir, "--reply-cache-size", "0")),
		b.deployed(tenfold, "This server, ten times the skills", b.binary, first, serving(b.path(tenfold))),
		other(floor, "Floor", filepath.Join(b.programs, "floor"), nil, b.path(floorAnswers)),
		other(goSDK, "Plain go-sdk", filepath.Join(b.programs, "gosdk"), nil, append([]string{b.pool.dir}, b.pool.names(listedTools)...)...),
		other(typeScript, "TypeScript SDK", peer("conda/bin/node"), []string{peer("typescript.mjs")}, b.pool.dir),
		python,
	}
	return slices.DeleteFunc(all, func(s *server) bool { return !slices.Contains(b.serverNames, s.name) })
}

// deployed is this server with a token, metrics, sampled traces and JSON logs. Only its rate limit is raised.
func (b *bench) deployed(name, title, program string, first request, skills []string) *server {
	args := func(address, admin string) []string {
		args := []string{
			"--transport", "http", "--listen", address, "--admin-listen", admin, "--tokens-file", b.path(tokensFile),
			"--log-format", "json", "--rate-limit", "1000000",
		}
		if b.profiles != "" {
			args = append(args, "--pprof")
		}
		return append(args, skills...)
	}
	return &server{name: name, title: title, program: program, args: args, sessionPath: "/mcp", first: first, observed: true}
}

// withExamples is this server with only the example skills.
func (b *bench) withExamples() (*server, error) {
	const name = "commit-message"
	text, err := fs.ReadFile(examples.FS(), name+"/SKILL.md")
	return b.deployed(ours, "", b.binary, read(version2025, skill{name, string(text)}), []string{"--demo"}), err
}

// recordForFloor stores this server's answers, so that the floor writes the very same bytes. Asking for more than
// the chosen workloads would fill this server's caches, and not a baseline's.
func (b *bench) recordForFloor(source *process, chosen []workload) error {
	type answer struct {
		Version, Method, Target string
		Result                  []byte
	}
	var answers []answer
	first := workload{requests: []request{source.server.first}, servers: []string{floor}}
	for _, w := range append([]workload{first}, chosen...) {
		if !slices.Contains(w.servers, floor) {
			continue
		}
		for _, r := range w.requests {
			result, _, err := source.endpoint.ask(r)
			if err != nil {
				return err
			}
			answers = append(answers, answer{r.Version, r.Method, r.Name, result})
		}
	}
	encoded, _ := json.Marshal(answers) // Strings and bytes always encode.
	return os.WriteFile(b.path(floorAnswers), encoded, 0o600)
}
