package tfx

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform.local/fabric/connectx/internal/base/printable"
	"terraform.local/fabric/connectx/internal/host/owner"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

const (
	// ledgerKey holds the device under which the resource's mark is kept, so that a destroy can remove it without the device.
	ledgerKey = "ledger"
	// foundInPlaceKey holds the resource's owner.Entry.Found, with commas.
	foundInPlaceKey = "found"
	// importKey holds the token of an import's mark, until the first update gives the resource one of its own.
	importKey = "import"
	// listedKey is set for an import that only makes a list's result, and so must leave no mark.
	listedKey = "listed"
)

// SharedValues are one resource's values on a switch or in UFM. Several resources can hold the same, and only the last one's destroy removes them.
type SharedValues struct {
	Fleet *fleet.Fleet
	// Device is a LedgerName, and Name what warnings call the device.
	Device, Name string
	Key          owner.Key
	ID           string
	Values       owner.Values
	// Adopted names the values that a create or an update finds set, and that the resource has not applied before.
	Adopted []string
}

func (v SharedValues) ledger() *owner.Ledger { return v.Fleet.Ledger(v.Device, v.Key) }

func tokenOf(ctx context.Context, private Private) string {
	return cmp.Or(load[string](ctx, private, ownerKey), load[string](ctx, private, importKey))
}

// Marks lists the marks that show who applied a value.
func (v SharedValues) Marks() []owner.Entry { return v.ledger().Seen() }

// RefuseShared is the error for a plan that adopts values which another state may hold. That state's destroy could not see this one.
func (v SharedValues) RefuseShared(what, why string) error {
	return fmt.Errorf("%s already has the values that this resource wants (%s). Another state may manage them, and its destroy would remove them: "+
		"%s, and this backup_dir has no owner mark for them.\n\n"+
		"If this resource was renamed, add a moved block, and if it is tainted, untaint it. Otherwise import it, with id %q; "+
		"if it is in this state already, forget it with `terraform state rm` and import it again. "+
		"If another state has the values, forget them there, with a removed block that has destroy = false, or `terraform state rm`",
		v.ID, what, why, v.ID)
}

// entry has the values after these changes, and no token.
func (v SharedValues) entry(ctx context.Context, private Private, changes map[string]string) owner.Entry {
	found := strings.Split(load[string](ctx, private, foundInPlaceKey), ",")
	return v.ledger().NewEntry(v.Values, v.Adopted, found, changes)
}

// BeginWrite records the values before they are written. If this run then saves no state, the next one can still adopt them.
func (v SharedValues) BeginWrite(ctx context.Context, private Private, pending map[string]string) {
	if slices.ContainsFunc(slices.Collect(maps.Keys(pending)), func(name string) bool { return v.Values[name] != "" }) {
		// Record warns of a directory that cannot be written.
		_ = v.ledger().Put(v.entry(ctx, private, pending))
	}
}

// RecordCreate is Record, and removes the marks that the create has superseded.
func (v SharedValues) RecordCreate(ctx context.Context, private Private, diagnostics *diag.Diagnostics, made map[string]string) {
	superseded := v.ledger().Superseded(v.Values, tokenOf(ctx, private), made)
	v.Record(ctx, private, diagnostics, made)
	v.ledger().Remove(superseded...)
}

// Record marks the values after an apply that made these changes.
func (v SharedValues) Record(ctx context.Context, private Private, diagnostics *diag.Diagnostics, made map[string]string) {
	entry := v.entry(ctx, private, made)
	if load[string](ctx, private, ledgerKey) != v.Device || load[string](ctx, private, importKey) != "" {
		v.Release(ctx, private)
	}
	token := cmp.Or(load[string](ctx, private, ownerKey), owner.NewToken())
	save(ctx, private, diagnostics, ownerKey, token)
	save(ctx, private, diagnostics, importKey, "")
	save(ctx, private, diagnostics, foundInPlaceKey, strings.Join(entry.Found, ","))
	v.put(ctx, private, diagnostics, token, entry)
	// This is the entry of BeginWrite.
	v.ledger().Remove(entry)
}

// RecordImport marks imported values, and warns of another resource that holds them.
func (v SharedValues) RecordImport(ctx context.Context, private Private, diagnostics *diag.Diagnostics) {
	if load[bool](ctx, private, listedKey) {
		return
	}
	token := owner.ImportToken()
	for _, other := range v.ledger().Others(v.Values, token) {
		Warn(diagnostics, v.Name, "has settings that another resource holds too", fmt.Sprintf(
			"Another resource (%s) holds values of %s, and only the last of the two destroys removes them. "+
				"To hand them over, forget that one with `terraform state rm`, and delete its mark: %s", other.Mark, v.ID, v.ledger().Path(other)))
	}
	save(ctx, private, diagnostics, importKey, token)
	v.ID = "an import of " + v.ID
	v.put(ctx, private, diagnostics, token, owner.Entry{Values: v.Values})
}

func (v SharedValues) put(ctx context.Context, private Private, diagnostics *diag.Diagnostics, token string, entry owner.Entry) {
	save(ctx, private, diagnostics, ledgerKey, v.Device)
	entry.Mark = owner.Mark{Token: token, ID: v.ID, Place: owner.Here()}
	if err := v.ledger().Put(entry); err != nil {
		Warn(diagnostics, v.Name, "has settings without an owner mark", fmt.Sprintf(
			"A destroy in another state cannot see that this one holds %s. Its mark could not be written %s.", v.ID, err))
	}
}

// Release removes the resource's mark.
func (v SharedValues) Release(ctx context.Context, private Private) {
	if v.Device = load[string](ctx, private, ledgerKey); v.Device != "" && v.Fleet != nil {
		v.ledger().Remove(owner.Entry{Mark: owner.Mark{Token: tokenOf(ctx, private)}})
	}
}

// Disown is Release for values that stay on the device, as in a replacement. An entry without a token lets the next resource adopt them.
func (v SharedValues) Disown(ctx context.Context, private Private) {
	if v.Device = cmp.Or(v.Device, load[string](ctx, private, ledgerKey)); v.Device != "" && v.Fleet != nil {
		v.ledger().Disown(v.entry(ctx, private, nil))
	}
	v.Release(ctx, private)
}

// ValuesToKeep lists the values that a destroy must leave, and warns of them.
func (v SharedValues) ValuesToKeep(ctx context.Context, private Private, diagnostics *diag.Diagnostics) []string {
	names := v.entry(ctx, private, nil).Found
	if len(names) > 0 {
		Warn(diagnostics, v.Name, "keeps settings that a destroyed resource did not write", fmt.Sprintf(
			"%s found %s set already, so that may be another state's, and its destroy leaves it. To remove it too, import the resource afresh, and destroy that.",
			v.ID, strings.Join(names, ", ")))
	}
	return append(names, v.HeldByOthers(ctx, private, diagnostics)...)
}

// HeldByOthers lists the values that another resource's mark has too, and warns that they stay.
// No planned attribute may depend on it, because marks can change between a plan and its repeat during apply.
func (v SharedValues) HeldByOthers(ctx context.Context, private Private, diagnostics *diag.Diagnostics) (names []string) {
	for _, other := range v.ledger().Others(v.Values, tokenOf(ctx, private)) {
		names = append(names, v.Values.Shared(other.Values)...)
		Warn(diagnostics, v.Name, "keeps settings that another resource holds too", fmt.Sprintf(
			"%s leaves %s to another resource (%s), even where the plan lists a removal. Only the last holder removes a value.\n\n"+
				"If that one is in no state, as after `terraform state rm` or an import that was only planned, delete its mark and plan again: %s\n"+
				"If this apply has run by then, import the resource afresh to remove what it left.",
			v.ID, printable.List(v.Values.Shared(other.Values), 8), other.Mark, v.ledger().Path(other)))
	}
	return names
}

// WarnOfOtherStates says that a destroy which writes cannot see states with another backup_dir.
func (v SharedValues) WarnOfOtherStates(diagnostics *diag.Diagnostics) {
	diagnostics.AddWarning("A destroy on a switch or in UFM sees only the states that share its backup_dir", fmt.Sprintf(
		"No mark there says that another resource holds what this plan removes of %s. "+
			"If a state that is applied elsewhere has imported it, forget this resource with `terraform state rm` instead.", v.ID))
}

// AnnounceTakeover shows that a resource adopts what is set already on a switch or in UFM.
// It reads no marks, since the plan during apply must repeat this one, perhaps with another backup_dir.
func AnnounceTakeover(diagnostics *diag.Diagnostics, pending map[string]string, device, id, what string) {
	pending[TakeoverKey] = "set already -> taken over: " + what
	Warn(diagnostics, device, "has settings that this plan takes over", id+" takes over "+what+", which was set already.\n\n"+
		"If another state holds the same values and shares this backup_dir, only the last of the two destroys removes them. "+
		"A destroy with another backup_dir cannot see this resource, so if a state there has imported them, forget them in it with `terraform state rm`. "+
		"If this is a renamed resource, add a moved block.\n\n"+
		"A destroy leaves a value that its resource found set, unless a mark says that this provider wrote it.\n\n"+
		"If a saved plan did not show this, its apply fails as inconsistent, with nothing written; plan again.")
}
