package network

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// job is the setting up, or the removal, of one Interface.
type job struct {
	Options
	subject Interface
	removal bool
}

func (j job) status(state *State) Status { return state.Since(j.First).Status(j.subject.ID) }

// plan gives all the settings, differing or not.
func (j job) plan(status Status) ([]setting, error) {
	if j.removal {
		return status.planRemoval(j.subject)
	}
	wanted, err := status.plan(j.subject, j.Previous)
	if err := cmp.Or(err, status.notReady(j.subject)); err != nil {
		return nil, err
	}
	if err := status.checkRouting(j.subject, false); err != nil {
		return nil, fmt.Errorf("%s: %w", status, err)
	}
	return wanted, nil
}

// holds tells whether the old boot file must be put on hold. If udev ran it before Stage or Unstage, it would undo the job.
func (j job) holds(status Status) bool {
	return status.Boot.Settings != nil && (j.removal || status.Boot.Settings.Encode() != j.subject.Encode())
}

// isRecorded tells whether our files in /run/connectx are up to date.
func (j job) isRecorded(status Status) bool {
	if j.removal {
		return !status.Ready || status.record == nil
	}
	return status.record != nil && status.record.Encode() == j.subject.Encode() && status.Boot.held == j.holds(status) && status.Boot.Failure == ""
}

// permit gives all the settings and the impact of those that differ. It fails if the Options forbid the change.
func (j job) permit(status Status) ([]setting, impact.Level, error) {
	wanted, err := j.plan(status)
	pending := status.differing(wanted)
	if err := cmp.Or(err, status.checkVFUse(j.subject, pending)); err != nil {
		return nil, impact.None, err
	}
	changes := status.describe(pending)
	if changes.Impact() > j.Ceiling {
		return nil, impact.None, fmt.Errorf("%s: the changes now have impact %s, and only %s is allowed (%s); nothing was changed, so plan again",
			j.subject.ID, changes.Impact(), j.Ceiling, changes)
	}
	return wanted, changes.Impact(), status.checkAsPlanned(j.Planned, pending)
}

// steps are the settings that differ, and the later ones that their change may undo.
func (j job) steps(status Status, wanted []setting) []setting {
	var steps []setting
	for _, next := range wanted {
		_, supported := status.live[next.key]
		if status.differs(next) || supported && !j.removal && len(steps) > 0 && slices.Contains(fragileKeys, next.key) {
			steps = append(steps, next)
		}
	}
	return steps
}

// script checks that the interface is still as it was read, and then changes it or rolls it back.
func (j job) script(status Status, wanted []setting, planned impact.Level) string {
	steps := j.steps(status, wanted)
	var text strings.Builder
	mayFlap := planned > impact.None
	reapplies := status.removesFromProfile(steps) || !status.reapplyMovesAddresses(j.subject)
	text.WriteString(engine() + library("apply") + j.subject.preamble() + assign("may_flap", flag(mayFlap)) + assign("may_reapply", flag(reapplies)))
	text.WriteString(call("begin", status.device.name, status.device.index))
	if slices.ContainsFunc(steps, func(step setting) bool { return status.live[step.key].is("unknown") }) {
		// RDMA-CM's settings can be read, and so rolled back, only once its module is loaded.
		return text.String() + "load_cm\nexit \"$moved\"\n"
	}
	text.WriteString(j.expectations(status, steps) + "roll_back() {\nlocate_interface\n" + rollback(status, steps) + ":\n}\n")
	profiled := !j.removal && j.subject.Persistence == NetworkManager && (includes(steps, keyManager) || reapplies && includes(steps, keyProfile))
	for _, step := range steps {
		if profiled && slices.Contains(profileKeys, step.key) {
			text.WriteString(step.call("settle", step.value))
		}
		text.WriteString(step.call("change", step.value) + step.relocate())
	}
	if j.removal {
		text.WriteString("forget\n")
	} else {
		text.WriteString(j.subject.remember())
	}
	heldIndex := ""
	if j.holds(status) {
		heldIndex = status.device.index
	}
	return text.String() + call("finish", heldIndex)
}

// call passes the words, and then only the claimed IDs that they lack. That keeps the script below the size limit of one argument.
func (s setting) call(function string, words value) string {
	var claims value
	for _, word := range s.claimed() {
		if id, _, keyed := strings.Cut(word, "="); keyed && words.of(id) == "" && !slices.Contains(claims, id+"=") {
			claims = append(claims, id+"=")
		}
	}
	return call(function, s.key, words.argument(), claims.argument())
}

// relocate tells the script the new names after a rename.
func (s setting) relocate() string {
	if isName(s.key) {
		return "locate_interface\n"
	}
	return ""
}

func (i Interface) remember() string { return call("remember", i.Encode(), i.owned().argument()) }

// isReadable is false for the settings of a child that has yet to be made, and of a daemon that has yet to start.
func (s Status) isReadable(step setting) bool {
	if step.key == keyCCParameters {
		return s.live[keyCCDaemon].is(daemonRunning)
	}
	return s.Exists || !slices.Contains(childKeys, step.key)
}

// expectations make the script stop if a setting that it writes, or one that its impact depends on, has changed since the reading.
func (j job) expectations(status Status, steps []setting) string {
	var text strings.Builder
	basis := []setting{set(keyLink), set(keyPortLink), set(keyNumVFs), set(keyMaster)}
	for _, twins := range status.perMember(set(keyTwins)) {
		basis = append(basis, set(twins.key, status.live[twins.key]...))
	}
	for _, step := range slices.Concat(slices.DeleteFunc(basis, func(s setting) bool { return len(steps) == 0 || includes(steps, s.key) }), steps) {
		if _, supported := status.live[step.key]; supported && status.isReadable(step) {
			text.WriteString(step.call("expect", status.have(step)))
		}
	}
	if status.hasOurSoftRoCE() && (j.removal || !j.subject.SoftRoCE) && status.leftovers(j.Previous).softRoCE {
		// If two Interfaces that share a Soft-RoCE device are removed at once, the second must notice, and remove the device.
		text.WriteString(set(keyRecords).call("expect", status.device.recordedSlots()))
	}
	return text.String()
}

func rollback(status Status, steps []setting) string {
	var text strings.Builder
	for _, step := range slices.Backward(steps) {
		if !status.isReadable(step) {
			continue
		}
		text.WriteString(step.call("ensure", status.have(step)) + step.relocate())
		for _, slot := range status.clampedVLANs(step) {
			text.WriteString(set(keyMTU+"@"+status.device.netdev(slot).name).call("ensure", status.device.values[slot][keyMTU]))
		}
	}
	return text.String()
}
