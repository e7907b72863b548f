package pool

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// knownOriginals gives the original values that hold for the card that is in the slot.
func (n *node) knownOriginals(f *function) firmware.Values {
	was, is := f.remembered.GUID, f.Card.Chip.GUID
	if f.remembered.GUID = cmp.Or(is, was); was != "" && is != "" && was != is {
		n.list(Change{Port: f.name, Setting: "card", From: was, To: is})
		n.warn("has a replaced card", "The old card's original values are discarded.")
		return nil
	}
	// A parameter that the card hid until a step had loaded its prerequisite had its default before.
	originals := f.remembered.Originals
	hidden := maps.Clone(originals)
	maps.DeleteFunc(hidden, func(_ string, value int64) bool { return value != firmware.Hidden })
	return originals.Without(hidden).With(f.Rows.Defaults(hidden))
}

// findReverts finds the values that have left the configuration, and go back to their originals.
func (n *node) findReverts(ctx context.Context, f *function) error {
	recorded := n.knownOriginals(f)
	originals, restored, err := f.ToRestore(ctx, recorded, f.Rows.Stored(f.want.Only(recorded)), f.want)
	if err != nil {
		return err
	}
	if n.spec.portsOf(n.spec.Nodes[n.name]) == (Ports{}) && n.isOnRail(f.Card.Function, f.remembered) {
		// With neither a link type nor a layout, the ports keep what they have.
		maps.DeleteFunc(restored, func(name string, _ int64) bool { return f.Rows.OfStoredLayout(name) })
	}
	f.remembered.Originals = originals
	f.reverts = f.Rows.Visible(n.withinLayout(f, restored))
	return nil
}

// withinLayout drops the values of a port or a function that the card will no longer have, since nothing could show that it runs them.
// The layout is with the chip's first function, which is planned before the others.
func (n *node) withinLayout(f *function, restored firmware.Values) firmware.Values {
	i := slices.IndexFunc(n.functions, func(first *function) bool { return first.address == f.Card.Chip.Address() })
	if i < 0 || n.functions[i] == f {
		return f.Rows.WithoutRemovedPorts(restored, restored.With(f.want))
	}
	first := n.functions[i]
	goal := first.reverts.With(first.want)
	if count, set := goal[firmware.NumPFs]; set && int64(f.address.Function) >= count {
		return nil
	}
	return first.Rows.WithoutRemovedPorts(restored, goal)
}

// newOriginals gives what the card holds of the values that the pool's memory has no original of.
func (f *function) newOriginals() firmware.Values {
	found := f.Rows.Originals(f.Rows.WithValidBits(f.want).WithValidBitsOn())
	for name := range f.want.WithValidBitsOn() {
		if !f.Rows.Has(name) {
			found[name] = firmware.Hidden
		}
	}
	return found.Without(f.remembered.Originals)
}

func (f *function) changesOriginals() bool {
	return len(f.newOriginals())+len(firmware.Dropped(f.reverts, f.want)) > 0
}

// recordOriginals adds what the card stored before the pool first set each value, and drafts the note of that. Call readNotes first.
func (n *node) recordOriginals(ctx context.Context, f *function) {
	if !f.changesOriginals() {
		return
	}
	found := f.newOriginals()
	if len(found) > 0 && n.inheritsOriginals(ctx, f) {
		first, err := f.Card.FirstValues(ctx, n.host, n.host.OffHost(), found)
		if found = found.With(first); err != nil {
			n.warn("has a first backup that could not be read", fmt.Sprintf("%s: %s\n\nA restore goes back to what it stored at the takeover.", f.Card, err))
		}
	}
	f.remembered.Originals = found.With(f.noted.Only(found)).With(f.remembered.Originals)
	// A parameter that goes back leaves the note, so that it gets a new original if it returns.
	f.note = &originalsNote{f.remembered.GUID, f.noted.With(f.remembered.Originals).Without(firmware.Dropped(f.reverts, f.want))}
}

// inheritsOriginals reports a card that holds another resource's settings, so that only its first backup has the originals.
func (n *node) inheritsOriginals(ctx context.Context, f *function) bool {
	return n.spec.RestoreOnLeave && slices.ContainsFunc(f.remembered.things(f.Card.Chip), func(thing fleet.Thing) bool {
		mark := n.host.Marks.First(ctx, thing.Key)
		return mark.Excludes(n.pool.Memory.Token) && mark.ID != n.spec.markID()
	})
}

// settled is what to remember once the card runs its reverts.
func (f *function) settled() functionMemory {
	kept := f.remembered
	kept.Originals = kept.Originals.Without(firmware.Dropped(f.reverts, f.want))
	return kept
}
