package search_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	h "github.com/org/mcp-skills-server/internal/e2e/harness"
)

const (
	legacy = "2025-11-25"
	modern = "2026-07-28"
)

type model func(context.Context, *mcp.CreateMessageParams) (string, error)

func says(text string) model {
	return func(context.Context, *mcp.CreateMessageParams) (string, error) { return text, nil }
}

func (m model) client(version string) h.Client {
	sample := func(ctx context.Context, req *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
		text, err := m(ctx, req.Params)
		return &mcp.CreateMessageResult{Role: "assistant", Model: "scripted", Content: &mcp.TextContent{Text: text}}, err
	}
	return h.Client{Version: version, Options: &mcp.ClientOptions{CreateMessageHandler: sample}}
}

func deepReports() h.Object {
	return h.Object{"query": "quarterly report", "mode": "deep", "numResults": 2}
}

func TestTheClientsModelReranks(t *testing.T) {
	args := []string{"--skills-dir", skills().Write(t), "--rerank-model-hint", "small", "--rerank-speed-priority", "0.9", "--rerank-candidates", "8"}
	server, replica := h.StartHTTP(t, args...), h.StartHTTP(t, args...).Connect(t)
	for _, version := range []string{legacy, modern} {
		var asked atomic.Int32
		client := model(func(_ context.Context, params *mcp.CreateMessageParams) (string, error) {
			asked.Add(1)
			prompt := params.Messages[0].Content.(*mcp.TextContent).Text
			if p := params.ModelPreferences; p.SpeedPriority != 0.9 || p.Hints[0].Name != "small" || !strings.Contains(prompt, "8. sales-") || strings.Contains(prompt, "9. ") {
				t.Errorf("asked %q with %+v", prompt, p)
			}
			return "Candidate [1] is dull.\n```json\n[7, 99, 3, 7, 5]\n```", nil
		}).client(version)
		overStdio, _ := client.Stdio(t, h.Command{Args: args})
		for _, session := range []*mcp.ClientSession{client.HTTP(t, server.URL), overStdio} {
			asked.Store(0)
			query := deepReports()
			first := search(t, session, query)
			query["cursor"] = first.NextCursor
			got := append(first.ids(), search(t, replica, query).ids()...)
			want := []string{"reports/sales-06", "reports/sales-02", "reports/sales-04", "reports/sales-00"}
			if !slices.Equal(got, want) || !first.Reranked || first.Partial {
				t.Errorf("%s: got %v from %+v, want %v", version, got, first, want)
			}
			search(t, session, query)
			search(t, session, h.Object{"query": "quarterly report"})
			if asked.Load() != 1 {
				t.Errorf("%s: the model was asked %d times, want once", version, asked.Load())
			}

			h.Contains(t, h.Text(h.CallTool(t, session, "search_and_load", deepReports())), "Match 1 of 2: reports/sales-06")
			if got := search(t, session, h.Object{"query": "sales-09", "mode": "deep"}).ids(); got[0] != "reports/sales-09" {
				t.Errorf("%s: the model displaced an exact name: %v", version, got)
			}
		}
	}
	if got := server.Metrics(t).Sum("mcp_skills_searches_total", "mode", "deep"); got != 6 {
		t.Errorf("%v deep searches were counted, want 6: rounds and pages count once", got)
	}
}

func TestFailedRerankingKeepsTheResults(t *testing.T) {
	server := h.StartHTTP(t, "--skills-dir", skills().Write(t))
	declines := model(func(context.Context, *mcp.CreateMessageParams) (string, error) {
		return "", errors.New("the user said no")
	})
	for _, test := range []struct {
		client  h.Client
		hint    string
		partial bool
	}{
		{h.Client{}, "", false},
		{declines.client(legacy), "declined", true},
		{says("I like them all.").client(legacy), "did not answer with a ranking", true},
		{says("[0, 400]").client(modern), "did not answer with a ranking", true},
		{says("[]").client(modern), "found none", false},
	} {
		p := search(t, test.client.HTTP(t, server.URL), deepReports())
		if !slices.Equal(p.ids(), []string{"reports/sales-00", "reports/sales-01"}) || p.Reranked || p.Partial != test.partial || !strings.Contains(p.Hint, test.hint) {
			t.Errorf("want hint %q, got %+v", test.hint, p)
		}
	}
	if got := server.Metrics(t).Sum("mcp_skills_searches_partial_total"); got != 3 {
		t.Errorf("%v partial searches were counted, want 3", got)
	}
}

func TestASilentModelIsNotWaitedFor(t *testing.T) {
	server := h.StartHTTP(t, "--skills-dir", skills().Write(t), "--request-timeout", "5s")
	silent := model(func(ctx context.Context, _ *mcp.CreateMessageParams) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
	if p := search(t, silent.client(legacy).HTTP(t, server.URL), deepReports()); len(p.Results) != 2 || !strings.Contains(p.Hint, "in time") {
		t.Errorf("got %+v", p)
	}
	const latency = "mcp_server_operation_duration_seconds"
	h.Eventually(t, "the search to be timed", func() bool { return server.Metrics(t).Sum(latency+"_count", "slo", "search_deep") == 1 })
	if took := server.Metrics(t).Sum(latency+"_sum", "slo", "search_deep"); took > 4 {
		t.Errorf("the wait for the model counts as %v s of latency", took)
	}
}

func TestSecondRound(t *testing.T) {
	client := says("").client(modern)
	client.Options.MultiRoundTrip = &mcp.MultiRoundTripOptions{Disabled: true}
	session := client.HTTP(t, h.StartHTTP(t, "--skills-dir", skills().Write(t)).URL)
	pending := h.CallTool(t, session, "search_skills", deepReports())
	if !pending.NeedsInput() || pending.RequestState == "" {
		t.Fatalf("got %+v", pending)
	}
	retry := func(args h.Object, state string) *mcp.CallToolResult {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "search_skills", Arguments: args, RequestState: state})
		h.Must(t, err)
		return result
	}
	h.Contains(t, h.Text(retry(deepReports(), pending.RequestState)), "reports/sales-00", "declined")
	if !retry(deepReports(), "x"+pending.RequestState).IsError || !retry(h.Object{"query": "pdf", "mode": "deep"}, pending.RequestState).IsError {
		t.Error("altered state, or that of another query, was accepted")
	}
}

func TestModelPreferencesAreCheckedAtStartUp(t *testing.T) {
	result := h.Run(t, "--skills-dir", skills().Write(t), "--rerank-cost-priority", "1.5", "--rerank-temperature", "3", "--rerank-max-tokens", "0")
	if result.Exit == 0 {
		t.Error("the server started")
	}
	h.Contains(t, result.Stderr, "--rerank-cost-priority", "--rerank-temperature", "--rerank-max-tokens")
}
