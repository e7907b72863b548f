package switches

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// OnRead shows what the switch is set to run for the keys in the state.
func (r *switchResource[M, P]) OnRead(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state P = new(M)
	if resp.Diagnostics.Append(req.State.Get(ctx, state)...); resp.Diagnostics.HasError() {
		return
	}
	name, before := state.common().Switch.ValueString(), tfx.LoadPrivateState[privateState](ctx, req.Private)
	stored := privateState{Applied: before.applied(state), Imported: before.Imported, Unsaved: before.Unsaved}
	if r.Fleet == nil {
		tfx.WarnNotRefreshed(&resp.Diagnostics, name)
	} else {
		device, config, err := r.readSwitch(ctx, state)
		if tfx.Failed(&resp.Diagnostics, "read the configuration", name, err) {
			return
		}
		// A sub-port is gone once its split is undone. Any other missing port stays in the state.
		if config.IsMissingSubPort(portOf(state)) {
			resp.State.RemoveResource(ctx)
			return
		}
		// What is unsaved on an imported port is someone else's, and an import changes nothing.
		if !stored.Imported {
			stored.UnsavedKeys, err = device.Unsaved(ctx, portOf(state))
		}
		if err != nil {
			tfx.Warn(&resp.Diagnostics, name, "may have settings that are not saved", "The plan cannot show them: "+err.Error())
		}
		port, held := config.Lookup(portOf(state)), state.fields().stateSettings()
		// A key that was removed without a save is about to leave the state, so remember that a save is due.
		stored.Unsaved = stored.Unsaved || slices.ContainsFunc(stored.UnsavedKeys, func(key fabric.Key) bool { return held[key] != "" && port.Settings[key] == "" })
		if portOf(state) == fabric.BGP {
			warnLostSessions(ctx, device, name, &resp.Diagnostics)
		}
		observe(state, config)
		stored.AllHosts = observeFarEnds(ctx, device, config, state)
		observed := port.Settings.With(nil)
		stored.Observed, stored.Dormant = &observed, port.Dormant
		if isBreakout(state) {
			stored.Cage = new(config.CageSettings(portOf(state)))
		}
	}
	state.common().predict(impact.None, nil)
	tfx.SavePrivateState(ctx, resp.Private, &resp.Diagnostics, stored)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

var _ tfx.DestroyRefresher = (*portResource)(nil)

// ReadForDestroy prepares a reset, which may take off only what a refresh has seen.
func (r *switchResource[M, P]) ReadForDestroy(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	if tfx.OnDestroy(ctx, req.State) != keepOnDestroy {
		r.OnRead(ctx, req, resp)
	}
}

// observe copies the switch's value into each attribute that differs. Those that mean the same keep their spelling.
func observe(state model, config *fabric.Config) {
	name := portOf(state)
	if _, exists := config.Ports[name]; !exists && state.port() != nil {
		return
	}
	for key, value := range state.fields().stateSettings() {
		if !config.Runs(name, key, value) {
			setField(state, key, config.ConfigValue(name, key))
		}
	}
	state.setOutputs(config)
}

// OnImport starts a state with all that the switch has set, and Read follows.
func (r *switchResource[M, P]) OnImport(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	var state P = new(M)
	name, port, _ := strings.Cut(strings.TrimSpace(req.ID), "/")
	err := tfx.CheckHost(name)
	switch {
	case err != nil:
	case state.port() == nil && port != "":
		err = fmt.Errorf(`%q is not an import id such as "leaf-01": this resource is the whole switch's`, req.ID)
	case state.port() != nil && port == "":
		err = fmt.Errorf(`%q is not an import id such as "leaf-01/swp1" or "ib-leaf-01/1/5"`, req.ID)
	case state.port() != nil:
		port, err = fabric.ParsePort(port)
		*state.port() = types.StringValue(port)
	}
	if tfx.Invalid(&resp.Diagnostics, err) {
		return
	}
	state.common().Switch, state.common().FarEnds = types.StringValue(name), tfx.FarEnds(nil)
	setID(state)

	device, config, err := r.readSwitch(ctx, state)
	if err == nil {
		err = importSettings(ctx, state, config)
	}
	if tfx.Failed(&resp.Diagnostics, "import the settings", name, err) {
		return
	}
	state.setOutputs(config)
	state.common().predict(impact.None, nil)
	imported := fabric.Settings{}
	for key := range state.fields().stateSettings() {
		imported[key] = config.ConfigValue(portOf(state), key)
	}
	shared := r.valuesOn(device, state)
	if why, recorded := device.MayBeManaged(ctx, config, portOf(state), fleet.Unmarked(config, shared.Marks(), portOf(state), imported)); recorded {
		tfx.Warn(&resp.Diagnostics, name, "has settings that another state may still hold", shared.ID+" has values with no owner mark in this backup_dir, and "+why+
			". If another state has them, forget them there with `terraform state rm`: its destroy cannot see an import, and would remove them.")
	}
	shared.RecordImport(ctx, resp.Private, &resp.Diagnostics)
	tfx.SavePrivateState(ctx, resp.Private, &resp.Diagnostics, privateState{Applied: fabric.Applied{}.With(imported), Imported: true})
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

func importSettings(ctx context.Context, state model, config *fabric.Config) error {
	name, probe := portOf(state), fabric.Settings{}
	if isBreakout(state) {
		probe[fabric.Breakout] = ""
	}
	if _, err := config.Plan(name, probe); err != nil {
		return err
	}
	if bgp, routes := state.(*bgpModel); routes {
		return bgp.importFrom(ctx, config)
	}
	held := config.Configured(name)
	if name == fabric.WholeSwitch && held[fabric.RoCE] == "" {
		return errors.New("RoCE is off, so there is nothing to import")
	}
	for key, field := range state.fields() {
		_, isSet := field.(*types.Set)
		if held[key] != "" || isSet || key == fabric.Breakout {
			state.fields().set(key, config.ConfigValue(name, key))
		}
	}
	return nil
}
