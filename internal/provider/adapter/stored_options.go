package adapter

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/advice"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

func presetsAttribute(names string) schema.Attribute {
	return schema.SetAttribute{
		Optional: true, ElementType: types.StringType,
		MarkdownDescription: "Named groups of parameters: " + names + ". An entry in `parameters` overrides a preset's value.",
	}
}

func resetAttribute(which string) schema.Attribute {
	return tfx.OptionalFlag("For second-hand cards: put back to its default each " + which + " parameter that this resource does not set. " +
		"`reset_values` lists them, and destroy does not bring them back. The layout, link types, PCIe topology and arrays are left alone. " +
		"It costs a full query of the card at each refresh, and is refused on BlueField.")
}

// presets reads the known names.
func (m *storedModel) presets(port int) ([]firmware.Preset, error) {
	var presets []firmware.Preset
	for _, name := range tfx.Strings(m.Presets.Elements()) {
		preset, err := firmware.ParsePreset(name, port)
		if err != nil {
			return nil, tfx.At(path.Root("presets"), err)
		}
		presets = append(presets, preset)
	}
	return presets, nil
}

func (m *storedModel) presetValues(port int) (firmware.Values, error) {
	presets, err := m.presets(port)
	values := firmware.Values{}
	for _, preset := range presets {
		values = values.With(preset.Values(port))
	}
	return values, err
}

// presetParameters depends on the configuration alone.
func presetParameters(m model) types.Map {
	common := m.stored()
	port, portKnown := m.port()
	switch {
	case common.Presets.IsNull():
		return types.MapNull(types.StringType)
	case !portKnown || !tfx.Known(common.Presets, common.Parameters):
		return types.MapUnknown(types.StringType)
	}
	values, _ := common.presetValues(port)
	explicit, _ := common.parameterValues(port)
	return tfx.StringMap(values.Without(explicit).Formatted())
}

// asStored makes a computed map of parameters say what the card stores.
func asStored(parameters types.Map, stored firmware.Values) types.Map {
	if parameters.IsNull() {
		return parameters
	}
	texts := tfx.Texts(parameters)
	for name := range texts {
		if value, read := stored[name]; read {
			texts[name] = firmware.Format(name, value)
		}
	}
	return tfx.StringMap(texts)
}

// checkFit refuses a preset or a layout that is not for this card.
func (p snapshot) checkFit(m model) error {
	port, _ := m.port()
	presets, _ := m.stored().presets(port)
	for _, preset := range presets {
		if err := p.Card.CheckPreset(preset); err != nil {
			return tfx.At(path.Root("presets"), err)
		}
	}
	if profile := m.stored().profile; port == firmware.WholeChip && profile.Layout != nil {
		return tfx.At(spectrumXPath, p.Card.CheckProfileLayout(profile, p.Rows))
	}
	if layout, managed := m.layout(); managed {
		return tfx.At(path.Root("port_layout"), p.Card.CheckLayout(layout, p.Rows))
	}
	return nil
}

// listResets sets reset_values, which is null without reset_unmanaged.
func (m *storedModel) listResets(rows firmware.Rows, resets firmware.Values) {
	if !m.ResetUnmanaged.ValueBool() {
		m.ResetValues = types.MapNull(types.StringType)
		return
	}
	texts := map[string]string{}
	for name, value := range resets {
		texts[name] = firmware.Format(name, rows[name].Next) + " -> " + firmware.Format(name, value)
	}
	m.ResetValues = tfx.StringMap(texts)
}

// warnOfLimits warns of a layout that the vendor does not document, and of the values that reset_unmanaged leaves.
func (p snapshot) warnOfLimits(host string, m model, want firmware.Values, diagnostics *diag.Diagnostics) {
	if layout, managed := m.layout(); managed {
		advice.Layout(tfx.Warner(diagnostics, host), p.Card, p.Rows, layout)
	}
	if port, _ := m.port(); port != firmware.WholeChip || !m.stored().ResetUnmanaged.ValueBool() {
		return
	}
	if left := p.Rows.NotReset(want); len(left) > 0 {
		tfx.Warn(diagnostics, host, "keeps values that are not the default", fmt.Sprintf("reset_unmanaged of the chip at %s leaves these alone:%s\n\n"+
			"A port's parameters are reset by reset_unmanaged in its connectx_port_config. The rest change only with link_type, port_layout or parameters.",
			p.Card, impact.List(left.Formatted())))
	}
}

// backupPath is null unless the file or its copy is there.
func backupPath(ctx context.Context, host *fleet.Host, chip *inventory.Chip) types.String {
	if text, err := firmware.FirstBackup(ctx, host, host.OffHost(), chip); err != nil || text == "" {
		return types.StringNull()
	}
	return types.StringValue(firmware.BackupPath(chip))
}
