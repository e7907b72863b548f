package pool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/host/owner"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

func (n *node) ledger(end *farEnd) *owner.Ledger {
	return n.pool.Fleet.Ledger(end.device.LedgerName(), fleet.SettingsKey(end.Port))
}

// droppedKeys takes off each key that the pool has set and no longer does.
func (n *node) droppedKeys(end *farEnd) fabric.Settings {
	dropped := fabric.Settings{}
	for key := range end.applied {
		if end.values[key] == "" {
			dropped[key] = ""
		}
	}
	return dropped
}

// withoutHeldKeys leaves a dropped value to another resource that holds it too, along with the keys that go with it.
// Only the write asks, because marks can change between a plan and its repeat.
func (n *node) withoutHeldKeys(end *farEnd) fabric.Settings {
	want, dropped := end.want, owner.ValuesOf(end.config.Lookup(end.Port).Settings)
	maps.DeleteFunc(dropped, func(name, _ string) bool { value, managed := want[fabric.Key(name)]; return !managed || value != "" })
	for _, other := range n.ledger(end).Others(dropped, n.pool.Memory.Token) {
		held := dropped.Shared(other.Values)
		want, _ = want.Keeping(held)
		n.warn("keeps a switch setting that another resource holds too", fmt.Sprintf("%s keeps %s for %s. If that is in no state, delete its mark: %s",
			end, strings.Join(held, ", "), other.Mark, n.ledger(end).Path(other)))
	}
	return want
}

// ownFarEnd claims the port, lists a takeover, and refuses values that a state may hold whose destroy cannot see this pool.
func (n *node) ownFarEnd(ctx context.Context, end *farEnd) error {
	if n.pool.claims() && len(end.want) > 0 {
		// Each port has its own claimant, so that two names for one switch port collide within a node too.
		claimant := n.claimant()
		claimant.Token += " " + end.near.name
		things := []string{fleet.PortClaim(end.Port), fleet.SettingsClaim(end.config, end.Port)}
		if err := end.device.Claim(claimant, append(things, fleet.BridgeClaims(end.Port, end.want)...)...); err != nil {
			return err
		}
	}
	if adopted := end.config.Adopted(end.Port, end.values, end.applied); len(adopted) > 0 && !n.memory.Imported {
		if keys, why := end.device.MayBeShared(ctx, end.config, n.ledger(end).Seen(), end.Port, adopted); why != "" {
			return fmt.Errorf("it already has the values that the pool wants %v. Another state may manage them, and its destroy would remove them: "+
				"%s, and this backup_dir has no owner mark for them.\n\nTo adopt them, import the pool, with id %q; if it is in this state already, "+
				"forget it with `terraform state rm` first. If another state has the values, forget them there", keys, why, n.spec.Name)
		}
	}
	if keys := end.config.TakenOver(end.Port, end.want, end.applied); keys != "" {
		n.list(Change{Port: end.near.name, OnSwitch: true, Setting: ownerSetting, From: "set already", To: "taken over: " + keys})
	}
	return nil
}

// markFarEnd records that the pool holds the port's values. It comes before the write, so that a run that saves no state can adopt them.
func (n *node) markFarEnd(end *farEnd) {
	ledger, mark := n.ledger(end), n.mark()
	adopted := fabric.KeyNames(end.config.Adopted(end.Port, end.values, end.applied).Keys())
	entry := ledger.NewEntry(owner.ValuesOf(end.values), adopted, ledger.EntryOf(mark.Token).Found, end.listed.Pending)
	entry.Mark = mark
	superseded := ledger.Superseded(entry.Values, mark.Token, end.listed.Pending)
	// A first apply of this pool that failed has left these, and no state has their tokens.
	abandoned := slices.DeleteFunc(ledger.Entries(), func(e owner.Entry) bool { return e.Token == mark.Token || e.ID != mark.ID || e.Place != mark.Place })
	if err := ledger.Put(entry); err != nil {
		n.warn("has switch ports without an owner mark", fmt.Sprintf("A destroy in another state cannot see that the pool holds them. A mark could not be written %s.", err))
		return
	}
	ledger.Remove(slices.Concat(superseded, abandoned)...)
}

// releaseFarEnds gives up the switch ports that have left the node's entry. Their settings stay, for the next owner to adopt.
func (n *node) releaseFarEnds() {
	kept := map[string]farEndMemory{}
	for name, remembered := range n.memory.FarEnds {
		if slices.ContainsFunc(n.ports, func(p *port) bool { return p.farEnd.String() == name }) {
			kept[name] = remembered
			continue
		}
		_, port, _ := strings.Cut(name, "/")
		ledger := n.pool.Fleet.Ledger(remembered.Ledger, fleet.SettingsKey(port))
		ledger.Disown(ledger.EntryOf(n.pool.Memory.Token))
	}
	n.memory.FarEnds = kept
}
