package catalog

import (
	"maps"
	"slices"
	"weak"
)

// ChangedSince returns sorted ids among which is every skill that reads differently in old, or has another tool name.
// It reports false if the views have different rights, when any skill may. The ids are found once for each pair of
// snapshots, so they include those of hidden skills.
func (v *View) ChangedSince(old *View) (ids []string, ok bool) {
	if old.visibility.Key() != v.visibility.Key() {
		return nil, false
	}
	type key struct{ old weak.Pointer[Snapshot] }
	return Derive(v.snapshot.everything, key{weak.Make(old.snapshot)}, func() []string {
		changed, names := map[string]bool{}, map[string]bool{}
		for _, pair := range [][2]*Snapshot{{old.snapshot, v.snapshot}, {v.snapshot, old.snapshot}} {
			for _, s := range pair[0].skills {
				if i, kept := pair[1].byID[s.ID]; !names[s.Name] && (!kept || !s.SameContent(pair[1].skills[i])) {
					names[s.Name] = true
					for _, namesake := range slices.Concat(old.snapshot.byName[s.Name], v.snapshot.byName[s.Name]) {
						changed[namesake.ID] = true
					}
				}
			}
		}
		return slices.Sorted(maps.Keys(changed))
	}), true
}
