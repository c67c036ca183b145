package git

import (
	"bytes"
	"context"
	"io"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/source/unpack"
)

// checkout writes the files of a commit. A submodule becomes an empty folder, and an LFS file its pointer.
type checkout struct {
	*store
	into     *unpack.Writer
	lfsFiles []lfsFile
	// saved lets the checkout be the base of the next.
	saved map[plumbing.Hash]savedObject
}

func (s *store) checkOut(ctx context.Context, commit plumbing.Hash, into *unpack.Writer) (*checkout, error) {
	if s.objects[commit].kind != plumbing.CommitObject && s.base.objects[commit].Kind != plumbing.CommitObject {
		return nil, unpack.Refuse("%s is not a commit; correct the ref in --source", commit)
	}
	c := &checkout{store: s, into: into, saved: map[plumbing.Hash]savedObject{}}
	text, err := c.readAndSave(commit, plumbing.CommitObject)
	if err != nil {
		return nil, err
	}
	return c, c.writeFolder(ctx, treeOf(text), "")
}

func treeOf(commit []byte) plumbing.Hash {
	firstLine, _, _ := bytes.Cut(commit, []byte("\n"))
	return plumbing.NewHash(strings.TrimPrefix(string(firstLine), "tree "))
}

func (c *checkout) readAndSave(hash plumbing.Hash, kind plumbing.ObjectType) ([]byte, error) {
	content, err := c.content(hash, kind)
	c.saved[hash] = savedObject{kind, content}
	return content, err
}

func (c *checkout) writeFolder(ctx context.Context, hash plumbing.Hash, folder string) error {
	listing, err := c.readAndSave(hash, plumbing.TreeObject)
	for err == nil && len(listing) > 0 {
		var entry treeEntry
		if entry, listing, err = nextEntry(listing); err == nil {
			err = c.writeEntry(ctx, entry, path.Join(folder, entry.name))
		}
	}
	return err
}

func (c *checkout) writeEntry(ctx context.Context, entry treeEntry, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	switch entry.mode {
	case filemode.Submodule:
		return c.into.Folder(name)
	case filemode.Dir:
		if err := c.into.Folder(name); err != nil {
			return err
		}
		return c.writeFolder(ctx, entry.hash, name)
	case filemode.Symlink:
		target, err := c.readAndSave(entry.hash, plumbing.BlobObject)
		if err != nil {
			return err
		}
		return c.into.Link(name, string(target))
	default:
		return c.writeFile(entry.hash, name, entry.mode == filemode.Executable)
	}
}

func (c *checkout) writeFile(hash plumbing.Hash, name string, executable bool) error {
	_, isSaved := c.base.objects[hash]
	blob, inPack := c.objects[hash]
	switch {
	case !inPack && !isSaved && c.base.has(hash):
		return c.base.writeFile(hash, name, executable, c.into)
	case blob.kind == plumbing.BlobObject && blob.size > source.MaxLFSPointerBytes:
		return c.into.File(name, executable, blob.size, io.NewSectionReader(c.file, blob.start, blob.size))
	}
	content, err := c.content(hash, plumbing.BlobObject)
	if err != nil {
		return err
	}
	if pointer, ok := source.ParseLFSPointer(content); ok {
		c.lfsFiles, c.saved[hash] = append(c.lfsFiles, lfsFile{pointer, name, executable}), savedObject{plumbing.BlobObject, content}
	}
	return c.into.File(name, executable, int64(len(content)), bytes.NewReader(content))
}

type treeEntry struct {
	mode filemode.FileMode
	name string
	hash plumbing.Hash
}

// nextEntry reads "MODE NAME\x00HASH".
func nextEntry(listing []byte) (entry treeEntry, rest []byte, err error) {
	head, rest, _ := bytes.Cut(listing, []byte{0})
	mode, name, _ := strings.Cut(string(head), " ")
	if entry.mode, err = filemode.New(mode); err != nil || len(rest) < len(entry.hash) {
		return entry, nil, errDamaged
	}
	// Git refuses these too. A ".git" folder could make git run commands for an
	// agent that works in the cached tree.
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") || strings.EqualFold(name, ".git") {
		return entry, nil, unpack.Refuse("it has an entry named %.200q, which git does not allow", name)
	}
	entry.name = name
	return entry, rest[copy(entry.hash[:], rest):], nil
}
