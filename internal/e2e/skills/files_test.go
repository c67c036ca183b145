package skills

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestReadSkillFileByType(t *testing.T) {
	files := variedSkills()
	files["payments/refund/assets/film.bin"] = strings.Repeat("\x00", 3<<20+1)
	const jpeg, icon = "\xff\xd8\xff\xe0\x00\x10JFIF\x00", "\x00\x00\x01\x00"
	files["payments/refund/assets/photo.png"], files["payments/refund/assets/site.ico"] = jpeg, icon
	server, _ := serve(t, files)
	session := server.Connect(t)
	read := func(path string) *mcp.CallToolResult {
		return harness.CallTool(t, session, "read_skill_file", object{"skill": "refund", "path": path})
	}
	limits := &mcp.TextContent{Text: files["payments/refund/references/limits.md"]}
	for path, want := range map[string]mcp.Content{
		"references/limits.md":                               limits,
		"./references/limits.md":                             limits,
		"skill://payments/refund/references/a%20b%23.md":     &mcp.TextContent{Text: "An awkward name.\n"},
		"references/a b#.md":                                 &mcp.TextContent{Text: "An awkward name.\n"},
		"references/a%20b%23.md#top":                         &mcp.TextContent{Text: "An awkward name.\n"},
		"skill://payments/refund/references/limits.md#daily": limits,
		"references/limits.md:1-2":                           limits,
		"references/empty.txt":                               &mcp.TextContent{Text: "[The file is empty.]"},
		"assets/photo.png":                                   &mcp.ImageContent{MIMEType: "image/jpeg", Data: []byte(jpeg)},
		"assets/site.ico": &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{
			URI: "skill://payments/refund/assets/site.ico", MIMEType: "image/x-icon", Blob: []byte(icon),
		}},
		"scripts/":         &mcp.TextContent{Text: "- scripts/refund.py (41 B, script)\n"},
		"assets/logo.png":  &mcp.ImageContent{MIMEType: "image/png", Data: []byte(png)},
		"assets/chime.wav": &mcp.AudioContent{MIMEType: "audio/wav", Data: []byte(wav)},
		"assets/forms.zip": &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{
			URI: "skill://payments/refund/assets/forms.zip", MIMEType: "application/zip", Blob: []byte(zip),
		}},
	} {
		if diff := cmp.Diff([]mcp.Content{want}, read(path).Content); diff != "" {
			t.Errorf("%s:\n%s", path, diff)
		}
	}
	wantFailure(t, read("assets/film.bin"), "skill://payments/refund/assets/film.bin", "pull")
	wantFailure(t, read("skill://manual/steps.md"), `has no file "skill://manual/steps.md"`)
	if got := readBytes(t, server, "skill://payments/refund/references/limits.md#daily"); string(got) != limits.Text {
		t.Errorf("a link with a fragment gave %q", got)
	}
}

var continuation = regexp.MustCompile(`\n\[Not the end: .* To read on, call (\S+) with (?:skill "([^"]+)",? )?(?:path "([^"]+)" )?(?:and )?cursor "([^"]+)"\.\]$`)

// readOn does what the end of each page says, as a model would, on each replica in turn.
func readOn(t *testing.T, replicas []*mcp.ClientSession, tool string, arguments object, pageSize int) (whole string, pages int) {
	t.Helper()
	for pages = 1; ; pages++ {
		text := mustLoad(t, replicas[pages%len(replicas)], tool, arguments)
		if len(text) > pageSize {
			t.Errorf("page %d has %d bytes", pages, len(text))
		}
		match := continuation.FindStringSubmatch(text)
		if match == nil {
			return whole + text, pages
		}
		if whole += strings.TrimSuffix(text, match[0]); !strings.HasSuffix(whole, "\n") {
			t.Errorf("page %d ends inside a line", pages)
		}
		tool, arguments = match[1], object{"skill": match[2], "path": match[3], "cursor": match[4]}
	}
}

func TestLongTextComesInPages(t *testing.T) {
	var lines strings.Builder
	for i := range 600 {
		fmt.Fprintf(&lines, "第%d行 of the text\n", i)
	}
	files := harness.Files{"long/SKILL.md": harness.Skill("long", "Long.", lines.String()), "long/more.md": lines.String()}
	first, dir := serve(t, files, "--page-size", "4KB")
	second := harness.StartHTTP(t, "--skills-dir", dir, "--page-size", "4KB")
	replicas := []*mcp.ClientSession{first.Connect(t), second.Connect(t)}

	skill := decode[struct{ Content string }](t, first.Call(t, "call_tool", object{"name": "long"})).Content
	for tool, want := range map[string]string{"long": skill, "load_skill": skill, "read_skill_file": lines.String()} {
		if whole, pages := readOn(t, replicas, tool, object{"skill": "long", "path": "more.md"}, 4000); whole != want || pages != 4 {
			t.Errorf("%s: %d pages join to %d bytes, want 4 and %d", tool, pages, len(whole), len(want))
		}
	}
	const invocations = "mcp_skills_invocations_total"
	harness.Equal(t, "invocations of one whole load and two of four pages", first.Metrics(t).Sum(invocations)+second.Metrics(t).Sum(invocations), 3)

	cursor := continuation.FindStringSubmatch(mustLoad(t, replicas[0], "long", nil))[4]
	harness.Files{"long/SKILL.md": files["long/SKILL.md"] + "One more line.\n"}.WriteTo(t, dir)
	harness.Eventually(t, "the edit", func() bool {
		return strings.Contains(first.Call(t, "call_tool", object{"name": "long"}).Raw, "One more line.")
	})
	wantFailure(t, harness.CallTool(t, replicas[0], "long", object{"cursor": cursor}), "ERR_MCP_314", "has changed", "without a cursor")
}

func TestFooterStaysShort(t *testing.T) {
	files := harness.Files{"many/SKILL.md": harness.Skill("many", "Many files.", "Body.\n"), "many/z.md": "near the root"}
	for i := range 100 {
		files[fmt.Sprintf("many/data/%02d.txt", i)] = "x"
	}
	server, _ := serve(t, files)
	session := server.Connect(t)
	harness.InOrder(t, mustLoad(t, session, "many", nil), "- z.md", "- data/38.txt", `- and 61 more; read_skill_file with path "."`)
	if listing := mustLoad(t, session, "read_skill_file", object{"skill": "many", "path": "."}); strings.Count(listing, "\n") != len(files) {
		t.Errorf("the listing is %s", listing)
	}
}
