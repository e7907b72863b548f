package review

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/firmware"
)

const (
	actionNone    = ""
	actionCreate  = "create"
	actionUpdate  = "update"
	actionReplace = "replace"
	actionDestroy = "destroy"
	actionImport  = "import"
	actionForget  = "forget"
	// actionOther is one that this release does not know.
	actionOther = "change"
)

// resource is one of the provider's resources on one device, or a part of a pool.
type resource struct {
	resourceType
	poolPart

	source *tfjson.ResourceChange
	// role is the type of the source, or the type that a part of a pool acts as.
	role string
	// key is the for_each key, or the name of a pool's port.
	key    string
	action string
	before value
	// now is the resource after the apply, or for a destroy before it.
	now value
	// secrets names the sensitive attributes that may show in what the provider computed.
	secrets []string

	device *device
	port   *port

	impact impact.Level
	// worst says why impact is a worst case. It is empty where the provider planned the impact.
	worst string
	// unloaded is set when the change waits for an activation that the plan lacks.
	unloaded bool
}

func sides(change *tfjson.Change) (before, after value) {
	return value{change.Before, nil, change.BeforeSensitive}, value{change.After, change.AfterUnknown, change.AfterSensitive}
}

// actions goes by the plan's list of actions, as fmt prints it.
var actions = map[string]string{
	"[no-op]": actionNone, "[create]": actionCreate, "[update]": actionUpdate, "[delete]": actionDestroy, "[forget]": actionForget,
	"[delete create]": actionReplace, "[create delete]": actionReplace, "[forget create]": actionReplace, "[create forget]": actionReplace,
}

func actionOf(change *tfjson.Change) string {
	switch action, known := actions[fmt.Sprint(change.Actions)]; {
	case !known:
		return actionOther
	case action == actionNone && change.Importing != nil:
		return actionImport
	default:
		return action
	}
}

// resourcesOf splits a replacement that moves to another device or port into a destroy and the rest, since it disturbs both places.
func resourcesOf(source *tfjson.ResourceChange) []*resource {
	before, after := sides(source.Change)
	if after.data == nil {
		after = before
	}
	r := &resource{resourceType: typeOf(source.Type, after), source: source, action: actionOf(source.Change), before: before, now: after}
	r.role, r.secrets = source.Type, sensitiveInputs(before, after)
	r.key, _ = source.Index.(string)
	moved := slices.ContainsFunc([]string{"host", "switch", "pci_address", "interface", "port"}, r.differs)
	if r.action != actionReplace || !moved || !slices.Contains(source.Change.Actions, tfjson.ActionDelete) {
		return []*resource{r}
	}
	old := *r
	old.action, old.now = actionDestroy, before
	return []*resource{&old, r}
}

func (r *resource) is(typeName string) bool { return r.role == typeName }
func (r *resource) known() bool             { return resourceTypes[r.role] != resourceType{} }
func (r *resource) remains() bool {
	return r.action != actionDestroy && r.action != actionForget && !r.leaves
}

// writes tells whether the apply may touch the device.
func (r *resource) writes() bool {
	return r.action != actionNone && r.action != actionImport && r.action != actionForget
}

func (r *resource) deferred() bool { return word(r.now.get("apply_mode")) == "on_activation" }

func (r *resource) differs(attribute string) bool {
	now := r.now.get(attribute)
	return now.unknown() || !reflect.DeepEqual(r.before.get(attribute).data, now.data)
}

func word(v value) string { return strings.ToLower(strings.TrimSpace(v.text())) }

// assess sets the impact. Where the provider has not planned one, the attribute is left over from the last apply, so the worst case counts.
func (r *resource) assess(schemaNames []string) {
	if !r.writes() {
		return
	}
	planned, err := impact.Parse(r.now.get("impact").text())
	unknownNames := r.unknownAttributes(schemaNames)
	switch {
	case !r.known():
		r.impact, r.worst = r.resourceType.worst, "this release of connectx does not know the type"
	case r.action == actionOther:
		r.impact, r.worst = r.resourceType.worst, "this release of connectx does not know the action"
	case len(unknownNames) > 0:
		r.impact, r.worst = max(planned, r.ceiling(), impact.LinkFlap), "this release of connectx does not know "+strings.Join(unknownNames, ", ")
	case r.action == actionDestroy:
		if r.onDestroyDoes() != keep && !r.deferred() {
			r.impact, r.worst = r.destroyCeiling(), "a destroy has no planned impact"
		}
	case r.action == actionReplace:
		r.impact, r.worst = max(planned, r.ceiling()), "it is replaced"
	case err != nil && r.now.get("impact").text() != "":
		r.impact, r.worst = impact.PowerCycle, "this release of connectx does not know its impact level"
	case err != nil:
		r.impact, r.worst = r.ceiling(), "its impact is known only after apply"
	default:
		r.impact = planned
	}
	if r.impact == impact.None {
		r.worst = ""
	}
}

func (r *resource) onDestroyDoes() string { return cmp.Or(word(r.now.get("on_destroy")), r.onDestroy) }

// destroyCeiling is the most that a destroy which writes can disturb.
// On a BlueField any setting may need a power cycle, so only a card that the state calls a ConnectX gets less.
func (r *resource) destroyCeiling() impact.Level {
	originals := r.now.get("original_values")
	if !strings.HasPrefix(r.now.get("card_family").text(), "ConnectX") || originals.data == nil || r.now.get("port_layout").isSet() {
		return r.resourceType.worst
	}
	// A parameter that its prerequisite hid joins original_values only at a refresh, which the plan may have skipped.
	names := slices.Concat(originals.keys(), r.now.get("parameters").keys(), r.now.get("preset_parameters").keys(),
		r.now.get("spectrum_x_parameters").keys())
	if slices.ContainsFunc(names, firmware.MayNeedPowerCycle) {
		return impact.PowerCycle
	}
	return impact.Reboot
}

// unknownAttributes lists the attributes that take part in the change, and that only a newer provider has.
func (r *resource) unknownAttributes(schemaNames []string) []string {
	if schemaNames == nil {
		return nil
	}
	return slices.DeleteFunc(r.now.keys(), func(name string) bool {
		return slices.Contains(schemaNames, name) || !r.differs(name) && (r.remains() || !r.now.get(name).isSet())
	})
}

// ceiling is the most that applying the resource can disturb.
func (r *resource) ceiling() impact.Level {
	methods := r.now.get("allowed_methods")
	if r.is(typePool) {
		methods = r.now.get("rollout").get("allowed_methods")
	}
	switch {
	case !r.is(typeActivation) && !r.is(typePool) || methods.unknown():
		return r.resourceType.worst
	case !methods.isSet():
		return impact.Reboot
	}
	// Without any method, an activation still configures interfaces and virtual functions.
	level := impact.VFReset
	for _, method := range methods.texts() {
		step, known := stepImpact[method]
		if !known {
			return impact.PowerCycle
		}
		level = max(level, step)
	}
	return level
}

// activates tells whether this is an activation that takes a slot of max_unavailable.
func (r *resource) activates() bool {
	return r.is(typeActivation) && r.writes() && r.remains() && (r.impact > impact.None || len(r.now.get("steps").items()) > 0)
}
