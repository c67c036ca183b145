package git

import (
	"crypto/sha1" //nolint:gosec // Git's names for objects, whose content passed collision detection when it arrived.
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/org/mcp-skills-server/internal/source/remote"
	"github.com/org/mcp-skills-server/internal/source/unpack"
)

const (
	objectsFile    = "git-objects.json"
	objectsVersion = 1
)

var errBaseDamaged = errors.New("the cached revision is damaged")

// savedObjects are what a checkout's files lack of its commit: the commit itself, its trees, the targets of links and
// LFS pointers. Their hashes are computed on reading, so a damaged one is never found.
type savedObjects struct {
	Version int           `json:"version"`
	Objects []savedObject `json:"objects"`
}

type savedObject struct {
	Kind    plumbing.ObjectType `json:"kind"`
	Content []byte              `json:"content"`
}

func saveObjects(dir string, objects map[plumbing.Hash]savedObject) error {
	saved := savedObjects{Version: objectsVersion}
	for _, object := range objects {
		saved.Objects = append(saved.Objects, object)
	}
	encoded, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, objectsFile), encoded, 0o600)
}

// base is a commit in the cache, whose objects the remote leaves out of the pack. The zero value has none.
type base struct {
	commit  plumbing.Hash
	tree    string
	objects map[plumbing.Hash]savedObject
	blobAt  map[string]plumbing.Hash
	pathOf  map[plumbing.Hash]string
	buffer  []byte
}

func openBase(cached remote.Base) (base, error) {
	encoded, err := os.ReadFile(filepath.Join(cached.Dir, objectsFile))
	if err != nil {
		return base{}, err
	}
	var saved savedObjects
	if json.Unmarshal(encoded, &saved) != nil || saved.Version != objectsVersion {
		return base{}, errBaseDamaged
	}
	b := base{
		commit: plumbing.NewHash(cached.Revision), tree: cached.Tree, buffer: make([]byte, 32<<10),
		objects: map[plumbing.Hash]savedObject{}, blobAt: map[string]plumbing.Hash{}, pathOf: map[plumbing.Hash]string{},
	}
	for _, object := range saved.Objects {
		b.objects[plumbing.ComputeHash(object.Kind, object.Content)] = object
	}
	return b, b.listFiles(treeOf(b.objects[b.commit].Content), "")
}

func (b base) listFiles(tree plumbing.Hash, folder string) (err error) {
	object := b.objects[tree]
	if object.Kind != plumbing.TreeObject {
		return errBaseDamaged
	}
	for listing := object.Content; err == nil && len(listing) > 0; {
		var entry treeEntry
		if entry, listing, err = nextEntry(listing); err != nil {
			return err
		}
		switch name := path.Join(folder, entry.name); entry.mode {
		case filemode.Dir:
			err = b.listFiles(entry.hash, name)
		case filemode.Submodule, filemode.Symlink:
		default:
			b.blobAt[name], b.pathOf[entry.hash] = entry.hash, name
		}
	}
	return err
}

func (b base) has(id plumbing.Hash) bool { return b.objects[id].Kind.Valid() || b.pathOf[id] != "" }

// read returns an object that the base has.
func (b base) read(id plumbing.Hash) (savedObject, error) {
	if object, ok := b.objects[id]; ok {
		return object, nil
	}
	file, info, err := b.openBlob(b.pathOf[id], id)
	if err != nil {
		return savedObject{}, err
	}
	defer func() { _ = file.Close() }()
	if info.Size() > maxInMemoryBytes {
		return savedObject{}, b.tooLargeForMemory()
	}
	content := make([]byte, info.Size())
	_, err = file.ReadAt(content, 0)
	return savedObject{plumbing.BlobObject, content}, err
}

// writeFile shares a file that has not moved. Others are copied, so that no two names in one tree are the same file.
func (b base) writeFile(id plumbing.Hash, name string, executable bool, into *unpack.Writer) error {
	from := name
	if b.blobAt[name] != id {
		from = b.pathOf[id]
	}
	file, info, err := b.openBlob(from, id)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if from == name {
		return into.Reuse(name, executable, file, info)
	}
	return into.File(name, executable, info.Size(), io.NewSectionReader(file, 0, info.Size()))
}

func (b base) openBlob(name string, id plumbing.Hash) (*os.File, fs.FileInfo, error) {
	return b.open(name, id.String(), func(size int64) hash.Hash {
		sum := sha1.New() //nolint:gosec // See the import.
		fmt.Fprintf(sum, "blob %d\x00", size)
		return sum
	})
}

// open fails unless the file has the digest, since an agent or a cleaner of old files may have changed it.
func (b base) open(name, digest string, newHash func(size int64) hash.Hash) (*os.File, fs.FileInfo, error) {
	name = filepath.Join(b.tree, name)
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil, errBaseDamaged
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, nil, errBaseDamaged
	}
	sum := newHash(info.Size())
	if _, err := io.CopyBuffer(sum, io.LimitReader(file, info.Size()), b.buffer); err != nil || fmt.Sprintf("%x", sum.Sum(nil)) != digest {
		_ = file.Close()
		return nil, nil, errBaseDamaged
	}
	return file, info, nil
}
