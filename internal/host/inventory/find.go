package inventory

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// Function finds a function, or says what the host has instead.
func (h *Host) Function(address pci.Address) (*Function, error) {
	for _, chip := range h.Chips {
		for _, function := range chip.Functions {
			if function.Address == address {
				return function, nil
			}
		}
	}
	for _, card := range h.Unmanaged {
		if card.Address == address {
			return nil, errors.New(card.String())
		}
	}
	if what, ok := h.notAdapters[address]; ok {
		return nil, fmt.Errorf("%s is %s; %s", address, what, h.describeAdapters())
	}
	return nil, fmt.Errorf("there is no ConnectX adapter at %s; %s", address, h.describeAdapters())
}

func (h *Host) describeAdapters() string {
	var lines []string
	for _, function := range h.Functions() {
		if !function.Chip.NVSwitchManagement {
			lines = append(lines, strings.Join(strings.Fields(printable(function.String()+" "+function.RDMADevice+" "+function.Interface)), " "))
		}
	}
	// List unmanaged cards too, since the user often meant one of those.
	for _, card := range h.Unmanaged {
		lines = append(lines, card.String())
	}
	if lines == nil {
		return "the host has no ConnectX adapters"
	}
	return "the host has:\n  " + strings.Join(lines, "\n  ")
}

// ExplainName is the error for a device given by a name that can change. It
// gives the PCI address that the name has now.
func (h *Host) ExplainName(ctx context.Context, host ssh.Runner, name string) error {
	name = strings.TrimSpace(name)
	const rule = "is not a PCI address, and device names change with the link type and between boots"
	for _, function := range h.Functions() {
		if name != "" && slices.Contains([]string{function.RDMADevice, function.Interface, function.Fwctl}, name) {
			return fmt.Errorf("%q %s; write pci_address = %q", name, rule, function.Address)
		}
	}
	if mst := mstName.FindStringSubmatch(path.Base(name)); mst != nil {
		// On failure the output is empty, and the guess below is used.
		status, _ := host.Run(ctx, ssh.Script{Name: "look up an MST name", Body: "timeout 60 mst status -v"})
		if address, ok := addressInMSTStatus(status.Stdout, mst[0]); ok {
			return fmt.Errorf("%q %s; write pci_address = %q", name, rule, address)
		}
		if address, ok := h.guessMST(mst[1], mst[2], mst[3]); ok {
			return fmt.Errorf("%q %s; by its number it is probably pci_address = %q (`mst status -v` does not list it); %s",
				name, rule, address, h.describeAdapters())
		}
	}
	return fmt.Errorf("%q is not a PCI address such as 0000:5e:00.0, nor the name of an adapter; %s", name, h.describeAdapters())
}

var mstName = regexp.MustCompile(`^mt(\d+)_pci(?:conf|_cr)(\d+)(?:\.(\d))?$`)

// addressInMSTStatus relies on the PCI column following the MST column, since widths vary and cells can be empty.
func addressInMSTStatus(status, name string) (pci.Address, bool) {
	words := strings.Fields(status)
	i := slices.Index(words, "/dev/mst/"+name)
	if i < 0 || i+1 == len(words) {
		return pci.Address{}, false
	}
	address, err := pci.Parse(words[i+1])
	return address, err == nil
}

// guessMST assumes that MST numbers the cards with one device id in PCI order.
func (h *Host) guessMST(deviceID, ordinal, function string) (pci.Address, bool) {
	id, _ := strconv.ParseUint(deviceID, 10, 16)
	nth, _ := strconv.Atoi(ordinal)
	number, _ := strconv.ParseUint(function, 10, 3)
	var slots []pci.Address
	for _, candidate := range h.Functions() {
		if candidate.Chip.Family == families[uint16(id)] && candidate.Address.Function == 0 {
			slots = append(slots, candidate.Address)
		}
	}
	if nth >= len(slots) {
		return pci.Address{}, false
	}
	slices.SortFunc(slots, pci.Address.Compare)
	slots[nth].Function = uint8(number)
	return slots[nth], true
}
