package downloads_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const workDir = ".mcp-skills-pull"

func pull(url, dir string, args ...string) harness.Command {
	return harness.Command{Args: append([]string{"pull", url, "--to", dir}, args...)}
}

func wantFailure(t *testing.T, command harness.Command, exit int, parts ...string) harness.Result {
	t.Helper()
	result := command.Run(t)
	harness.Equal(t, fmt.Sprint("the exit code of ", command.Args), result.Exit, exit)
	harness.Contains(t, result.Stdout+result.Stderr, parts...)
	return result
}

func TestPullAddsUpdatesAndRemoves(t *testing.T) {
	t.Parallel()
	source, dir := teamSkills(t), filepath.Join(t.TempDir(), "new", "skills")
	server := serve(t, source)
	first := pull(server.URL, dir).Run(t)
	harness.Contains(t, first.Stdout, "added     refund\n", ": 5 added\n")
	harness.Equal(t, "stderr, which is no terminal", first.Stderr, "")
	harness.Equal(t, "folders", namesIn(t, dir), []string{workDir, "audit", "odd", "payments-deploy", "platform-deploy", "refund"})
	harness.Equal(t, "files", filesIn(t, filepath.Join(dir, "refund")), refundFiles())
	harness.Equal(t, "the script's output", harness.Command{Path: filepath.Join(dir, "refund", "scripts", "run.sh")}.Output(t), "refunded\n")

	harness.Files{"refund/scripts/__pycache__/run.cpython-313.pyc": "left by running it", "refund/.DS_Store": ""}.WriteTo(t, dir)
	harness.Files{"payments/refund/scripts/run.sh": "#!/bin/sh\necho again\n"}.WriteTo(t, source)
	harness.Must(t, errors.Join(os.RemoveAll(filepath.Join(source, "audit")), os.RemoveAll(filepath.Join(source, "payments", "refund", "assets"))))
	rescan(t, server)
	harness.Contains(t, pull(server.Base+"/", dir).Output(t), "updated   refund\n", "withdrawn audit", "1 updated, 3 unchanged, 1 withdrawn")
	want := refundFiles()
	want["scripts/run.sh"] = "#!/bin/sh\necho again\n"
	delete(want, "assets/logo.bin")
	harness.Equal(t, "updated files", filesIn(t, filepath.Join(dir, "refund")), want)
	harness.Equal(t, "folders", namesIn(t, dir), []string{workDir, "odd", "payments-deploy", "platform-deploy", "refund"})
	harness.Equal(t, "the work folder, before its state file", slices.Delete(namesIn(t, filepath.Join(dir, workDir)), 2, 3), []string{".gitignore", "lock"})
	harness.Eventually(t, "only what changed to have been downloaded", func() bool { return server.Metrics(t).Sum("mcp_skills_file_reads_total") == 6 })
}

func TestPullTakesIDsNamesAndFolders(t *testing.T) {
	t.Parallel()
	server := serve(t, teamSkills(t))
	for reference, want := range map[string]string{
		"refund": "refund", "platform/deploy": "platform-deploy", "payments/": "payments-deploy refund", "équipe un/50% #1?": "odd",
	} {
		dir := t.TempDir()
		pull(server.Base, dir, reference, reference).Output(t)
		harness.Equal(t, reference, strings.Join(namesIn(t, dir)[1:], " "), want)
	}
	dir := t.TempDir()
	wantFailure(t, pull(server.Base, dir, "audit", "deploy", "refnud"), 1, "payments/deploy, platform/deploy", "Did you mean refund?")
	wantFailure(t, harness.Command{Args: []string{"pull", "skills.example.com"}}, 1, "http://", "--to is required")
	refused := wantFailure(t, pull(strings.Replace(server.Base, "//", "//me:s3cret@", 1), dir), 1, "MCP_TOKEN")
	harness.Lacks(t, refused.Stderr, "s3cret")
	wantFailure(t, pull(server.Base+"/skills/audit", dir), 3, "404", "not that of a page")
	wantFailure(t, pull(server.Base, harness.File(t, "file", "")), 2, "ERR_IO_404")
	harness.Equal(t, "what the mistakes left", namesIn(t, dir), nil)
}

func TestPullKeepsLocalEditsUnlessForced(t *testing.T) {
	t.Parallel()
	source := teamSkills(t)
	server := serve(t, source)
	write := func(name, content string) func(string) error {
		return func(dir string) error { return os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644) }
	}
	edits := map[string]func(dir string) error{
		"changed SKILL.md":        write("SKILL.md", "Mine."),
		"deleted assets/logo.bin": func(dir string) error { return os.Remove(filepath.Join(dir, "assets", "logo.bin")) },
		"changed scripts/run.sh":  func(dir string) error { return os.Chmod(filepath.Join(dir, "scripts", "run.sh"), 0o644) },
		"it was not pulled": func(dir string) error {
			return errors.Join(os.Remove(filepath.Join(dir, recordFile)), write("SKILL.md", "Mine.")(dir))
		},
		"its record is damaged":    write(recordFile, "<<<<<<< HEAD"),
		"its record has format 2":  write(recordFile, `{"version":2,"files":[]}`),
		"it holds refund from far": write(recordFile, `{"version":1,"server":"far","id":"refund","files":{"SKILL.md":{}}}`),
	}
	dirs := map[string]string{}
	for reason, edit := range edits {
		dirs[reason] = t.TempDir()
		pull(server.Base, dirs[reason], "refund").Output(t)
		harness.Must(t, edit(filepath.Join(dirs[reason], "refund")))
	}
	harness.Contains(t, pull(server.Base, dirs["changed SKILL.md"], "refund").Output(t), "kept      refund", "changed SKILL.md")

	want := refundFiles()
	want["new.md"] = "New."
	want.WriteTo(t, filepath.Join(source, "payments", "refund"))
	rescan(t, server)
	for reason, dir := range dirs {
		mine := filesIn(t, filepath.Join(dir, "refund"))
		wantFailure(t, pull(server.Base, dir, "refund", "audit"), 3, "ERR_IO_402", "refund: "+reason, "--force", "1 added, 1 refused")
		harness.Equal(t, reason, filesIn(t, filepath.Join(dir, "refund")), mine)
		forced := pull(server.Base, dir, "refund", "--force").Output(t)
		harness.Equal(t, reason+", set aside", setAside(t, forced), mine)
		harness.Equal(t, reason+", forced", filesIn(t, filepath.Join(dir, "refund")), want)
	}
}

func TestPullAdoptsACopyAndReadsARecordSavedOnWindows(t *testing.T) {
	t.Parallel()
	server, dir := serve(t, teamSkills(t)), t.TempDir()
	folder := filepath.Join(dir, "refund")
	refundFiles().WriteTo(t, folder)
	harness.Contains(t, pull(server.Base, dir, "refund").Output(t), "1 updated")
	record, err := os.ReadFile(filepath.Join(folder, recordFile))
	harness.Must(t, err)
	harness.Contains(t, string(record), `"version": 1`, `"id": "payments/refund"`, digest(script))
	harness.Files{recordFile: "\ufeff" + strings.ReplaceAll(string(record), "\n", "\r\n")}.WriteTo(t, folder)
	harness.Contains(t, pull(server.Base, dir, "refund").Output(t), "1 unchanged")
}

func TestPullNeverWritesThroughALink(t *testing.T) {
	t.Parallel()
	server, dir, outside := serve(t, teamSkills(t)), t.TempDir(), harness.Files{"SKILL.md": "Outside."}.Write(t)
	harness.Must(t, os.Symlink(outside, filepath.Join(dir, workDir)))
	wantFailure(t, pull(server.Base, dir, "--force"), 2, workDir+" is a link")
	harness.Must(t, os.Rename(filepath.Join(dir, workDir), filepath.Join(dir, "refund")))
	wantFailure(t, pull(server.Base, dir, "refund"), 3, "it is a link")
	pull(server.Base, dir, "refund", "--force").Output(t)
	harness.Equal(t, "pulled", filesIn(t, filepath.Join(dir, "refund")), refundFiles())
	harness.Equal(t, "outside", filesIn(t, outside), harness.Files{"SKILL.md": "Outside."})
}

func TestPullsIntoOneFolderTakeTurns(t *testing.T) {
	t.Parallel()
	server, dir := serve(t, teamSkills(t)), t.TempDir()
	a, b := pull(server.Base, dir).Start(t), pull(server.Base, dir).Start(t)
	harness.Equal(t, "exit codes", []int{a.Wait(t), b.Wait(t)}, []int{0, 0})
	harness.Contains(t, a.Stdout()+b.Stdout(), "5 added", "5 unchanged")
}

func TestAWaitingPullSaysSoAndCanBeInterrupted(t *testing.T) {
	t.Parallel()
	server, dir := serve(t, teamSkills(t)), t.TempDir()
	pull(server.Base, dir, "audit").Output(t)
	otherPull := flock.New(filepath.Join(dir, workDir, "lock"))
	harness.Must(t, otherPull.Lock())

	impatient, patient := pull(server.Base, dir).Start(t), pull(server.Base, dir).Start(t)
	impatient.WaitForLog(t, "Waiting for another pull into "+dir)
	patient.WaitForLog(t, "Waiting for another pull into "+dir)
	impatient.Signal(t, os.Interrupt)
	harness.Equal(t, "the exit code after Ctrl+C", impatient.Wait(t), 130)
	harness.Lacks(t, impatient.Stderr(), "ERR_")

	harness.Must(t, otherPull.Unlock())
	harness.Equal(t, "the exit code after waiting", patient.Wait(t), 0)
	harness.Contains(t, patient.Stdout(), "4 added, 1 unchanged")
}

func TestPullLogsInAndWaitsOutTheRateLimit(t *testing.T) {
	t.Parallel()
	server, token := guardedServer(t, teamSkills(t), "--rate-limit", "3")
	wantFailure(t, pull(server.Base, t.TempDir()), 3, "401", "MCP_TOKEN")
	command := pull(server.Base, t.TempDir())
	command.Env = []string{"MCP_TOKEN=" + token + "x"}
	harness.Lacks(t, wantFailure(t, command, 3, "401").Stderr, token)

	// The flag wins over the wrong token in the variable.
	file := harness.File(t, "token", "\ufeff"+token+"\r\n")
	command.Args = append(command.Args, "--token-file", file)
	harness.Contains(t, command.Output(t), "3 added")
	for _, variable := range []string{"MCP_TOKEN=" + token, "MCP_TOKEN_FILE=" + file} {
		command = pull(server.Base, t.TempDir(), "audit")
		command.Env = []string{variable}
		harness.Contains(t, command.Output(t), "1 added")
	}
	wantFailure(t, pull(server.Base, t.TempDir(), "--token-file", harness.File(t, "token", "\n")), 1, "it is empty")
}
