// Package interfaces holds the resources for a host's network interfaces and virtual functions.
package interfaces

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/rollout"
)

const onActivation = "on_activation"

// commonModel is what the package's resources share.
type commonModel struct {
	tfx.DeviceModel
	tfx.BusyModel

	Persistence types.String `tfsdk:"persistence"`
	ApplyMode   types.String `tfsdk:"apply_mode"`
}

func (m *commonModel) common() *commonModel { return m }

// model is what each resource implements for interfaceResource.
type model interface {
	common() *commonModel
	// interfaceID identifies what the resource manages.
	interfaceID() (id network.ID, known bool)
	// toSettings adds the model's structured settings to want. Every input is known.
	toSettings(ctx context.Context, want *network.Interface) error
	// setDefaults sets the attributes that have a computed default, which may be derived from the host's name.
	setDefaults(host types.String)
	// fromPriorState takes the computed attributes from the prior state, or plans a replacement.
	fromPriorState(prior model, resp *resource.ModifyPlanResponse)
	// fromImport writes imported settings into the attributes.
	fromImport(ctx context.Context, settings network.Interface)
	// fromHost sets the computed attributes from the live interface. Nil makes them unknown.
	fromHost(status *network.Status, have network.Interface)
	// driftFromHost writes live values into the attributes that can show drift.
	driftFromHost(status network.Status)
}

// modelOf lets generic code make a model.
type modelOf[M any] interface {
	*M
	model
}

func optionalNumber(description string, least, most int64) schema.Int64Attribute {
	return schema.Int64Attribute{Optional: true, MarkdownDescription: description, Validators: []validator.Int64{int64validator.Between(least, most)}}
}

func optionalText[T any](description string, parse func(string) (T, error)) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: tfx.Parses(parse)}
}

func commonAttributes(id, persistence string, own map[string]schema.Attribute) map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{
		"persistence": optionalText("`systemd` (the default) restores the settings with a small unit, at boot and whenever the device appears. "+
			persistence+"`none` changes only the live host.", network.ParsePersistence),
		"when_busy": tfx.WhenBusy("A destroy goes by the value that was last applied. With `on_activation`, the activation's own counts instead."),
		"apply_mode": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "`immediate` (the default) changes the live host as soon as the port is ready, and so does destroy. " +
				"`on_activation` only writes or removes the boot files, and leaves live changes to `connectx_activation`.",
			Validators: []validator.String{stringvalidator.OneOf("immediate", onActivation)},
		},
	}
	return tfx.DeviceAttributes(id+" It is also the import id.",
		"Each live setting that the change alters, as `running -> wanted`, `boot_file` when that is rewritten, "+
			"`card` when that has been replaced, and `owner` for a takeover from another resource.", tfx.Merge(attributes, own))
}

func (m *commonModel) deferred() bool { return m.ApplyMode.ValueString() == onActivation }

// byPCI identifies the interface by its pci_address.
func (m *commonModel) byPCI(kind network.Kind) (network.ID, bool) {
	address, err := m.Address()
	return network.ID{Device: network.ByPCI(address), Kind: kind}, err == nil
}

// parsed reads an attribute that its validator has passed. Null gives the zero value.
func parsed[T any](text types.String, parse func(string) (T, error)) (value T) {
	if !text.IsNull() {
		value, _ = parse(text.ValueString())
	}
	return value
}

// wanted gives the configured settings, and needs every input to be known.
func wanted(ctx context.Context, m model) (network.Interface, error) {
	want, err := configured(ctx, m)
	if err != nil {
		return want, err
	}
	return want, want.Validate()
}

// configured is wanted without the checks of the whole.
func configured(ctx context.Context, m model) (network.Interface, error) {
	id, _ := m.interfaceID()
	want := network.Interface{ID: id, Persistence: parsed(m.common().Persistence, network.ParsePersistence)}
	var err error
	want.Tuning, err = tuningFromModel(m)
	err = cmp.Or(err, m.toSettings(ctx, &want))
	return want, err
}

// identify sets id and target, which depend on the configuration alone. Want is nil while settings are unknown.
func identify(m model, want *network.Interface) {
	common := m.common()
	common.ID, common.Target = types.StringUnknown(), types.StringUnknown()
	id, known := m.interfaceID()
	if !known || common.Host.IsUnknown() {
		return
	}
	common.ID = types.StringValue(common.Host.ValueString() + "/" + id.String())
	if want != nil {
		common.Target = types.StringValue(rollout.Target{Host: common.Host.ValueString(), Interface: want, Deferred: common.deferred()}.String())
	}
}

// lastWanted is the settings in the target: in a state, those of the last apply. The other attributes may show drift instead.
func lastWanted(ctx context.Context, m model) (network.Interface, error) {
	target, err := rollout.ParseTarget(m.common().Target.ValueString())
	if err != nil || target.Interface == nil {
		return wanted(ctx, m)
	}
	return *target.Interface, nil
}

// observe writes the live interface into the model. With on_activation, live settings may lag by design, so they are not drift.
func observe(m model, status network.Status, have network.Interface) {
	m.fromHost(&status, have)
	if status.Exists && !m.common().deferred() {
		m.driftFromHost(status)
	}
}
