package switches

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/host/owner"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// offlineValues describes a resource's values without reading the switch, which is enough to release their owner mark.
func (r *switchResource[M, P]) offlineValues(m model) tfx.SharedValues {
	ledgerKey := fleet.SettingsKey(portOf(m))
	if isBreakout(m) {
		ledgerKey = owner.KeyOf("split", portOf(m))
	}
	values := owner.ValuesOf(m.fields().stateSettings())
	return tfx.SharedValues{Fleet: r.Fleet, Name: m.common().Switch.ValueString(), Key: ledgerKey, ID: m.common().ID.ValueString(), Values: values}
}

func (r *switchResource[M, P]) valuesOn(device *fleet.Switch, m model) tfx.SharedValues {
	shared := r.offlineValues(m)
	shared.Device = device.LedgerName()
	return shared
}

// adopted has the values that the resource will come to own although they are in place.
func (c change) adopted(config *fabric.Config) fabric.Settings {
	return config.Adopted(portOf(c.plan), c.plan.fields().stateSettings(), c.private.applied(c.prior))
}

func (r *switchResource[M, P]) valuesToApply(device *fleet.Switch, config *fabric.Config, c change) tfx.SharedValues {
	shared := r.valuesOn(device, c.plan)
	shared.Adopted = fabric.KeyNames(c.adopted(config).Keys())
	return shared
}

// checkUnshared refuses a create or an update that would share values with a state whose destroy cannot see it.
func (r *switchResource[M, P]) checkUnshared(ctx context.Context, device *fleet.Switch, config *fabric.Config, c change) error {
	shared, port, adopted := r.valuesOn(device, c.plan), portOf(c.plan), c.adopted(config)
	if c.recreates || len(adopted) == 0 {
		return nil
	}
	if keys, why := device.MayBeShared(ctx, config, shared.Marks(), port, adopted); why != "" {
		return shared.RefuseShared(strings.Join(fabric.KeyNames(keys), ", "), why)
	}
	return nil
}

// checkSubPortsFree refuses to undo a split while a port's resource holds a setting that would go, or one with another backup_dir may.
// Only apply can tell: the ports that are destroyed along with the breakout have given up their marks by then.
func (r *switchResource[M, P]) checkSubPortsFree(ctx context.Context, device *fleet.Switch, config *fabric.Config, plan fabric.Plan) error {
	var held []string
	for _, loss := range plan.Lost {
		port, key := loss.Change, fabric.Key(loss.Setting)
		ledger := r.Fleet.Ledger(device.LedgerName(), fleet.SettingsKey(port))
		for _, entry := range ledger.Entries() {
			if entry.Token != "" && entry.Values[loss.Setting] != "" {
				held = append(held, fmt.Sprintf("\n  %s: %s, marked in %s", port, entry.Mark, ledger.Path(entry)))
			}
		}
		values := fleet.Unmarked(config, ledger.Seen(), port, fabric.Settings{key: config.Lookup(port).Settings[key]})
		delete(values, fabric.Breakout)
		if why, _ := device.MayBeManaged(ctx, config, port, values); why != "" {
			held = append(held, fmt.Sprintf("\n  %s: %s, with no owner mark in this backup_dir; %s", port, key, why))
		}
	}
	if len(held) == 0 {
		return nil
	}
	slices.Sort(held)
	return fmt.Errorf("undoing the split would remove settings that a connectx_switch_port may still hold:%s\n\n"+
		"Nothing was written. Destroy those resources first, in their own state or with -target; if this run has destroyed them since, apply again. "+
		"If no state has such a resource, delete its mark, and import the port and destroy it, or take the settings off by hand. "+
		`To leave the split on the switch, first apply on_destroy = "keep" on the breakout. If the breakout was renamed, add a moved block`,
		strings.Join(slices.Compact(held), ""))
}
