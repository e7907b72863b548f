package lab

import (
	"slices"
	"strings"
)

// Stats counts what SSH sessions and boot units have done to a host.
type Stats struct {
	Connections int
	// Scripts counts SSH sessions.
	Scripts        int
	NamedQueries   int
	FullQueries    int
	FirmwareWrites int
	// Reboots counts the reboot commands that the host obeyed, and so not Host.Reboot.
	Reboots int
	// LinkFlaps is by PCI address, and has no zero entries.
	LinkFlaps map[string]int
	// FileWrites counts changes to files outside /run and /tmp.
	FileWrites int
}

// Command is a program that ran, with its arguments. The first word has no directory.
type Command []string

func (c Command) String() string { return strings.Join(c, " ") }

// The log keeps at least this many of the latest commands, and cuts each word,
// which may be a whole script, to this length.
const (
	keptCommands = 50_000
	keptWordSize = 256
)

// Stats gives the counts since the start, or since ResetStats.
func (h *Host) Stats() Stats {
	h.mu.Lock()
	defer h.mu.Unlock()
	stats := h.stats
	stats.LinkFlaps = h.kernel.Load().linkFlaps()
	for address, count := range h.stats.LinkFlaps {
		stats.LinkFlaps[address] += count
	}
	return stats
}

// Commands lists the programs that have run, in order: all of them, or those
// with one of the names. Shell builtins are not programs.
func (h *Host) Commands(names ...string) []Command {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.commands), func(c Command) bool {
		return len(names) > 0 && !slices.Contains(names, c[0])
	})
}

// ResetStats empties Stats and Commands.
func (h *Host) ResetStats() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stats, h.commands = Stats{}, nil
	h.kernel.Load().net.ResetDisturbances()
}

func (h *Host) count(change func(*Stats)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.stats)
}

// keepFlaps takes over the kernel's count before that is lost.
func (h *Host) keepFlaps() {
	h.mu.Lock()
	defer h.mu.Unlock()
	k := h.kernel.Load()
	flaps := k.linkFlaps()
	k.net.ResetDisturbances()
	for address, count := range h.stats.LinkFlaps {
		flaps[address] += count
	}
	h.stats.LinkFlaps = flaps
}

func (h *Host) record(name string, args []string) {
	command := Command{strings.Clone(name)}
	for _, arg := range args {
		command = append(command, strings.Clone(arg[:min(len(arg), keptWordSize)]))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.commands = append(h.commands, command); len(h.commands) >= 2*keptCommands {
		h.commands = slices.Clone(h.commands[keptCommands:])
	}
}
