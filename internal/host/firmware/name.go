package firmware

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Names of the parameters that typed attributes own.
const (
	LinkType    = "LINK_TYPE"
	NumVFs      = "NUM_OF_VFS"
	SRIOVEnable = "SRIOV_EN"
)

// The values of LinkType.
const (
	LinkInfiniBand = 1
	LinkEthernet   = 2
)

// name is a parameter's name taken apart: MODULE_SPLIT, _M0, [0..3].
type name struct {
	base   string
	suffix string
	// first and last are -1 without an index.
	first, last int
}

var namePattern = regexp.MustCompile(`^([A-Z][A-Z0-9_]{0,63}?)(_[PM]\d)?(?:\[(\d{1,3})(?:\.\.(\d{1,3}))?\])?$`)

// splitNamesSeen saves time: a plan splits the same few names many times for each card.
var splitNamesSeen sync.Map

func splitName(text string) (name, bool) {
	seen, _ := splitNamesSeen.Load(text)
	if parsed, found := seen.(name); found {
		return parsed, true
	}
	// The copy keeps the cache from holding on to a tool's whole output.
	text = strings.Clone(text)
	parts := namePattern.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return name{}, false
	}
	parsed := name{base: parts[1], suffix: parts[2], first: -1, last: -1}
	if first, err := strconv.Atoi(parts[3]); err == nil {
		parsed.first, parsed.last = first, first
	}
	if last, err := strconv.Atoi(parts[4]); err == nil {
		parsed.last = last
	}
	splitNamesSeen.Store(text, parsed)
	return parsed, true
}

// definitionOf looks up a name as the tool spells it. A name that the table lacks,
// such as one from newer firmware, is treated as a plain number.
func definitionOf(toolName string) (definition, bool) {
	parsed, _ := splitName(toolName)
	if entry, ok := definitions()[parsed.base]; ok {
		return entry, true
	}
	return definition{name: parsed.base, bits: 32, max: notAvailable - 1}, false
}

// PortName gives a per-port parameter's name on one port.
func PortName(base string, port int) string { return base + "_P" + strconv.Itoa(port) }

// PerFunction reports a parameter that belongs to the PCI function that is addressed.
func PerFunction(toolName string) bool {
	entry, _ := definitionOf(toolName)
	return entry.scope == scopeFunction
}

// AnyFunction reports a parameter that is known to be the same through each function of a chip.
func AnyFunction(toolName string) bool {
	entry, known := definitionOf(toolName)
	return known && entry.scope != scopeFunction
}

// prerequisiteOf names the parameter that hides this one until it has a value for which meets is true.
func prerequisiteOf(toolName string) (prerequisite string, meets func(int64) bool, hasPrerequisite bool) {
	entry, _ := definitionOf(toolName)
	if entry.prerequisite == "" {
		return "", nil, false
	}
	prerequisite = entry.prerequisite
	if definitions()[prerequisite].scope == scopePort {
		parsed, _ := splitName(toolName)
		prerequisite += parsed.suffix
	}
	return prerequisite, func(value int64) bool {
		if entry.metBy == nil {
			return value > 0
		}
		return slices.Contains(entry.metBy, value)
	}, true
}

// WholeChip stands in for a port number where the settings are a chip's.
const WholeChip = 0

// ParseName turns a name as a user wrote it into the tool's names, one for each array element.
func ParseName(text string, port int) ([]string, error) {
	parsed, ok := splitName(strings.TrimSpace(text))
	if !ok {
		return nil, fmt.Errorf("%q is not a parameter name such as CNP_DSCP or MODULE_SPLIT_M0[0..3]", text)
	}
	entry, known := definitionOf(parsed.base)
	if !known {
		entry.scope = guessScope(parsed, port)
	}
	if err := checkOwner(entry, port); err != nil {
		return nil, err
	}

	suffix := ""
	switch entry.scope {
	case scopePort:
		suffix = PortName("", port)
	case scopeModule:
		suffix = "_M0"
		if strings.HasPrefix(parsed.suffix, "_M") {
			suffix = parsed.suffix
		}
	case scopeFunction:
		// People add _P1 to everything that they set for a port.
		if parsed.suffix == PortName("", port) {
			parsed.suffix = ""
		}
	}
	if parsed.suffix != "" && parsed.suffix != suffix {
		if port != WholeChip && strings.HasPrefix(parsed.suffix, "_P") {
			return nil, fmt.Errorf("%s names port %s, but this resource manages port %d; give that port its own connectx_port_config, "+
				"or in a pool leave the suffix out",
				text, parsed.suffix[2:], port)
		}
		return nil, fmt.Errorf("%s takes no %s suffix", entry.name, parsed.suffix)
	}
	return elements(entry, known, entry.name+suffix, parsed)
}

func guessScope(parsed name, port int) scope {
	switch {
	case strings.HasPrefix(parsed.suffix, "_P"):
		return scopePort
	case strings.HasPrefix(parsed.suffix, "_M"):
		return scopeModule
	case port != WholeChip:
		return scopeFunction
	}
	return scopeChip
}

func checkOwner(entry definition, port int) error {
	ofPort := entry.scope == scopePort || entry.scope == scopeFunction
	switch {
	case entry.name == LinkType:
		return fmt.Errorf("%s is set with the link_type attribute of connectx_port_config or a pool, not in parameters", entry.name)
	case entry.name == NumVFs, entry.name == SRIOVEnable:
		return fmt.Errorf("%s is set with the num_vfs attribute of connectx_adapter_config or a pool, not in parameters", entry.name)
	case isReset(entry.name):
		return fmt.Errorf("%s is not a parameter; it stands for reset_unmanaged in a target", entry.name)
	case entry.bytes:
		return fmt.Errorf("%s is a byte string (a key or an identifier), which the provider does not manage", entry.name)
	case ofPort && port == WholeChip:
		return fmt.Errorf("%s belongs to one %s; set it in connectx_port_config", entry.name, entry.scope)
	case !ofPort && port != WholeChip:
		return fmt.Errorf("%s is shared by all ports of a chip; set it in connectx_adapter_config", entry.name)
	}
	return nil
}

func elements(entry definition, known bool, toolName string, parsed name) ([]string, error) {
	switch {
	case parsed.first < 0 && entry.length == 0:
		return []string{toolName}, nil
	case parsed.first < 0:
		return nil, fmt.Errorf("%s is an array of %d; name its elements, as in \"%[1]s[0]\" or \"%[1]s[0..3]\"", toolName, entry.length)
	case known && entry.length == 0:
		return nil, fmt.Errorf("%s is not an array, so it takes no index", toolName)
	case parsed.last < parsed.first:
		return nil, fmt.Errorf("the range of %s runs backwards", toolName)
	case known && parsed.last >= entry.length:
		return nil, fmt.Errorf("%s has elements 0 to %d, not %d", toolName, entry.length-1, parsed.last)
	}
	var names []string
	for i := parsed.first; i <= parsed.last; i++ {
		names = append(names, fmt.Sprintf("%s[%d]", toolName, i))
	}
	return names, nil
}
