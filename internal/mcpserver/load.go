package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/telemetry"
)

const (
	toolLoad  = "load_skill"
	skillFile = skill.FileName
	// maxResourceLinks is low because some clients spell each link out for the model.
	maxResourceLinks = 10
)

type loadArgs struct {
	Skill  string `json:"skill" jsonschema:"Name, id or URI, e.g. \"refund-flow\"."`
	Cursor string `json:"cursor,omitempty" jsonschema:"From the last page, e.g. \"MXQANDc4\"."`
}

func (s *Service) loadSkillTool() catalogTool {
	return newTool(&mcp.Tool{
		Name:  toolLoad,
		Title: "Load a skill",
		Description: "What: returns a skill's full instructions and the list of its files. " +
			"When to use: you know which skill fits. " +
			"How: follow what it returns. A long skill comes in pages.",
		InputSchema: schemaOf[loadArgs](),
		Annotations: readOnly(),
	}, s.loadSkill)
}

func (s *Service) loadSkill(ctx context.Context, req *mcp.CallToolRequest, args loadArgs) (*mcp.CallToolResult, any, error) {
	call := CallFrom(ctx)
	matches, err := resolve(ctx, call, args.Skill)
	if err != nil {
		return nil, nil, err
	}
	candidates := slices.DeleteFunc(slices.Clone(matches), func(sk *catalog.Skill) bool { return !sk.ModelInvocable })
	if len(candidates) == 0 {
		return nil, nil, userOnly(call, matches[0])
	}
	sk := candidates[0]
	if len(candidates) > 1 {
		var inputRequest *mcp.CallToolResult
		if sk, inputRequest, err = s.choose(ctx, call, req, args.Skill, candidates); sk == nil {
			return inputRequest, nil, err
		}
	}
	result, err := s.loadResult(ctx, call, req, args.Skill, sk, args.Cursor, continueByLoadSkill(sk))
	if len(candidates) > 1 {
		call.Reusable = nil // the user's choice is not among the parameters
	}
	return result, nil, err
}

func continueByLoadSkill(sk *catalog.Skill) func() string {
	return func() string { return fmt.Sprintf("load_skill with skill %q and", sk.ID) }
}

// loadPage returns a page of a skill as load_skill gives it, in at most
// maxBytes, and records the load.
func (s *Service) loadPage(ctx context.Context, call *Call, sk *catalog.Skill, cursor string, maxBytes int) (string, error) {
	page, _, err := s.auditedPage(ctx, call, sk, cursor, maxBytes, continueByLoadSkill(sk))
	return page, err
}

func (s *Service) auditedPage(ctx context.Context, call *Call, sk *catalog.Skill, cursor string, maxBytes int, nextCall func() string) (page string, last bool, err error) {
	r := s.render(call, sk)
	if r.download != "" {
		maxBytes -= len(r.download) + len(sk.URI) + linkAllowance
	}
	text := longText{text: r.text, digest: sk.Digest, nextCall: nextCall}
	page, last, badCursor := text.page(cursor, maxBytes)
	if badCursor != nil {
		return "", false, badCursor
	}
	if last {
		page = withDownload(call, sk, r, page)
	}
	return page, last, audit(ctx, pageOf(call.View.Load(sk), cursor))
}

// loadResult is the result of load_skill and of a skill's own tool. It has no
// structured content, because some clients drop text that comes beside it.
func (s *Service) loadResult(ctx context.Context, call *Call, req *mcp.CallToolRequest, reference string, sk *catalog.Skill, cursor string, nextCall func() string) (*mcp.CallToolResult, error) {
	notice := renameNotice(call, reference, sk)
	if notice != "" {
		notice = "\n\n" + notice
	}
	page, last, err := s.auditedPage(ctx, call, sk, cursor, s.opts.PageBytes-len(notice), nextCall)
	if err != nil {
		return nil, err
	}
	page += notice
	notifyLoaded(ctx, req.Session, sk, skillFile)
	reuseRendered(call, Reuse{tool: req.Params.Name, load: pageOf(call.View.Load(sk), cursor)})

	content := []mcp.Content{&mcp.TextContent{Text: page, Annotations: forModel()}}
	if last && call.Version >= versionStructured {
		content = append(content, resourceLinks(call.View.Files(sk))...)
	}
	return &mcp.CallToolResult{Content: content}, nil
}

func forModel() *mcp.Annotations {
	return &mcp.Annotations{Audience: []mcp.Role{"assistant"}}
}

func resourceLinks(files []catalog.File) []mcp.Content {
	var links []mcp.Content
	for _, file := range files {
		if len(links) == maxResourceLinks {
			break
		}
		if file.Path != skillFile {
			links = append(links, &mcp.ResourceLink{URI: file.URI, Name: file.Path, MIMEType: file.MIME, Size: new(file.Size)})
		}
	}
	return links
}

// reuseRendered marks an answer made of rendered text as reusable. A local one
// is not, since its paths follow the folders in the project root.
func reuseRendered(call *Call, reuse Reuse) {
	if !call.Local {
		reuse.linked = call.Linked
		call.Reusable = &reuse
	}
}

func fileLoad(call *Call, sk *catalog.Skill, file catalog.File) telemetry.Load {
	if file.Path == skillFile {
		return call.View.Load(sk)
	}
	return call.View.FileLoad(sk, file.Path, file.Digest)
}

// renameNotice tells an agent that asked by a former name what the skill is called now.
func renameNotice(call *Call, reference string, sk *catalog.Skill) string {
	if !slices.Contains(call.View.Renamed(strings.TrimSpace(reference)), sk) {
		return ""
	}
	return fmt.Sprintf("%q has been renamed: use %q from now on.", strings.TrimSpace(reference), call.View.ToolName(sk))
}

// pageOf marks the load of a page after the first.
func pageOf(load telemetry.Load, cursor string) *telemetry.Load {
	load.Continued = cursor != ""
	return &load
}

// audit records that content is about to be sent. On an error it must not be.
func audit(ctx context.Context, load *telemetry.Load) error {
	if err := telemetry.FromContext(ctx).Loaded(load); err != nil {
		return errcode.New(errcode.AuditUnavailable, "").Wrap(err)
	}
	return nil
}
