package functions

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/hardware/cabling"
)

// NewRailAddress makes rail_address.
func NewRailAddress() function.Function { return railAddress{} }

type railAddress struct{}

type railAddresses struct {
	Host        string `tfsdk:"host"`
	Leaf        string `tfsdk:"leaf"`
	Gateway     string `tfsdk:"gateway"`
	Subnet      string `tfsdk:"subnet"`
	RailRoute   string `tfsdk:"rail_route"`
	FabricRoute string `tfsdk:"fabric_route"`
}

var railAddressTypes = map[string]attr.Type{
	"host": types.StringType, "leaf": types.StringType, "gateway": types.StringType,
	"subnet": types.StringType, "rail_route": types.StringType, "fabric_route": types.StringType,
}

func (railAddress) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "rail_address"
}

func (railAddress) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary: "Both ends' addresses of a routed rail, in NVIDIA's scheme",
		MarkdownDescription: "Returns the `host`'s and the `leaf`'s address with their prefix length, the `gateway` (the leaf's address alone), " +
			"the `subnet` of all hosts of that rail, plane and scalable unit, and the routes to the whole rail, `rail_route`, " +
			"and to all rails, `fabric_route`. With IPv4 and `swplb`, each plane has its own `fabric_route`.",
		Parameters: []function.Parameter{
			function.DynamicParameter{
				Name: "position",
				MarkdownDescription: "An object with `host` (its index in the scalable unit) and `rail`. Optional are `plane`, `su` (the scalable unit), " +
					"`pod` (set it for three tiers), `multiplane` (`none`, the default, `swplb` or `hwplb`) and `range`. Every number counts from 0. " +
					"Any other key is an error.",
			},
		},
		Return: function.ObjectReturn{AttributeTypes: railAddressTypes},
	}
}

func (railAddress) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var argument types.Dynamic
	if resp.Error = req.Arguments.Get(ctx, &argument); resp.Error != nil {
		return
	}
	if value, err := argument.ToTerraformValue(ctx); err == nil && !value.IsFullyKnown() {
		resp.Result = function.NewResultData(types.ObjectUnknown(railAddressTypes))
		return
	}
	a, err := addressesAt(argument)
	if err != nil {
		resp.Error = function.NewArgumentFuncError(0, err.Error())
		return
	}
	resp.Error = resp.Result.Set(ctx, railAddresses{
		a.Host.String(), a.Leaf.String(), a.Leaf.Addr().String(), a.Subnet.String(), a.RailRoute.String(), a.FabricRoute.String(),
	})
}

func addressesAt(argument attr.Value) (cabling.Addresses, error) {
	var (
		position   cabling.Position
		host, rail *int
	)
	err := keys{
		"host":       parsedInto(&host, parseOptionalIndex),
		"rail":       parsedInto(&rail, parseOptionalIndex),
		"plane":      parsedInto(&position.Plane, parseIndex),
		"su":         parsedInto(&position.SU, parseIndex),
		"pod":        parsedInto(&position.Pod, parseOptionalIndex),
		"multiplane": textInto(&position.Multiplane),
		"range":      parsedInto(&position.Range, parseRange),
	}.read(argument)
	if err != nil {
		return cabling.Addresses{}, err
	}
	if host == nil || rail == nil {
		return cabling.Addresses{}, errors.New("give both host and rail, as in { host = 0, rail = 0 }")
	}
	position.Host, position.Rail, position.Multiplane = *host, *rail, strings.ToLower(position.Multiplane)
	return position.Addresses()
}

func parseIndex(text string) (int, error) {
	index, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number from 0 up", text)
	}
	return index, nil
}

func parseOptionalIndex(text string) (*int, error) {
	index, err := parseIndex(text)
	return &index, err
}

func parseRange(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil || prefix.Addr().Is4In6() {
		return prefix, fmt.Errorf(`%q is not an address range such as "172.16.0.0/12" or "fd02::/24"`, text)
	}
	return prefix, nil
}
