package functions

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/hardware/cabling"
)

// NewParseCabling makes parse_cabling.
func NewParseCabling() function.Function { return parseCabling{} }

type parseCabling struct{}

type cable struct {
	Row        int     `tfsdk:"row"`
	Switch     string  `tfsdk:"switch"`
	Port       string  `tfsdk:"port"`
	Host       *string `tfsdk:"host"`
	HostPort   *string `tfsdk:"host_port"`
	Rail       *int    `tfsdk:"rail"`
	Plane      *int    `tfsdk:"plane"`
	PeerSwitch *string `tfsdk:"peer_switch"`
	PeerPort   *string `tfsdk:"peer_port"`
}

func (parseCabling) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "parse_cabling"
}

func (parseCabling) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary: "The cables of a cabling sheet",
		MarkdownDescription: "Returns a list of cables, in the sheet's order. Each has its `row`, as the spreadsheet numbers it, a `switch` and a `port`. " +
			"A host's cable also has `host`, `host_port`, and the numbers `rail` and `plane`, from 0, if the sheet gives them. " +
			"A cable between switches has `peer_switch` and `peer_port`. What does not apply is null.",
		Parameters: []function.Parameter{
			function.StringParameter{Name: "text", MarkdownDescription: "The sheet, saved as CSV or pasted from a spreadsheet. At most 16 MiB."},
		},
		Return: function.ListReturn{ElementType: types.ObjectType{AttrTypes: map[string]attr.Type{
			"row": types.Int64Type, "switch": types.StringType, "port": types.StringType,
			"host": types.StringType, "host_port": types.StringType, "rail": types.Int64Type, "plane": types.Int64Type,
			"peer_switch": types.StringType, "peer_port": types.StringType,
		}}},
	}
}

func (parseCabling) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var text string
	if resp.Error = req.Arguments.Get(ctx, &text); resp.Error != nil {
		return
	}
	links, err := cabling.Parse([]byte(text))
	if err != nil {
		resp.Error = function.NewArgumentFuncError(0, err.Error())
		return
	}
	cables := make([]cable, len(links))
	for i, link := range links {
		cables[i] = cable{Row: link.Row, Switch: link.Switch, Port: link.Port, Rail: link.Rail, Plane: link.Plane}
		if link.Host != "" {
			cables[i].Host, cables[i].HostPort = &link.Host, &link.HostPort
		} else {
			cables[i].PeerSwitch, cables[i].PeerPort = &link.PeerSwitch, &link.PeerPort
		}
	}
	resp.Error = resp.Result.Set(ctx, cables)
}
