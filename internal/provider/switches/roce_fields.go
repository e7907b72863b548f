package switches

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

func watchdogAttribute() schema.Attribute {
	return schema.SingleNestedAttribute{
		Optional: true,
		MarkdownDescription: "The PFC watchdog, which drops a queue's packets while its neighbour pauses it without end. It needs `lossless` mode " +
			"and Cumulus Linux 5.6. A change interrupts no traffic, unless the switch's ACLs are in non-atomic mode.",
		Attributes: map[string]schema.Attribute{
			"ports": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(tfx.Parses(fabric.ParsePort)...)},
				MarkdownDescription: "The ports to watch; other ports are left as they are. Take a sub-port's name from its `connectx_switch_breakout`. " +
					"A port that was never configured comes up. Without `ports`, the resource owns the watchdog of every front-panel port " +
					"that is in the switch's configuration, and one that a later apply configures gets it in the apply after that.",
			},
			"polling_interval_ms": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(100, 5000)},
				MarkdownDescription: "How often the queues are checked, from 100 to 5000. The switch's default is 100.",
			},
			"robustness": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(1, 1000)},
				MarkdownDescription: "For how many checks a queue must stay paused, from 1 to 1000. The switch's default is 3.",
			},
		},
	}
}

func bufferSharesAttribute() schema.Attribute {
	share := func(pool string) schema.Attribute {
		return schema.Int64Attribute{
			Required: true, Validators: []validator.Int64{int64validator.Between(1, 99)}, MarkdownDescription: "The share of the traffic pool `" + pool + "`.",
		}
	}
	return schema.SingleNestedAttribute{
		Optional: true,
		MarkdownDescription: "How the buffer memory is divided, in percentages that add up to 100. NVIDIA's reference configurations have 90 and 10. " +
			"It needs `lossless` mode. A change can drop packets on every port for a moment.",
		Attributes: map[string]schema.Attribute{"lossless": share("roce-lossless"), "lossy": share("default-lossy")},
	}
}

// The objects that manage no setting.
var (
	noWatchdog = map[string]attr.Value{
		"ports": types.SetValueMust(types.StringType, nil), "polling_interval_ms": types.Int64Null(), "robustness": types.Int64Null(),
	}
	noBufferShares = map[string]attr.Value{"lossless": types.Int64Null(), "lossy": types.Int64Null()}
)

// nestedField is a setting inside an object attribute. Its String is the setting as text.
type nestedField struct {
	attr.Value

	text string
	set  func(text string)
}

func (f nestedField) String() string { return f.text }

// nestedObject is an object attribute, and what it stands for while it is null.
type nestedObject struct {
	value *types.Object
	blank map[string]attr.Value
}

func (o nestedObject) get(name string) attr.Value {
	switch {
	case o.value.IsUnknown():
		return types.StringUnknown()
	case o.value.IsNull():
		return o.blank[name]
	}
	return o.value.Attributes()[name]
}

func (o nestedObject) put(name string, value attr.Value) {
	all := maps.Clone(o.blank)
	maps.Copy(all, o.value.Attributes())
	all[name] = value
	*o.value = tfx.Object(all)
}

func (o nestedObject) typeNull() {
	if o.value.IsNull() {
		*o.value = types.ObjectNull(tfx.Object(o.blank).AttributeTypes(context.Background()))
	}
}

func (o nestedObject) number(name string) nestedField {
	return nestedField{o.get(name), o.get(name).String(), func(text string) {
		number, err := strconv.Atoi(text)
		o.put(name, tfx.OptionalInt(number, err == nil))
	}}
}

// ports is the watchdog's list. A null list means every port in use, and an empty one sets nothing.
func (o nestedObject) ports() nestedField {
	list, _ := o.get("ports").(types.Set)
	own := tfx.Strings(list.Elements())
	field := nestedField{text: strings.Join(own, ","), set: func(text string) {
		watched := fabric.Items(text)
		if len(own) > 0 {
			// The watchdog on other ports is someone else's.
			watched = slices.DeleteFunc(slices.Clone(own), func(name string) bool {
				port, _ := fabric.ParsePort(name)
				return !slices.Contains(watched, port)
			})
		}
		o.put("ports", types.SetValueMust(types.StringType, tfx.StringValues(watched)))
	}}
	switch {
	case !tfx.Known(o.get("ports")):
		field.Value = types.StringUnknown()
	case list.IsNull():
		field.Value, field.text = types.StringValue(fabric.PortsInUse), fabric.PortsInUse
	default:
		field.Value = tfx.OptionalString(field.text)
	}
	return field
}
