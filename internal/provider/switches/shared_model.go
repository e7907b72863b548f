// Package switches holds the resources and the data source of a fabric's switches.
package switches

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// commonModel holds the attributes of every resource that changes a switch.
type commonModel struct {
	ID                  types.String `tfsdk:"id"`
	Switch              types.String `tfsdk:"switch"`
	AllowSwitchdRestart types.Bool   `tfsdk:"allow_switchd_restart"`
	AllowFileOverwrite  types.Bool   `tfsdk:"allow_file_overwrite"`
	OnDestroy           types.String `tfsdk:"on_destroy"`
	Impact              types.String `tfsdk:"impact"`
	PendingChanges      types.Map    `tfsdk:"pending_changes"`
	OwnerMark           types.String `tfsdk:"owner_mark"`
	AffectedHosts       types.String `tfsdk:"affected_hosts"`
	FarEnds             types.Map    `tfsdk:"far_ends"`
}

// model is what differs between the resources.
type model interface {
	common() *commonModel
	// port is nil for a resource of the whole switch.
	port() *types.String
	fields() fields
	// setOutputs sets the computed attributes. Without a configuration, those that need one are unknown.
	setOutputs(config *fabric.Config)
	// claims names what no other resource may manage. resets names what a destroy of this one would change.
	claims(config *fabric.Config) []string
	resets(config *fabric.Config) []string
}

type modelOf[M any] interface {
	*M
	model
}

func (m *commonModel) common() *commonModel { return m }

const (
	resetOnDestroy = "reset"
	keepOnDestroy  = "keep"
)

var (
	switchKey = tfx.Key{Name: "switch", Description: "The switch's name: a key of the provider's `switches`, or else its address.", Spell: tfx.SpellHost}
	portKey   = tfx.Key{Name: "port", Description: "The switch's name for the port, as in `swp1`, `sw1p1` or `1/1`.", Spell: fabric.ParsePort}
)

func switchAttributes(id, reset string, own map[string]schema.Attribute) map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{
		"id": schema.StringAttribute{Computed: true, MarkdownDescription: id + ", which is also the import id."},
		"switch": schema.StringAttribute{
			Required: true, Validators: tfx.Check(tfx.CheckHost),
			MarkdownDescription: switchKey.Description,
		},
		"allow_switchd_restart": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "Let the switch restart switchd for this change, which resets every one of its ports, or FRR, which drops its routing sessions. " +
				"Up to Cumulus Linux 5.12, a change of adaptive routing needs it.",
		},
		"allow_file_overwrite": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "Say yes if the switch asks to overwrite files that were edited by hand, as it also does at its first NVUE apply. " +
				"Whatever those files configure is lost, and with theirs FRR restarts and the hostname can change.",
		},
		"on_destroy": schema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "`reset`, the default, " + reset + ". `keep` leaves the switch as it is.",
			Validators:          []validator.String{stringvalidator.OneOf(resetOnDestroy, keepOnDestroy)},
		},
		"impact": schema.StringAttribute{
			Computed:            true,
			MarkdownDescription: "What the planned change disturbs: `none` or `link_flap`. A refresh puts it back to `none`, so that the next plan prints it.",
		},
		"pending_changes": schema.MapAttribute{
			Computed: true, ElementType: types.StringType, MarkdownDescription: "What the planned change does to the switch, as `before -> after`.",
		},
		"affected_hosts":  tfx.AffectedHostsAttribute("a new resource"),
		tfx.OwnerMarkName: tfx.OwnerMarkAttribute(),
		"far_ends": schema.MapAttribute{
			Computed: true, ElementType: types.StringType,
			MarkdownDescription: "The host that the last refresh found behind each of the resource's ports: by LLDP on Ethernet, and from UFM on InfiniBand.",
		},
	}
	maps.Copy(attributes, own)
	return attributes
}

func portAttribute(description string) schema.Attribute {
	return schema.StringAttribute{Required: true, MarkdownDescription: description, Validators: tfx.Parses(fabric.ParsePort)}
}

func isBreakout(m model) bool { return m.fields()[fabric.Breakout] != nil }

// portOf is the port's name as its switch has it.
func portOf(m model) string {
	if _, routes := m.(*bgpModel); routes {
		return fabric.BGP
	}
	if m.port() == nil {
		return fabric.WholeSwitch
	}
	name, _ := fabric.ParsePort(m.port().ValueString())
	return name
}

// setID sets the id, and reports whether it is known.
func setID(m model) bool {
	c := m.common()
	if c.ID = c.Switch; m.port() != nil {
		c.ID = types.StringValue(strings.TrimSuffix(c.Switch.ValueString()+"/"+portOf(m), "/"))
	}
	if c.Switch.IsUnknown() || m.port() != nil && m.port().IsUnknown() {
		c.ID = types.StringUnknown()
	}
	return !c.ID.IsUnknown()
}

// consent counts an unknown value as given: the plan during apply will know it.
func (m *commonModel) consent() fabric.Consent {
	return fabric.Consent{RestartSwitchd: tfx.OptedIn(m.AllowSwitchdRestart), OverwriteFiles: tfx.OptedIn(m.AllowFileOverwrite)}
}

func (m *commonModel) predict(level impact.Level, pending map[string]string) {
	m.Impact, m.PendingChanges = types.StringValue(level.String()), tfx.StringMap(pending)
	m.AffectedHosts = types.StringNull()
}

// privateState is what the resource keeps beside its attributes.
type privateState struct {
	// Observed is what the last refresh saw of the port. An apply clears it.
	Observed *fabric.Settings `json:"seen,omitempty"`
	Dormant  bool             `json:"dormant,omitempty"`
	// Cage is what the last refresh saw of the ports that a change of a split could remove.
	Cage *fabric.CageSettings `json:"cage,omitempty"`
	// Applied is what the resource last wrote or imported. A refresh changes the state, and leaves this.
	Applied fabric.Applied `json:"applied"`
	// Reset is set by a destroy's plan, for its apply.
	Reset *plannedReset `json:"reset_plan,omitempty"`
	// Kept is set with Reset, and names the values that another resource may hold.
	Kept []string `json:"kept,omitempty"`
	// AllHosts is what the last refresh saw behind all of the switch's ports, as in "gpu-[01-32]".
	AllHosts *string `json:"all_hosts,omitempty"`
	// Imported marks a state that holds all that the port has, and not only what a configuration has set.
	Imported bool `json:"imported,omitempty"`
	// Unsaved marks a change that runs, and may not survive a reboot.
	Unsaved bool `json:"unsaved,omitempty"`
	// UnsavedKeys differed from the startup configuration at the last refresh. That is the only trace of a run killed before its save.
	UnsavedKeys []fabric.Key `json:"unsaved_keys,omitempty"`
	// Successor is the id that a create is planned for. The destroy half of a replacement gets to see it.
	Successor string `json:"successor,omitempty"`
}

// applied falls back on the state, since the first release did not store Applied.
func (m privateState) applied(state model) fabric.Applied {
	if m.Applied == nil && state != nil {
		return fabric.Applied{}.With(state.fields().stateSettings())
	}
	return m.Applied
}

// switchResource has the life-cycle methods that the port, breakout, RoCE and BGP resources share.
type switchResource[M any, P modelOf[M]] struct {
	tfx.Lifecycle
}

// readSwitch gives the switch and this run's first read of it.
func (r *switchResource[M, P]) readSwitch(ctx context.Context, m model) (*fleet.Switch, *fabric.Config, error) {
	if r.Fleet == nil {
		return nil, nil, tfx.ErrUnconfigured
	}
	device := r.Fleet.Switch(m.common().Switch.ValueString())
	config, err := device.Config(ctx)
	return device, config, err
}

// explain points an error at the attribute that caused it. For a declined prompt, it adds how to allow the change.
func explain(m model, err error) error {
	var key fabric.Key
	if setting, ok := errors.AsType[fabric.SettingError](err); ok {
		key = setting.Key
	}
	if refused, ok := errors.AsType[*fabric.RefusedError](err); ok {
		for _, reason := range refused.Reasons {
			if m.fields()[reason.Key] != nil {
				key = reason.Key
			}
		}
		if err = withPort(m, err); key == "" && m.port() != nil {
			return tfx.At(path.Root("port"), err)
		}
	}
	prompt, prompted := errors.AsType[*fabric.PromptError](err)
	switch {
	case m.fields()[key] != nil:
		return tfx.At(attributeOf(key), err)
	case errors.Is(err, fabric.ErrNoPort):
		return tfx.At(path.Root("port"), err)
	case prompted:
		return fmt.Errorf("%w\n\n%s", withPort(m, err), promptAdvice[prompt.Needs])
	}
	return err
}

func withPort(m model, err error) error {
	if m.port() == nil {
		return err
	}
	return fmt.Errorf("for %s, %w", portOf(m), err)
}

var promptAdvice = map[fabric.Consent]string{
	{}:                     "The provider never agrees to this. Make the change on the switch's console.",
	{RestartSwitchd: true}: "A restart of switchd resets every port, and one of frr drops every routing session. To allow it in a maintenance window, set allow_switchd_restart = true.",
	{OverwriteFiles: true}: "Move what those files hold into NVUE, or set allow_file_overwrite = true to lose it.",
	{RestartSwitchd: true, OverwriteFiles: true}: "To agree to it in a maintenance window, set both allow_switchd_restart and allow_file_overwrite.",
}
