// Package adapter holds the resources and the data source for a chip and its stored settings.
package adapter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/rollout"
)

// storedModel is what connectx_port_config and connectx_adapter_config share.
type storedModel struct {
	tfx.DeviceModel

	Parameters     types.Map    `tfsdk:"parameters"`
	OnDestroy      types.String `tfsdk:"on_destroy"`
	RequiresReboot types.Bool   `tfsdk:"requires_reboot"`
	OriginalValues types.Map    `tfsdk:"original_values"`
	CardGUID       types.String `tfsdk:"card_guid"`
	CardFamily     types.String `tfsdk:"card_family"`
	BackupPath     types.String `tfsdk:"backup_path"`

	Presets          types.Set  `tfsdk:"presets"`
	PresetParameters types.Map  `tfsdk:"preset_parameters"`
	ResetUnmanaged   types.Bool `tfsdk:"reset_unmanaged"`
	ResetValues      types.Map  `tfsdk:"reset_values"`
	Warnings         types.Map  `tfsdk:"warnings"`

	SpectrumX           types.Object `tfsdk:"spectrum_x"`
	SpectrumXParameters types.Map    `tfsdk:"spectrum_x_parameters"`
	// profile is set only in a plan, once the card's family is known.
	profile firmware.Profile
}

func (m *storedModel) stored() *storedModel { return m }

func (m *storedModel) restoresOnDestroy() bool { return m.OnDestroy.ValueString() == restoreOnDestroy }

// model has the methods in which the two resources differ.
type model interface {
	stored() *storedModel
	// setDefaults sets the model's own computed attributes in a plan or an import. Prior is nil unless the resource exists.
	setDefaults(ctx context.Context, r *tfx.Resource, prior model, private tfx.Private) error
	// port is a port's number, or firmware.WholeChip.
	port() (port int, known bool)
	// typedValues are the parameters that typed attributes stand for.
	typedValues() (values firmware.Values, known bool)
	// layout is the known port_layout, or in a plan that of spectrum_x, if there is one.
	layout() (layout firmware.Layout, managed bool)
	// setPorts sets `ports`, if the model has that.
	setPorts()
	// typedFromCard makes the typed attributes say what the card stores.
	typedFromCard(stored firmware.Values)
	// claims names what the resource owns. The first is its port or chip, and any others depend on want.
	claims(function *inventory.Function, want firmware.Values) []string
	// fromPriorState keeps the prior spelling of equal typed attributes, or plans a replacement.
	fromPriorState(prior model, resp *resource.ModifyPlanResponse)
}

// modelOf lets generic code make a model.
type modelOf[M any] interface {
	*M
	model
}

const restoreOnDestroy = "restore"

func storedAttributes(id, parameters string, own map[string]schema.Attribute) map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{
		"parameters": schema.MapAttribute{
			Optional: true, ElementType: types.StringType,
			MarkdownDescription: parameters + " Names may be in any case. A value is a label, a number in decimal or `0x` hex, " +
				"or both as the tool prints them (`True(1)`). A key that is dropped goes back to its original value.",
		},
		"on_destroy": schema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "`keep` (the default) leaves the card as it is. `restore` stages `original_values`. Neither reboots.",
			Validators:          []validator.String{stringvalidator.OneOf("keep", restoreOnDestroy)},
		},
		"requires_reboot": tfx.Flag("Whether, once this is applied, the card runs something other than what is wanted."),
		"original_values": tfx.TextMap("What the card held before this resource managed each parameter. They are taken afresh when the card is replaced."),
		"card_guid":       tfx.Text("The GUID of the card that `original_values` came from."),
		"card_family":     tfx.Text("That card's family, such as `ConnectX-7` or `BlueField-3`. `connectx review` rates a restore by it."),
		"backup_path": tfx.Text("The file on the host that shows the chip as it was before the provider first wrote to it. " +
			"Null if there was none yet when this resource was last applied. " +
			"An imaged host loses it when it boots. Its copy is `HOST/FILE` in the provider's `backup_dir`, with `-` for each `:`."),
		"preset_parameters":     tfx.TextMap("The parameters that `presets` set, but for those that `parameters` overrides."),
		"spectrum_x_parameters": tfx.TextMap("The parameters that `spectrum_x` sets on this card, but for those that other attributes override."),
		"warnings":              tfx.TextMap("What each risky value in `parameters` risks, such as damage to the card or the loss of its warranty. Null if there is none."),
		"reset_values":          tfx.TextMap("Each value that `reset_unmanaged` puts back in this change, as `stored -> default`. A refresh empties it."),
	}
	return tfx.DeviceAttributes(id, "Each managed parameter that the card does not run yet, as `running -> wanted`, "+
		"`card` when that has been replaced, and `owner` for a takeover from another resource.", tfx.Merge(attributes, own))
}

// parameterValues reads the known entries of `parameters`.
func (m *storedModel) parameterValues(port int) (firmware.Values, error) {
	values, key, err := firmware.ParseParameters(tfx.Texts(m.Parameters), port)
	return values, tfx.At(path.Root("parameters").AtMapKey(key), err)
}

// errUnknown means that the configuration has values that are known only after apply.
var errUnknown = errors.New("the settings are not known yet")

// wanted is everything that the model asks of the card.
func wanted(m model) (firmware.Values, error) {
	values, err := ownValues(m)
	if err != nil {
		return nil, err
	}
	if !tfx.Known(m.stored().SpectrumX, m.stored().SpectrumXParameters) {
		return nil, errUnknown
	}
	return m.stored().profileValues().With(values), nil
}

// ownValues is what the model asks for apart from spectrum_x, whose values it overrides.
func ownValues(m model) (firmware.Values, error) {
	port, portKnown := m.port()
	if !portKnown {
		return nil, errUnknown
	}
	values, err := m.stored().parameterValues(port)
	if err != nil {
		return nil, err
	}
	presets, err := m.stored().presetValues(port)
	if err != nil {
		return nil, err
	}
	if err := checkProfile(m, port, presets.With(values)); err != nil {
		return nil, err
	}
	if layout, managed := m.layout(); managed {
		if err := layout.CheckParameters(values); err != nil {
			return nil, tfx.At(path.Root("parameters"), err)
		}
	}
	typed, typedKnown := m.typedValues()
	if !typedKnown || !tfx.Known(m.stored().Parameters, m.stored().Presets, m.stored().ResetUnmanaged) {
		return nil, errUnknown
	}
	if m.stored().ResetUnmanaged.ValueBool() {
		values = values.With(firmware.ResetValues(port))
	}
	return presets.With(values).With(typed), nil
}

// setDerived sets id, target, ports, preset_parameters and warnings, which depend only on the configuration, the port and the profile.
func setDerived(m model) {
	common := m.stored()
	common.ID, common.Target, common.PresetParameters = types.StringUnknown(), types.StringUnknown(), presetParameters(m)
	common.Warnings = warningsOf(m)
	m.setPorts()
	address, err := common.Address()
	port, portKnown := m.port()
	if err != nil || !portKnown || common.Host.IsUnknown() {
		return
	}
	id := common.Host.ValueString() + "/" + address.String()
	if port != firmware.WholeChip {
		id = fmt.Sprintf("%s/%d", id, port)
	}
	common.ID = types.StringValue(id)
	if want, err := wanted(m); err == nil {
		common.Target = types.StringValue(rollout.Target{Host: common.Host.ValueString(), Device: address, Firmware: want}.String())
	}
}

func (m *storedModel) originals() (firmware.Values, error) {
	values, err := firmware.ParseFormatted(tfx.Texts(m.OriginalValues))
	if err != nil {
		return nil, fmt.Errorf("original_values in the state is damaged: %w", err)
	}
	return values, nil
}

// lastWanted is the settings of the last apply. The other attributes may show drift instead.
func (m *storedModel) lastWanted() (firmware.Values, error) {
	target, err := rollout.ParseTarget(m.Target.ValueString())
	if err != nil {
		return nil, fmt.Errorf("the state is damaged: %w", err)
	}
	return target.Firmware, nil
}

// replacedBy reports that the slot holds another card than the one in the state.
func (m *storedModel) replacedBy(chip *inventory.Chip) bool {
	return m.CardGUID.ValueString() != "" && chip.GUID != "" && m.CardGUID.ValueString() != chip.GUID
}

func (m *storedModel) predict(assessment firmware.Assessment) {
	m.Predict(assessment.Impact, assessment.Pending)
	m.RequiresReboot = types.BoolValue(len(assessment.Pending) > 0)
}

// fromCard makes the attributes say what the card stores, keeping the user's spelling where it agrees.
func fromCard(m model, stored firmware.Values) {
	common := m.stored()
	m.typedFromCard(stored.Without(common.profileValues()))
	common.PresetParameters, common.SpectrumXParameters = asStored(common.PresetParameters, stored), asStored(common.SpectrumXParameters, stored)
	if common.Parameters.IsNull() {
		return
	}
	port, _ := m.port()
	elements := maps.Clone(common.Parameters.Elements())
	for key, text := range tfx.Texts(common.Parameters) {
		names, _ := firmware.ParseName(key, port)
		configured, _ := firmware.ParseParameter(key, text, port)
		if len(configured) == 0 || len(firmware.Differing(configured, stored)) > 0 {
			elements[key] = describe(names, stored)
		}
	}
	common.Parameters = types.MapValueMust(types.StringType, elements)
}

// describe prints one value, or each element's where a range has several.
func describe(names []string, stored firmware.Values) attr.Value {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = firmware.Format(name, stored[name])
	}
	if distinct := slices.Compact(slices.Clone(texts)); len(distinct) == 1 {
		texts = distinct
	}
	return types.StringValue(strings.Join(texts, ","))
}
