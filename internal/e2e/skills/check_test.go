package skills

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestCheckSkill(t *testing.T) {
	files := variedSkills()
	files["release/SKILL.md"] = withKeys("release", "requires: {mcp: [slack]}\nallowed-tools: Read mcp__github__create_release", "Perhaps call mcp__jira__get_issue. See [it](references/gone.md).\n")
	var many []string
	for i := range 101 {
		many = append(many, fmt.Sprint("server", i))
	}
	files["needy/SKILL.md"] = withKeys("needy", "requires: {mcp: ["+strings.Join(many, ", ")+"]}", "Body.\n")
	server, _ := serve(t, files)
	type outcome struct {
		Status                       string
		Class                        int
		MissingServers, MissingTools []string
	}
	type checked struct {
		Content           []struct{ Text string }
		StructuredContent outcome
	}
	check := func(arguments object) harness.Message {
		return ask(t, server, modern, "tools/call", object{"name": "check_skill", "arguments": arguments})
	}
	for name, tc := range map[string]struct {
		tools []string
		want  outcome
		text  string
	}{
		"all there":    {[]string{"mcp__slack__post", "github.create_release"}, outcome{Status: "ready"}, "jira/get_issue: mentioned, missing"},
		"no tools":     {[]string{}, outcome{"missing", 404, []string{"slack", "github"}, []string{"github/create_release"}}, "connect and log in to these MCP servers, then check again: slack, github."},
		"tool missing": {[]string{"mcp__slack__post", "mcp__github__get_me"}, outcome{"missing", 403, nil, []string{"github/create_release"}}, "github/create_release: required, missing"},
		"not said":     {nil, outcome{Status: "unchecked"}, "with availableTools"},
	} {
		arguments := object{"skill": "release"}
		if tc.tools != nil {
			arguments["availableTools"] = tc.tools
		}
		got := decode[checked](t, check(arguments))
		if diff := cmp.Diff(tc.want, got.StructuredContent, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		harness.Contains(t, got.Content[0].Text, "release: "+tc.want.Status, tc.text, "references/gone.md", "Catalog revision: ",
			fmt.Sprintf("Digest: sha256:%x", sha256.Sum256([]byte(files["release/SKILL.md"]))))
	}
	harness.Contains(t, check(object{"skill": "needy", "availableTools": many[:100]}).Raw, `"status":"missing"`, `"missingServers":["server100"]`)
	harness.Contains(t, check(object{"skill": "repaired"}).Raw, `"status":"ready"`, `"rule":"yaml-unquoted"`, `"source":"folder"`)
	harness.Contains(t, check(object{"skill": "retired"}).Raw, `"deprecated":true`, "Use refund instead")
}
