package mcpserver

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/catalog"
	ct "github.com/org/mcp-skills-server/internal/catalog/catalogtest"
	"github.com/org/mcp-skills-server/internal/rpc"
)

func TestChangesNameTheListsThatDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	files := ct.Files{}
	edit := func(i int) {
		name := fmt.Sprint("s", i/2)
		path := fmt.Sprintf("team%d/%s/SKILL.md", i%2, name)
		extra := []string{"", "", "disable-model-invocation: true\n", "user-invocable: false\n", "argument-hint: file\n"}[random.IntN(5)]
		files[path] = fmt.Sprintf("---\nname: %s\ndescription: Does %d.\n%s---\nStep %d.\n", name, random.IntN(2), extra, random.IntN(2))
		if random.IntN(6) == 0 {
			delete(files, path)
		}
	}
	// About as many are callable as are listed by themselves, so edits also cross that limit.
	const skills = autoLimitRemote*3/2 + 2
	for i := range skills {
		edit(i)
	}
	hidden := ct.Hiding{"team0/s1", "team1/s2"}
	service := newService(t, files, Options{Mode: ToolsAuto, Pins: []string{"s0", "s1"}})
	lists := func(view *catalog.View) [3][]byte {
		call := &Call{Caller: &auth.Caller{}, View: view, Version: versionStructured}
		tools, _ := service.listTools(call, "")
		prompts, _ := service.listPrompts(call, "")
		resources, _ := service.listResources(call, "")
		return [3][]byte{rpc.MustMarshal(tools), rpc.MustMarshal(prompts), rpc.MustMarshal(resources)}
	}
	old, seen := service.opts.Catalog.Current().View(hidden), map[Changed]bool{}
	for round := range 200 {
		edit(random.IntN([]int{6, skills}[round%2]))
		current := newService(t, files, Options{}).opts.Catalog.Current().View(hidden)
		before, after := lists(old), lists(current)
		want := Changed{Tools: !bytes.Equal(before[0], after[0]), Prompts: !bytes.Equal(before[1], after[1]), Resources: !bytes.Equal(before[2], after[2])}
		if got := service.Changes(old, current); got != want {
			t.Fatalf("round %d: got %+v, want %+v", round, got, want)
		}
		old, seen[want] = current, true
	}
	if len(seen) < 4 {
		t.Errorf("the edits made only these changes: %v", seen)
	}
}
