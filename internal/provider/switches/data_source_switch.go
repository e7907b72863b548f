package switches

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// NewDataSource makes the connectx_switch data source.
func NewDataSource() datasource.DataSource {
	return &dataSource{tfx.DataSource{TypeName: "connectx_switch"}}
}

var _ datasource.DataSourceWithConfigure = (*dataSource)(nil)

type dataSource struct {
	tfx.DataSource
}

func (d *dataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var state dataModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	name := state.Switch.ValueString()
	if d.Fleet == nil {
		tfx.Failed(&resp.Diagnostics, "read the switch's ports", name, tfx.ErrUnconfigured)
		return
	}
	status, source, err := d.Fleet.SwitchStatus(ctx, name, state.Source.ValueString())
	if tfx.Failed(&resp.Diagnostics, "read the switch's ports", name, err) {
		return
	}
	unread, err := d.addTransceivers(ctx, name, status, state.TransceiverPorts)
	if tfx.Failed(&resp.Diagnostics, "read the switch's transceivers", name, err) {
		return
	}
	if len(unread) > 0 && state.TransceiverPorts.IsNull() {
		tfx.Warn(&resp.Diagnostics, name, "has transceivers that were not read", fmt.Sprintf(
			"On Cumulus Linux %s, %v. So %d ports have a transceiver with read = false, and no part number or other details. "+
				"It is null only where the switch reports the cable unplugged, which it may not for a port that is shut.\n\n"+
				"List the ports whose details you need in transceiver_ports, or set it to [] if you need none.",
			status.Version, fabric.ErrUnsafePoll, len(unread)))
	}
	if status.SessionsErr != nil {
		tfx.Warn(&resp.Diagnostics, name, "has BGP sessions that were not read", "bgp_sessions is null: "+status.SessionsErr.Error())
	}
	state.fromStatus(status, source, unread)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

// addTransceivers reads the modules that a switch's status leaves out: those asked for, or by default all where that is safe.
// It lists the ports whose modules stay unread, and whose cages are not known to be empty.
func (d *dataSource) addTransceivers(ctx context.Context, name string, status *fabric.Status, asked types.Set) (unread []string, err error) {
	device := d.Fleet.Switch(name)
	if status.OmitsTransceivers && asked.IsNull() {
		if err := device.AddTransceivers(ctx, status.Ports); !errors.Is(err, fabric.ErrUnsafePoll) {
			return nil, err
		}
	}
	polled := map[string]bool{}
	for _, text := range tfx.Strings(asked.Elements()) {
		portName, err := fabric.ParsePort(text)
		port, exists := status.Ports[portName]
		if err != nil || !exists {
			return nil, tfx.At(path.Root("transceiver_ports"), fmt.Errorf("the switch has no data port %q; name a split port by one of its sub-ports", text))
		}
		if !status.OmitsTransceivers {
			continue
		}
		if port.Transceiver, err = device.Transceiver(ctx, portName); err != nil {
			return nil, err
		}
		status.Ports[portName], polled[portName] = port, true
	}
	for portName, port := range status.Ports {
		if status.OmitsTransceivers && !polled[portName] && !port.Unplugged() {
			unread = append(unread, portName)
		}
	}
	return unread, nil
}

// dataModel uses nil for null.
type dataModel struct {
	ID               types.String `tfsdk:"id"`
	Switch           types.String `tfsdk:"switch"`
	Source           types.String `tfsdk:"source"`
	TransceiverPorts types.Set    `tfsdk:"transceiver_ports"`

	Model        types.String         `tfsdk:"model"`
	OS           types.String         `tfsdk:"os"`
	OSVersion    types.String         `tfsdk:"os_version"`
	Hostname     types.String         `tfsdk:"hostname"`
	SerialNumber types.String         `tfsdk:"serial_number"`
	Protocol     types.String         `tfsdk:"protocol"`
	Ports        map[string]portFacts `tfsdk:"ports"`

	BGPSessions map[string]sessionFacts `tfsdk:"bgp_sessions"`
}

type sessionFacts struct {
	State            types.String `tfsdk:"state"`
	RemoteAS         *int64       `tfsdk:"remote_as"`
	RemoteHostname   types.String `tfsdk:"remote_hostname"`
	PrefixesReceived int          `tfsdk:"prefixes_received"`
	PrefixesSent     int          `tfsdk:"prefixes_sent"`
	LastReset        types.String `tfsdk:"last_reset"`
}

type portFacts struct {
	State        string            `tfsdk:"state"`
	LinkUp       bool              `tfsdk:"link_up"`
	LogicalState types.String      `tfsdk:"logical_state"`
	Speed        types.String      `tfsdk:"speed"`
	Gbps         *float64          `tfsdk:"gbps"`
	Lanes        types.Int64       `tfsdk:"lanes"`
	MTU          types.Int64       `tfsdk:"mtu"`
	FEC          types.String      `tfsdk:"fec"`
	Description  types.String      `tfsdk:"description"`
	Diagnosis    types.String      `tfsdk:"diagnosis"`
	Transceiver  *transceiverFacts `tfsdk:"transceiver"`
	Neighbor     *neighborFacts    `tfsdk:"neighbor"`
}

type transceiverFacts struct {
	Read         bool         `tfsdk:"read"`
	Identifier   types.String `tfsdk:"identifier"`
	CableType    types.String `tfsdk:"cable_type"`
	Length       types.String `tfsdk:"length"`
	Vendor       types.String `tfsdk:"vendor"`
	PartNumber   types.String `tfsdk:"part_number"`
	SerialNumber types.String `tfsdk:"serial_number"`
}

type neighborFacts struct {
	SystemName      types.String `tfsdk:"system_name"`
	ChassisID       types.String `tfsdk:"chassis_id"`
	Port            types.String `tfsdk:"port"`
	PortDescription types.String `tfsdk:"port_description"`
}

func (m *dataModel) fromStatus(status *fabric.Status, source string, unread []string) {
	text := tfx.OptionalString
	m.ID, m.Source, m.Protocol = m.Switch, text(source), text(string(status.Protocol))
	m.Model, m.OS, m.OSVersion = text(status.Model), text(status.OS), text(status.Version)
	m.Hostname, m.SerialNumber = text(status.Hostname), text(status.Serial)
	m.Ports = map[string]portFacts{}
	for name, port := range status.Ports {
		facts := factsOf(port)
		// Null would pass for an empty cage.
		if slices.Contains(unread, name) {
			facts.Transceiver = &transceiverFacts{Read: false}
		}
		m.Ports[name] = facts
	}
	if status.SessionsErr == nil {
		m.BGPSessions = map[string]sessionFacts{}
	}
	for peer, session := range status.Sessions {
		facts := sessionFacts{
			State: text(session.State), RemoteHostname: text(session.RemoteHostname), LastReset: text(session.LastReset),
			PrefixesReceived: session.PrefixesReceived, PrefixesSent: session.PrefixesSent,
		}
		if session.RemoteAS > 0 {
			facts.RemoteAS = &session.RemoteAS
		}
		m.BGPSessions[peer] = facts
	}
}

func factsOf(port fabric.PortStatus) portFacts {
	text := tfx.OptionalString
	facts := portFacts{
		State: fabric.Down, LinkUp: port.LinkUp, LogicalState: text(port.LogicalState), Speed: text(port.Speed),
		Lanes: tfx.OptionalInt(port.Lanes, port.Lanes > 0), MTU: tfx.OptionalInt(port.MTU, port.MTU > 0),
		FEC: text(port.FEC), Description: text(port.Description), Diagnosis: text(port.Diagnosis),
	}
	if port.Enabled {
		facts.State = fabric.Up
	}
	if port.Gbps > 0 {
		facts.Gbps = &port.Gbps
	}
	if t := port.Transceiver; t != nil {
		facts.Transceiver = &transceiverFacts{
			Read: true, Identifier: text(t.Identifier), CableType: text(t.CableType), Length: text(t.Length),
			Vendor: text(t.Vendor), PartNumber: text(t.PartNumber), SerialNumber: text(t.SerialNumber),
		}
	}
	if n := port.Neighbor; n != nil {
		facts.Neighbor = &neighborFacts{
			SystemName: text(n.SystemName), ChassisID: text(n.ChassisID), Port: text(n.Port), PortDescription: text(n.PortDescription),
		}
	}
	return facts
}
