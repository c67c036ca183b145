package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/org/mcp-skills-server/telemetry"
	"github.com/org/mcp-skills-server/telemetry/slo"
)

const samples = "mcp_server_operation_duration_seconds_count"

func TestOutcomes(t *testing.T) {
	type record = telemetry.Record
	for name, test := range map[string]struct {
		handle                  func(*record)
		outcome, errorType, log string
	}{
		"success":           {nil, "ok", "", "[INFO] [mcp] Request complete"},
		"bad parameters":    {func(r *record) { r.Fail(-32602, nil) }, "caller_error", "-32602", "[WARNING] [mcp] Request refused"},
		"internal":          {func(r *record) { r.Fail(-32603, errors.New("boom")) }, "server_error", "-32603", "error=boom"},
		"timeout":           {func(r *record) { r.Fail(-32001, nil) }, "server_error", "-32001", "[ERROR] [mcp] Request failed"},
		"unreserved code":   {func(r *record) { r.Fail(12345, nil) }, "caller_error", "other", "Request refused"},
		"bad arguments":     {func(r *record) { r.FailTool(true); r.SetError(errors.New("why")) }, "caller_error", "tool_error", "error=why"},
		"failed tool":       {func(r *record) { r.FailTool(false) }, "server_error", "tool_error", "Request failed"},
		"shed":              {func(r *record) { r.FailHTTP(503, nil) }, "server_error", "503", "Request failed"},
		"rate limit":        {func(r *record) { r.FailHTTP(429, nil); r.Fail(-32603, nil) }, "caller_error", "429", "audit=denial"},
		"cancelled":         {func(r *record) { r.Cancelled() }, "cancelled", "cancelled", "Request cancelled"},
		"graver overrides":  {func(r *record) { r.FailTool(true); r.Fail(-32001, nil) }, "server_error", "-32001", "Request failed"},
		"nothing after End": {func(r *record) { r.End(); r.Fail(-32603, nil) }, "ok", "", "Request complete"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, telemetry.Options{SlowRequest: time.Hour})
			record := f.serve(telemetry.Request{Method: "tools/call", Transport: telemetry.TransportStdio}, test.handle)
			f.want(1, samples)
			f.want(1, samples, `error_type="`+test.errorType+`"`, `mcp_method_name="tools/call"`, `network_transport="pipe"`, `slo="call"`)
			f.want(1, slo.RequestsMetric, `outcome="`+test.outcome+`"`)
			f.want(0, "mcp_server_requests_in_flight")
			logs := f.logs()
			contains(t, logs, test.log, "trace_id="+record.TraceID())
			if strings.Count(logs, "\n") != 1 || strings.Trim(record.TraceID(), "0") == "" {
				t.Errorf("want one line with a trace id:\n%s", logs)
			}
		})
	}
}

func TestSlowRequestShowsStagesLessWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, telemetry.Options{})
		call := func(login time.Duration) {
			arrived := time.Now()
			time.Sleep(login)
			f.serve(telemetry.Request{Method: "tools/call", Arrived: arrived}, func(r *telemetry.Record) {
				began := time.Now()
				r.Stage(telemetry.StageAuthentication, arrived)
				time.Sleep(time.Minute + 2*time.Millisecond)
				r.Exclude(time.Minute)
				r.Stage(telemetry.StageHandler, began)
			})
		}
		call(time.Millisecond)
		call(300 * time.Millisecond)

		f.want(1, slo.OperationMetric+"_bucket", `le="0.1"`)
		f.want(2, slo.OperationMetric+"_bucket", `le="0.5"`)
		f.want(2, "mcp_server_stage_duration_seconds_bucket", `stage="handler"`, `le="0.0025"`)
		status := f.SLOStatus()
		if got := status[slices.IndexFunc(status, func(r slo.Result) bool { return r.Name == "call" })]; got.Good != 1 || got.Valid != 2 || got.Met() {
			t.Errorf("status: %+v", got)
		}
		logs := f.logs()
		contains(t, logs, "Slow request: tools/call (response time: 302ms) slo=call authentication_ms=300 handler_ms=2 excluded_ms=60000", "sampled=false")
		if strings.Count(logs, "Slow request") != 1 {
			t.Error("a wait for a person made a request slow")
		}
	})
}

func TestForwardedRequestIsSampledOnceWithTheOwnersOutcome(t *testing.T) {
	front, owner := start(t, telemetry.Options{}), start(t, telemetry.Options{})
	handled := owner.serve(telemetry.Request{Method: "tools/call", Forwarded: true}, func(r *telemetry.Record) {
		r.SetClass(slo.SearchDeep)
		r.Exclude(time.Hour)
		r.FailTool(false)
	})
	front.serve(telemetry.Request{Method: "tools/call", Arrived: time.Now().Add(-time.Hour)}, func(r *telemetry.Record) {
		r.AdoptOutcome("v2,from,a,later,release")
		r.AdoptOutcome(handled.Outcome())
	})
	owner.want(0, slo.RequestsMetric)
	front.want(1, slo.RequestsMetric, `slo="search_deep"`, `outcome="server_error"`)
	front.want(1, slo.OperationMetric+"_bucket", `error_type="tool_error"`, `le="30"`)
}

func TestCallersCannotAddSeries(t *testing.T) {
	f := start(t, telemetry.Options{MaxSkillSeries: 1})
	flood := func(from int) {
		var group sync.WaitGroup
		for i := from; i < from+200; i++ {
			group.Go(func() {
				chosen := fmt.Sprintf("chosen-%d\xff", i)
				f.serve(telemetry.Request{Method: chosen, ClientName: chosen, Transport: telemetry.Transport(chosen)}, func(r *telemetry.Record) {
					r.SetTool(chosen)
					r.SetClass(slo.Class(chosen))
					_ = r.Loaded(&telemetry.Load{ID: chosen})
					r.Fail(int64(i), nil)
				})
				f.Search.Searched(telemetry.Search{Mode: chosen})
			})
		}
		group.Wait()
	}
	flood(0)
	before := strings.Count(f.scrape("text/plain"), "\nmcp_")
	flood(200)
	if after := f.scrape("text/plain"); strings.Count(after, "\nmcp_") != before || strings.Contains(after, "chosen") {
		t.Errorf("the series grew from %d to %d", before, strings.Count(after, "\nmcp_"))
	}
	f.want(400, samples, `mcp_method_name="other"`)
}

func TestPerSkillSeriesAreCapped(t *testing.T) {
	const loads = "mcp_skills_invocations_total"
	f := start(t, telemetry.Options{MaxSkillSeries: 2})
	f.Catalog.Published(telemetry.Snapshot{Revision: "r1", SkillIDs: []string{"a", "b"}})
	f.want(0, loads, `skill="b"`)
	_ = f.load("a")

	f.Catalog.Published(telemetry.Snapshot{Revision: "r2", SkillIDs: []string{"a", "b", "c", "d"}, Repaired: 1, Skipped: 3})
	_, _, _ = f.load("c"), f.load("d"), f.load("d")
	f.want(1, loads, `skill="a"`)
	f.want(1, loads, `skill="c"`) // in the place of b, which was never used
	f.want(2, loads, `skill="_other"`)
	f.want(2, "mcp_skills_invocation_series")
	f.want(1, "mcp_skills_unused")
	f.want(3, "mcp_skills_by_state", `state="valid"`)
	f.want(1, "mcp_skills_catalog_info")

	f.Catalog.Published(telemetry.Snapshot{Revision: "r3", SkillIDs: []string{"b", "c", "d"}})
	_ = f.load("d")
	f.want(1, loads, `skill="d"`) // in the place of a, which is gone
	if _, series := f.metric(loads); series != 3 {
		t.Errorf("%d series, want two and the fold", series)
	}
}

func TestClientsAreCountedFromAnAllowList(t *testing.T) {
	for name, label := range map[string]string{
		"claude-code": "claude-code", "claude-ai": "claude", "cursor-vscode": "cursor", "Visual Studio Code - Insiders": "visual-studio-code",
		"Release Bot 2": "release-bot", "curl": "other", "": "unknown",
	} {
		f := start(t, telemetry.Options{ClientNames: []string{"Release Bot"}})
		f.serve(telemetry.Request{ClientName: name}, func(r *telemetry.Record) {
			_ = r.Loaded(&telemetry.Load{ID: "a"})
			_ = r.Loaded(&telemetry.Load{ID: "a", File: "run.sh"})
		})
		f.want(1, "mcp_skills_client_invocations_total", `client="`+label+`"`)
		f.want(1, "mcp_skills_file_reads_total")
	}
}

func TestContextWithoutARecord(t *testing.T) {
	record := telemetry.FromContext(context.Background())
	record.SetTool("a")
	record.End()
	if err := record.Loaded(&telemetry.Load{}); err != nil || record.TraceID() != "" || record.Outcome() != "" {
		t.Errorf("a nil record did something: %v", err)
	}
}

func TestEveryMetricIsDocumented(t *testing.T) {
	f := start(t, telemetry.Options{Transport: telemetry.TransportHTTP})
	// These have no series until their first event.
	f.Catalog.Published(telemetry.Snapshot{Revision: "r"})
	f.Sources.SetStale("s", false)
	f.Sources.SetUnsigned("s", false)
	f.Catalog.ChannelDiffers("c", 0)
	f.Sources.Fetched("s", telemetry.ReloadChanged, 0)
	f.Access.ProviderCalled(telemetry.ProviderKeys, 0, true)
	f.Access.Reloaded(telemetry.FilePolicy, true)
	f.Transport.SetLimit(telemetry.LimitRequests, 1)

	page, err := os.ReadFile("../docs/observability.md")
	if err != nil {
		t.Fatal(err)
	}
	// Both map a name to its type and its sorted labels.
	exported, documented := map[string][]string{}, map[string][]string{}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(f.scrape("text/plain")))
	if err != nil {
		t.Fatal(err)
	}
	for name, family := range families {
		if strings.HasPrefix(name, "mcp_") {
			exported[name] = []string{strings.ToLower(family.GetType().String())}
			for _, label := range family.GetMetric()[0].GetLabel() {
				exported[name] = append(exported[name], label.GetName())
			}
		}
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `(mcp_\\w+)` \\| (\\w+) \\|([^|]*)").FindAllStringSubmatch(string(page), -1) {
		labels := regexp.MustCompile(`\w+`).FindAllString(row[3], -1)
		slices.Sort(labels)
		documented[row[1]] = append([]string{row[2]}, labels...)
	}
	if diff := cmp.Diff(exported, documented); diff != "" {
		t.Errorf("exported (-) and documented (+) metrics differ:\n%s", diff)
	}
}
