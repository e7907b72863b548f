package interfaces

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// ofKind gives the attributes of a kind's resource, and an empty model.
func ofKind(kind network.Kind) (map[string]schema.Attribute, model) {
	switch kind {
	case network.RoCE:
		return tfx.AttributesOf(NewRoCEInterface()), new(roceModel)
	case network.IPoIB:
		return tfx.AttributesOf(NewIPoIBInterface()), new(ipoibModel)
	default:
		return tfx.AttributesOf(NewVirtualFunctions()), new(vfsModel)
	}
}

// Pattern is an attribute with the settings of a kind of interface that many ports can have in common.
func Pattern(kind network.Kind, description string) schema.Attribute {
	attributes, _ := ofKind(kind)
	return schema.SingleNestedAttribute{
		Optional: true, MarkdownDescription: description,
		Attributes: tfx.Part(attributes, "host", "endpoint", "pci_address", "interface", "soft_roce", "addresses", "gateway", "gateway6",
			"route_table", "spectrum_x", "apply_mode", "when_busy", "allow_unreadable_vpd", "allow_management_disruption"),
	}
}

// ReadPattern gives an interface without a device or addresses, or nil for null. The value must be fully known.
func ReadPattern(ctx context.Context, kind network.Kind, value types.Object) (*network.Interface, error) {
	if value.IsNull() {
		return nil, nil
	}
	attributes, m := ofKind(kind)
	if err := tfx.ReadPart(ctx, value, attributes, m); err != nil {
		return nil, err
	}
	pattern, err := configured(ctx, m)
	pattern.Device = network.Device{}
	return &pattern, err
}
