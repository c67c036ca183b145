package git

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/org/mcp-skills-server/internal/source/unpack"
)

// maxInMemoryBytes bounds what cannot be streamed: a delta, its base and its result.
// It is the largest file that GitHub accepts.
const maxInMemoryBytes = 100 << 20

// notInPack is the packOffset of an object that a thin pack takes from the base.
const notInPack = -1

var errDamaged = errors.New("the remote sent a damaged pack")

// extent is where some inflated bytes are in the store's file.
type extent struct{ start, size int64 }

type object struct {
	extent
	kind plumbing.ObjectType
	hash plumbing.Hash
	// packOffset is how deltas refer to it.
	packOffset int64
}

// deltaBase names the object that a delta changes, in one of two ways.
type deltaBase struct {
	packOffset int64
	hash       plumbing.Hash
}

// store inflates a pack into one temporary file, so that memory does not grow
// with the repository. Objects are found by the hash of what arrived, so a
// damaged one is never used.
type store struct {
	base   base
	file   *os.File
	out    *bufio.Writer
	size   int64
	limits unpack.Limits

	objects map[plumbing.Hash]object
	deltas  map[deltaBase][]object
}

func newStore(dir string, limits unpack.Limits, base base) (*store, error) {
	file, err := os.CreateTemp(dir, "objects")
	if err != nil {
		return nil, err
	}
	return &store{
		base: base, file: file, out: bufio.NewWriterSize(file, 64<<10), limits: limits,
		objects: map[plumbing.Hash]object{}, deltas: map[deltaBase][]object{},
	}, nil
}

func (s *store) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

func (s *store) readPack(ctx context.Context, pack io.Reader) error {
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	// Beside the entries there are the commit, its top folder and perhaps a tag.
	if err := s.limits.CheckEntries(int(count) - 3); err != nil {
		return err
	}
	var whole []object
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		added, err := s.add(header.Type, header.Offset, header.Length, func(w io.Writer) (int64, error) {
			written, _, err := scanner.NextObject(w)
			return written, err
		})
		if err != nil {
			return err
		}
		if header.Type.IsDelta() {
			on := deltaBase{packOffset: header.OffsetReference, hash: header.Reference}
			s.deltas[on] = append(s.deltas[on], added)
		} else {
			whole = append(whole, added)
		}
	}
	return s.applyDeltas(ctx, whole)
}

func (s *store) add(kind plumbing.ObjectType, packOffset, size int64, write func(io.Writer) (int64, error)) (object, error) {
	added := object{extent: extent{s.size, size}, kind: kind, packOffset: packOffset}
	s.size += size
	if err := s.limits.CheckBytes("the unpacked content", s.size); err != nil {
		return added, err
	}
	hasher := plumbing.NewHasher(kind, size)
	if written, err := write(io.MultiWriter(s.out, hasher)); err != nil {
		return added, err
	} else if written != size {
		return added, errDamaged
	}
	if !kind.IsDelta() {
		added.hash = hasher.Sum()
		s.objects[added.hash] = added
	}
	return added, nil
}

// applyDeltas works from each whole object to the deltas that build on it, so
// their order in the pack does not matter and a cycle is never entered.
func (s *store) applyDeltas(ctx context.Context, ready []object) error {
	for on := range s.deltas {
		if s.base.has(on.hash) {
			ready = append(ready, object{hash: on.hash, packOffset: notInPack})
		}
	}
	for len(ready) > 0 && len(s.deltas) > 0 {
		parent := ready[len(ready)-1]
		ready = ready[:len(ready)-1]
		for _, on := range []deltaBase{{packOffset: parent.packOffset}, {hash: parent.hash}} {
			for _, delta := range s.deltas[on] {
				if err := ctx.Err(); err != nil {
					return err
				}
				built, err := s.applyDelta(parent, delta)
				if err != nil {
					return err
				}
				ready = append(ready, built)
			}
			delete(s.deltas, on)
		}
	}
	if len(s.deltas) > 0 {
		return errDamaged
	}
	return s.out.Flush()
}

func (s *store) applyDelta(parent, delta object) (object, error) {
	original, err := s.read(parent.hash)
	if err != nil {
		return object{}, err
	}
	patch, err := s.bytes(delta.extent)
	if err != nil {
		return object{}, err
	}
	// A delta starts with the sizes of its base and its result.
	_, skip := binary.Uvarint(patch)
	if size, _ := binary.Uvarint(patch[max(skip, 0):]); size > maxInMemoryBytes {
		return object{}, s.base.tooLargeForMemory()
	}
	result, err := packfile.PatchDelta(original.Content, patch)
	if err != nil {
		return object{}, errDamaged
	}
	return s.add(original.Kind, delta.packOffset, int64(len(result)), func(w io.Writer) (int64, error) {
		written, err := w.Write(result)
		return int64(written), err
	})
}

// tooLargeForMemory is a refusal only without a base: in a whole revision, an edited file comes whole.
func (b base) tooLargeForMemory() error {
	if !b.commit.IsZero() {
		return errors.New("a changed file is too large to rebuild in memory")
	}
	return unpack.Refuse("it has a file of more than %d MiB that git sends as a delta; remove the file", maxInMemoryBytes>>20)
}

// read returns an object of the pack, or else of the base.
func (s *store) read(hash plumbing.Hash) (savedObject, error) {
	if found, ok := s.objects[hash]; ok {
		content, err := s.bytes(found.extent)
		return savedObject{found.kind, content}, err
	}
	if !s.base.has(hash) {
		return savedObject{}, errDamaged
	}
	return s.base.read(hash)
}

func (s *store) content(hash plumbing.Hash, kind plumbing.ObjectType) ([]byte, error) {
	found, err := s.read(hash)
	if err == nil && found.Kind != kind {
		return nil, errDamaged
	}
	return found.Content, err
}

func (s *store) bytes(at extent) ([]byte, error) {
	if at.size > maxInMemoryBytes {
		return nil, s.base.tooLargeForMemory()
	}
	if err := s.out.Flush(); err != nil {
		return nil, err
	}
	content := make([]byte, at.size)
	_, err := s.file.ReadAt(content, at.start)
	return content, err
}
