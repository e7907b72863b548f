package switches

import (
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// fields points each of a resource's settings at its attribute: a string, a number, a bool, a set of strings or a nestedField.
type fields map[fabric.Key]attr.Value

// attributeOf is where an error about a setting belongs.
func attributeOf(key fabric.Key) path.Path {
	if key == fabric.Breakout || key == fabric.RoCE {
		return path.Root("mode")
	}
	if at, found := bgpAttributeOf(key); found {
		return at
	}
	attribute, _, _ := strings.Cut(string(key), ".")
	return path.Root(attribute)
}

func checks(key fabric.Key) []validator.String {
	return tfx.Parses(func(text string) (string, error) { return fabric.Parse(key, text) })
}

func optionalText(key fabric.Key, description string) schema.Attribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: checks(key)}
}

// settings has the attributes that are set and known.
func (f fields) settings() (fabric.Settings, error) {
	settings := fabric.Settings{}
	for key, field := range f {
		if field.IsNull() || !tfx.Known(field) {
			continue
		}
		var text string
		switch value := field.(type) {
		case *types.String:
			text = value.ValueString()
		case *types.Set:
			text = strings.Join(tfx.Strings(value.Elements()), ",")
		default:
			text = field.String()
		}
		var err error
		if settings[key], err = fabric.Parse(key, text); err != nil {
			return nil, tfx.At(attributeOf(key), err)
		}
	}
	return settings, nil
}

func (f fields) has(key fabric.Key) bool { return f[key] != nil && !f[key].IsNull() }

func (f fields) unknown(key fabric.Key) bool { return f[key] != nil && f[key].IsUnknown() }

// dropped gives the empty value, which removes a setting, to each attribute that was set and is now null.
func (f fields) dropped(prior fields) fabric.Settings {
	settings := fabric.Settings{}
	for key := range prior {
		if !f.has(key) && prior.has(key) {
			settings[key] = ""
		}
	}
	return settings
}

// keepSpelling keeps the old text of a value that means the same, so that respelling changes nothing.
func (f fields) keepSpelling(prior fields) {
	for key, field := range f {
		text, isText := field.(*types.String)
		if before, wasText := prior[key].(*types.String); isText && wasText {
			*text = tfx.KeepSpelling(*text, *before, func(text string) (string, error) { return fabric.Parse(key, text) })
		}
	}
}

// setField is set for any model.
func setField(m model, key fabric.Key, text string) {
	if bgp, routes := m.(*bgpModel); routes {
		bgp.set(key, text)
	} else {
		m.fields().set(key, text)
	}
}

// set puts a switch's value into its attribute.
func (f fields) set(key fabric.Key, text string) {
	switch value := f[key].(type) {
	case nestedField:
		value.set(text)
	case *types.String:
		*value = tfx.OptionalString(text)
	case *types.Int64:
		number, err := strconv.Atoi(text)
		*value = tfx.OptionalInt(number, err == nil)
	case *types.Bool:
		*value = types.BoolValue(text == fabric.On)
	case *types.Set:
		items := fabric.Items(text)
		if key == fabric.TrunkVLANs {
			items = fabric.VLANRanges(text)
		}
		if *value = types.SetValueMust(types.StringType, tfx.StringValues(items)); len(items) == 0 {
			*value = types.SetNull(types.StringType)
		}
	}
}

// stateSettings is settings without its errors: a state can hold a switch's value that Parse refuses, which is kept as it is.
func (f fields) stateSettings() fabric.Settings {
	held := fabric.Settings{}
	for key, field := range f {
		one, err := fields{key: field}.settings()
		if err != nil {
			one = fabric.Settings{key: field.String()}
		}
		held = held.With(one)
	}
	return held
}
