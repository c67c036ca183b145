package downloads_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// setAside returns, under their own names, the files of the folder that the output says were set aside.
func setAside(t *testing.T, output string) harness.Files {
	t.Helper()
	said := regexp.MustCompile(`set aside in (.*)`).FindStringSubmatch(output)
	if said == nil {
		t.Fatalf("nothing was set aside:\n%s", output)
	}
	files := harness.Files{}
	for name, content := range filesIn(t, said[1]) {
		if filepath.Base(name) == "SKILL.md" {
			t.Errorf("an agent could find %s in %s", name, said[1])
		}
		files[strings.TrimSuffix(name, ".saved")] = content
	}
	return files
}

// asReleased takes from a record what the first release did not write.
func asReleased(t *testing.T, folder string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder, recordFile))
	harness.Must(t, err)
	var record map[string]json.RawMessage
	harness.Must(t, json.Unmarshal(data, &record))
	delete(record, "folder")
	delete(record, "skillDigest")
	data, err = json.Marshal(record)
	harness.Must(t, errors.Join(err, os.WriteFile(filepath.Join(folder, recordFile), data, 0o644)))
}

func TestPullRemovesOnlyWhatItInstalled(t *testing.T) {
	t.Parallel()
	for _, released := range []bool{false, true} {
		source, dir := teamSkills(t), t.TempDir()
		server := serve(t, source)
		update := pull(server.Base, dir, "payments", "audit", "odd")
		update.Output(t)
		pull(serve(t, harness.Skills(t, "elsewhere")).Base, dir).Output(t)
		if released {
			asReleased(t, filepath.Join(dir, "audit"))
			asReleased(t, filepath.Join(dir, "refund"))
		}
		harness.Must(t, os.CopyFS(filepath.Join(dir, "my-audit"), os.DirFS(filepath.Join(dir, "audit"))))
		harness.Files{"mine/SKILL.md": "Mine.", "refund/out.csv": "1,2"}.WriteTo(t, dir)
		mine := filesIn(t, filepath.Join(dir, "refund"))
		harness.Must(t, errors.Join(os.RemoveAll(filepath.Join(source, "audit")), os.RemoveAll(filepath.Join(source, "payments"))))
		rescan(t, server)

		before := filesIn(t, dir)
		harness.Contains(t, pull(server.Base, dir, "payments", "audit", "--dry-run").Output(t), "3 withdrawn", "dry run")
		harness.Equal(t, "after a dry run", filesIn(t, dir), before)

		harness.Equal(t, "set aside", setAside(t, update.Output(t)), mine)
		harness.Equal(t, "folders", namesIn(t, dir), []string{workDir, "elsewhere", "mine", "my-audit", "odd"})
		harness.Contains(t, pull(server.Base, dir, "audit", "odd").Output(t), ": 1 unchanged\n")
	}
}

func TestPullRemovesNothingOnAnErrorOrAPartialCatalog(t *testing.T) {
	t.Parallel()
	g, dir := newGateway(t, serve(t, teamSkills(t))), t.TempDir()
	pull(g.URL, dir).Output(t)
	before := namesIn(t, dir)
	for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusInternalServerError} {
		g.answer("", status)
		wantFailure(t, pull(g.URL, dir), 3)
	}
	g.answer("", 0)
	g.point(t, serve(t, harness.Skills(t, "audit"), downSource(t)...))
	pull(g.URL, dir).Output(t)
	harness.Equal(t, "folders", namesIn(t, dir), before)
}

func TestPullRemovesABlockedSkillEditedOrNot(t *testing.T) {
	t.Parallel()
	skillDigest := readIndex(t, serve(t, teamSkills(t)), indexPath)["refund"].SkillDigest
	byID, byDigest := "{skills: ['*/refund'], reason: Leaks}", "{digests: ['"+skillDigest+"'], reason: Leaks}"
	for name, args := range map[string][]string{
		"by pattern":           append(policyBlocking(t, byID), "--skills-dir", teamSkills(t)),
		"by digest":            append(policyBlocking(t, byDigest), "--skills-dir", teamSkills(t)),
		"its source is down":   slices.Concat(policyBlocking(t, byDigest), downSource(t), []string{"--skills-dir", harness.Skills(t, "other")}),
		"every source is down": slices.Concat(policyBlocking(t, byID), downSource(t)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, dir := newGateway(t, serve(t, teamSkills(t))), t.TempDir()
			pull(g.URL, dir, "refund", "audit").Output(t)
			asReleased(t, filepath.Join(dir, "refund"))
			harness.Files{"refund/SKILL.md": "Mine."}.WriteTo(t, dir)
			g.point(t, harness.StartHTTP(t, args...))
			output := pull(g.URL, dir, "refund", "audit").Run(t).Stdout
			harness.Contains(t, output, "blocked   refund")
			harness.Equal(t, "the edit", setAside(t, output)["SKILL.md"], "Mine.")
			harness.Equal(t, "folders", namesIn(t, dir), []string{workDir, "audit"})
		})
	}
}

func TestABlockedCallerLosesEverySkillWhileASourceIsDown(t *testing.T) {
	t.Parallel()
	tokens, dir := filepath.Join(t.TempDir(), "tokens.yaml"), t.TempDir()
	token := harness.File(t, "token", harness.Command{Args: []string{"token", "create", "--tokens-file", tokens, "--subject", "leaver"}}.Output(t))
	policy := policyBlocking(t, "{skills: [unheard-of]}")
	server := serve(t, teamSkills(t), slices.Concat(policy, downSource(t), []string{"--tokens-file", tokens})...)
	update := pull(server.Base, dir, "--token-file", token)
	harness.Contains(t, update.Output(t), "5 added")
	blocked, err := os.ReadFile(policyBlocking(t, "{subjects: [leaver]}")[1])
	harness.Must(t, errors.Join(err, os.WriteFile(policy[1], blocked, 0o600)))
	harness.Eventually(t, "the skills to go", func() bool { return strings.Contains(update.Output(t), "5 blocked") })
	harness.Equal(t, "folders", namesIn(t, dir), []string{workDir})
}

func TestABlockChangesAnIndexWhoseSkillsStayTheSame(t *testing.T) {
	t.Parallel()
	policy := policyBlocking(t, "{skills: [first]}")
	server := serve(t, teamSkills(t), policy...)
	etag := server.Get(t, indexPath).Header.Get("ETag")
	next, err := os.ReadFile(policyBlocking(t, "{skills: [second]}")[1])
	harness.Must(t, errors.Join(err, os.WriteFile(policy[1], next, 0o600)))
	harness.Eventually(t, "the block", func() bool {
		return strings.Contains(server.Get(t, indexPath, "If-None-Match", etag).Body, `"skills":"second"`)
	})
}

func TestAScriptsOutputSurvivesUpdates(t *testing.T) {
	t.Parallel()
	source, dir := teamSkills(t), t.TempDir()
	server := serve(t, source)
	pull(server.Base, dir, "refund").Output(t)
	harness.Files{"refund/out/out.csv": "Mine."}.WriteTo(t, dir)
	harness.Files{"payments/refund/scripts/run.sh": "#!/bin/sh\n"}.WriteTo(t, source)
	rescan(t, server)
	harness.Lacks(t, pull(server.Base, dir, "refund").Output(t), "set aside")
	files := filesIn(t, filepath.Join(dir, "refund"))
	harness.Equal(t, "files", []string{files["scripts/run.sh"], files["out/out.csv"]}, []string{"#!/bin/sh\n", "Mine."})

	harness.Files{"payments/refund/out/out.csv": "The author's."}.WriteTo(t, source)
	rescan(t, server)
	harness.Equal(t, "set aside", setAside(t, pull(server.Base, dir, "refund").Output(t))["out/out.csv"], "Mine.")
	harness.Equal(t, "installed", filesIn(t, filepath.Join(dir, "refund"))["out/out.csv"], "The author's.")
}

func TestPullFollowsARename(t *testing.T) {
	t.Parallel()
	source, dir := harness.Skills(t, "team/old", "team/deploy", "other"), t.TempDir()
	server := serve(t, source)
	update := pull(server.Base, dir, "old", "team/deploy")
	update.Output(t)
	harness.Must(t, os.RemoveAll(filepath.Join(source, "team", "old")))
	harness.Files{
		"team/new/SKILL.md":   "---\nname: new\ndescription: New.\naliases: [old]\n---\nNew.\n",
		"ops/deploy/SKILL.md": harness.Skill("deploy", "Another.", "Another."),
	}.WriteTo(t, source)
	rescan(t, server)
	harness.Contains(t, update.Output(t), "renamed   old (now new)", "renamed   deploy (now team-deploy)")
	harness.Equal(t, "folders", namesIn(t, dir), []string{workDir, "new", "team-deploy"})
	harness.Contains(t, update.Output(t), ": 2 unchanged\n")
}

func TestAnUpdateWithNothingToDoTakesOneRequest(t *testing.T) {
	t.Parallel()
	server, dir := serve(t, teamSkills(t), "--log-format", "json"), filepath.Join(t.TempDir(), "skills")
	g := newGateway(t, server)
	harness.Contains(t, pull(g.URL, dir, "--dry-run").Output(t), "5 added")
	harness.Equal(t, "what a dry run made", namesIn(t, filepath.Dir(dir)), nil)
	harness.Equal(t, "what a dry run asked", g.take(""), []string{"index.json"})
	pull(g.URL, dir).Output(t)
	g.take("")
	harness.Contains(t, pull(g.URL, dir).Output(t), "5 unchanged")
	harness.Equal(t, "requests", g.take(""), []string{"index.json"})
	var index struct{ Revision string }
	harness.Must(t, json.Unmarshal([]byte(server.Get(t, indexPath).Body), &index))
	server.WaitForField(t, "client_revision", index.Revision)

	harness.Files{"refund/SKILL.md": "Mine."}.WriteTo(t, dir)
	harness.Must(t, os.RemoveAll(filepath.Join(dir, "audit")))
	harness.Contains(t, pull(g.URL, dir).Output(t), "1 added, 3 unchanged, 1 kept")
	harness.Contains(t, pull(g.URL, dir).Output(t), "4 unchanged, 1 kept", "changed SKILL.md")
}
