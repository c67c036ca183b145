package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
)

const (
	choicePurpose = "load_skill choice"
	choiceField   = "skill"

	maxCandidates        = 20
	maxCandidateSynopsis = 160
	// answerMargin is kept back from the request's deadline, so that a question
	// nobody answers ends in the list of candidates rather than a timeout.
	answerMargin = 500 * time.Millisecond
)

// choose settles which of several skills with one name is meant. It returns
// exactly one of the skill, a question for a modern client to put to its user,
// or an error that lists the candidates.
func (s *Service) choose(ctx context.Context, call *Call, req *mcp.CallToolRequest, name string, candidates []*catalog.Skill) (*catalog.Skill, *mcp.CallToolResult, error) {
	var answer *mcp.ElicitResult
	switch {
	case call.Modern() && req.Params.RequestState != "":
		var asked string
		if err := s.openState(call, choicePurpose, req.Params.RequestState, &asked); err != nil {
			return nil, nil, err
		}
		if asked != name {
			return nil, nil, badState("was issued for another skill name")
		}
		answer, _ = req.Params.InputResponses[choiceField].(*mcp.ElicitResult)
	case !canAskUser(call, req) || len(candidates) > maxCandidates:
	case call.Modern():
		return nil, &mcp.CallToolResult{
			InputRequests: mcp.InputRequestMap{choiceField: choiceRequest(name, candidates)},
			RequestState:  s.sealState(call, choicePurpose, name),
		}, nil
	default:
		// The SDK's bridge for older clients would fail the call along with the question.
		answer = askUser(ctx, req.Session, choiceRequest(name, candidates))
	}
	if answer != nil && answer.Action == "accept" {
		if i := slices.IndexFunc(candidates, func(sk *catalog.Skill) bool { return answer.Content[choiceField] == sk.ID }); i >= 0 {
			return candidates[i], nil, nil
		}
	}
	return nil, nil, ambiguous(name, candidates)
}

func canAskUser(call *Call, req *mcp.CallToolRequest) bool {
	capabilities := req.ClientCapabilities()
	if call.Version < versionStructured || capabilities == nil || capabilities.Elicitation == nil {
		return false
	}
	// A client that names no mode offers forms.
	return capabilities.Elicitation.Form != nil || capabilities.Elicitation.URL == nil
}

// askUser returns the user's answer, or nil if none came in time.
func askUser(ctx context.Context, session *mcp.ServerSession, inputRequest *mcp.ElicitParams) *mcp.ElicitResult {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-answerMargin))
		defer cancel()
	}
	answer, err := session.Elicit(ctx, inputRequest)
	if err != nil {
		return nil
	}
	return answer
}

func choiceRequest(name string, candidates []*catalog.Skill) *mcp.ElicitParams {
	ids := make([]any, len(candidates))
	for i, sk := range candidates {
		ids[i] = sk.ID
	}
	return &mcp.ElicitParams{
		Message: fmt.Sprintf("Several skills are called %q. Which one should be loaded?%s", name, candidateList(candidates)),
		RequestedSchema: &jsonschema.Schema{
			Type:       "object",
			Properties: map[string]*jsonschema.Schema{choiceField: {Type: "string", Title: "Skill", Enum: ids}},
			Required:   []string{choiceField},
		},
	}
}

func ambiguous(name string, candidates []*catalog.Skill) *errcode.Error {
	return errcode.New(errcode.AmbiguousSkill, "%d skills are called %q. Their ids:%s", len(candidates), name, candidateList(candidates))
}

func candidateList(candidates []*catalog.Skill) string {
	var list strings.Builder
	for _, sk := range candidates[:min(len(candidates), maxCandidates)] {
		fmt.Fprintf(&list, "\n- %s: %s", sk.ID, clip.Text(oneLine(summary(sk)), maxCandidateSynopsis))
	}
	if more := len(candidates) - maxCandidates; more > 0 {
		fmt.Fprintf(&list, "\n- and %d more, which search_skills finds", more)
	}
	return list.String()
}
