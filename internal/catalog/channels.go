package catalog

import (
	"maps"
	"slices"
)

// overlay returns the layers of a channel's snapshot: its own skills first, and then the main ones whose ids it lacks.
// A skill that the channel cannot serve, or has unchanged, stays the main one, which shares all that is derived from it.
// Of the channel's own sources the first with an id decides, so that one can hold a skill back from a pilot's branch.
func overlay(main *Snapshot, own, others []Layer) []Layer {
	var layers []Layer
	replaced, decided := map[string]bool{}, map[string]bool{}
	for _, layer := range own {
		layer.Entries = slices.DeleteFunc(slices.Clone(layer.Entries), func(entry Entry) bool {
			if entry.Skill == nil || entry.CopyOf != nil {
				return entry.Skill != nil && main.everything.servedFor(entry.ID) != nil
			}
			if decided[entry.ID] {
				return true
			}
			decided[entry.ID] = true
			if same := main.everything.ByID(entry.ID); same != nil && same.SameContent(entry.Skill) {
				return true
			}
			replaced[entry.ID] = true
			return false
		})
		layers = append(layers, layer)
	}
	for _, layer := range others {
		layer.Entries = slices.DeleteFunc(slices.Clone(layer.Entries), func(entry Entry) bool { return replaced[entry.ID] })
		layers = append(layers, layer)
	}
	return layers
}

// NewSnapshot merges the layers, of which the earlier win clashes. Those of a channel make a snapshot of their own,
// which View picks for that channel's callers. The snapshot remembers what has gone since previous, which may be nil.
func NewSnapshot(previous *Snapshot, layers ...Layer) *Snapshot {
	byChannel := map[string][]Layer{}
	for _, layer := range layers {
		byChannel[layer.Source.Channel] = append(byChannel[layer.Source.Channel], layer)
	}
	main := merge(previous, byChannel[""])
	for name, own := range byChannel {
		if name == "" {
			continue
		}
		if main.channels == nil {
			main.channels = map[string]*Snapshot{}
		}
		main.channels[name] = merge(previous.Channel(name), overlay(main, own, byChannel[""]))
	}
	return main
}

// Channel returns the snapshot that a channel's callers are served from. That is s itself for "" or a channel with no content.
func (s *Snapshot) Channel(name string) *Snapshot {
	if s != nil && s.channels[name] != nil {
		return s.channels[name]
	}
	return s
}

// Channels returns the sorted names of the channels that have content.
func (s *Snapshot) Channels() []string { return slices.Sorted(maps.Keys(s.channels)) }
