package firmware

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Row is one parameter on one card.
type Row struct {
	Default, Current, Next int64

	readOnly bool
	absence  absence
}

type absence int

const (
	present absence = iota
	// unsupported also covers a parameter that an unmet prerequisite hides.
	unsupported
	unknownToTool
	badIndex
	noFunction
)

// Rows is keyed by the tool's names.
type Rows map[string]Row

// In these rows, a healthy card that runs the default shows another Current value, and no reboot
// changes that: zero on ConnectX-8, and the mode's own value on a BlueField in NIC mode.
var (
	readsZeroAtDefault  = regexp.MustCompile(`^(PCI_BUS\d|PCI_SWITCH\d|PCI_TOPOLOGY_MODE|OFF_BOARD_SERIALIZER|PCORE\d)`)
	readsOtherAtDefault = regexp.MustCompile(`^(INTERNAL_CPU_(ESWITCH_MANAGER|IB_VPORT0|PAGE_SUPPLIER)|VIRTIO_\w+_EMULATION_NUM_MSIX)$`)
)

func (r Rows) running(name string) int64 {
	row := r[name]
	// A zero that is also stored was set on purpose. Any other zero is false, and must never be restored: a PCI_BUS width of zero turns the link off.
	falseZero := row.Current == 0 && row.Next != 0 && readsZeroAtDefault.MatchString(name)
	setByNICMode := r[offloadEngine].Current == 1 && row.Next == row.Default && readsOtherAtDefault.MatchString(name)
	if (falseZero || setByNICMode) && row.Default != Hidden {
		return row.Default
	}
	return row.Current
}

// Has reports whether the card showed the parameter.
func (r Rows) Has(name string) bool {
	row, asked := r[name]
	return asked && row.absence == present
}

// storedAfter is what the card stores for a parameter once want is written.
func (r Rows) storedAfter(name string, want Values) int64 {
	if value, managed := want[name]; managed {
		return value
	}
	return r[name].Next
}

// Only gives the rows of these names.
func (r Rows) Only(names []string) Rows {
	return filter(r, func(name string) bool { return slices.Contains(names, name) })
}

// Stored gives what the card will load at its next boot, for the wanted names.
func (r Rows) Stored(want Values) Values {
	stored := Values{}
	for name := range want {
		switch {
		case !r.Has(name):
			stored[name] = Hidden
		case isReset(name):
			stored[name] = int64(len(r.unstored(r.covered(name, want))))
		default:
			stored[name] = r[name].Next
		}
	}
	return normalizeNoVFs(stored, want)
}

// Running gives what the card runs, for the wanted names. Elsewhere holds what
// other resources want of the same chip.
//
// A parameter counts as hidden until the card runs its prerequisite, so the
// answer is the same before and after that prerequisite is written.
func (r Rows) Running(want, elsewhere Values) Values {
	running := Values{}
	for name := range want {
		switch {
		case !r.Has(name), r.prerequisitePending(name, elsewhere.With(want)):
			running[name] = Hidden
		case isReset(name):
			maps.Copy(running, r.runningUnmanaged(name, want))
		default:
			running[name] = r.running(name)
		}
	}
	if _, wanted := want[offloadEngine]; !wanted && r.Has(offloadEngine) {
		running[offloadEngine] = r[offloadEngine].Current
	}
	return normalizeNoVFs(running, want)
}

// normalizeNoVFs treats SRIOV_EN=0 and NUM_OF_VFS=0 as the same when no VFs are wanted.
func normalizeNoVFs(have, want Values) Values {
	if none := VFValues(0); maps.Equal(want.Only(none), none) && have.VFCount() == 0 {
		return have.With(none)
	}
	return have
}

func (r Rows) prerequisitePending(name string, want Values) bool {
	prerequisite, meets, hasPrerequisite := prerequisiteOf(name)
	if !hasPrerequisite || !r.Has(prerequisite) || meets(r[prerequisite].Current) {
		return false
	}
	return meets(r.storedAfter(prerequisite, want))
}

// Waiting returns the wanted parameters that stay hidden until the card runs their staged prerequisite, or the split that adds their port.
func (r Rows) Waiting(want Values) Values {
	return filter(want, func(name string) bool {
		return !r.Has(name) && (r.prerequisitePending(name, nil) || r.portPending(name, nil) || r[name].absence == noFunction)
	})
}

// Originals gives what the card held before these settings were written.
func (r Rows) Originals(want Values) Values {
	originals := Values{}
	for name, value := range want {
		switch row := r[name]; {
		case !r.Has(name), isReset(name):
		case row.Next == value:
			// It is staged already, perhaps by an apply that failed later.
			originals[name] = r.running(name)
		default:
			originals[name] = row.Next
		}
	}
	return originals
}

// Defaults gives the card's defaults for those of the wanted names that it shows.
func (r Rows) Defaults(want Values) Values {
	defaults := Values{}
	for name := range want.Parameters() {
		if r.Has(name) && r[name].Default != Hidden {
			defaults[name] = r[name].Default
		}
	}
	return defaults
}

// Check says why the card cannot take these settings, if it cannot.
func (c Card) Check(rows Rows, want, elsewhere Values) error {
	problems := []error{c.CheckResetUnmanaged(want)}
	for _, name := range want.Parameters().Names() {
		if problem := c.problem(rows, name, elsewhere.With(want)); problem != "" {
			problems = append(problems, fmt.Errorf("%s %s", c, problem))
		}
	}
	return errors.Join(problems...)
}

func (c Card) problem(rows Rows, name string, want Values) string {
	row := rows[name]
	parsed, _ := splitName(name)
	switch entry, known := definitionOf(name); {
	case entry.widenedIn != 0 && c.tool.before(entry.widenedIn) && want[name] > entry.olderMax && want[name] != row.Next:
		return fmt.Sprintf("cannot take %s = %s: %s takes at most %s for it. Give a smaller value, or install an MFT or mstflint from 4.%d on",
			name, Format(name, want[name]), c.tool, Format(name, entry.olderMax), entry.widenedIn)
	case row.absence == noFunction, known && rows.portPending(name, want):
		return ""
	case row.absence == unknownToTool:
		return c.unknownName(name, parsed)
	case row.absence == badIndex:
		return "has no array element " + name
	case row.readOnly && row.Next != want[name] && parsed.base == LinkType:
		only := map[int64]string{LinkEthernet: "Ethernet", LinkInfiniBand: "InfiniBand"}[row.Next]
		return fmt.Sprintf("is %s-only, so link_type cannot be %s", only, LinkTypeName(want[name]))
	case row.readOnly && row.Next != want[name]:
		return fmt.Sprintf("has %s read-only, at %s; remove it from parameters", name, Format(name, row.Next))
	}

	if prerequisite, meets, hasPrerequisite := prerequisiteOf(name); hasPrerequisite && rows.Has(prerequisite) {
		value := rows.storedAfter(prerequisite, want)
		if !meets(value) && (row.absence == unsupported || meets(rows[prerequisite].Next)) {
			return fmt.Sprintf("hides %s while %s is %s; %s", name, prerequisite, Format(prerequisite, value), howToMeet(name, prerequisite))
		}
		// Until the prerequisite is both stored and running, it is unknown whether the card has the parameter.
		if rows.prerequisitePending(name, want) || !meets(rows[prerequisite].Next) {
			return ""
		}
	}
	switch {
	case row.absence == present:
		return ""
	case c.tool.before(26):
		return fmt.Sprintf("does not support %s with firmware %s, or has it read-only", name, c.Chip.Firmware)
	}
	return fmt.Sprintf("does not support %s with firmware %s", name, c.Chip.Firmware)
}

// valueThatShows is a value of the parameter's prerequisite with which the card shows the parameter.
func valueThatShows(name string) int64 {
	if entry, _ := definitionOf(name); entry.metBy != nil {
		return entry.metBy[0]
	}
	return 1
}

func howToMeet(name, prerequisite string) string {
	entry, _ := definitionOf(name)
	required, _ := definitionOf(prerequisite)
	advice := fmt.Sprintf("set %s = %q", required.name, Format(prerequisite, valueThatShows(name)))
	if entry.scope != scopeChip && required.scope == scopeChip {
		return advice + " in the chip's connectx_adapter_config, and make this resource depend on that one; or, in a pool, in the same parameters"
	}
	return advice + " in the same parameters"
}

func (c Card) unknownName(name string, parsed name) string {
	if _, known := definitionOf(name); !known {
		return fmt.Sprintf("has no parameter %s that %s knows%s", name, c.tool, suggestion(name))
	}
	tooOld := fmt.Sprintf("%s is too old to know %s; install a newer MFT or mstflint", c.tool, parsed.base)
	port, perPort := strings.CutPrefix(parsed.suffix, "_P")
	switch {
	case perPort && port != "1" && parsed.base == LinkType:
		return fmt.Sprintf("has no port %s; if this function shares another's port, say which with the port attribute", port)
	case perPort && port != "1":
		return fmt.Sprintf("has no port %s, or %s", port, tooOld)
	case parsed.suffix != "" && parsed.suffix != "_M0" && !perPort:
		return fmt.Sprintf("has no module %s, or %s", parsed.suffix[2:], tooOld)
	}
	return "cannot take " + name + ": " + tooOld
}
