package mcpserver

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/format"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/skill"
)

const (
	// downloadFolder is in the agent's working folder, where a sandbox lets it write. It hides itself from git.
	downloadFolder = ".mcp-skills"
	// linkAllowance is the room that a page leaves for a link, besides the skill's id.
	linkAllowance = 600
)

// needsDownload reports whether a remote agent must have the skill's files on its disk.
func needsDownload(files []catalog.File, references []skill.Reference) bool {
	inCommands := slices.ContainsFunc(references, func(r skill.Reference) bool { return r.Resolved == "" })
	return len(files) > 1 && inCommands || slices.ContainsFunc(files, catalog.File.IsScript)
}

// downloadCommand ends a skill that has scripts. It uses no command substitution, which some agents refuse.
// In place of the link it has a marker, so that the reply can be cached.
func (s *Service) downloadCommand(sk *catalog.Skill) string {
	_, digest, _ := strings.Cut(sk.SkillDigest(), ":")
	folder := format.ShellWord(fmt.Sprintf("%s/%s-%.8s", downloadFolder, sk.Name, digest))
	return fmt.Sprintf("To run its scripts, first copy it to your disk with this command. If the link has expired, load the skill again.\n"+
		"mkdir -p %[1]s && echo '*' > %[2]s/.gitignore && curl -fsS %[3]s | tar -xzf - -C %[1]s\n", folder, downloadFolder, s.linkMarker)
}

// withDownload ends text with the rendering's command, if it has one, and leaves the link to AddLinks.
func withDownload(call *Call, sk *catalog.Skill, r *rendering, text string) string {
	if r.download != "" {
		call.Linked = append(call.Linked, sk.ID)
	}
	return text + r.download
}

// AddLinks is the step that puts the caller's own download links into a reply. It must come before any cache.
// The marker is random and never leaves the process, so a skill's text cannot attract a link.
func (s *Service) AddLinks(linkTo func(*auth.Caller, *catalog.Skill) string) rpc.Middleware {
	marker := []byte(s.linkMarker)
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			response, call := next(ctx, req), CallFrom(ctx)
			if response.Result == nil || call == nil {
				return response
			}
			for _, id := range call.Linked {
				link := rpc.MustMarshal(format.ShellWord(linkTo(call.Caller, call.View.ByID(id))))
				response = &rpc.Response{Result: bytes.Replace(response.Result, marker, link[1:len(link)-1], 1)}
			}
			return response
		}
	}
}
