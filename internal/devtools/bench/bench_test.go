package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// The run is far too short for its figures to mean anything. It shows that every case still gets right answers.
func TestARunJudgesEveryTargetThatNeedsNoPeer(t *testing.T) {
	programs := t.TempDir()
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", programs, "./floor", "./gosdk").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	document := harness.File(t, "performance.md", "Before.\n"+reportBegins+"Stale.\n"+reportEnds+"\nAfter.\n")
	var report strings.Builder
	err := run(t.Context(), []string{
		"-server", harness.StaticBinary(t), "-programs", programs, "-servers", "floor,go-sdk,uncached,tenfold", "-update", document,
		"-generate", "100", "-callers", "25", "-rounds", "1", "-starts", "1", "-duration", "5ms", "-connections", "2",
	}, &report, io.Discard)
	if runtime.GOOS != "linux" {
		harness.Contains(t, err.Error(), "only on Linux")
		return
	}
	if err != nil && !errors.Is(err, errMissed) {
		t.Fatal(err)
	}
	if targets := strings.Count(report.String(), "| met |") + strings.Count(report.String(), "| **missed** |"); targets != 36 {
		t.Errorf("%d targets in:\n%s", targets, &report)
	}
	updated, err := os.ReadFile(document)
	harness.Must(t, err)
	harness.InOrder(t, string(updated), "Before.", report.String(), "After.")
	harness.Lacks(t, string(updated), "Stale.")
}

func TestAWrongAnswerIsCaughtAfterARightOne(t *testing.T) {
	p := endpoint{}.prepare(read(version2025, skill{"refund", "Refund it."}))
	const right = `{"jsonrpc":"2.0","id":1000000007,"result":{"contents":[{"text":"Refund it."}]}}`
	id := []byte("1000000007")
	for _, body := range []string{right, "event: message\ndata: " + right + "\n\n", right} {
		harness.Must(t, p.verify([]byte(body), id))
	}
	for fault, body := range map[string]string{
		"other text":   strings.Replace(right, "it.", "It.", 1),
		"another id":   strings.Replace(right, "07", "08", 1),
		"no id":        strings.Replace(right, string(id), "", 1),
		"an error":     `{"jsonrpc":"2.0","id":1000000007,"error":{"code":-32603}}`,
		"a tool error": strings.Replace(right, `"contents"`, `"isError":true,"contents"`, 1),
		"cut short":    right[:len(right)-1],
	} {
		if p.verify([]byte(body), id) == nil {
			t.Errorf("accepted %s", fault)
		}
	}
}

func TestTargetsUseTheMedianRatioAndTheFastestPeer(t *testing.T) {
	targets := allTargets(results{
		{"tools-list", ours, cpuMicros}: {170, 360, 90}, {"tools-list", floor, cpuMicros}: {100, 200, 10},
		{caseStart, ours, firstMillis}: {100}, {caseStart, typeScript, firstMillis}: {900}, {caseStart, fastMCP, firstMillis}: {400},
	}, []workload{{name: "tools-list"}, {name: "session"}})
	if len(targets) != 2 || targets[0].met() || targets[0].measured.median() != 1.8 || !targets[1].met() || targets[1].measured.median() != 0.25 {
		t.Errorf("got %+v", targets)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for args, says := range map[string]string{
		"-servers flor":       "choose from uncached, tenfold, floor",
		"-servers floor ours": "separate names with commas",
		"-rounds 0":           "above zero",
	} {
		if _, err := parseOptions(strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v", args, err)
		}
	}
}
