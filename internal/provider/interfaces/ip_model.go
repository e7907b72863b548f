package interfaces

import (
	"context"
	"math"
	"net/netip"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// ipModel is what RoCE and IPoIB interfaces share.
type ipModel struct {
	commonModel
	namesModel

	Addresses  types.Set    `tfsdk:"addresses"`
	MTU        types.Int64  `tfsdk:"mtu"`
	Gateway    types.String `tfsdk:"gateway"`
	Gateway6   types.String `tfsdk:"gateway6"`
	Routes     types.Set    `tfsdk:"routes"`
	RouteTable types.Int64  `tfsdk:"route_table"`
}

type routeModel struct {
	To     types.String `tfsdk:"to"`
	Via    types.String `tfsdk:"via"`
	Metric types.Int64  `tfsdk:"metric"`
}

const untilLive = " It is null until the interface is live and has been refreshed."

func ipAttributes(kind network.Kind, id string, own map[string]schema.Attribute) map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{
		"addresses": schema.SetAttribute{
			Optional: true, ElementType: types.StringType,
			MarkdownDescription: "All the interface's static IPv4 and IPv6 addresses, each with its prefix length: any other is removed. " +
				"Either end of a /31 will do. Left out, addresses are not managed.",
			Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(tfx.Parses(network.ParseAddress)...)},
		},
		"mtu": optionalNumber("The interface's MTU. Left out, it is not managed.", network.MinMTU, network.MaxMTU),
		"gateway": optionalText("The IPv4 next hop of `routes`, and of the default route in `route_table`. It never adds a default route to the main table.",
			network.ParseGateway),
		"gateway6": optionalText("The same for IPv6.", network.ParseGateway),
		"routes": schema.SetNestedAttribute{
			Optional:            true,
			MarkdownDescription: "Routes through the interface, in `route_table` or else in the main table. Other people's routes are left alone.",
			Validators:          []validator.Set{setvalidator.NoNullValues()},
			NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
				"to": schema.StringAttribute{
					Required: true, MarkdownDescription: "A prefix, an address, `default` or `default6`.", Validators: tfx.Parses(network.ParseDestination),
				},
				"via":    optionalText("The next hop. The default is the family's gateway.", network.ParseGateway),
				"metric": optionalNumber("The route's metric. Rails that route one prefix in the main table each need their own.", 0, math.MaxUint32),
			}},
		},
		"route_table": optionalNumber("A routing table for this interface alone. It gets the subnets and routes, each address gets a source rule, "+
			"and ARP and `rp_filter` are set so that several rails can share a subnet.", 1, math.MaxUint32),
		"name":        nameAttribute("The interface's name, such as `eth_r0`, of up to 15 characters.", network.ParseNewName),
		"rdma_device": nameAttribute("The name of the port's RDMA device, such as `roce_r0`.", network.ParseRDMAName),
	}
	addTuning(attributes, kind)
	return commonAttributes(id, "`networkmanager` adds a profile that `nmcli` shows, with the unit for what a profile cannot hold. ", tfx.Merge(attributes, own))
}

func (m *ipModel) toSettings(ctx context.Context, want *network.Interface) error {
	want.Names = m.givenNames()
	want.MTU, want.RouteTable = int(m.MTU.ValueInt64()), m.RouteTable.ValueInt64()
	want.Gateway, want.Gateway6 = parsed(m.Gateway, network.ParseGateway), parsed(m.Gateway6, network.ParseGateway)
	var err error
	if want.Addresses, err = m.addresses(); err != nil {
		return tfx.At(path.Root("addresses"), err)
	}
	var routes []routeModel
	if err := tfx.AsError(m.Routes.ElementsAs(ctx, &routes, true)); err != nil {
		return tfx.At(path.Root("routes"), err)
	}
	for _, route := range routes {
		want.Routes = append(want.Routes, network.Route{
			To: parsed(route.To, network.ParseDestination), Via: parsed(route.Via, network.ParseGateway), Metric: route.Metric.ValueInt64(),
		})
	}
	return nil
}

// addresses is nil when they are not managed.
func (m *ipModel) addresses() ([]netip.Prefix, error) {
	if m.Addresses.IsNull() {
		return nil, nil
	}
	return parseAll(tfx.Strings(m.Addresses.Elements()), network.ParseAddress)
}

func parseAll[T any](texts []string, parse func(string) (T, error)) ([]T, error) {
	values := make([]T, len(texts))
	for i, text := range texts {
		var err error
		if values[i], err = parse(text); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func formatAll[T interface{ String() string }](values []T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = value.String()
	}
	return texts
}

func optionalAddress(address netip.Addr) types.String {
	if !address.IsValid() {
		return types.StringNull()
	}
	return types.StringValue(address.String())
}

func unlessZero[T int | int64](number T) types.Int64 {
	return tfx.OptionalInt(int(number), number != 0)
}

func trueOrNull(value bool) types.Bool {
	if !value {
		return types.BoolNull()
	}
	return types.BoolValue(true)
}

func (m *ipModel) fromImport(ctx context.Context, settings network.Interface) {
	m.MTU, m.RouteTable = unlessZero(settings.MTU), unlessZero(settings.RouteTable)
	m.Gateway, m.Gateway6 = optionalAddress(settings.Gateway), optionalAddress(settings.Gateway6)
	if settings.Addresses != nil {
		m.setAddresses(settings.Addresses)
	}
	var routes []routeModel
	for _, route := range settings.Routes {
		routes = append(routes, routeModel{types.StringValue(route.To.String()), optionalAddress(route.Via), unlessZero(route.Metric)})
	}
	m.Routes, _ = types.SetValueFrom(ctx, m.Routes.ElementType(ctx), routes)
}

func (m *ipModel) setAddresses(addresses []netip.Prefix) {
	m.Addresses = types.SetValueMust(types.StringType, tfx.StringValues(formatAll(addresses)))
}

func (m *ipModel) driftFromHost(status network.Status) {
	m.nameDriftFromHost(status)
	if !m.MTU.IsNull() && status.MTU != 0 {
		m.MTU = types.Int64Value(int64(status.MTU))
	}
	if inState, _ := m.addresses(); !m.Addresses.IsNull() && !slices.Equal(network.SortedAddresses(inState), network.SortedAddresses(status.Addresses)) {
		m.setAddresses(status.Addresses)
	}
}

func (m *ipModel) fromHost(status *network.Status, have network.Interface) {
	m.namesFromHost(status, have.Names)
}
