// Package host holds the data source for a whole host.
package host

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/datasource"

	"terraform.local/fabric/connectx/internal/fleet"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// DataSources lists the package's types.
func DataSources() []func() datasource.DataSource {
	return []func() datasource.DataSource{func() datasource.DataSource { return &source{} }}
}

type source struct {
	fleet *fleet.Fleet
}

func (*source) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_host"
}

func (d *source) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.fleet, _ = req.ProviderData.(*fleet.Fleet)
}

func (d *source) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var state model
	if resp.Diagnostics.Append(req.Config.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	name := state.Host.ValueString()
	failed := func(err error) bool { return tfx.Failed(&resp.Diagnostics, "read the host's facts", name, err) }
	if d.fleet == nil {
		failed(tfx.ErrUnconfigured)
		return
	}
	host := d.fleet.Host(name, state.Endpoint.ValueString())
	seen, err := host.InventoryNow(ctx)
	if failed(err) {
		return
	}
	system, err := seen.ReadSystem(ctx, host)
	if failed(err) {
		return
	}
	staged, err := readStaged(ctx, host, seen)
	if failed(err) {
		return
	}

	if classes := system.TrafficClasses(); len(classes) > 1 {
		tfx.Warn(&resp.Diagnostics, name, "has ports with different traffic classes", fmt.Sprintf(
			"Its Ethernet ports are set to %v, and a job takes only one, so nccl_env and ucx_env name none. Give the ports the same qos.", classes))
	}
	state.describe(seen, system, staged)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}
