package hostnet

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/pci"
	"terraform.local/fabric/connectx/internal/remote"
)

// These paths are also in scripts/paths.sh.
const (
	bootDirectory = "/etc/connectx/interfaces"
	unitPath      = "/etc/systemd/system/connectx-interface@.service"
	rulePath      = "/etc/udev/rules.d/90-connectx-interface.rules"

	// filesLock keeps one port's removal from taking the files that another needs.
	filesLock = "net-files"
)

// A boot file's first four lines are all that any release reads of it. The
// format rises only when an earlier release must not replace the file.
const (
	bootFormat    = 1
	formatLabel   = "# connectx-format: "
	settingsLabel = "# connectx-settings: "
)

// BootPath is where a port's boot file is.
func BootPath(device pci.Address) string { return fmt.Sprintf("%s/%s.sh", bootDirectory, device) }

// BootUnit is the systemd unit that runs a port's boot file.
func BootUnit(device pci.Address) string { return fmt.Sprintf("connectx-interface@%s.service", device) }

func bootScript(want Interface) string {
	var text strings.Builder
	fmt.Fprintf(&text, "#!/bin/sh\n# Owned by terraform-provider-connectx (connectx_roce_interface). Edits are overwritten.\n%s%d\n%s%s\n\n",
		formatLabel, bootFormat, settingsLabel, want.Encode())
	text.WriteString("configure() {\n")
	for _, setting := range want.settings() {
		text.WriteString("\t" + call("attempt", setting.key, setting.value.argument()))
	}
	text.WriteString("}\n\n" + library("paths", "port", "qos", "boot"))
	fmt.Fprintf(&text, "boot %s \"$@\"\n", want.Device)
	return text.String()
}

func unitFile() string { return embedded("connectx-interface.service") }

func ruleFile() string { return embedded("connectx-interface.rules") }

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func parseBootFile(device pci.Address, facts facts) BootFile {
	file := BootFile{
		Exists:  facts.has("digest"),
		digest:  facts.one("digest"),
		enabled: facts.one("enabled") == unitPath,
		held:    facts.has("held"),
	}
	for _, line := range facts["header"] {
		if text, ok := strings.CutPrefix(line, formatLabel); ok {
			file.format, _ = strconv.Atoi(text)
		}
		if text, ok := strings.CutPrefix(line, settingsLabel); ok && file.format <= bootFormat {
			if settings, err := Decode(text); err == nil && settings.Device == device {
				file.Settings = &settings
			}
		}
	}
	outcome, detail, _ := strings.Cut(facts.one("status"), " ")
	file.Running = outcome == "running"
	if outcome == "failed" {
		file.Failure = fmt.Sprintf("%s (see journalctl -b -u %s)", detail, BootUnit(device))
	}
	return file
}

func (p Port) laterFormat() error {
	return fmt.Errorf("%s: a later release wrote %s (format %d); upgrade the provider, or delete the file", p, BootPath(p.Device), p.Boot.format)
}

// BootDiff is the "boot_file" change that Stage would make. It is empty when the
// file, the unit, its enablement and the udev rule are all current for want.
func (s *State) BootDiff(want Interface) Changes {
	file := s.Port(want.Device).Boot
	change := Change{Key: "boot_file", To: "current"}
	switch {
	case !file.Exists:
		change.From = "absent"
	case file.Settings == nil:
		change.From = "damaged"
	case file.Settings.Encode() != want.Encode():
		change.From = "other settings"
	case file.digest != digest(bootScript(want)):
		change.From = "edited, or from another release"
	case s.digests[unitPath] != digest(unitFile()):
		change.From = "systemd unit missing or changed"
	case s.digests[rulePath] != digest(ruleFile()):
		change.From = "udev rule missing or changed"
	case !file.enabled:
		change.From = "not enabled"
	default:
		return nil
	}
	return Changes{change}
}

// Stage makes want the port's settings from its next boot or driver load on,
// and leaves the live port alone. It returns a reading of that one port, also
// with an error when it has one.
func Stage(ctx context.Context, runner remote.Runner, want Interface) (*State, error) {
	state, err := observeOne(ctx, runner, want.Device)
	if err != nil {
		return nil, err
	}
	pending, err := state.pending(want)
	if err != nil || len(state.BootDiff(want)) == 0 {
		return state, err
	}
	// udev also starts the unit for a port that stays, as when it gains a representor.
	heldIndex := ""
	if len(pending) > 0 {
		heldIndex = state.Port(want.Device).index
	}
	body := library("paths", "files") + call("stage", want.Device.String(), heldIndex,
		unitFile(), digest(unitFile()), ruleFile(), digest(ruleFile()), bootScript(want), digest(bootScript(want)))
	writeErr := write(ctx, runner, "write the boot file", filesLock, body)
	state, err = readBack(ctx, runner, want.Device, filesLock, writeErr)
	if err != nil {
		return nil, err
	}
	left := state.BootDiff(want)
	if len(left) == 0 {
		return state, nil
	}
	if writeErr == nil {
		writeErr = errors.New("it reads back as " + left[0].From)
	}
	return state, fmt.Errorf("%s: cannot write %s: %w", want.Device, BootPath(want.Device), writeErr)
}

// Unstage removes the port's boot file, and with the last one the files that
// they share. It leaves the live port alone, and is safe to repeat.
func Unstage(ctx context.Context, runner remote.Runner, device pci.Address) error {
	if err := write(ctx, runner, "remove the boot file", filesLock, library("paths", "files")+call("unstage", device.String())); err != nil {
		return fmt.Errorf("%s: cannot remove %s: %w", device, BootPath(device), err)
	}
	return nil
}
