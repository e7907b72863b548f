package switches

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// NewBGP makes connectx_switch_bgp.
func NewBGP() resource.Resource {
	return tfx.NewResource("connectx_switch_bgp", &bgpResource{}, switchKey)
}

var (
	_ resource.ResourceWithValidateConfig = (*bgpResource)(nil)
	_ model                               = (*bgpModel)(nil)
)

type bgpResource struct {
	switchResource[bgpModel, *bgpModel]
}

func (*bgpResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	number := func(description string, least, most int64) schema.Int64Attribute {
		return schema.Int64Attribute{Optional: true, MarkdownDescription: description, Validators: []validator.Int64{int64validator.Between(least, most)}}
	}
	ranges := func(description string) schema.Attribute {
		return schema.SetAttribute{
			Optional: true, ElementType: types.StringType, MarkdownDescription: description,
			Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(tfx.Parses(fabric.ParseRange)...)},
		}
	}
	asn := number("The switch's autonomous system number, from 1 to 4294967294.", 1, fabric.MaxASN)
	asn.Optional, asn.Required = false, true
	resp.Schema = schema.Schema{
		MarkdownDescription: "BGP for IPv4 in the default VRF of a Cumulus Linux switch. It owns only what it sets, so neighbours and policies that were made by hand stay. " +
			"Changes that can interrupt traffic go to one switch at a time.",
		Attributes: switchAttributes("The switch's name", "removes what it has set, and turns BGP off unless something else needs it", map[string]schema.Attribute{
			"asn": asn,
			"loopback": schema.StringAttribute{
				Required: true, Validators: tfx.Parses(fabric.ParseRouterAddress),
				MarkdownDescription: "An IPv4 address, as in `10.255.0.11`, which is added to `lo` as a /32 and announced.",
			},
			"router_id": schema.StringAttribute{
				Optional: true, Validators: tfx.Parses(fabric.ParseRouterAddress), MarkdownDescription: "The router id. The default is `loopback`.",
			},
			"neighbors": schema.MapNestedAttribute{
				Optional: true,
				MarkdownDescription: "The neighbours, by routed port (unnumbered, as in `swp33s0`) or by IPv4 address. A port that was never configured is brought up. " +
					"Take a sub-port's name from its `connectx_switch_breakout`.",
				Validators: []validator.Map{mapvalidator.NoNullValues(), mapvalidator.KeysAre(tfx.Check(fabric.CheckPeer)...)},
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"remote_as":   number("The neighbour's ASN. By default any but the switch's own is accepted.", 1, fabric.MaxASN),
					"description": optionalText(fabric.Description, "One line of text."),
				}},
			},
			"redistribute": ranges("The connected subnets inside these IPv4 ranges are announced, but never that of `eth0`. " +
				"This replaces any other route map for connected subnets."),
			"aggregates": ranges("IPv4 prefixes to announce in place of the routes inside them (`summary-only`)."),
			"ecmp": schema.SingleNestedAttribute{
				Optional: true, MarkdownDescription: "If set, also as `{}`, paths through different ASNs share the load (`aspath-ignore`).",
				Attributes: map[string]schema.Attribute{"max_paths": number("The most eBGP paths to one prefix, up to 128. Without it the switch's default applies.", 1, 128)},
			},
			"bfd": schema.SingleNestedAttribute{
				Optional: true, MarkdownDescription: "If set, also as `{}`, BFD watches each of `neighbors`. From Cumulus Linux 5.15, its first use restarts FRR.",
				Attributes: map[string]schema.Attribute{
					"interval_ms": number("The time between packets, in both directions, from 50 to 60000. The default is 300.", 50, 60000),
					"multiplier":  number("How many may be lost, from 2 to 255. The default is 3.", 2, 255),
				},
			},
			"timeouts": tfx.Timeouts(ctx, "How long the sessions may take to return after a disturbing change. The default is `3m`. A destroy goes by `update`."),
		}),
	}
}

// claimAddresses refuses a loopback or a router id that another switch of the plan has.
func (m *bgpModel) claimAddresses(all *fleet.Fleet, claimant fleet.Claimant) error {
	if err := all.ClaimRouterAddress(claimant, routerAddress(m.Loopback)); err != nil {
		return tfx.At(path.Root("loopback"), err)
	}
	if err := all.ClaimRouterAddress(claimant, m.routerID()); err != nil {
		return tfx.At(path.Root("router_id"), err)
	}
	return nil
}
