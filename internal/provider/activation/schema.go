// Package activation holds connectx_activation.
package activation

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/activation"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

type model struct {
	tfx.HostModel

	Targets        types.Set      `tfsdk:"targets"`
	AllowedMethods types.Set      `tfsdk:"allowed_methods"`
	Triggers       types.Map      `tfsdk:"triggers"`
	Timeouts       timeouts.Value `tfsdk:"timeouts"`

	RequiresReboot types.Bool   `tfsdk:"requires_reboot"`
	Steps          types.List   `tfsdk:"steps"`
	BootID         types.String `tfsdk:"boot_id"`
}

func (*activationResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	const timeout = "How long the host may take, from when it gets its slot of `max_unavailable`. The default is `30m`."
	resp.Schema = schema.Schema{
		MarkdownDescription: "Makes a host run what other resources have staged, and proves that it does. It is the only resource that reboots, " +
			"and does so only when the plan says so. After one host fails, no further host starts. Destroying it changes nothing.",
		Attributes: tfx.HostAttributes("The host's name, which is also the import id.",
			"What the host does not run yet, by PCI address and setting, as `running -> wanted`.",
			map[string]schema.Attribute{
				"targets": schema.SetAttribute{
					Required: true, ElementType: types.StringType,
					MarkdownDescription: "The `target` attributes of this host's resources.",
					Validators: []validator.Set{
						setvalidator.NoNullValues(), setvalidator.ValueStringsAre(tfx.Parses(activation.ParseTarget)...),
					},
				},
				"allowed_methods": schema.SetAttribute{
					Optional: true, ElementType: types.StringType,
					MarkdownDescription: "How the cards may be made to load their settings. The one method is `reboot`, which is the default. " +
						"With `[]`, a plan that needs a reboot fails.",
					Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(tfx.Check(checkMethod)...)},
				},
				"triggers": schema.MapAttribute{
					Optional: true, ElementType: types.StringType,
					MarkdownDescription: "Adding or changing an entry reboots the host, even if it runs its targets. Creating the resource, or removing an entry, does not.",
				},
				"timeouts": timeouts.Attributes(ctx, timeouts.Opts{Create: true, Update: true, CreateDescription: timeout, UpdateDescription: timeout}),
				"requires_reboot": schema.BoolAttribute{
					Computed: true, MarkdownDescription: "Whether the planned change reboots the host. A refresh puts it back to false.",
				},
				"steps": schema.ListAttribute{
					Computed: true, ElementType: types.StringType,
					MarkdownDescription: "What apply may do, in order: `reboot`, or `configure_interfaces` where no reboot is needed. " +
						"Each is tried at most once, and a later one only if it is still needed.",
				},
				"boot_id": schema.StringAttribute{Computed: true, MarkdownDescription: "The kernel's id of the host's present boot."},
			}),
	}
}

func checkMethod(method string) error {
	switch method {
	case activation.StepReboot:
		return nil
	case "firmware_reset", "power_cycle":
		return fmt.Errorf(`this version cannot do a %s; the one method is "reboot"`, method)
	}
	return fmt.Errorf(`%q is not a method; the one method is "reboot"`, method)
}

func (m *model) goal() (activation.Goal, error) {
	return activation.NewGoal(m.Host.ValueString(), tfx.Strings(m.Targets.Elements()))
}

// mayReboot counts an unknown list as allowing it: the plan during apply will know.
func (m *model) mayReboot() bool {
	return m.AllowedMethods.IsNull() || !tfx.Known(m.AllowedMethods) ||
		slices.Contains(tfx.Strings(m.AllowedMethods.Elements()), activation.StepReboot)
}

// triggeredSince is false after a create or an import, where there are no earlier triggers to differ from.
func (m *model) triggeredSince(prior *model) bool {
	if prior.Targets.IsNull() {
		return false
	}
	before := prior.Triggers.Elements()
	for key, value := range m.Triggers.Elements() {
		if !value.IsNull() && !value.Equal(before[key]) {
			return true
		}
	}
	return false
}

func (m *model) predict(plan activation.Plan) {
	m.Predict(plan.Impact, plan.Pending)
	m.RequiresReboot = types.BoolValue(plan.Reboots() > 0)
	m.Steps = types.ListValueMust(types.StringType, tfx.StringValues(plan.Steps))
}

func (m *model) reviewed() activation.Plan {
	return activation.Plan{Steps: tfx.Strings(m.Steps.Elements()), Impact: m.PlannedImpact()}
}
