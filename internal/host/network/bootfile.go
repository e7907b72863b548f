package network

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// These paths are also in scripts/paths.sh.
const (
	bootDirectory = "/etc/connectx/interfaces"
	enginePath    = "/etc/connectx/engine.sh"
	startPath     = "/etc/connectx/start.sh"
	unitPath      = "/etc/systemd/system/connectx-interface@.service"
	rulePath      = "/etc/udev/rules.d/90-connectx-interface.rules"
)

// The two labelled lines are all that any release reads of a boot file. The format
// rises only when an earlier release must not replace the file.
const (
	bootFormat    = 2
	formatLabel   = "# connectx-format: "
	settingsLabel = "# connectx-settings: "
)

// engineRevision orders the engines of different releases, which may share a host. A release replaces the installed
// engine unless that has a higher revision, so every engine must still run the boot files of earlier ones.
// Raise it with the first change to the engine after a release.
const engineRevision = 1

// engineFile holds the functions that boot files call. Its first line lets any release check that it is intact.
var engineFile = sync.OnceValue(func() file {
	body := ownerLabel + ". Edits are overwritten.\n" + engine() + library("boot")
	return file{enginePath, fmt.Sprintf("# connectx-engine: %d %s\n%s", engineRevision, digest(body), body)}
})

var engineDigest = sync.OnceValue(func() string { return digest(engineFile().text) })

// BootFile is what the host will do for an interface at its next boot, and did at its last.
type BootFile struct {
	Exists bool
	// Settings is nil when the file is absent or not understood.
	Settings *Interface
	// Running is true while the boot unit waits for the port or sets it up.
	Running bool
	// Failure says why the unit's last run since boot failed, if it did.
	Failure string

	format int
	held   bool
}

// BootPath is where an interface's boot file is.
func BootPath(id ID) string { return slotPath(id.Device, id.slot()) }

func slotPath(device Device, slot string) string {
	return bootDirectory + "/" + device.String() + "/" + slot + ".sh"
}

// bootScript is the text of want's boot file: its settings, as calls of the engine.
func bootScript(want Interface) string {
	var text strings.Builder
	text.Grow(4 << 10)
	fmt.Fprintf(&text, "#!/bin/sh\n%s%s%d\n%s%s\n\n. %s\n", want.ownerLine(), formatLabel, bootFormat, settingsLabel, want.Encode(), enginePath)
	text.WriteString(want.preamble() + assign("interface_label", want.String()) + assign("protocols", value(want.protocols()).argument()))
	text.WriteString("\nconfigure() {\n")
	for _, next := range want.settings() {
		for _, line := range want.bootLines(next) {
			text.WriteString("\t" + next.onCard(line))
		}
	}
	text.WriteString("\t" + want.remember() + "}\n\nboot \"$@\"\n")
	return text.String()
}

// bootLines does on the host what Status.wanted does from a reading.
func (i Interface) bootLines(next setting) []string {
	line := func(function, more string) string {
		return strings.TrimSuffix(call(function, next.key, next.value.argument()), "\n") + more + "\n"
	}
	profiled := i.Persistence == NetworkManager
	attempt := "attempt"
	if next.key == keyAddresses && len(next.value) > 0 {
		attempt = "attempt_unless_member"
	}
	switch {
	case slices.Contains(memberKeys, next.key):
		return []string{line("attempt_on_ports", "")}
	case next.key == keyPortMTU:
		return []string{line("attempt_at_least", "")}
	case next.key == keySoftRoCE, isName(next.key):
		return []string{line("attempt", ""), "locate_interface\n"}
	case next.key == keyProfile && profiled:
		return []string{"attempt profile \"$(wanted_profile)\"\n"}
	case !slices.Contains(profileKeys, next.key):
		return []string{line("attempt", "")}
	case profiled:
		return []string{line("settle", ` "$owned"`), line(attempt, ` "$owned"`)}
	}
	return []string{line(attempt, ` "$owned"`)}
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// header is what a boot file's labelled lines say. Its settings are nil if they are not understood.
type header struct {
	format   int
	settings *Interface
}

func parseHeader(lines []string) (format int, settings *Interface) {
	for _, line := range lines {
		if text, ok := strings.CutPrefix(line, formatLabel); ok {
			format, _ = strconv.Atoi(text)
		}
		if text, ok := strings.CutPrefix(line, settingsLabel); ok && format <= bootFormat {
			if decoded, err := decode(text); err == nil {
				settings = &decoded
			}
		}
	}
	return format, settings
}

func (s Status) bootFile() BootFile {
	path, slot := BootPath(s.ID), s.ID.slot()
	file := BootFile{Exists: s.host.digests[path] != ""}
	_, file.held = s.device.runFiles[slot+".hold"]
	if file.format, file.Settings = s.host.headers[path].format, s.host.headers[path].settings; file.Settings != nil && file.Settings.ID != s.ID {
		file.Settings = nil
	}
	outcome, detail, _ := strings.Cut(s.device.runFiles[slot+".status"], " ")
	file.Running = outcome == "running"
	if outcome == "failed" {
		file.Failure = fmt.Sprintf("%s (see journalctl -b -u connectx-interface@%s.service)", detail, s.ID.Device)
	}
	return file
}

func (s Status) laterFormat() error {
	return fmt.Errorf("%s: a later release wrote %s (format %d); upgrade the provider, or delete the file", s, BootPath(s.ID), s.Boot.format)
}
