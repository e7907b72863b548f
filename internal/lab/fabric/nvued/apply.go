package nvued

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// The order of the working states is unverified.
var following = map[string]string{
	"verified": "readying", "readying": "ready", "ays_yes": stateReloading,
	"ignore_fail_yes": "checking", "checking": "checked",
}

// enqueue starts an apply, behind those that are under way.
func (s *Server) enqueue(r *revision) {
	r.attempts++
	s.queue = append(s.queue, r)
	s.enter(r, stateApply, "")
}

func (s *Server) enter(r *revision, state, progress string, issues ...issue) {
	if r.timer != nil {
		r.timer.Stop()
	}
	r.state, r.progress, r.issues, r.timer, r.delayed = state, progress, issues, nil, false
	if !r.foreign {
		s.announce(Moment(state), r.id)
	}
}

// finish ends an apply and lets the next one begin.
func (s *Server) finish(r *revision, state, progress string, issues ...issue) {
	s.queue = slices.DeleteFunc(s.queue, func(queued *revision) bool { return queued == r })
	if !r.succeeded {
		r.frozen = nil
	}
	r.previous = nil
	s.enter(r, state, progress, issues...)
}

// after runs an action later, unless the revision has moved on by then.
func (s *Server) after(r *revision, wait time.Duration, action func()) {
	var timer *time.Timer
	timer = time.AfterFunc(wait, func() {
		s.do(func() {
			if r.timer == timer && !s.closed {
				action()
			}
		})
	})
	r.timer = timer
}

// step moves the apply at the head of the queue on by one state, and reports whether it could.
func (s *Server) step() bool {
	if len(s.queue) == 0 || s.closed {
		return false
	}
	r := s.queue[0]
	if r.delayed || !r.foreign && s.holds[r.state] > 0 {
		return false
	}
	if s.options.StatePerPoll && !r.foreign {
		if !s.polled {
			return false
		}
		s.polled = false
	}
	switch r.state {
	case stateAys, stateIgnoreFail, stateConfirm:
		answer := r.autoPrompt[r.state]
		if answer == "" {
			return false
		}
		s.enter(r, answer, r.progress, r.issues...)
	case stateApply:
		s.begin(r)
	case "verifying":
		s.verify(r)
	case "ready":
		s.warn(r)
	case "ays_no":
		s.finish(r, "ays_fail", "Declined apply after warnings", r.issues...)
	case stateReloading:
		s.reload(r)
	case "reloaded":
		s.checkServices(r)
	case "ignore_fail_no":
		s.abandon(r)
	case "checked":
		s.askToConfirm(r)
	case "confirm_yes":
		s.succeed(r)
	case "confirm_no":
		s.rollBack(r, "confirm_fail", "Rolled back: the apply was not confirmed")
	case "auto_saving":
		s.save(stateAppliedAndSaved)
		s.finish(r, stateAppliedAndSaved, "")
	default:
		s.enter(r, following[r.state], "")
		if r.state == stateReloading {
			s.beginReload(r)
		}
	}
	return true
}

func (s *Server) begin(r *revision) {
	r.frozen = s.content(r)
	if len(r.frozen.diff(s.applied)) == 0 {
		s.stats.EmptyApplies++
		s.finish(r, cmp.Or(s.options.NoDiffState, statePending), "",
			issue{"no_diff", "info", "config apply executed with no config diff", nil})
		return
	}
	s.enter(r, "verifying", "")
}

func (s *Server) verify(r *revision) {
	if issues := s.check(s.applied, r.frozen); len(issues) > 0 {
		s.stats.Invalid++
		s.finish(r, stateInvalid, "Invalid config", issues...)
		return
	}
	s.enter(r, "verified", "")
}

func (s *Server) warn(r *revision) {
	warnings := s.warnings(s.applied, r.frozen)
	if r.foreign && r.autoPrompt[stateAys] == "" {
		warnings = append(warnings, warning(routingRestartWarning))
	}
	if len(warnings) == 0 {
		s.enter(r, stateReloading, "")
		s.beginReload(r)
		return
	}
	s.enter(r, stateAys, "Are you sure?", warnings...)
	if s.options.PromptTimeout > 0 {
		s.after(r, s.options.PromptTimeout, func() { s.finish(r, "ays_fail", "Aborted apply after warnings", clientTimeout) })
	}
}

var clientTimeout = issue{"client_timeout", "error", "Timeout while waiting for client response", object{}}

func (s *Server) beginReload(r *revision) {
	if !r.foreign {
		s.faults.dropping, s.faults.dropOnReload = s.faults.dropOnReload, 0
	}
	if s.options.ApplyDelay > 0 && !r.foreign {
		r.delayed = true
		s.after(r, s.options.ApplyDelay, func() { r.delayed = false })
	}
}

func (s *Server) reload(r *revision) {
	r.previous = s.applied
	if !s.dialect.nvos && slices.Contains(s.editedFiles, daemonsFile) && !s.restartsFRR(s.applied, r.frozen) {
		s.hardware.StopFRR()
	}
	if len(s.editedFiles) > 0 {
		s.stats.Overwritten, s.editedFiles = append(s.stats.Overwritten, s.editedFiles...), nil
	}
	s.run(r.frozen)
	if !r.foreign {
		s.stats.Applies++
		if s.faults.cutOffNext {
			s.faults.cutOffNext, s.faults.cutOff = false, true
		}
	}
	s.enter(r, "reloaded", "")
}

// run makes a configuration the applied one.
func (s *Server) run(config Tree) {
	switch s.switchdAction(s.applied, config) {
	case switchdRestart:
		s.stats.SwitchdRestarts++
		s.hardware.RestartSwitchd()
	case switchdReload:
		s.stats.SwitchdReloads++
	}
	if s.restartsFRR(s.applied, config) {
		s.hardware.StopFRR()
	}
	s.applied = config
	s.program(config)
}

func (s *Server) checkServices(r *revision) {
	service := s.faults.failingService
	if s.strandsGateway(r.previous, r.frozen) {
		service = "ifreload"
	}
	if service == "" || r.foreign {
		s.enter(r, "checking", "")
		return
	}
	s.faults.failingService = ""
	s.enter(r, stateIgnoreFail, "Failure during apply. Ignore?", issue{"systemctl", "error",
		"Unable to reload-or-restart services (" + service + "): Job for " + service + ".service failed.", nil})
	if s.options.PromptTimeout > 0 {
		s.after(r, s.options.PromptTimeout, func() { s.abandon(r) })
	}
}

// abandon ends an apply whose failure is not to be ignored.
func (s *Server) abandon(r *revision) {
	if s.options.IgnoreFailKeeps {
		s.head.state = stateApplied
		s.finish(r, "apply_fail", "Failure during apply", r.issues...)
		return
	}
	s.rollBack(r, "apply_fail", "Failure during apply", r.issues...)
}

func (s *Server) rollBack(r *revision, state, progress string, issues ...issue) {
	s.run(r.previous)
	s.stats.Rollbacks++
	s.faults.cutOff = false
	s.finish(r, state, progress, issues...)
}

func (s *Server) askToConfirm(r *revision) {
	if r.confirm == 0 || s.options.NoConfirm {
		s.succeed(r)
		return
	}
	s.enter(r, stateConfirm, "Waiting for confirmation")
	s.after(r, r.confirm, s.expireConfirm)
}

func (s *Server) expireConfirm() {
	if len(s.queue) > 0 && s.queue[0].state == stateConfirm {
		s.rollBack(s.queue[0], "confirm_fail", "Rolled back: the apply was not confirmed", clientTimeout)
	}
}

func (s *Server) succeed(r *revision) {
	r.succeeded, r.lastApply = true, applyRecord(r)
	s.source, s.head.state, s.head.lastApply = r, stateApplied, r.lastApply
	if s.autoSaves() {
		s.enter(r, "auto_saving", "")
		return
	}
	s.finish(r, stateApplied, "")
}

func (s *Server) autoSaves() bool {
	setting := s.applied.Sub("system", "config", "auto-save")
	if word := cmp.Or(setting.Text("state"), setting.Text("enable")); word != "" {
		return word == "enabled" || word == "on"
	}
	if s.options.AutoSave != nil {
		return *s.options.AutoSave
	}
	return !s.dialect.nvos && s.dialect.from(5, 9)
}

func (s *Server) save(state string) {
	s.startup, s.head.state = s.applied, state
}

// answer replies to the prompt that a revision waits at, and reports whether it waits at that one.
func (s *Server) answer(r *revision, answer string) bool {
	if answer[:strings.LastIndex(answer, "_")] != r.state {
		return false
	}
	s.enter(r, answer, r.progress, r.issues...)
	return true
}
