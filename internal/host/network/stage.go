package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// filesLock keeps one interface's removal from taking the files that another needs.
const filesLock = "net-files"

// file is a file of ours on a host. Empty text means that it must not exist.
type file struct{ path, text string }

// Every release compares these files byte for byte, comments included. If they changed,
// two releases that share a host would each keep rewriting them.
var (
	startFile = file{startPath, embedded("start.sh")}
	unitFile  = file{unitPath, embedded("connectx-interface.service")}
	ruleFile  = file{rulePath, embedded("connectx-interface.rules")}
)

// install is the line of shell that brings the file up to date.
func (f file) install() string {
	if f.text == "" {
		return call("remove_files", f.path)
	}
	return call("install_file", f.path, f.text, digest(f.text))
}

// guard is the udev rule that keeps NetworkManager off the interface. Only a plain Ethernet interface needs one, since
// no other gets an automatic profile. There is none if someone has written a profile that brings the interface up.
func (s Status) guard(want Interface) file {
	plain := want.Kind == RoCE && !want.isChild() && !s.device.isBond
	if plain && want.persistence() == Systemd && slices.Contains(s.host.tools, "nmcli") && s.conflict(s.foreignPort(), 0, true) == nil {
		return file{want.guardPath(), want.guardRules()}
	}
	return file{path: want.guardPath()}
}

func (s Status) isCurrent(want file) bool {
	if want.text == "" {
		return s.host.digests[want.path] == ""
	}
	return s.host.digests[want.path] == digest(want.text)
}

// stagedProfile is the NetworkManager profile that a port which is not ready yet must have at its next boot.
// NetworkManager starts before the boot file runs, and would otherwise give the port DHCP or stale settings.
func (s Status) stagedProfile(want Interface) (profile value, differs bool) {
	if s.Ready || want.Persistence == NetworkManager && want.isChild() {
		return nil, false
	}
	if want.Persistence == NetworkManager {
		profile = want.profile("", "")
	}
	return profile, s.device.profiles[want.slot()] != profile.argument()
}

// BootDiff is the "boot_file" change that Stage would make. It is empty when the
// file, the engine and the files that start them are current. Every resource with a boot file on the host
// reports a shared file's change, so that applying any one of them repairs it.
func (s *State) BootDiff(want Interface) Changes {
	status := s.Status(want.ID)
	if status.Err != nil {
		return Changes{{Key: "boot_file", From: "unknown", To: "current"}}
	}
	_, profileDiffers := status.stagedProfile(want)
	if want.Persistence == NoPersistence {
		if status.Boot.Exists || profileDiffers || !status.isCurrent(status.guard(want)) {
			return Changes{{Key: "boot_file", From: present, To: absent}}
		}
		return nil
	}
	change := Change{Key: "boot_file", To: "current"}
	switch boot := status.Boot; {
	case !boot.Exists:
		change.From = absent
	case boot.Settings == nil:
		change.From = "damaged"
	case !status.isCurrent(file{BootPath(want.ID), bootScript(want)}):
		change.From = "edited, or from another release"
		if boot.Settings.Encode() != want.Encode() {
			change.From = "other settings"
		}
		if kept := KeptNames(*boot.Settings, want); kept != "" {
			change.To += " (" + kept + ")"
		}
	case status.host.engineRevision <= 0:
		change.From = "engine missing or damaged"
	case status.host.engineRevision <= engineRevision && status.host.digests[enginePath] != engineDigest():
		change.From = "engine from an earlier release"
	case !status.isCurrent(startFile) || !status.isCurrent(unitFile):
		change.From = "systemd unit missing or changed"
	case !status.isCurrent(ruleFile):
		change.From = "udev rule missing or changed"
	case !status.device.enabled:
		change.From = "not enabled"
	case profileDiffers || !status.isCurrent(status.guard(want)):
		change.From = "file for NetworkManager missing or changed"
	default:
		return nil
	}
	return append(Changes{change}, status.profileToCome(want)...)
}

// Stage makes want the interface's settings from its next boot or driver load on, or with NoPersistence removes
// its files. It leaves the live port alone, and returns a reading of that one device, also with an error when it has one.
func Stage(ctx context.Context, runner ssh.Runner, want Interface) (*State, error) {
	state, err := observeOne(ctx, runner, want.Device)
	if err != nil {
		return nil, err
	}
	status := state.Status(want.ID)
	wanted, err := status.plan(want, nil)
	if err != nil && want.isChild() {
		// The reading may have caught a rename of the port halfway.
		if state, err = observeSettled(ctx, runner, want.Device, portLock(want.Device)); err != nil {
			return nil, err
		}
		status = state.Status(want.ID)
		wanted, err = status.plan(want, nil)
	}
	if err != nil || len(state.BootDiff(want)) == 0 {
		return state, err
	}
	// Hold settings that are not live yet: udev also starts the unit without a reboot, as when the port gains a representor.
	heldIndex := ""
	if len(status.differing(wanted)) > 0 || slices.Contains([]Wait{WaitFirmware, WaitProfile}, status.waiting(want)) {
		heldIndex = status.device.index
	}
	writeErr := write(ctx, runner, "write the boot file", filesLock, stageScript(status, want, heldIndex))
	state, err = readBack(ctx, runner, want.Device, filesLock, writeErr)
	if err != nil {
		return nil, err
	}
	left := state.BootDiff(want)
	if len(left) == 0 {
		return state, nil
	}
	cause := cmp.Or(writeErr, errors.New("it reads back as "+left[0].From))
	return state, fmt.Errorf("%s: cannot write %s: %w", want.ID, BootPath(want.ID), cause)
}

// CheckStageable fails if /etc has no room for want's boot file and the engine. Call it before Apply,
// so that a full or read-only disk does not leave live settings that the next boot would lose.
func CheckStageable(ctx context.Context, runner ssh.Runner, want Interface) error {
	if want.Persistence == NoPersistence {
		return nil
	}
	body := library("files") + call("check_room", strconv.Itoa(len(engineFile().text)+len(bootScript(want))))
	if err := write(ctx, runner, "check for room in /etc", filesLock, body); err != nil {
		return fmt.Errorf("%s: nothing was changed, because /etc is full or cannot be written: %w", want.ID, err)
	}
	return nil
}

func stageScript(status Status, want Interface, heldIndex string) string {
	orElse := func(command, fallback string) string { return strings.TrimSuffix(command, "\n") + " || " + fallback }
	text := library("paths", "settings", "manager", "files") + want.preamble()
	if profile, differs := status.stagedProfile(want); differs {
		text += assign("name", "") + orElse(call("ensure", keyProfile, profile.argument()), "exit 1\n")
	}
	guard := status.guard(want)
	if want.Persistence == NoPersistence {
		return text + call("remove_boot_files", guard.path)
	}
	// A hold is lifted only at the end: after a rename, udev is about to run the boot file, which must not be the old one.
	firstHold := ":"
	if heldIndex != "" {
		firstHold = call("hold", heldIndex)
	}
	// The boot file comes last: it needs the engine, and the other files do nothing without it.
	// The engine is sent even if it was current, since another resource's destroy may have removed it since.
	for _, command := range []string{
		firstHold,
		call("install_engine", engineFile().text, engineDigest(), strconv.Itoa(engineRevision)),
		startFile.install(), unitFile.install(), ruleFile.install(), call("enable_unit"), guard.install(),
		file{BootPath(want.ID), bootScript(want)}.install(), call("hold", heldIndex),
	} {
		text += orElse(command, call("abort_staging", guard.path))
	}
	return text
}

// Unstage removes the interface's files, and with the last interface the files that they
// share. It leaves the live port alone, and is safe to repeat. The record of what is live stays
// until the next boot, so that a later Interface knows which routes and rules are ours.
func Unstage(ctx context.Context, runner ssh.Runner, id ID) error {
	return unstage(ctx, runner, id, "")
}

// unstage runs the commands in first before it removes the files.
func unstage(ctx context.Context, runner ssh.Runner, id ID, first string) error {
	if err := id.validate(); err != nil {
		return err
	}
	body := library("paths", "manager", "files") + Interface{ID: id}.preamble() + first
	if err := write(ctx, runner, "remove the boot file", filesLock, body+"remove_live_files\n"+call("remove_boot_files", id.guardPath())); err != nil {
		return fmt.Errorf("%s: cannot remove %s: %w", id, BootPath(id), err)
	}
	return nil
}
