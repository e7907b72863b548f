package adapter

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

func refresh(ctx context.Context, host *fleet.Host, state model, saved *privateState, resp *resource.ReadResponse) error {
	common, diagnostics := state.stored(), &resp.Diagnostics
	want, err := common.lastWanted()
	if err != nil {
		return err
	}
	originals, err := common.originals()
	if err != nil {
		return err
	}
	observed, err := readCard(ctx, host, common, originals.With(saved.Restored).With(want))
	if err != nil {
		return err
	}
	owned(host, state, observed.Card.Function).RecordOwner(ctx, resp)

	if common.replacedBy(observed.Card.Chip) {
		tfx.Warn(diagnostics, host.Name, "has a replaced card", observed.Card.String()+" now has GUID "+observed.Card.Chip.GUID+
			", not "+common.CardGUID.ValueString()+". The old card's original_values are discarded.")
		originals, saved.Restored = observed.Rows.Visible(observed.Rows.Stored(want.Parameters().WithValidBitsOn())), nil
		common.BackupPath = types.StringNull()
		saved.Replaced = saved.Replaced.After(common.CardGUID.ValueString(), observed.Card.Chip.GUID)
	}
	// A parameter that an activation wrote, once its prerequisite was met, had its default before.
	originals = observed.Rows.Defaults(want.WithValidBitsOn()).Without(originals.WithValidBitsOn()).With(originals)
	if originals, err = observed.Card.RecoverOriginalBits(ctx, host, host.OffHost(), observed.Rows, originals, nil); err != nil {
		return err
	}
	common.OriginalValues = tfx.StringMap(originals.Formatted())
	common.CardFamily = tfx.OptionalString(observed.Card.Chip.Family.Name)
	if observed.Card.Chip.GUID != "" {
		common.CardGUID = types.StringValue(observed.Card.Chip.GUID)
	}

	for name, value := range saved.Restored {
		if row := observed.Rows[name]; !observed.Rows.Has(name) || row.Next != value || row.Current == value {
			delete(saved.Restored, name)
		}
	}
	saved.Running, saved.Drifted = recordRows(state, observed.Rows, want, saved.Restored), driftedNames(observed.Rows, want)
	if port, _ := state.port(); port != firmware.WholeChip {
		// Terraform has planned the chip's resource by now, if this one depends on it.
		declared, err := host.Claims.Want(ctx, observed.Card.Chip, nil)
		saved.OwnedByLayout = declared.Only(originals.With(want))
		return err
	}
	return nil
}

// recordRows sets the state from the rows, and returns what the card runs.
func recordRows(state model, rows firmware.Rows, want, restored firmware.Values) firmware.Values {
	want = rows.Resolve(want)
	stored := rows.Stored(want).With(rows.Waiting(want))
	fromCard(state, stored)
	state.stored().listResets(rows, nil)

	running := rows.Running(restored.With(want), nil)
	state.stored().predict(firmware.Assess(restored.With(stored), running))
	state.stored().ResetImpact()
	return running
}

// importSettings starts a state from what the card stores for the typed attributes.
func importSettings(ctx context.Context, r *tfx.Resource, state model, typed firmware.Values, resp *resource.ImportStateResponse) {
	common := state.stored()
	host := r.Host(common.HostModel)
	if host == nil {
		tfx.Invalid(&resp.Diagnostics, tfx.ErrUnconfigured)
		return
	}
	observed, err := readCard(ctx, host, common, typed)
	if err == nil && observed.Future {
		err = fmt.Errorf("%s exists only after its chip's split, so there is nothing to import", observed.Card)
	}
	if tfx.Failed(&resp.Diagnostics, "import the settings", host.Name, err) {
		return
	}
	stored := firmware.Values{}
	for name := range observed.Rows.Visible(typed) {
		stored[name] = observed.Rows[name].Next
	}
	if port, _ := state.port(); port != firmware.WholeChip && len(stored) == 0 {
		tfx.Failed(&resp.Diagnostics, "import the settings", host.Name, observed.Card.Check(observed.Rows, typed, nil))
		return
	}
	if port, _ := state.port(); port == firmware.WholeChip {
		layoutValues, err := importLayout(ctx, host, common, observed.Card)
		if tfx.Failed(&resp.Diagnostics, "import the settings", host.Name, err) {
			return
		}
		stored = stored.With(layoutValues)
	}
	common.Parameters, common.OriginalValues = types.MapNull(types.StringType), tfx.StringMap(stored.Formatted())
	common.Presets, common.ResetValues = types.SetNull(types.StringType), types.MapNull(types.StringType)
	common.SpectrumX, common.SpectrumXParameters = types.ObjectNull(tfx.SpectrumXTypes), types.MapNull(types.StringType)
	state.typedFromCard(stored)
	tfx.Invalid(&resp.Diagnostics, state.setDefaults(ctx, r, nil, resp.Private))
	setDerived(state)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

// importLayout gives the layout's parameters if the card is split into a named layout, and else nil.
func importLayout(ctx context.Context, host *fleet.Host, m *storedModel, card firmware.Card) (firmware.Values, error) {
	names := card.LayoutNames()
	if names == nil {
		return nil, nil
	}
	observed, err := readCard(ctx, host, m, names)
	if err != nil {
		return nil, err
	}
	if layout, named := firmware.MatchLayout(observed.Rows.Stored(names)); named && layout.Ports > 1 && card.CheckLayout(layout, observed.Rows) == nil {
		if observed, err = readCard(ctx, host, m, layout.Values()); err != nil {
			return nil, err
		}
		if values := layout.Values(); len(firmware.Differing(values, observed.Rows.Stored(values).With(observed.Rows.Waiting(values)))) == 0 {
			return values, nil
		}
	}
	return nil, nil
}
