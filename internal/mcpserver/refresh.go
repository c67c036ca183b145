package mcpserver

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/cluster"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/telemetry"
	"github.com/org/mcp-skills-server/telemetry/slo"
)

const refreshToolName = "refresh_skills"

// IsRefresh reports whether a tool fetches the sources, rather than read their skills.
func IsRefresh(tool string) bool { return tool == refreshToolName }

// RefreshOptions turn on refresh_skills and the tasks extension.
type RefreshOptions struct {
	Refresher *reload.Refresher
	// Node seals task ids, and reaches the replica that runs a task.
	Node *cluster.Node
}

// addRefresh adds the tool, if there is a Refresher.
func (s *Service) addRefresh() {
	if s.opts.Refresh.Refresher == nil {
		return
	}
	s.tasks = newTaskStore(s.opts.Refresh.Node)
	s.catalogTools = append(s.catalogTools, newTool(&mcp.Tool{
		Name: refreshToolName,
		Description: "What: fetches every skill source now, on all replicas. When to use: after publishing a skill. " +
			"How: call it once; it returns what changed and the revision now served.",
		InputSchema:  schemaOf[struct{}](),
		OutputSchema: schemaOf[refreshResult](),
		Annotations:  &mcp.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(false)},
	}, s.refreshSkills).forAdmins())
}

type refreshOutcome struct {
	report reload.Report
	err    error
}

// refreshSkills serves clients without the tasks extension. A fetch may take
// longer than a request may, so shortly before the request's deadline it says
// so and lets the refresh go on.
func (s *Service) refreshSkills(ctx context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, refreshResult, error) {
	var timeout <-chan time.Time
	if deadline, ok := ctx.Deadline(); ok {
		timeout = time.After(time.Until(deadline) * 9 / 10)
	}
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	returned := make(chan struct{})
	defer close(returned)
	steps, done := make(chan loader.Progress), make(chan refreshOutcome, 1)
	go func() {
		defer cancel()
		report, err := s.opts.Refresh.Refresher.Refresh(work, func(step loader.Progress) {
			select {
			case steps <- step:
			case <-returned:
			}
		})
		done <- refreshOutcome{report, err}
	}()
	for {
		select {
		case step := <-steps:
			notifyProgress(ctx, req, float64(step.Done), float64(step.Total), step.Message)
		case <-ctx.Done():
			cancel()
			return nil, refreshResult{}, ctx.Err()
		case <-timeout:
			result := refreshResult{Status: refreshRunning, Revision: s.opts.Catalog.Current().Revision()}
			return textResult("The refresh is still running, and will go on. Call " + refreshToolName + " again later to see how it ended."), result, nil
		case outcome := <-done:
			if outcome.err != nil {
				return nil, refreshResult{}, outcome.err
			}
			answer, result := describeRefresh(outcome.report)
			if answer.IsError {
				telemetry.FromContext(ctx).FailTool(false)
			}
			return answer, result, nil
		}
	}
}

// interceptRefresh starts a task for a client that takes one. The SDK's tool
// handlers can return nothing but a tool result.
func (s *Service) interceptRefresh(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		toolCall, ok := req.(*mcp.CallToolRequest)
		if !ok || toolCall.Params.Name != refreshToolName {
			return next(ctx, method, req)
		}
		telemetry.FromContext(ctx).SetClass(slo.None)
		call := CallFrom(ctx)
		if !takesTasks(call, toolCall.Params.Meta) {
			return next(ctx, method, req)
		}
		started, err := s.tasks.start(ctx, call.Caller.Key(), func(ctx context.Context, progress func(string)) (mcp.Result, error) {
			report, err := s.opts.Refresh.Refresher.Refresh(ctx, func(step loader.Progress) { progress(step.Message) })
			if err != nil {
				return nil, err
			}
			answer, _ := describeRefresh(report)
			return finishedToolResult(call, answer), nil
		})
		if err != nil {
			return nil, err
		}
		return &taskResult{resultHeader: resultHeader{ResultType: resultTask}, taskState: started}, nil
	}
}
