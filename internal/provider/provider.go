// Package provider configures the provider and registers its types.
package provider

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"terraform.local/fabric/connectx/internal/provider/activation"
	"terraform.local/fabric/connectx/internal/provider/adapter"
	"terraform.local/fabric/connectx/internal/provider/firmwareimage"
	"terraform.local/fabric/connectx/internal/provider/functions"
	"terraform.local/fabric/connectx/internal/provider/host"
	"terraform.local/fabric/connectx/internal/provider/interfaces"
	"terraform.local/fabric/connectx/internal/provider/link"
	"terraform.local/fabric/connectx/internal/provider/partition"
	"terraform.local/fabric/connectx/internal/provider/pool"
	"terraform.local/fabric/connectx/internal/provider/rdmatest"
	"terraform.local/fabric/connectx/internal/provider/switches"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// Address is the provider's source in a configuration.
const Address = "terraform.local/fabric/connectx"

// New makes the provider.
func New(version string) func() provider.Provider {
	return func() provider.Provider { return &connectx{version: version} }
}

var (
	_ provider.ProviderWithFunctions     = (*connectx)(nil)
	_ provider.ProviderWithListResources = (*connectx)(nil)
)

type connectx struct {
	version string
}

func (p *connectx) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "connectx", p.version
}

// Configure starts a run. With unknown values there is no fleet, and plans show unknown impacts.
func (*connectx) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	if !req.Config.Raw.IsFullyKnown() {
		return
	}
	var model configModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &model)...); resp.Diagnostics.HasError() {
		return
	}
	config, err := model.resolve(os.Getenv)
	if tfx.Invalid(&resp.Diagnostics, err) {
		return
	}
	run := fleet.New(config)
	resp.ResourceData, resp.DataSourceData, resp.ListResourceData = run, run, run
}

func (*connectx) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		adapter.NewPortConfig, adapter.NewAdapterConfig, firmwareimage.New, activation.New, pool.New,
		interfaces.NewRoCEInterface, interfaces.NewIPoIBInterface, interfaces.NewVirtualFunctions, rdmatest.NewRDMATest,
		partition.New,
		switches.NewPort, switches.NewBreakout, switches.NewRoCE, switches.NewBGP,
	}
}

func (*connectx) ListResources(context.Context) []func() list.ListResource {
	return []func() list.ListResource{adapter.ListPortConfigs, adapter.ListAdapterConfigs, switches.ListPorts, switches.ListBreakouts}
}

func (*connectx) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{adapter.NewAdapters, host.New, switches.NewDataSource, link.New}
}

func (*connectx) Functions(context.Context) []func() function.Function {
	return []func() function.Function{
		functions.NewCheckLink, functions.NewPlatformRails, functions.NewLookupPart, functions.NewParseCabling, functions.NewRailAddress,
	}
}

// AttributeNames lists the top-level attributes of each resource type, for `connectx review`.
func AttributeNames() map[string][]string {
	ctx, p, names := context.Background(), new(connectx), map[string][]string{}
	for _, newResource := range p.Resources(ctx) {
		var metadata resource.MetadataResponse
		var described resource.SchemaResponse
		r := newResource()
		r.Metadata(ctx, resource.MetadataRequest{}, &metadata)
		r.Schema(ctx, resource.SchemaRequest{}, &described)
		names[metadata.TypeName] = slices.Collect(maps.Keys(described.Schema.Attributes))
	}
	return names
}
