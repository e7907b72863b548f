package inventory

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/catalog"
	"terraform.local/fabric/connectx/internal/pci"
)

// UsualPort is the port that a function serves on most cards, and after any split.
// It is for a function that cannot be seen; one that can has its own Port.
func UsualPort(address pci.Address) int { return int(address.Function) + 1 }

// KnownPort is the port that the function serves, or why that cannot be told.
func (f *Function) KnownPort() (int, error) {
	if f.Port == 0 {
		return 0, fmt.Errorf("cannot tell which port %s serves: it is the only function on one of the card's PCIe links, which may carry "+
			"port 2 or repeat port 1, and the driver tells them apart only on Ethernet, from Linux 5.16", f)
	}
	return f.Port, nil
}

var (
	uplinkName     = regexp.MustCompile(`^p(\d)$`)
	vpdFunction    = regexp.MustCompile(`MLNXS\d+D\d+F([0-7])$`)
	namesPortCount = regexp.MustCompile(`(?i)\b(single|dual|[12])[- ]?(port|cage|p)\b`)
)

// namedPort reads phys_port_name, which only an Ethernet interface has. It is 0 without one.
func (f files) namedPort() int {
	return plusOne(uplinkName.FindStringSubmatch(f.values["net/"+f.uplink()+"/phys_port_name"]))
}

func plusOne(match []string) int {
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1])
	return number + 1
}

// numberPorts sets the Port of each function of one chip.
func numberPorts(chip *Chip, functions []observed) {
	for _, f := range functions {
		f.function.Port = f.likelyPort()
	}
	if slices.ContainsFunc(functions, func(f observed) bool { return f.portByNumber() > 1 }) {
		return
	}
	// All are function 0. That of a second PCIe link can serve port 2, as on a GB300, or port 1 again, as with Socket Direct.
	for _, f := range functions {
		if f.function.Port == 1 && !f.onFirstLink(len(functions)) {
			f.function.Port = portOfLaterLink(chip, f, functions)
		}
	}
}

// likelyPort goes by the driver's name for the port, and else by the function's number.
func (f observed) likelyPort() int {
	// A name that equals the function's number may be no more than the driver's fallback.
	if f.namedPort != 0 && f.namedPort != UsualPort(f.function.Address) {
		return f.namedPort
	}
	return f.portByNumber()
}

func (f observed) portByNumber() int {
	port := UsualPort(f.function.Address)
	// A hypervisor makes any function that it passes through function 0. The VPD keeps the real number.
	if port == 1 {
		return max(port, plusOne(vpdFunction.FindStringSubmatch(f.vpd.fields["VU"])))
	}
	return port
}

// onFirstLink reports the function with the chip's own GUID. The VPD marks a link as "-Prime" or "-Aux[1]".
func (f observed) onFirstLink(functionsOfChip int) bool {
	switch {
	case strings.Contains(f.vpd.product, "-Aux["):
		return functionsOfChip == 1 && cagesIn(f.vpd.product) != 2
	case functionsOfChip == 1, strings.HasSuffix(f.vpd.product, "-Prime"):
		return true
	}
	return f.identity.nodeGUID != "" && f.identity.nodeGUID == f.identity.guid
}

// portOfLaterLink is 0 when nothing shows whether the function has a port of its own.
func portOfLaterLink(chip *Chip, f observed, functions []observed) int {
	if len(functions) == 2 {
		twin := functions[0]
		if twin.function == f.function {
			twin = functions[1]
		}
		ours, theirs := f.function.LinkType, twin.function.LinkType
		switch {
		case twin.namedPort == 2:
			return 1
		case ours != "" && theirs != "" && ours != theirs && twin.onFirstLink(len(functions)):
			return 2 // one port cannot run two protocols
		}
	}
	// Before Linux 5.16 the name only repeats the function's number, so p0 proves nothing on a card with two cages.
	if cages := chip.cages(); cages == 1 || cages == 0 && f.namedPort == 1 {
		return 1
	}
	return 0
}

// cages is 0 when neither the VPD nor the catalog says.
func (c *Chip) cages() int {
	if cages := cagesIn(c.Product); cages != 0 {
		return cages
	}
	for _, name := range []string{c.PSID, c.PartNumber} {
		if part, err := catalog.Builtin().Lookup(name); err == nil && part.Adapter != nil {
			return part.Adapter.Ports
		}
	}
	return 0
}

func cagesIn(product string) int {
	match := namesPortCount.FindStringSubmatch(product)
	if match == nil {
		return 0
	}
	return map[string]int{"single": 1, "1": 1, "dual": 2, "2": 2}[strings.ToLower(match[1])]
}
