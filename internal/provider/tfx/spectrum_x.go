package tfx

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/hardware/spectrumx"
)

// SpectrumXTypes are the attributes of spectrum_x, for a null value.
var SpectrumXTypes = map[string]attr.Type{
	"version": types.StringType, "multiplane": types.StringType, "planes": types.Int64Type, "profile": types.StringType,
}

// SpectrumXAttribute is spectrum_x. The sentences in effect say what the profile sets in this resource.
func SpectrumXAttribute(effect string) schema.Attribute {
	return schema.SingleNestedAttribute{
		Optional: true,
		MarkdownDescription: "**Experimental.** NVIDIA's Spectrum-X host profile, for ConnectX-8 and BlueField-3. " + effect +
			" It leaves out switchdev mode and Open vSwitch, and has not run on a physical card.",
		Validators: []validator.Object{spectrumXValidator{}},
		Attributes: map[string]schema.Attribute{
			"version": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: "The reference architecture: `" + strings.Join(spectrumx.Versions(), "`, `") + "`, or that of `profile`.",
			},
			"multiplane": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "`none` (the default); `swplb` or `uniplane`, with a port, an RDMA device and an address for each plane; " +
					"or `hwplb` (ConnectX-8), with an interface for each plane but the RDMA device and the address only on the first.",
			},
			"planes": schema.Int64Attribute{
				Optional:            true,
				MarkdownDescription: "The number of planes, and so of ports on each card: 2 (the default) or 4. It is 1 without `multiplane`.",
				Validators:          []validator.Int64{int64validator.AtLeast(1)},
			},
			"profile": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The text of your own profile, as in `file(\"ra2.3.yaml\")`. The Spectrum-X guide has the format.",
			},
		},
	}
}

// SpectrumX reads spectrum_x. The selection is zero if the value is null, or is not Known.
func SpectrumX(value types.Object) (spectrumx.Selection, error) {
	if value.IsNull() || !Known(value) {
		return spectrumx.Selection{}, nil
	}
	attributes := value.Attributes()
	version, _ := attributes["version"].(types.String)
	multiplane, _ := attributes["multiplane"].(types.String)
	planes, _ := attributes["planes"].(types.Int64)
	profile, _ := attributes["profile"].(types.String)
	if !profile.IsNull() && profile.ValueString() == "" {
		return spectrumx.Selection{}, errors.New("profile is empty; give the text of a profile, or leave it out for the built-in one")
	}
	return spectrumx.Select(version.ValueString(), multiplane.ValueString(), int(planes.ValueInt64()), profile.ValueString())
}

type spectrumXValidator struct{}

func (spectrumXValidator) Description(context.Context) string {
	return "the profile must have this mode and number of planes"
}

func (v spectrumXValidator) MarkdownDescription(ctx context.Context) string {
	return v.Description(ctx)
}

func (spectrumXValidator) ValidateObject(_ context.Context, req validator.ObjectRequest, resp *validator.ObjectResponse) {
	_, err := SpectrumX(req.ConfigValue)
	Invalid(&resp.Diagnostics, At(req.Path, err))
}
