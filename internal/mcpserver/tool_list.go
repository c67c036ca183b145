package mcpserver

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/telemetry"
)

// ToolMode chooses what tools/list shows. Every tool can be called in every mode.
type ToolMode string

// The modes. Pinned skills are listed in all of them.
const (
	ToolsAuto    ToolMode = "auto"    // ToolsBoth for a small view, else ToolsCatalog
	ToolsSkills  ToolMode = "skills"  // one tool for each skill
	ToolsCatalog ToolMode = "catalog" // the catalog tools
	ToolsBoth    ToolMode = "both"
)

// The most skills that ToolsAuto lists. Clients cap their tools at 80 to 128
// across all servers, and a shared server is more often one of several.
const (
	autoLimitLocal  = 100
	autoLimitRemote = 40
)

// skillToolSchema is the input schema of every skill's own tool; see pageArgs.
const skillToolSchema = `{"type":"object","properties":{"cursor":{"type":"string",` +
	`"description":"Only to continue a long skill, as its last page said, e.g. \"MXQANDc4\"."}}}`

type pageArgs struct {
	Cursor string `json:"cursor"`
}

// skillTools is the part of a view that is offered as tools.
type skillTools struct {
	callable []*catalog.Skill // those that a model may invoke
	pinned   []*catalog.Skill // the pinned ones among them
}

func (s *Service) skillTools(view *catalog.View) skillTools {
	type key struct{ service *Service }
	return catalog.Derive(view, key{s}, func() skillTools {
		pinned := s.pinnedIn(view)
		var tools skillTools
		for _, sk := range view.Skills() {
			if !sk.ModelInvocable {
				continue
			}
			tools.callable = append(tools.callable, sk)
			if pinned(sk) {
				tools.pinned = append(tools.pinned, sk)
			}
		}
		return tools
	})
}

// pinnedIn returns the test for a skill that the settings pin, or the policy does for this view's caller.
func (s *Service) pinnedIn(view *catalog.View) func(*catalog.Skill) bool {
	pins := map[*catalog.Skill]bool{}
	for _, pin := range s.opts.Pins {
		for _, sk := range view.Resolve(pin) {
			pins[sk] = true
		}
	}
	return func(sk *catalog.Skill) bool { return pins[sk] || view.Pinned(sk) }
}

func (s *Service) autoLimit() int {
	if s.opts.Local {
		return autoLimitLocal
	}
	return autoLimitRemote
}

// listsAll reports whether tools/list has each skill that a model may invoke, and not only the pinned ones.
func (s *Service) listsAll(view *catalog.View) bool {
	if s.opts.Mode != ToolsAuto {
		return s.opts.Mode != ToolsCatalog
	}
	type key struct{ service *Service }
	return catalog.Derive(view, key{s}, func() bool {
		callable := 0
		for _, sk := range view.All() {
			if sk.ModelInvocable {
				if callable++; callable > s.autoLimit() {
					return false
				}
			}
		}
		return true
	})
}

// listedAmong returns those of a view's skills that have their own entry in tools/list.
func (s *Service) listedAmong(view *catalog.View, skills []*catalog.Skill) (listed []*catalog.Skill) {
	all, pinned := s.listsAll(view), s.pinnedIn(view)
	for _, sk := range skills {
		if sk.ModelInvocable && (all || pinned(sk)) {
			listed = append(listed, sk)
		}
	}
	return listed
}

// listedCatalogTools returns the catalog tools that the caller is shown.
func (s *Service) listedCatalogTools(call *Call) []*mcp.Tool {
	var listed []*mcp.Tool
	for _, tool := range s.catalogTools {
		if s.opts.Mode != ToolsSkills && (call.Admin || !tool.adminOnly) {
			listed = append(listed, tool.definition)
		}
	}
	return listed
}

// listTools answers in one page, since some clients never ask for a second.
func (s *Service) listTools(call *Call, cursor string) (*listToolsResult, error) {
	if cursor != "" {
		return nil, invalidCursor()
	}
	skills := s.listedAmong(call.View, call.View.Skills())
	tools := make([]*mcp.Tool, 0, len(s.catalogTools)+len(skills))
	for _, definition := range s.listedCatalogTools(call) {
		tools = append(tools, toolForVersion(*definition, call.Version))
	}
	schema, annotations := any(json.RawMessage(skillToolSchema)), readOnly()
	for _, sk := range skills {
		tools = append(tools, toolForVersion(mcp.Tool{
			Meta:        skillMeta(sk),
			Name:        call.View.ListedToolName(sk),
			Title:       sk.WrittenTitle(),
			Description: summary(sk),
			InputSchema: schema,
			Annotations: annotations,
		}, call.Version))
	}
	call.Reusable = &Reuse{}
	return &listToolsResult{resultHeader: s.cacheableHeader(call), Tools: tools}, nil
}

func toolForVersion(tool mcp.Tool, version string) *mcp.Tool {
	if version < versionStructured {
		tool.Title, tool.OutputSchema, tool.Meta = "", nil, nil
	}
	if version < versionAudio {
		tool.Annotations = nil
	}
	return &tool
}

// LogRegistration logs the tools that a view of the whole catalog yields at
// start-up, and warns of skills that are not listed and of pins that miss.
func (s *Service) LogRegistration(view *catalog.View) {
	callable := s.skillTools(view).callable
	s.registryLog.Info(fmt.Sprintf("Registering %d MCP tools...", len(callable)))
	if s.registryLog.Core().Enabled(zap.DebugLevel) {
		for _, sk := range callable {
			s.registryLog.Debug("Registered tool: " + view.ToolName(sk))
		}
	}
	s.registryLog.Info("MCP tools registered successfully")

	if listed := s.listedAmong(view, callable); s.opts.Mode == ToolsAuto && len(listed) < len(callable) {
		tooMany := errcode.New(errcode.TooManyTools, "").
			With("Skills", strconv.Itoa(len(callable))).
			With("Limit", strconv.Itoa(s.autoLimit())).
			With("Pinned", strconv.Itoa(len(listed)))
		s.registryLog.Warn(tooMany.Headline(), telemetry.Block(tooMany.Block()))
	}
	for _, pin := range s.opts.Pins {
		if !slices.ContainsFunc(view.Resolve(pin), byModel) {
			s.registryLog.Warn(fmt.Sprintf("--pin %q matches no skill that is offered as a tool%s", pin, didYouMean(nearestIDs(view, pin))))
		}
	}
}

// LogShutdown is the counterpart of LogRegistration.
func (s *Service) LogShutdown(view *catalog.View) {
	s.registryLog.Debug(fmt.Sprintf("Unregistering %d MCP tools...", len(s.skillTools(view).callable)))
}
