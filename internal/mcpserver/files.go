package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/format"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/telemetry"
)

// maxInlineBlob is the largest binary file that a tool result holds. Encoded, it
// stays under the 5 MB that model providers accept for an image.
const maxInlineBlob = 3 << 20

// maxPathBytes is more than any system allows a path.
const maxPathBytes = 32 << 10

// skillContent is a file with the bytes that its digest covers.
type skillContent struct {
	skill *catalog.Skill
	file  catalog.File
	data  []byte
}

func (c skillContent) isText() bool {
	return utf8.Valid(c.data) && bytes.IndexByte(c.data, 0) < 0
}

// readFile reads a supporting file. If it has changed on disk, the sources are
// scanned once more, and the answer comes from the caller's new view.
func readFile[P mcp.RequestParams](ctx context.Context, s *Service, req *mcp.ServerRequest[P], sk *catalog.Skill, file catalog.File) (skillContent, error) {
	if err := CallFrom(ctx).Memory.ReserveFile(file.Size); err != nil {
		return skillContent{}, err
	}
	view := CallFrom(ctx).View
	data, err := view.ReadFile(sk, file.Path)
	if !errors.Is(err, catalog.ErrChanged) {
		return skillContent{skill: sk, file: file, data: data}, err
	}
	gone := errcode.New(errcode.SkillFileGone, "The file has changed or is gone").With("Skill", sk.ID).With("File", file.Path)

	notifyProgress(ctx, req, 1, 2, "The file has changed; scanning the skills again")
	if err := s.opts.Catalog.Rescan(ctx); err != nil {
		if ctx.Err() != nil {
			return skillContent{}, ctx.Err()
		}
		gone = gone.Wrap(err) // another source may have failed, so go on
	}
	notifyProgress(ctx, req, 2, 2, "Scanned")
	view = s.opts.Catalog.Current().View(view.Visibility())
	sk, file, ok := locateFile(view, file.URI)
	if !ok {
		return skillContent{}, gone
	}
	if err := CallFrom(ctx).Memory.ReserveFile(file.Size); err != nil {
		return skillContent{}, err
	}
	if data, err = view.ReadFile(sk, file.Path); errors.Is(err, catalog.ErrChanged) {
		err = gone
	}
	return skillContent{skill: sk, file: file, data: data}, err
}

// locateFile finds a URI among the view's files. No path is ever built from a
// client's input, so none can lead out of a skill.
func locateFile(view *catalog.View, uri string) (*catalog.Skill, catalog.File, bool) {
	uri, _, _ = strings.Cut(uri, "#") // a loaded skill's links keep their fragments
	sk, filePath, ok := view.Locate(uri)
	if !ok {
		return nil, catalog.File{}, false
	}
	file, ok := view.File(sk, filePath)
	return sk, file, ok
}

type readFileArgs struct {
	Skill  string `json:"skill" jsonschema:"Name, id or URI, e.g. \"refund-flow\"."`
	Path   string `json:"path" jsonschema:"A path in the skill, or a URI, e.g. \"references/api.md\"."`
	Cursor string `json:"cursor,omitempty" jsonschema:"From the last page, e.g. \"MXQANDc4\"."`
}

func (s *Service) readSkillFileTool() catalogTool {
	return newTool(&mcp.Tool{
		Name:  "read_skill_file",
		Title: "Read a skill's file",
		Description: "What: returns one file of a skill. Nothing is run. " +
			"When to use: a loaded skill points to a reference, template or script. " +
			`How: give a path from the skill's file list. A folder, or ".", lists the files in it.`,
		InputSchema: schemaOf[readFileArgs](),
		Annotations: readOnly(),
	}, s.readSkillFile)
}

func (s *Service) readSkillFile(ctx context.Context, req *mcp.CallToolRequest, args readFileArgs) (*mcp.CallToolResult, any, error) {
	call := CallFrom(ctx)
	sk, err := resolveOne(ctx, call, args.Skill)
	if err != nil {
		return nil, nil, err
	}
	if call.Local && filepath.IsAbs(args.Path) {
		args.Path = s.fromSkillDir(call, sk, args.Path)
	}
	sk, filePath := pathInSkill(call, sk, args.Path)
	nextCall := func() string { return fmt.Sprintf("read_skill_file with skill %q, path %q and", sk.ID, filePath) }
	file, ok := call.View.File(sk, filePath)
	if !ok {
		listing, err := folderListing(ctx, call, sk, filePath)
		if err != nil {
			return nil, nil, err
		}
		result, err := s.textPage(longText{text: listing, nextCall: nextCall}, args.Cursor)
		return result, nil, err
	}
	if owner, ownPath, ok := call.View.Locate(file.URI); ok && ownPath == skillFile && !owner.ModelInvocable {
		return nil, nil, userOnly(call, owner)
	}

	content, err := readFile(ctx, s, req, sk, file)
	if err != nil {
		return nil, nil, err
	}
	result, err := s.fileResult(call, content, args.Cursor, nextCall)
	if err != nil {
		return nil, nil, err
	}
	if err := audit(ctx, pageOf(fileLoad(call, content.skill, content.file), args.Cursor)); err != nil {
		return nil, nil, err
	}
	notifyLoaded(ctx, req.Session, content.skill, content.file.Path)
	return result, nil, nil
}

// placeInFile is what a reference may have after the file's name: a line, a fragment or a query.
var placeInFile = regexp.MustCompile(`(:\d[\d:-]*)?([#?].*)?$`)

// pathInSkill accepts each form in which a loaded skill names its files. The
// result is only ever compared with the skill's list of files.
func pathInSkill(call *Call, sk *catalog.Skill, given string) (*catalog.Skill, string) {
	literal := relativePath(sk, given)
	if len(given) > maxPathBytes {
		return sk, literal
	}
	name := placeInFile.ReplaceAllString(given, "")
	unescaped, _ := url.PathUnescape(name)
	for _, spelling := range []string{given, name, unescaped} {
		if file, ok := call.View.File(sk, relativePath(sk, spelling)); ok {
			return sk, file.Path
		}
		if holder, file, ok := call.View.Follow(sk, "", strings.TrimPrefix(spelling, sk.BaseURI+"/")); ok {
			return holder, file.Path
		}
	}
	if folder, ok := call.View.Dir(sk, literal); ok {
		return sk, folder
	}
	return sk, literal
}

// fromSkillDir makes a local client's absolute path relative, if it is that of something in the skill or named by it.
func (s *Service) fromSkillDir(call *Call, sk *catalog.Skill, given string) string {
	relative, err := filepath.Rel(s.dirsOf(sk).Skill, given)
	if _, _, named := call.View.Follow(sk, "", filepath.ToSlash(relative)); err != nil || !named && !filepath.IsLocal(relative) {
		return given
	}
	return filepath.ToSlash(relative)
}

// relativePath takes the skill's folder off a URI or a placeholder.
func relativePath(sk *catalog.Skill, given string) string {
	given, _ = skill.CutSkillFolder(given)
	switch {
	case given == sk.BaseURI || strings.HasPrefix(given, sk.BaseURI+"/"):
		if decoded, err := url.PathUnescape(given[len(sk.BaseURI):]); err == nil {
			given = "." + decoded
		}
	case strings.HasPrefix(given, catalog.Scheme):
		return given
	}
	return path.Clean(given)
}

func (s *Service) fileResult(call *Call, content skillContent, cursor string, nextCall func() string) (*mcp.CallToolResult, error) {
	file := content.file
	if len(content.data) == 0 && cursor == "" {
		return textResult("[The file is empty.]"), nil // a model would take no text for a failure
	}
	if content.isText() {
		return s.textPage(longText{text: string(content.data), digest: file.Digest, nextCall: nextCall}, cursor)
	}
	if cursor != "" {
		return nil, invalidCursor()
	}
	// A model provider refuses an image that is not of its stated type, or of a type
	// that it does not read, and with it every later turn of the conversation.
	if strings.HasPrefix(file.MIME, "image/") {
		file.MIME = http.DetectContentType(content.data)
	}
	var block mcp.Content
	switch {
	case len(content.data) > maxInlineBlob:
		return nil, errcode.New(errcode.InvalidParams, "%s is a binary file of %s; a tool result holds at most %s", file.Path, format.Bytes(file.Size), format.Bytes(maxInlineBlob)).
			WithFix(fmt.Sprintf("Read the resource %s, or copy the skill to disk with `mcp-skills-server pull`.", file.URI))
	case slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, file.MIME):
		block = &mcp.ImageContent{Data: content.data, MIMEType: file.MIME}
	case strings.HasPrefix(file.MIME, "audio/") && call.Version >= versionAudio:
		block = &mcp.AudioContent{Data: content.data, MIMEType: file.MIME}
	default:
		block = &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: file.URI, MIMEType: file.MIME, Blob: content.data}}
	}
	return &mcp.CallToolResult{Content: []mcp.Content{block}}, nil
}

func (s *Service) textPage(text longText, cursor string) (*mcp.CallToolResult, error) {
	page, _, err := text.page(cursor, s.opts.PageBytes)
	if err != nil {
		return nil, err
	}
	return textResult(page), nil
}

// folderListing lists the files below folder, or says which files are like it.
func folderListing(ctx context.Context, call *Call, sk *catalog.Skill, folder string) (string, error) {
	files := call.View.Files(sk)
	var listing strings.Builder
	for _, file := range files {
		if folder == "." || strings.HasPrefix(file.Path, folder+"/") {
			listing.WriteString(fileLine(file))
		}
	}
	if listing.Len() > 0 {
		return listing.String(), nil
	}
	shown := clip.Text(folder, maxEchoBytes)
	if blocked, err := call.View.Blocked(sk.FileURI(shown)); err != nil {
		telemetry.FromContext(ctx).Denied(blocked.ID, "blocked")
		return "", err
	}
	auditIfHidden(ctx, call, sk.FileURI(shown))
	return "", errcode.New(errcode.FileNotInSkill, "The skill %q has no file %q%s", sk.ID, shown, didYouMean(nearestPaths(files, shown))).
		WithFix(`Use a path from the skill's file list; the path "." lists them all.`)
}

// nearestPaths returns the paths that have most of wanted's beginning and end.
func nearestPaths(files []catalog.File, wanted string) []string {
	wanted = strings.ToLower(wanted)
	likeness := make(map[string]int, len(files))
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
		likeness[file.Path] = sharedEnds(strings.ToLower(file.Path), wanted)
	}
	slices.SortStableFunc(paths, func(a, b string) int { return likeness[b] - likeness[a] })
	return paths[:min(len(paths), maxSuggestions)]
}

func sharedEnds(a, b string) int {
	shortest := min(len(a), len(b))
	start, end := 0, 0
	for start < shortest && a[start] == b[start] {
		start++
	}
	for start+end < shortest && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start + end
}
