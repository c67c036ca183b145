package search

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// A segment is closed at either limit. Small segments keep the memory of a
	// build low; large ones repeat less of the vocabulary.
	segmentDocuments = 1024
	segmentBytes     = 6 << 20
	// minSegmentShare is the part of a limit under which a segment is indexed
	// again with the next change, so that edits do not pile up tiny segments.
	minSegmentShare = 16
)

// A documentKey identifies one version of one skill or file.
type documentKey uint64

// A document is something to index. Its text is read only if no segment has its key.
type document struct {
	key documentKey
	// skill is a position in the snapshot, and owner is as in catalog.File.
	skill int32
	owner string
	read  func() (content, bool)
}

// An index is the segments that cover one set of documents. It is built in the
// background, and can be searched before it is complete.
type index struct {
	done chan struct{}

	mu       sync.Mutex
	segments []*segment
	// layout is set before done is closed.
	layout layout
}

// startIndex builds an index, reusing what it can of previous, which may be nil.
func startIndex(previous *index, list func() []document, built func(took time.Duration)) *index {
	x := &index{done: make(chan struct{})}
	go func() {
		defer close(x.done)
		var reusable []*segment
		if previous != nil {
			reusable, _ = previous.wait(context.Background())
		}
		start := time.Now()
		documents := list()
		x.build(reusable, documents)
		x.layout = newLayout(x.segments, documents)
		built(time.Since(start))
	}()
	return x
}

func (x *index) build(reusable []*segment, documents []document) {
	covered := make(map[documentKey]bool, len(documents))
	for _, d := range documents {
		covered[d.key] = false
	}
	for _, s := range reusable {
		if worthKeeping(s, covered) {
			for _, key := range s.keys {
				if _, wanted := covered[key]; wanted {
					covered[key] = true
				}
			}
			x.publish(s)
		}
	}
	b := newSegmentBuilder()
	for _, d := range documents {
		if covered[d.key] {
			continue
		}
		if c, ok := d.read(); ok {
			b.add(d.key, c)
		}
		if len(b.keys) >= segmentDocuments || b.bytes >= segmentBytes {
			x.publish(b.finish())
		}
		runtime.Gosched() // requests come first, even on one processor
	}
	if len(b.keys) > 0 {
		x.publish(b.finish())
	}
}

// worthKeeping reports whether a segment is large, and mostly still needed.
func worthKeeping(s *segment, covered map[documentKey]bool) bool {
	needed := 0
	for _, key := range s.keys {
		if done, wanted := covered[key]; wanted && !done {
			needed++
		}
	}
	large := len(s.keys) >= segmentDocuments/minSegmentShare || s.bytes >= segmentBytes/minSegmentShare
	return large && 2*needed > len(s.keys)
}

func (x *index) publish(s *segment) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.segments = append(x.segments, s)
}

// wait returns every segment, or those that exist when ctx ends.
func (x *index) wait(ctx context.Context) (segments []*segment, complete bool) {
	select {
	case <-x.done:
	case <-ctx.Done():
	}
	select {
	case <-x.done:
		complete = true
	default:
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clip(x.segments), complete
}
