package switches

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

type bgpModel struct {
	commonModel

	ASN          types.Int64    `tfsdk:"asn"`
	Loopback     types.String   `tfsdk:"loopback"`
	RouterID     types.String   `tfsdk:"router_id"`
	Neighbors    types.Map      `tfsdk:"neighbors"`
	Redistribute types.Set      `tfsdk:"redistribute"`
	Aggregates   types.Set      `tfsdk:"aggregates"`
	ECMP         types.Object   `tfsdk:"ecmp"`
	BFD          types.Object   `tfsdk:"bfd"`
	Timeouts     timeouts.Value `tfsdk:"timeouts"`
}

var (
	neighborTypes = map[string]attr.Type{"remote_as": types.Int64Type, "description": types.StringType}
	ecmpTypes     = map[string]attr.Type{"max_paths": types.Int64Type}
	bfdTypes      = map[string]attr.Type{"interval_ms": types.Int64Type, "multiplier": types.Int64Type}
)

func (*bgpModel) port() *types.String       { return nil }
func (*bgpModel) setOutputs(*fabric.Config) {}

func (m *bgpModel) claims(config *fabric.Config) []string {
	claims := m.resets(config)
	for _, peer := range slices.Sorted(maps.Keys(m.Neighbors.Elements())) {
		claims = append(claims, fleet.RoutedClaim(peer))
	}
	return claims
}

func (*bgpModel) resets(*fabric.Config) []string { return []string{"the switch's BGP settings"} }

func (m *bgpModel) arguments() []attr.Value {
	return []attr.Value{m.ASN, m.Loopback, m.RouterID, m.Neighbors, m.Redistribute, m.Aggregates, m.ECMP, m.BFD, m.Timeouts}
}

// routerAddress is empty for one that is null or unknown.
func routerAddress(text types.String) string {
	address, _ := fabric.ParseRouterAddress(text.ValueString())
	return address
}

func (m *bgpModel) routerID() string {
	if m.RouterID.IsNull() {
		return routerAddress(m.Loopback)
	}
	return routerAddress(m.RouterID)
}

// numberIn is zero for a member that is null or unknown.
func numberIn(object types.Object, name string) int64 {
	number, _ := object.Attributes()[name].(types.Int64)
	return number.ValueInt64()
}

func formatNumber(number int64) string {
	if number == 0 {
		return ""
	}
	return strconv.FormatInt(number, 10)
}

func (m *bgpModel) bfdTimers() fabric.BFDTimers {
	return fabric.BFDTimers{
		Multiplier: cmp.Or(numberIn(m.BFD, "multiplier"), fabric.DefaultBFD.Multiplier),
		IntervalMS: cmp.Or(numberIn(m.BFD, "interval_ms"), fabric.DefaultBFD.IntervalMS),
	}
}

// fields has a key for each neighbour and prefix. They are copies, so a switch's value goes back through set.
func (m *bgpModel) fields() fields {
	all := fields{}
	add := func(key fabric.Key, value string) {
		if value != "" {
			all[key] = new(types.StringValue(value))
		}
	}
	add(fabric.ASN, formatNumber(m.ASN.ValueInt64()))
	add(fabric.RouterID, m.routerID())
	if address := routerAddress(m.Loopback); address != "" {
		add(fabric.Loopback.Of(address), fabric.Present)
		add(fabric.Redistribute.Of(address+"/32"), fabric.Announced)
	}
	for _, prefix := range knownTexts(m.Redistribute) {
		add(fabric.Redistribute.Of(prefix), fabric.Announced)
	}
	for _, prefix := range knownTexts(m.Aggregates) {
		add(fabric.Aggregate.Of(prefix), fabric.SummaryOnly)
	}
	if !m.ECMP.IsNull() {
		add(fabric.IgnoreASPath, fabric.On)
		add(fabric.MaxPaths, formatNumber(numberIn(m.ECMP, "max_paths")))
	}
	for peer, element := range m.Neighbors.Elements() {
		neighbor, _ := element.(types.Object)
		description, _ := neighbor.Attributes()["description"].(types.String)
		text, _ := fabric.Parse(fabric.Description, description.ValueString())
		add(fabric.Peer.Of(peer), cmp.Or(formatNumber(numberIn(neighbor, "remote_as")), fabric.External))
		add(fabric.PeerDescription.Of(peer), text)
		if !m.BFD.IsNull() {
			add(fabric.PeerBFD.Of(peer), m.bfdTimers().String())
		}
	}
	return all
}

func knownTexts(set types.Set) []string {
	return tfx.Strings(slices.DeleteFunc(set.Elements(), func(element attr.Value) bool { return element.IsUnknown() || element.IsNull() }))
}

// set puts a switch's value into its attribute. An attribute that stands for several keys stays when one of them
// has gone, so that a destroy still removes the others. The plan finds the missing key all the same.
func (m *bgpModel) set(key fabric.Key, value string) {
	number := types.Int64Null()
	if parsed := fabric.ParseASN(value); parsed > 0 {
		number = types.Int64Value(parsed)
	}
	switch kind, item := key.Item(); {
	case key == fabric.ASN && value != "":
		m.ASN = number
	case key == fabric.RouterID && value != "" && value != m.routerID():
		m.RouterID = types.StringValue(value)
	case key == fabric.MaxPaths, key == fabric.IgnoreASPath && value != "" && m.ECMP.IsNull():
		m.ECMP = types.ObjectValueMust(ecmpTypes, map[string]attr.Value{"max_paths": number})
	case kind == fabric.Loopback && value != "":
		m.Loopback = types.StringValue(item)
	case kind == fabric.Redistribute && item != routerAddress(m.Loopback)+"/32":
		m.Redistribute = withMember(m.Redistribute, item, value != "")
	case kind == fabric.Aggregate:
		m.Aggregates = withMember(m.Aggregates, item, value == fabric.SummaryOnly)
	case kind == fabric.Peer && value == "":
		neighbors := m.Neighbors.Elements()
		delete(neighbors, item)
		m.Neighbors = types.MapValueMust(types.ObjectType{AttrTypes: neighborTypes}, neighbors)
	case kind == fabric.Peer:
		m.setNeighbor(item, "remote_as", number)
	case kind == fabric.PeerDescription && m.Neighbors.Elements()[item] != nil:
		m.setNeighbor(item, "description", tfx.OptionalString(value))
	case kind == fabric.PeerBFD:
		m.setBFD(value)
	}
}

func (m *bgpModel) setNeighbor(peer, name string, value attr.Value) {
	neighbors, members := m.Neighbors.Elements(), map[string]attr.Value{"remote_as": types.Int64Null(), "description": types.StringNull()}
	if neighbor, exists := neighbors[peer].(types.Object); exists {
		members = neighbor.Attributes()
	}
	members[name] = value
	neighbors[peer] = types.ObjectValueMust(neighborTypes, members)
	m.Neighbors = types.MapValueMust(types.ObjectType{AttrTypes: neighborTypes}, neighbors)
}

// setBFD leaves a timer null where it is the default.
func (m *bgpModel) setBFD(value string) {
	timers, ok := fabric.ParseBFD(value)
	if !ok {
		return
	}
	m.BFD = types.ObjectValueMust(bfdTypes, map[string]attr.Value{
		"interval_ms": tfx.OptionalInt(int(timers.IntervalMS), timers.IntervalMS != fabric.DefaultBFD.IntervalMS),
		"multiplier":  tfx.OptionalInt(int(timers.Multiplier), timers.Multiplier != fabric.DefaultBFD.Multiplier),
	})
}

func withMember(set types.Set, item string, present bool) types.Set {
	items := slices.DeleteFunc(knownTexts(set), func(other string) bool { return other == item })
	if present {
		items = append(items, item)
	}
	if len(items) == 0 {
		return types.SetNull(types.StringType)
	}
	return types.SetValueMust(types.StringType, tfx.StringValues(items))
}

// importFrom takes all of a switch's BGP that the attributes can say.
func (m *bgpModel) importFrom(ctx context.Context, config *fabric.Config) error {
	has := config.Routing.Settings
	if has[fabric.BGPService] != fabric.On || has[fabric.ASN] == "" {
		return errors.New("BGP is off in the default VRF, so there is nothing to import")
	}
	m.Neighbors = types.MapNull(types.ObjectType{AttrTypes: neighborTypes})
	m.Redistribute, m.Aggregates = types.SetNull(types.StringType), types.SetNull(types.StringType)
	m.ECMP, m.BFD = types.ObjectNull(ecmpTypes), types.ObjectNull(bfdTypes)
	durations, _ := tfx.Timeouts(ctx, "").GetType().(timeouts.Type)
	m.Timeouts = timeouts.Value{Object: types.ObjectNull(durations.AttrTypes)}

	keys := []fabric.Key{fabric.ASN, fabric.Loopback.Of(has[fabric.RouterID]), fabric.RouterID}
	if addresses := has.Items(fabric.Loopback); has[keys[1]] == "" && len(addresses) > 0 {
		keys[1] = fabric.Loopback.Of(addresses[0])
	}
	if has[fabric.IgnoreASPath] != "" {
		keys = append(keys, fabric.MaxPaths)
	}
	for _, kind := range []fabric.Kind{fabric.Redistribute, fabric.Aggregate} {
		for _, prefix := range has.Items(kind) {
			keys = append(keys, kind.Of(prefix))
		}
	}
	var timers []string
	for _, peer := range has.Items(fabric.Peer) {
		remoteAS := has[fabric.Peer.Of(peer)]
		if fabric.CheckPeer(peer) == nil && (fabric.IsNumbered(peer) || config.Ports[peer].Role == fabric.Data) && (remoteAS == fabric.External || fabric.ParseASN(remoteAS) > 0) {
			keys, timers = append(keys, fabric.Peer.Of(peer), fabric.PeerDescription.Of(peer)), append(timers, has[fabric.PeerBFD.Of(peer)])
		}
	}
	for _, key := range keys {
		m.set(key, has[key])
	}
	if timers = slices.Compact(timers); len(timers) == 1 {
		m.setBFD(timers[0])
	}
	return nil
}

// bgpAttributeOf is attributeOf for the keys that are not named after their attribute.
func bgpAttributeOf(key fabric.Key) (path.Path, bool) {
	switch kind, item := key.Item(); {
	case key == fabric.MaxPaths, key == fabric.IgnoreASPath:
		return path.Root("ecmp"), true
	case kind == fabric.Aggregate:
		return path.Root("aggregates"), true
	case kind == fabric.Loopback, kind == fabric.Redistribute:
		return path.Root(string(kind)), true
	case kind != "":
		return path.Root("neighbors").AtMapKey(item), true
	}
	return path.Empty(), false
}
