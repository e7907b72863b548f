package inventory

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/machineid"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

//go:embed discover.sh
var discoverScript string

// Read discovers a host's adapters with one script. It runs no firmware tool against a card.
func Read(ctx context.Context, host ssh.Runner) (*Host, error) {
	result, err := host.Run(ctx, ssh.Script{Name: "read the adapters", Body: machineid.Script + discoverScript})
	if err != nil {
		return nil, err
	}
	if err := result.Err(); err != nil {
		return nil, fmt.Errorf("reading the adapters: %w", err)
	}
	return parse(result.Reports())
}

var (
	bootID       = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	lockdownMode = regexp.MustCompile(`\[(integrity|confidentiality)\]`)
)

// ParseBootID refuses anything but a UUID, so that noise cannot pass for a reboot.
func ParseBootID(text string) (string, error) {
	id := strings.TrimSpace(text)
	if !bootID.MatchString(id) {
		return "", errors.New("/proc/sys/kernel/random/boot_id does not hold a UUID; the provider manages Linux hosts only")
	}
	return id, nil
}

func parse(reports map[string]ssh.Report) (*Host, error) {
	id, err := ParseBootID(reports["boot_id"].Output)
	if err != nil {
		return nil, err
	}
	machine, err := machineid.Parse(reports)
	if err != nil {
		return nil, err
	}
	host := &Host{BootID: id, Machine: machine, Tools: map[string]string{}, notAdapters: map[pci.Address]string{}}
	if mode := lockdownMode.FindStringSubmatch(reports["lockdown"].Output); mode != nil {
		host.Lockdown = mode[1]
	}
	host.Unprivileged = host.Machine.Unprivileged

	found := map[pci.Address]rawFunction{}
	cardBridges, dataDirect := map[pci.Address]bool{}, map[pci.Address]string{}
	var unidentified []pci.Address
	for name, report := range reports {
		kind, subject, _ := strings.Cut(name, " ")
		if kind == "tool" {
			host.Tools[subject] = printable(report.Output)
		}
		address, err := pci.Parse(subject)
		if err != nil {
			continue
		}
		switch kind {
		case "vf":
			host.notAdapters[address] = "a virtual function"
		case "bridge":
			host.notAdapters[address], cardBridges[address] = "a bridge of the PCIe switch inside an adapter, not one of its ports", true
		case "gpu":
			host.GPUs = append(host.GPUs, &GPU{Address: address, NUMANode: parseFiles(report.Output).numaNode()})
		case "unreadable":
			unidentified = append(unidentified, address)
		case "function":
			files := parseFiles(report.Output)
			if files.values["device"] == "" {
				unidentified = append(unidentified, address)
				continue
			}
			device, _ := strconv.ParseUint(files.values["device"], 0, 16)
			family, isAdapter := families[uint16(device)]
			data, vpdErr := decodeVPD(reports["vpd "+subject])
			if device == deviceDataDirect {
				dataDirect[address] = data.fields["V3"]
			}
			if !isAdapter {
				host.recordNonAdapter(address, uint16(device), files.uplink())
				continue
			}
			found[address] = rawFunction{
				family: family, function: files.function(address), files: files,
				identity: files.identity(), vpd: data, vpdErr: vpdErr,
			}
		}
	}
	functions := slices.SortedFunc(maps.Values(found), func(a, b rawFunction) int {
		return a.function.Address.Compare(b.function.Address)
	})
	host.Chips = groupChips(functions)
	host.recordUnreadable(unidentified)
	slices.SortFunc(host.Unmanaged, func(a, b Unmanaged) int { return a.Address.Compare(b.Address) })
	host.locate(reports["locations"].Output, dataDirect)
	for _, function := range functions {
		function.findSlowUplink()
	}
	host.markSwitches(cardBridges)
	host.markRails()

	lower := host.readSymlinks(reports["symlinks"].Output)
	host.markManagement(reports, lower)
	return host, nil
}

// recordUnreadable sets VPDProblem on the rest of the slot, because the unreadable
// function could be the one with the NVSwitch marker.
func (h *Host) recordUnreadable(addresses []pci.Address) {
	slices.SortFunc(addresses, pci.Address.Compare)
	for _, address := range addresses {
		h.notAdapters[address] = "a device whose PCI ids cannot be read from sysfs (look in the kernel log for its errors)"
		for _, function := range h.Functions() {
			if function.Address.Slot() == address.Slot() && function.Chip.VPDProblem == "" {
				function.Chip.VPDProblem = fmt.Sprintf("its function %s cannot be read", address)
			}
		}
	}
}

// readSymlinks records the fwctl nodes, and returns the interfaces below each stacked one.
func (h *Host) readSymlinks(listing string) map[string][]string {
	lower := map[string][]string{}
	for line := range strings.SplitSeq(listing, "\n") {
		link, target, _ := strings.Cut(line, "\t")
		owner := path.Base(path.Dir(link))
		if name, ok := strings.CutPrefix(path.Base(link), "lower_"); ok {
			lower[owner] = append(lower[owner], name)
			continue
		}
		for _, function := range h.Functions() {
			if function.Address.String() == path.Base(target) && fwctlNode.MatchString(owner) {
				function.Fwctl = "/dev/fwctl/" + owner
			}
		}
	}
	return lower
}

var fwctlNode = regexp.MustCompile(`^fwctl\d+$`)
