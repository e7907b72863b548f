package switches

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/fleet"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// The values of the data source's source.
const fromSwitch, fromUFM = fleet.FromSwitch, fleet.FromUFM

// NewDataSource makes the connectx_switch data source.
func NewDataSource() datasource.DataSource { return &dataSource{} }

type dataSource struct {
	tfx.DataSource
}

func (*dataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_switch"
}

func (d *dataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var state dataModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	name := state.Switch.ValueString()
	status, source, err := d.status(ctx, name, state.Source.ValueString())
	if tfx.Failed(&resp.Diagnostics, "read the switch's ports", name, err) {
		return
	}
	err = d.addTransceivers(ctx, name, status, tfx.Strings(state.TransceiverPorts.Elements()))
	if tfx.Failed(&resp.Diagnostics, "read the switch's transceivers", name, err) {
		return
	}
	state.describe(status, source)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

// status chooses a source if none is wanted, and says which answered.
func (d *dataSource) status(ctx context.Context, name, wanted string) (*fabric.Status, string, error) {
	if d.Fleet() == nil {
		return nil, "", tfx.ErrUnconfigured
	}
	return d.Fleet().SwitchStatus(ctx, name, wanted)
}

// addTransceivers polls the modules of the given ports, which an Ethernet switch's status leaves out.
func (d *dataSource) addTransceivers(ctx context.Context, name string, status *fabric.Status, ports []string) error {
	for _, text := range ports {
		portName, err := fabric.ParsePort(text)
		port, exists := status.Ports[portName]
		if err != nil || !exists {
			return tfx.At(path.Root("transceiver_ports"), fmt.Errorf("the switch has no data port %q; name a split port by one of its sub-ports", text))
		}
		if !status.Ethernet() {
			continue
		}
		if port.Transceiver, err = d.Fleet().Switch(name).Transceiver(ctx, portName); err != nil {
			return err
		}
		status.Ports[portName] = port
	}
	return nil
}
