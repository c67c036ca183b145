//go:build e2e

package sources_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// gitKey signs with the real git.
type gitKey struct {
	// config goes before git's command.
	config []string
	// listed is its entry among the signers, and fingerprint is how it is named.
	listed, fingerprint string
}

func sshSigner(t *testing.T, name, options string) gitKey {
	t.Helper()
	key := newSSHKey(t, "ed25519", "")
	return gitKey{
		config: []string{"-c", "gpg.format=ssh", "-c", "user.signingkey=" + key},
		listed: name + " " + options + " " + readFile(t, key+".pub"), fingerprint: strings.Fields(run(t, "ssh-keygen", "-lf", key))[1],
	}
}

func pgpSigner(t *testing.T, name string) gitKey {
	t.Helper()
	// The agent's socket needs a short path.
	home, err := os.MkdirTemp("", "gpg") //nolint:usetesting // See above.
	harness.Must(t, err)
	gpg := func(args ...string) string {
		return run(t, "gpg", append([]string{"--homedir", home, "--batch", "--passphrase", ""}, args...)...)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) }) // The agent ends with its folder.
	gpg("--quick-generate-key", name, "ed25519", "sign", "never")
	program := harness.File(t, "gpg", "#!/bin/sh\nexec "+harness.Tool(t, "gpg")+" --homedir "+home+` "$@"`+"\n")
	harness.Must(t, os.Chmod(program, 0o700))
	_, fingerprint, _ := strings.Cut(gpg("--with-colons", "--list-keys"), "fpr:::::::::")
	return gitKey{config: []string{"-c", "gpg.program=" + program, "-c", "user.signingkey=" + name}, listed: gpg("--armor", "--export") + "\n", fingerprint: fingerprint[:40]}
}

func (g gitServer) publishSigned(t *testing.T, key gitKey, body, branch string) string {
	t.Helper()
	files{"skills/deploy/SKILL.md": skillText("deploy", body)}.replace(t, g.work)
	g.git(t, "add", "--all")
	g.git(t, slices.Concat(key.config, []string{"commit", "-S", "--allow-empty", "--message=Publish\n\ngpgsig is only a word here"})...)
	g.git(t, "push", "--force", g.bare, "HEAD:refs/heads/"+branch)
	return g.git(t, "rev-parse", "HEAD")
}

func waitForUnsigned(t *testing.T, server *harness.Server, cause string) {
	t.Helper()
	harness.Eventually(t, "the refusal: "+cause, func() bool {
		return server.Metrics(t).Sum("mcp_skills_source_unsigned") == 1 && strings.Contains(server.Stderr(), cause)
	})
}

func rewrite(t *testing.T, file, content string) {
	t.Helper()
	harness.Must(t, os.WriteFile(file+".new", []byte(content), 0o600))
	harness.Must(t, os.Rename(file+".new", file))
}

func TestOnlyASignersCommitIsServed(t *testing.T) {
	t.Parallel()
	ana, bo := sshSigner(t, "ana@example.com", `namespaces="git"`), pgpSigner(t, "Bo <bo@example.com>")
	expired, stranger, pgpStranger := sshSigner(t, "old@example.com", `valid-before="20200101Z"`), sshSigner(t, "x", ""), pgpSigner(t, "x@example.com")
	g := newGitServer(t, "--source-poll-interval", "100ms", "--audit-required", "--log-format", "json")

	// A copy that was cached before there were signers does not count.
	server := g.HTTP(t)
	waitToServe(t, server, "deploy", "First.")
	server.Stop(t)
	signers := harness.File(t, "signers", "\ufeff# Release managers\r\n"+ana.listed+expired.listed+strings.ReplaceAll(bo.listed, "\n", "\r\n"))
	g.Env = append(g.Env, "MCP_SOURCE_SIGNERS_FILE="+signers)
	server = g.HTTP(t)
	waitForUnsigned(t, server, "is not signed")
	if status := server.Get(t, "/readyz").Status; status != http.StatusServiceUnavailable {
		t.Errorf("with nothing signed, /readyz gave %d", status)
	}

	byAna := g.publishSigned(t, ana, "By Ana.", "main")
	gitLabWebhook(t, server)
	waitToServe(t, server, "deploy", "By Ana.")
	signer := "ana@example.com (" + ana.fingerprint + ")"
	harness.Contains(t, harness.Text(harness.CallTool(t, server.Connect(t), "check_skill", harness.Object{"skill": "deploy"})), "Signed by: "+signer)
	harness.Contains(t, server.Get(t, "/skills/deploy").Body, "Signed by", "ana@example.com")
	harness.Contains(t, server.WaitForField(t, "signer", signer), byAna)

	for _, key := range []gitKey{stranger, expired, pgpStranger} {
		g.publishSigned(t, key, "Not allowed.", "main")
		gitLabWebhook(t, server)
		waitForUnsigned(t, server, key.fingerprint)
		harness.Contains(t, read(t, server, "deploy/SKILL.md"), "By Ana.")
	}

	// A signature that is moved to other content signs nothing.
	forged := strings.Replace(g.git(t, "cat-file", "commit", byAna), g.git(t, "rev-parse", byAna+"^{tree}"), g.git(t, "rev-parse", "HEAD^{tree}"), 1)
	g.git(t, "push", "--force", g.bare, g.git(t, "hash-object", "-w", "-t", "commit", harness.File(t, "commit", forged+"\n"))+":main")
	gitLabWebhook(t, server)
	waitForUnsigned(t, server, "does not match the content")

	g.publishSigned(t, bo, "By Bo.", "main")
	gitLabWebhook(t, server)
	waitToServe(t, server, "deploy", "By Bo.")

	rewrite(t, signers, bo.listed)
	g.git(t, "push", "--force", g.bare, byAna+":main")
	gitLabWebhook(t, server)
	waitForUnsigned(t, server, ana.fingerprint+", which is not among")
	harness.Contains(t, read(t, server, "deploy/SKILL.md"), "By Bo.")

	// The cache serves a signed revision through an outage, until its signer goes. An empty list trusts nobody.
	server.Stop(t)
	g.set(down)
	server = g.HTTP(t)
	waitToServe(t, server, "deploy", "By Bo.")
	rewrite(t, signers, "")
	gitLabWebhook(t, server)
	harness.Eventually(t, "the revision to go", func() bool { return server.Metrics(t).Sum("mcp_skills_loaded") == 0 })
	server.Stop(t)
	server = g.HTTP(t)
	waitForStale(t, server, 1)
	if loaded := server.Metrics(t).Sum("mcp_skills_loaded"); loaded != 0 {
		t.Errorf("after a restart, %v skills of a removed signer are served", loaded)
	}
}

func TestAMistakeAmongTheSignersUndoesNoRemoval(t *testing.T) {
	t.Parallel()
	ana, bo := sshSigner(t, "ana@example.com", ""), sshSigner(t, "bo@example.com", "")
	g := newGitServer(t, "--source-poll-interval", "100ms")
	signers := harness.File(t, "signers", ana.listed+bo.listed)
	g.Env = append(g.Env, "MCP_SOURCE_SIGNERS_FILE="+signers)
	g.publishSigned(t, ana, "By Ana.", "main")
	server := g.HTTP(t)
	waitToServe(t, server, "deploy", "By Ana.")

	rewrite(t, signers, "-----BEGIN PGP PUBLIC KEY BLOCK-----\n"+ana.listed)
	waitForStale(t, server, 1)
	harness.Contains(t, read(t, server, "deploy/SKILL.md"), "By Ana.")

	for _, remove := range []func(){
		func() { rewrite(t, signers, bo.listed+"ssh-ed25519 cut-off\n") },
		func() { harness.Must(t, os.Remove(signers)) },
	} {
		remove()
		gitLabWebhook(t, server)
		harness.Eventually(t, "the revision to go", func() bool { return server.Metrics(t).Sum("mcp_skills_loaded") == 0 })
		rewrite(t, signers, ana.listed)
		gitLabWebhook(t, server)
		waitToServe(t, server, "deploy", "By Ana.")
	}
}

func TestASignedTagVouchesForItsCommit(t *testing.T) {
	t.Parallel()
	for _, key := range []gitKey{sshSigner(t, "ana@example.com", ""), pgpSigner(t, "bo@example.com")} {
		g := newGitServer(t)
		g.Args[1], g.Env = g.location+"#live:skills", append(g.Env, "MCP_SOURCE_1_SIGNERS="+key.listed)
		g.git(t, "tag", "--annotate", "--message=Release", "live")
		g.git(t, "push", "--tags", g.bare)
		server := g.HTTP(t)
		waitForUnsigned(t, server, "is not signed")
		g.git(t, slices.Concat(key.config, []string{"tag", "--force", "--sign", "--message=Release", "live"})...)
		g.git(t, "push", "--force", "--tags", g.bare)
		gitLabWebhook(t, server)
		waitToServe(t, server, "deploy", "First.")
	}
}

func TestAChannelNeedsItsSourcesSigners(t *testing.T) {
	t.Parallel()
	ana, stranger := sshSigner(t, "ana@example.com", ""), sshSigner(t, "x", "")
	g := newGitServer(t)
	g.Env = append(g.Env, "MCP_SOURCE_1_SIGNERS="+ana.listed, "MCP_SOURCE_2_SIGNERS="+stranger.listed)
	g.publishSigned(t, ana, "Main.", "main")
	g.publishSigned(t, stranger, "Pilot.", "pilot")

	folder := harness.Command{Args: append(slices.Clone(g.Args), "--channel", "pilot="+harness.Skills(t, "deploy")), Env: g.Env}.Run(t)
	harness.Contains(t, folder.Stderr, "cannot be signed")

	g.Args = append(g.Args, "--channel", "pilot="+g.location+"#pilot:skills")
	server := g.HTTP(t)
	waitForUnsigned(t, server, stranger.fingerprint)
	if status := server.Get(t, "/readyz").Status; status != http.StatusServiceUnavailable {
		t.Errorf("with a channel that has no content, /readyz gave %d", status)
	}
	g.publishSigned(t, ana, "Signed pilot.", "pilot")
	gitLabWebhook(t, server)
	harness.Eventually(t, "readiness", func() bool { return server.Get(t, "/readyz").Status == http.StatusOK })
}

func TestAChannelInsideAPrefixTrustsOnlyThatSourcesSigners(t *testing.T) {
	t.Parallel()
	ana, other := sshSigner(t, "ana@example.com", ""), sshSigner(t, "x", "")
	g := newGitServer(t)
	g.publishSigned(t, ana, "Main.", "main")
	g.publishSigned(t, other, "Sandbox.", "sandbox")
	g.Args[1] = "team=" + g.Args[1]
	g.Args = append(g.Args, "--source", "sandbox="+g.location+"#sandbox:skills", "--channel", "held=team/deploy="+g.location+"#sandbox:skills/deploy")
	g.Env = append(g.Env, "MCP_SOURCE_TOKEN="+password, "MCP_SOURCE_1_SIGNERS="+ana.listed, "MCP_SOURCE_2_SIGNERS="+other.listed)
	waitForUnsigned(t, g.HTTP(t), other.fingerprint+", which is not among")
}

func TestSignersForAServerAreRefused(t *testing.T) {
	t.Parallel()
	result := harness.Command{
		Args: []string{"--source", "http://" + harness.FreeAddress(t), "--cache-dir", t.TempDir()},
		Env:  []string{"MCP_SOURCE_SIGNERS=" + sshSigner(t, "ana@example.com", "").listed},
	}.Run(t)
	harness.Contains(t, result.Stderr, "sends no signatures", "Set the signers on that server")
}

func TestOnlyAnArtifactThatCosignSignedIsServed(t *testing.T) {
	t.Parallel()
	r, dir := newRegistry(t), harness.Files{}.Write(t)
	harness.Files{"config.json": dockerConfig(r.direct)}.WriteTo(t, dir)
	cosign := func(args ...string) {
		t.Helper()
		harness.Command{Path: harness.Tool(t, "cosign"), Args: args, Dir: dir, Env: []string{"COSIGN_PASSWORD=", "DOCKER_CONFIG=" + dir, "HOME=" + dir}}.Output(t)
	}
	cosign("generate-key-pair", "--output-key-prefix", "release")
	cosign("generate-key-pair", "--output-key-prefix", "stranger")
	cosign("signing-config", "create", "--out", "offline.json")
	publish := func(body string) string {
		return r.direct + "/team/skills@" + r.orasPush(t, files{"deploy/SKILL.md": skillText("deploy", body)})
	}
	sign := func(key, artifact string) {
		cosign("sign", "-y", "--allow-http-registry", "--key", key+".key", "--signing-config", "offline.json", artifact)
	}

	first := publish("First.")
	command := harness.Command{
		Args: []string{"--source", r.location(), "--cache-dir", t.TempDir(), "--source-ca-file", r.caFile, "--source-poll-interval", "200ms"},
		Env:  []string{"MCP_SOURCE_USERNAME=" + username, "MCP_SOURCE_TOKEN=" + password, "MCP_SOURCE_SIGNERS_FILE=" + filepath.Join(dir, "release.pub")},
	}
	server := command.HTTP(t)
	waitForUnsigned(t, server, "is not signed")
	sign("release", first)
	waitToServe(t, server, "deploy", "First.")

	second := publish("Second.")
	sign("stranger", second)
	waitForUnsigned(t, server, "which is not among the signers")
	harness.Contains(t, read(t, server, "deploy/SKILL.md"), "First.")
	cosign("sign", "-y", "--allow-http-registry", "--key", "release.key", "--use-signing-config=false", "--tlog-upload=false", "--new-bundle-format=false", second)
	waitToServe(t, server, "deploy", "Second.")

	server.Stop(t)
	sign("release", publish("Third."))
	r.attachFirst(t, 40)
	waitToServe(t, command.HTTP(t), "deploy", "Third.")
}
