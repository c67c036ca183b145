package mcpserver

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/telemetry"
)

const (
	// freeArgument is the prompt argument that fills $ARGUMENTS.
	freeArgument            = "arguments"
	freeArgumentDescription = "What to apply the skill to"
	maxArgumentBytes        = 64 << 10
)

// promptSkills returns the skills that a user may invoke.
func promptSkills(view *catalog.View) []*catalog.Skill {
	type key struct{}
	return catalog.Derive(view, key{}, func() []*catalog.Skill { return promptsAmong(view.Skills()) })
}

func promptsAmong(skills []*catalog.Skill) []*catalog.Skill {
	return slices.DeleteFunc(slices.Clone(skills), func(sk *catalog.Skill) bool { return !sk.UserInvocable })
}

func (s *Service) listPrompts(call *Call, cursor string) (*listPromptsResult, error) {
	skills, next, err := listPage(promptSkills(call.View), skillID, promptsCursor, cursor, listPageSize)
	if err != nil {
		return nil, err
	}
	result := &listPromptsResult{resultHeader: s.cacheableHeader(call), Prompts: make([]*mcp.Prompt, len(skills)), NextCursor: next}
	for i, sk := range skills {
		prompt := &mcp.Prompt{Name: call.View.ToolName(sk), Description: summary(sk)}
		for _, argument := range promptArguments(sk) {
			prompt.Arguments = append(prompt.Arguments, &mcp.PromptArgument{Name: argument.Name, Description: argument.Description, Required: argument.Required})
		}
		if call.Version >= versionStructured {
			prompt.Title, prompt.Meta = sk.WrittenTitle(), skillMeta(sk)
		}
		result.Prompts[i] = prompt
	}
	call.Reusable = &Reuse{}
	return result, nil
}

// promptArguments returns the arguments that a skill declares, then the free one.
// One with a default is never required.
func promptArguments(sk *catalog.Skill) []skill.Argument {
	arguments := slices.Clone(sk.Arguments)
	for i := range arguments {
		arguments[i].Required = arguments[i].Required && arguments[i].Default == ""
	}
	if slices.ContainsFunc(arguments, func(a skill.Argument) bool { return a.Name == freeArgument }) {
		return arguments
	}
	description := freeArgumentDescription
	if sk.ArgumentHint != "" {
		description = sk.ArgumentHint
	}
	return append(arguments, skill.Argument{Name: freeArgument, Description: description})
}

func (s *Service) getPrompt(ctx context.Context, call *Call, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	name := req.Params.Name
	sk, ok := call.View.ByToolName(name)
	if !ok || !sk.UserInvocable {
		return nil, unknownName(ctx, call, "prompt", name, byUser, jsonrpc.CodeInvalidParams)
	}
	telemetry.FromContext(ctx).SetPrompt(name)
	declared := promptArguments(sk)
	given, err := checkArguments(declared, req.Params.Arguments)
	if err != nil {
		return nil, err
	}

	r := s.render(call, sk)
	text := r.text
	if len(given) > 0 {
		body, err := fillArguments(r.text[r.bodyStart:r.bodyEnd], declared, given)
		if err != nil {
			return nil, err
		}
		text = r.text[:r.bodyStart] + body + r.text[r.bodyEnd:]
	}
	if notice := renameNotice(call, name, sk); notice != "" {
		text += "\n" + notice + "\n"
	}
	text = withDownload(call, sk, r, text)
	load := call.View.Load(sk)
	if err := audit(ctx, &load); err != nil {
		return nil, err
	}
	if len(req.Params.Arguments) == 0 {
		reuseRendered(call, Reuse{prompt: name, load: &load})
	}
	notifyLoaded(ctx, req.Session, sk, skillFile)
	return &mcp.GetPromptResult{
		Description: summary(sk),
		Messages:    []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}},
	}, nil
}

// checkArguments returns the arguments that have a value. Forms send an empty
// string for a field that was left blank, so that counts as not given.
func checkArguments(declared []skill.Argument, sent map[string]string) (map[string]string, error) {
	names := make([]string, len(declared))
	for i, argument := range declared {
		names[i] = argument.Name
	}
	invalid := func(format string, args ...any) error {
		return errcode.New(errcode.InvalidParams, format, args...).WithFix("The prompt takes: " + strings.Join(names, ", ") + ".")
	}
	given := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(sent)) {
		switch value := sent[name]; {
		case !slices.Contains(names, name):
			return nil, invalid("Unknown argument %q", clip.Text(name, maxEchoBytes))
		case len(value) > maxArgumentBytes:
			return nil, invalid("The argument %q is longer than %d bytes", name, maxArgumentBytes)
		case value != "":
			given[name] = value
		}
	}
	for _, argument := range declared {
		if argument.Required && given[argument.Name] == "" {
			return nil, invalid("Missing required argument %q", argument.Name)
		}
	}
	return given, nil
}
