package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/provider/activation"
	"terraform.local/fabric/connectx/internal/provider/firmwareimage"
	"terraform.local/fabric/connectx/internal/provider/interfaces"
	"terraform.local/fabric/connectx/internal/provider/switches"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/rollout/verify"
	"terraform.local/fabric/connectx/internal/run/pool"
)

// model has what the user sets. The framework's decoding is slow for hundreds of nodes, so those stay as Terraform sent them.
type model struct {
	tfx.BusyModel

	Name       types.String `tfsdk:"name"`
	Platform   types.String `tfsdk:"platform"`
	Rails      types.Map    `tfsdk:"rails"`
	LinkType   types.String `tfsdk:"link_type"`
	PortLayout types.String `tfsdk:"port_layout"`
	Parameters types.Map    `tfsdk:"parameters"`
	Presets    types.Set    `tfsdk:"presets"`
	NumVFs     types.Int64  `tfsdk:"num_vfs"`

	SpectrumX   types.Object `tfsdk:"spectrum_x"`
	StableNames types.Bool   `tfsdk:"stable_names"`

	Firmware         types.Object `tfsdk:"firmware"`
	RoCE             types.Object `tfsdk:"roce"`
	IPoIB            types.Object `tfsdk:"ipoib"`
	VirtualFunctions types.Object `tfsdk:"virtual_functions"`
	SwitchPort       types.Object `tfsdk:"switch_port"`

	Rollout   types.Object   `tfsdk:"rollout"`
	Drain     types.Object   `tfsdk:"drain"`
	Verify    types.Object   `tfsdk:"verify"`
	Timeouts  timeouts.Value `tfsdk:"timeouts"`
	OnDestroy types.String   `tfsdk:"on_destroy"`

	AllowUnreadableVPD        types.Bool `tfsdk:"allow_unreadable_vpd"`
	AllowManagementDisruption types.Bool `tfsdk:"allow_management_disruption"`

	nodes tftypes.Value
}

type rolloutModel struct {
	MaxUnavailable types.Int64 `tfsdk:"max_unavailable"`
	Canary         types.Int64 `tfsdk:"canary"`
	MaxFailures    types.Int64 `tfsdk:"max_failures"`
	Only           types.Set   `tfsdk:"only"`
	AllowedMethods types.Set   `tfsdk:"allowed_methods"`
}

// readModel decodes a configuration or a state.
func readModel(ctx context.Context, from tfsdk.Config) (*model, error) {
	values, attributeTypes := maps.Clone(entries(from.Raw)), map[string]attr.Type{}
	attributes := from.Schema.GetAttributes()
	for name := range values {
		if name == "nodes" || attributes[name].IsComputed() && !attributes[name].IsOptional() {
			delete(values, name)
		} else {
			attributeTypes[name] = attributes[name].GetType()
		}
	}
	objectType := types.ObjectType{AttrTypes: attributeTypes}
	value, err := objectType.ValueFromTerraform(ctx, tftypes.NewValue(objectType.TerraformType(ctx), values))
	if err != nil {
		return nil, err
	}
	object, _ := value.(types.Object)
	var m model
	err = tfx.AsError(object.As(ctx, &m, basetypes.ObjectAsOptions{}))
	m.nodes = entries(from.Raw)["nodes"]
	return &m, err
}

// spec needs every value to be known.
func (m *model) spec(ctx context.Context) (pool.Spec, error) {
	spec := pool.Spec{
		Name: m.Name.ValueString(), Parameters: tfx.Texts(m.Parameters), Presets: tfx.Strings(m.Presets.Elements()), NumVFs: m.NumVFs.ValueInt64Pointer(),
		StableNames: m.StableNames.ValueBool(), ProceedWhenBusy: m.Proceeds(), RestoreOnLeave: m.OnDestroy.ValueString() == restore,
		OptIns: inventory.OptIns{UnreadableVPD: m.AllowUnreadableVPD.ValueBool(), ManagementDisruption: m.AllowManagementDisruption.ValueBool()},
	}
	// Only the first error counts.
	var first error
	at := func(attribute string, err error) { first = cmp.Or(first, tfx.At(path.Root(attribute), err)) }
	var err error
	spec.Rails, err = m.rails()
	if m.Rails.IsNull() {
		at("platform", err)
	}
	at("rails", err)
	spec.Ports, err = parsePorts(m.LinkType.ValueStringPointer(), m.PortLayout.ValueStringPointer())
	if m.PortLayout.IsNull() {
		at("link_type", err)
	}
	at("port_layout", err)
	spec.Ports, err = withProfile(spec.Ports, m.SpectrumX)
	at("spectrum_x", err)
	spec.Firmware, err = firmwareimage.ReadPattern(ctx, m.Firmware)
	at("firmware", err)
	spec.RoCE, err = interfaces.ReadPattern(ctx, network.RoCE, m.RoCE)
	at("roce", err)
	spec.IPoIB, err = interfaces.ReadPattern(ctx, network.IPoIB, m.IPoIB)
	at("ipoib", err)
	spec.VirtualFunctions, err = interfaces.ReadPattern(ctx, network.VFs, m.VirtualFunctions)
	at("virtual_functions", err)
	spec.SwitchPort, err = switches.ReadPortPattern(ctx, m.SwitchPort)
	at("switch_port", err)
	spec.Rollout, err = m.rollout(ctx)
	at("rollout", err)
	spec.Drain, err = activation.ReadPoolDrain(ctx, m.Drain)
	at("drain", err)
	spec.Verify, err = m.verify(ctx)
	at("verify", err)
	spec.Nodes, err = readNodes(m.nodes)
	return spec, cmp.Or(first, err)
}

var railNumber = regexp.MustCompile(`(?:^|\D)(\d{1,2})$`)

// rails numbers each rail as its name does, so that taking one out moves no other's routing table.
// Unless every name ends in a number of its own, they are numbered in order.
func (m *model) rails() ([]pool.Rail, error) {
	var rails []pool.Rail
	// A state has rails even with a platform, and they say what was applied.
	if m.Rails.IsNull() {
		addresses, err := catalog.PlatformRails(m.Platform.ValueString())
		for i, address := range addresses {
			rails = append(rails, pool.Rail{Name: catalog.RailName(i), Address: address, Index: i})
		}
		return rails, err
	}
	texts, numbers := tfx.Texts(m.Rails), map[int]bool{}
	for _, name := range slices.SortedFunc(maps.Keys(texts), hostrange.Compare) {
		address, err := pci.Parse(texts[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		rail := pool.Rail{Name: name, Address: address}
		if parts := railNumber.FindStringSubmatch(name); parts != nil {
			rail.Index, _ = strconv.Atoi(parts[1])
			numbers[rail.Index] = true
		}
		rails = append(rails, rail)
	}
	if len(numbers) < len(rails) {
		for i := range rails {
			rails[i].Index = i
		}
	}
	return rails, nil
}

// parsePorts takes nil for null.
func parsePorts(linkType, layout *string) (pool.Ports, error) {
	switch {
	case linkType != nil && layout != nil:
		return pool.Ports{}, errors.New("port_layout decides the link type, so set only one of link_type and port_layout")
	case linkType != nil:
		value, err := firmware.ParseLinkType(*linkType)
		return pool.Ports{LinkType: inventory.LinkType(firmware.LinkTypeName(value))}, err
	case layout != nil:
		parsed, err := firmware.ParseLayout(*layout)
		return pool.Ports{Layout: &parsed}, err
	}
	return pool.Ports{}, nil
}

// withProfile puts spectrum_x, if that is set, in the place of a link type or a layout.
func withProfile(ports pool.Ports, spectrumX types.Object) (pool.Ports, error) {
	selection, err := tfx.SpectrumX(spectrumX)
	switch {
	case err != nil || selection.IsZero():
		return ports, err
	case ports.Layout != nil:
		return ports, errors.New("spectrum_x decides the layout, so set only one of port_layout and spectrum_x")
	case ports.LinkType == inventory.InfiniBand:
		return ports, errors.New("spectrum_x makes the rails Ethernet. Remove it to run InfiniBand, or give that link_type to single nodes")
	}
	return pool.Ports{SpectrumX: selection}, nil
}

// rollout counts unknown methods as allowing all.
func (m *model) rollout(ctx context.Context) (pool.Rollout, error) {
	var given rolloutModel
	if err := tfx.AsError(m.Rollout.As(ctx, &given, basetypes.ObjectAsOptions{UnhandledNullAsEmpty: true, UnhandledUnknownAsEmpty: true})); err != nil {
		return pool.Rollout{}, err
	}
	roll := pool.Rollout{
		MaxUnavailable: int(given.MaxUnavailable.ValueInt64()), Canary: 1, MaxFailures: int(given.MaxFailures.ValueInt64()),
		Methods: activation.AllowedMethods(given.AllowedMethods),
	}
	if m.Rollout.IsUnknown() {
		roll.Methods = rollout.Methods()
	}
	if !given.Canary.IsNull() {
		roll.Canary = int(given.Canary.ValueInt64())
	}
	if !given.Only.IsNull() {
		roll.Only = []string{}
	}
	for _, text := range tfx.Strings(given.Only.Elements()) {
		names, err := hostrange.Expand(text)
		if err != nil {
			return roll, err
		}
		roll.Only = append(roll.Only, names...)
	}
	return roll, nil
}

// verify is nil only if it is left out. With every check turned off it is empty, so that the pool's default does not step in.
func (m *model) verify(ctx context.Context) (*verify.Spec, error) {
	spec, err := activation.ReadPoolVerify(ctx, m.Verify)
	if spec == nil && !m.Verify.IsNull() {
		spec = &verify.Spec{Timeout: verify.DefaultTimeout}
	}
	return spec, err
}

// specToApply adds to spec what only an apply needs.
func (m *model) specToApply(ctx context.Context, creates bool) (pool.Spec, error) {
	spec, err := m.spec(ctx)
	configured := m.Timeouts.Update
	if creates {
		configured = m.Timeouts.Create
	}
	timeout, diagnostics := configured(ctx, 0)
	spec.Rollout.Timeout = timeout
	return spec, cmp.Or(err, tfx.AsError(diagnostics))
}
