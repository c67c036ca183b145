package git

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"github.com/org/mcp-skills-server/internal/source/remote"
	"github.com/org/mcp-skills-server/internal/source/unpack"
)

func TestParse(t *testing.T) {
	for location, want := range map[string]string{
		"git+https://example.com/a/b.git":               "https example.com /a/b.git HEAD ",
		"git+https://example.com/a#release/1.x:/x/y/":   "https example.com /a release/1.x x/y",
		"git+https://example.com/a#:skills":             "https example.com /a HEAD skills",
		"git+ssh://git@example.com:2222/~me/a#main:.":   "ssh example.com:2222 ~me/a main ",
		"git+git@example.com:a/b.git#v1":                "ssh example.com a/b.git v1 ",
		"git+https://me:hunter2@example.com/a":          "MCP_SOURCE_TOKEN",
		"git+https://hunter2@example.com/a":             "MCP_SOURCE_TOKEN",
		"git+https://example.com/a?token=hunter2":       "MCP_SOURCE_TOKEN",
		"git+https://me:hunter2/x@example.com/a":        "malformed",
		"git+ssh://git@example.com:a/b.git":             "malformed",
		"git+example.com/a":                             "malformed",
		"git+file:///srv/a":                             "not supported",
		"git+https://example.com/a#main:skills/../../x": "not inside",
	} {
		parsed, err := Parse(location)
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join([]string{parsed.url.Scheme, parsed.Host(), parsed.url.Path, parsed.ref, parsed.Subfolder()}, " ")
		}
		if err == nil && got != want || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %q, want %q", location, got, want)
		}
	}
}

// testPack builds packs that git itself would not make.
type testPack struct {
	body  bytes.Buffer
	count uint32
}

func (p *testPack) raw(kind plumbing.ObjectType, base, content []byte) {
	p.count++
	size := len(content)
	head := byte(kind)<<4 | byte(size&0x0f)
	if size>>4 == 0 {
		p.body.WriteByte(head)
	} else {
		p.body.Write(binary.AppendUvarint([]byte{head | 0x80}, uint64(size>>4)))
	}
	p.body.Write(base)
	zipped := zlib.NewWriter(&p.body)
	_, _ = zipped.Write(content)
	_ = zipped.Close()
}

func (p *testPack) add(kind plumbing.ObjectType, content string) plumbing.Hash {
	p.raw(kind, nil, []byte(content))
	return plumbing.ComputeHash(kind, []byte(content))
}

func (p *testPack) delta(from, to string) plumbing.Hash {
	base := plumbing.ComputeHash(plumbing.BlobObject, []byte(from))
	p.raw(plumbing.REFDeltaObject, base[:], packfile.DiffDelta([]byte(from), []byte(to)))
	return plumbing.ComputeHash(plumbing.BlobObject, []byte(to))
}

func (p *testPack) commit(entries string) plumbing.Hash {
	return p.add(plumbing.CommitObject, "tree "+p.add(plumbing.TreeObject, entries).String()+"\n")
}

func (p *testPack) bytes() []byte {
	return append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), p.count), p.body.Bytes()...)
}

func listed(modeAndName string, hash plumbing.Hash) string {
	return modeAndName + "\x00" + string(hash[:])
}

func serving(commit plumbing.Hash, pack []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		lines := pktline.NewEncoder(w)
		switch r.URL.Path {
		case "/old/info/refs":
			http.Redirect(w, r, "/new/info/refs?"+r.URL.RawQuery, http.StatusMovedPermanently)
		case "/new/info/refs":
			w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
			_ = lines.EncodeString("# service=git-upload-pack\n", "", commit.String()+" HEAD\x00ofs-delta\n", commit.String()+" refs/heads/main\n", "")
		case "/new/git-upload-pack":
			w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
			_ = lines.EncodeString("NAK\n")
			_, _ = w.Write(pack)
		}
	}
}

// download fetches a repository that has been renamed.
func download(t *testing.T, server http.Handler) (dir string, err error) {
	t.Helper()
	listening := httptest.NewServer(server)
	defer listening.Close()
	parsed, err := Parse("git+" + listening.URL + "/old")
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := parsed.Resolve(t.Context(), remote.Credentials{}, t.TempDir())
	if err != nil {
		return "", err
	}
	defer resolved.Close()
	dir = t.TempDir()
	writer, err := unpack.NewWriter(dir, unpack.Limits{Bytes: 10_000, Entries: 50})
	if err != nil {
		t.Fatal(err)
	}
	return dir, errors.Join(resolved.Download(t.Context(), writer, t.TempDir()), writer.Close())
}

func TestDeltasMayComeBeforeTheirBases(t *testing.T) {
	first := strings.Repeat("a line of text\n", 20)
	var pack testPack
	last := pack.delta(first+"2", first+"23")
	pack.delta(first, first+"2")
	pack.add(plumbing.BlobObject, first)
	commit := pack.commit(listed("100644 file", last) + listed("160000 submodule", plumbing.ZeroHash))

	dir, err := download(t, serving(commit, pack.bytes()))
	if got, _ := os.ReadFile(filepath.Join(dir, "file")); err != nil || string(got) != first+"23" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadPacks(t *testing.T) {
	named := func(name string) func(*testPack) string {
		return func(p *testPack) string { return listed("100644 "+name, p.add(plumbing.BlobObject, "x")) }
	}
	for name, test := range map[string]struct {
		entries func(*testPack) string
		want    string
	}{
		"a name that climbs":  {named(".."), "git does not allow"},
		"a name with a slash": {named("../x"), "git does not allow"},
		"a .git entry":        {named(".Git"), "git does not allow"},
		"a missing blob":      {func(*testPack) string { return listed("100644 a", plumbing.ZeroHash) }, "damaged"},
		"a cut listing":       {func(*testPack) string { return "100644 a\x00short" }, "damaged"},
		"a missing base":      {func(p *testPack) string { return listed("100644 a", p.delta("absent", "b")) }, "damaged"},
		"a blob that inflates past the limit": {func(p *testPack) string {
			return listed("100644 a", p.add(plumbing.BlobObject, strings.Repeat("x", 10_001)))
		}, "--source-max-size"},
		"a delta that claims a terabyte": {func(p *testPack) string {
			base := p.add(plumbing.BlobObject, "x")
			p.raw(plumbing.REFDeltaObject, base[:], binary.AppendUvarint([]byte{1}, 1<<40))
			return ""
		}, "more than 100 MiB"},
		"folders that double at each level": {func(p *testPack) (entries string) {
			for range 40 {
				folder := p.add(plumbing.TreeObject, entries)
				entries = listed("40000 a", folder) + listed("40000 b", folder)
			}
			return entries
		}, "--source-max-files"},
	} {
		t.Run(name, func(t *testing.T) {
			var pack testPack
			commit := pack.commit(test.entries(&pack))
			if _, err := download(t, serving(commit, pack.bytes())); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

// A refusal would hold back this revision and all later ones, which a fetch with no base can take.
func TestALargeDeltaOnTheBaseIsNoRefusal(t *testing.T) {
	cached := plumbing.ComputeHash(plumbing.BlobObject, []byte("x"))
	var pack testPack
	pack.raw(plumbing.REFDeltaObject, cached[:], binary.AppendUvarint([]byte{1}, maxInMemoryBytes+1))
	objects, err := newStore(t.TempDir(), unpack.Limits{Bytes: 10_000, Entries: 50}, base{
		commit: plumbing.Hash{1}, objects: map[plumbing.Hash]savedObject{cached: {plumbing.BlobObject, []byte("x")}},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer objects.close()
	err = objects.readPack(t.Context(), bytes.NewReader(pack.bytes()))
	if _, refused := errors.AsType[*unpack.RefusedError](err); refused || !strings.Contains(fmt.Sprint(err), "too large") {
		t.Errorf("got %v, want an error after which the whole revision is fetched", err)
	}
}

func TestWrongAddresses(t *testing.T) {
	for status, want := range map[int]string{200: "does not answer as a git repository", 401: "refused the login", 404: "not found", 503: "HTTP 503"} {
		_, err := download(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", status) }))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("HTTP %d: got %v, want %q", status, err, want)
		}
	}
}

// A pack with any bytes changed yields the commit's true content, or an error.
func FuzzDamagedPack(f *testing.F) {
	text := strings.Repeat("a line of text\n", 20)
	var pack testPack
	pack.add(plumbing.BlobObject, text)
	commit := pack.commit(listed("100644 file", pack.delta(text, text+"!")))
	f.Add(pack.bytes())
	f.Fuzz(func(t *testing.T, damaged []byte) {
		dir, limits := t.TempDir(), unpack.Limits{Bytes: 10_000, Entries: 50}
		objects, err := newStore(dir, limits, base{})
		if err != nil {
			t.Fatal(err)
		}
		defer objects.close()
		writer, err := unpack.NewWriter(dir, limits)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = writer.Close() }()
		if objects.readPack(t.Context(), bytes.NewBuffer(damaged)) != nil {
			return
		}
		if _, err := objects.checkOut(t.Context(), commit, writer); err != nil {
			return
		}
		if got, _ := os.ReadFile(filepath.Join(dir, "file")); string(got) != text+"!" {
			t.Errorf("got %q", got)
		}
	})
}

func TestHostsGetTheUserNameThatTheyExpect(t *testing.T) {
	for _, tc := range []struct{ address, token, want string }{
		{"https://ana@bitbucket.org/team/skills.git", "ATCTT3x", "x-token-auth"},
		{"https://bitbucket.org/team/skills.git", "ATATT3x", "x-bitbucket-api-token-auth"},
		{"https://ana@bitbucket.org/team/skills.git", "ATBBx", "ana"},
		{"https://Org@dev.azure.com/org/project/_git/skills", "x", "Org"},
		{"https://org@org.visualstudio.com/project/_git/skills", "x", "org"},
		{"https://github.com/org/skills.git", "x", ""},
	} {
		if parsed, err := Parse("git+" + tc.address); err != nil || parsed.Username(tc.token) != tc.want {
			t.Errorf("%s: %+v, %v; want the user %q", tc.address, parsed, err, tc.want)
		}
	}
	if _, err := Parse("git+https://hunter2@dev.azure.com/org/project/_git/skills"); err == nil {
		t.Error("a token in the place of the organisation was accepted")
	}
}
