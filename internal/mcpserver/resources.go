package mcpserver

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/telemetry"
)

const fileTemplate = catalog.Scheme + "{+skill}/{+path}"

// listResources lists every file once, by URI. That order does not depend on
// which of two nested skills a file belongs to, which a reload can change.
func (s *Service) listResources(call *Call, cursor string) (*listResourcesResult, error) {
	uris, next, err := listPage(fileURIs(call.View), func(uri string) string { return uri }, resourcesCursor, cursor, listPageSize)
	if err != nil {
		return nil, err
	}
	result := &listResourcesResult{resultHeader: s.cacheableHeader(call), Resources: make([]*mcp.Resource, 0, len(uris)), NextCursor: next}
	for _, uri := range uris {
		if sk, file, ok := locateFile(call.View, uri); ok {
			result.Resources = append(result.Resources, describeFile(call.Version, sk, file))
		}
	}
	call.Reusable = &Reuse{}
	return result, nil
}

// fileURIs returns the sorted URIs of the view's files.
func fileURIs(view *catalog.View) []string {
	type key struct{}
	return catalog.Derive(view, key{}, func() []string {
		var uris []string
		for _, sk := range view.Skills() {
			for _, file := range view.Files(sk) {
				uris = append(uris, file.URI)
			}
		}
		slices.Sort(uris)
		return slices.Compact(uris) // an outer skill also holds the files of an inner one
	})
}

func describeFile(version string, sk *catalog.Skill, file catalog.File) *mcp.Resource {
	resource := &mcp.Resource{URI: file.URI, Name: sk.Name + "/" + file.Path, MIMEType: file.MIME, Size: file.Size}
	if file.Path == skillFile {
		resource.Name, resource.Description = sk.Name, sk.Titled(sk.Description)
		resource.Annotations = &mcp.Annotations{Audience: []mcp.Role{"user", "assistant"}, Priority: 1}
		if version >= versionStructured {
			resource.Title, resource.Meta = sk.WrittenTitle(), skillMeta(sk)
		}
	}
	return resource
}

func (s *Service) listResourceTemplates(call *Call, cursor string) (*listTemplatesResult, error) {
	if cursor != "" {
		return nil, invalidCursor()
	}
	call.Reusable = &Reuse{}
	return &listTemplatesResult{
		resultHeader: s.cacheableHeader(call),
		ResourceTemplates: []*mcp.ResourceTemplate{{
			Name:        "skill-file",
			URITemplate: fileTemplate,
			Description: "A file of a skill. The path SKILL.md holds the skill's instructions.",
		}},
	}, nil
}

// readResource returns exactly the bytes that the file's digest covers.
func (s *Service) readResource(ctx context.Context, call *Call, req *mcp.ReadResourceRequest) (*readResourceResult, error) {
	sk, file, ok := locateFile(call.View, req.Params.URI)
	if !ok {
		return nil, unknownURI(ctx, call, "resource", req.Params.URI, missingResourceCode(call))
	}
	telemetry.FromContext(ctx).SetResource(file.URI)

	contents := resourceContents{URI: req.Params.URI, MIMEType: file.MIME, Text: &sk.Text}
	load := call.View.Load(sk)
	if file.Path != skillFile {
		content, err := readFile(ctx, s, req, sk, file)
		if errcode.CodeOf(err) == errcode.SkillFileGone {
			err = &lookupError{coded: coded(err), rpcCode: missingResourceCode(call), uri: file.URI}
		}
		if err != nil {
			return nil, err
		}
		load = fileLoad(call, content.skill, content.file)
		if contents.MIMEType = content.file.MIME; content.isText() {
			contents.Text = new(string(content.data))
		} else {
			contents.Text, contents.Blob = nil, &content.data
		}
	}
	if err := audit(ctx, &load); err != nil {
		return nil, err
	}
	if file.Path == skillFile {
		call.Reusable = &Reuse{resource: file.URI, load: &load}
	}
	notifyLoaded(ctx, req.Session, sk, file.Path)
	return &readResourceResult{resultHeader: s.cacheableHeader(call), Contents: []resourceContents{contents}}, nil
}

func missingResourceCode(call *Call) int64 {
	if call.Modern() {
		return jsonrpc.CodeInvalidParams
	}
	return codeResourceNotFound
}

// unknownURI is the error for a URI that is not a resource, skill or folder of the view.
func unknownURI(ctx context.Context, call *Call, kind, uri string, rpcCode int64) *lookupError {
	shown := clip.Text(uri, maxEchoBytes)
	available := []string{}
	for _, sk := range call.View.Nearest(shown, maxSuggestions) {
		available = append(available, sk.URI)
	}
	err := removed(ctx, call, uri)
	if err == nil {
		auditIfHidden(ctx, call, uri)
		err = errcode.New(errcode.ToolNotFound, "Unknown %s %q", kind, shown).
			WithList("Nearest skills", available).
			WithFix("Use a URI from resources/list or skills/list.")
	}
	return &lookupError{coded: err, rpcCode: rpcCode, name: shown, uri: shown, available: available}
}

// ResourceDigest returns the digest of the file at uri, if the view has one.
func ResourceDigest(view *catalog.View, uri string) (string, bool) {
	_, file, ok := locateFile(view, uri)
	return file.Digest, ok
}
