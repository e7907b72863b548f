package network

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// check makes the checks that do not need the port to be ready.
func (s Status) check(want Interface) error {
	if err := want.Validate(); err != nil {
		return fmt.Errorf("%s: %w", s, err)
	}
	if s.Err != nil {
		return s.Err
	}
	if s.Boot.format > bootFormat {
		return s.laterFormat()
	}
	if s.Bond != "" && want.Kind != VFs {
		return fmt.Errorf("%s is a member of bond %s, which owns its addresses and MTU; "+
			"set interface = %[2]q in a connectx_roce_interface instead, or take it out of the bond", s, s.Bond)
	}
	if err := cmp.Or(s.checkTools(want), s.checkSpectrumX(want), s.checkDevice(want), s.checkMaster(want), s.checkMaxReadRequest(want), want.checkFEC(),
		s.checkLAG(want), s.checkManager(want), s.checkForeign(want), s.checkNames(want), s.checkRouting(want, true)); err != nil {
		return fmt.Errorf("%s: %w", s, err)
	}
	return nil
}

// ErrMissingSoftware marks a host that lacks a command, a kernel module or a service that the settings need.
var ErrMissingSoftware = errors.New("the host lacks software")

// missingError is ErrMissingSoftware with a text of its own.
type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return ErrMissingSoftware }

// toolPackages has every command that Observe looks for, with the package that provides it.
var toolPackages = map[string]string{
	"ip": "iproute2", "rdma": "iproute2", "dcb": "iproute2", "flock": "util-linux", "timeout": "coreutils", "sha256sum": "coreutils",
	"base64": "coreutils", "systemctl": "systemd", "udevadm": "udev", "setpci": "pciutils", "ethtool": "ethtool",
	"mlnx_qos": "mlnx-tools", "nmcli": "NetworkManager", "mlxreg": "MFT", "mstreg": "mstflint", daemonPath: "doca-spcx-cc",
}

func (s Status) checkTools(want Interface) error {
	needed := []string{"ip", "flock", "timeout", "sha256sum"}
	need := func(applies bool, tools ...string) {
		if applies {
			needed = append(needed, tools...)
		}
	}
	need(want.Persistence != NoPersistence, "systemctl", "udevadm")
	need(want.Persistence == NetworkManager, "base64")
	need(want.SoftRoCE || want.RDMADevice != "", "rdma")
	need(want.QoS != nil && want.QoS.GlobalPause, "ethtool")
	if want.Tuning != (Tuning{}) {
		for _, row := range want.Attributes() {
			need(row.Text != "" && row.tool != "", row.tool)
		}
	}
	for _, tool := range needed {
		if !slices.Contains(s.host.tools, tool) {
			return missingError(fmt.Sprintf("the host has no %s command; install %s", tool, toolPackages[tool]))
		}
	}
	if want.QoS != nil && !slices.Contains(s.host.tools, "dcb") && !slices.Contains(s.host.tools, "mlnx_qos") {
		return missingError("qos needs the dcb or mlnx_qos command, and the host has neither; install iproute2 5.12 or later, or mlnx-tools")
	}
	return nil
}

func (s Status) checkDevice(want Interface) error {
	switch {
	case want.Device.Named() && !s.Present:
		return fmt.Errorf("interface: the host has no Ethernet interface %s; create it first, or see `ip link` for its name", want.Device)
	case want.Device.Named() && s.InfiniBand:
		return fmt.Errorf("interface: %s runs InfiniBand, and its name will change with its protocol; give its pci_address instead", want.Device)
	case s.InfiniBand && s.device.name == "" && s.waiting(want) != WaitProtocol:
		return missingError("the port has no IPoIB interface; load the ib_ipoib module")
	case want.SoftRoCE && s.RDMADevice != "" && s.live[keySoftRoCE].is(absent):
		return fmt.Errorf("soft_roce: the interface already has the RDMA device %s; leave soft_roce unset", s.RDMADevice)
	}
	return nil
}

// checkMaster refuses addresses and routes on a member of a bridge or team. Port settings are allowed there.
func (s Status) checkMaster(want Interface) error {
	if len(s.live[keyMaster]) == 0 {
		return s.readable(keyMaster)
	}
	kind, name, _ := strings.Cut(s.live[keyMaster][0], ":")
	member := fmt.Sprintf("%s is a member of %s %s", s.Name, kind, name)
	advice := fmt.Sprintf("set them in a resource with interface = %q, or take the member out", name)
	if kind == "openvswitch" {
		// The kernel names the datapath, ovs-system, and not the bridge.
		member = s.Name + " is a port of an Open vSwitch bridge"
		advice = "set them in a resource whose interface is that bridge, or take the port out"
	}
	switch {
	case len(want.Addresses) > 0:
		return fmt.Errorf("addresses: %s, which takes its traffic, so they would not work; %s", member, advice)
	case len(want.routes()) > 0:
		return fmt.Errorf("routes: %s, which takes its traffic, so they would not work; %s", member, advice)
	case want.Persistence == NetworkManager:
		return fmt.Errorf("persistence: %s, and a profile of its own would take it out; use %q", member, Systemd)
	case kind == "team" && want.MTU != 0 && want.MTU != s.MTU:
		return fmt.Errorf("mtu: %s, which owns its MTU; set that in a resource with interface = %q", member, name)
	}
	return nil
}

// checkMaxReadRequest refuses a write that the kernel forbids. A value that the BIOS has set already needs none.
func (s Status) checkMaxReadRequest(want Interface) error {
	if want.MaxReadRequest == 0 {
		return nil
	}
	for _, next := range s.perMember(set(keyMaxReadRequest)) {
		switch have, _ := s.device.values["port"][next.key].number(); {
		case s.host.lockedDown && want.MaxReadRequest != have:
			return errors.New("max_read_request: kernel lockdown (usual with Secure Boot) refuses writes to PCI configuration space; " +
				"leave it unset and set it in the BIOS, or turn Secure Boot off")
		case s.host.values["host"]["pcie_bus"].is("perf") && want.MaxReadRequest > have:
			// setpci goes around the limit that the kernel's pcie_set_readrq keeps in this mode.
			return errors.New("max_read_request: with pci=pcie_bus_perf, the kernel keeps this value low so that no PCIe packet is too large for the card, " +
				"and raising it can cause fatal PCIe errors; leave it unset, or boot without that option")
		}
	}
	return nil
}

func (s Status) checkManager(want Interface) error {
	switch {
	case want.Persistence != NetworkManager:
		return nil
	case !s.host.managerRuns:
		return missingError(fmt.Sprintf("persistence: NetworkManager does not run on the host; start it, or use %q", Systemd))
	case s.device.isBond && !want.isChild():
		return fmt.Errorf("persistence: a profile would define the bond anew, members and all; use %q", Systemd)
	case want.PKey != 0 && s.Ready && cmp.Or(want.Name, s.plannedName()) != fmt.Sprintf("%s.%04x", s.device.name, want.PKey):
		return fmt.Errorf("persistence: NetworkManager needs the name %s.%04x, and the child's is %s; use %q", s.device.name, want.PKey, cmp.Or(want.Name, s.plannedName()), Systemd)
	}
	return nil
}

// checkRouting refuses a table or a route that another interface has. A plan ignores
// our other interfaces on the port, since one of them may be the resource that this one replaces.
func (s Status) checkRouting(want Interface, ignoreSiblings bool) error {
	ignored := []string{s.Name}
	for _, sibling := range s.device.netdevs {
		// An interface of the other protocol is gone by the time that this one is live.
		if !s.Ready || ignoreSiblings && s.device.isOurs(s.host, want.Device, sibling.slot) {
			ignored = append(ignored, sibling.name)
		}
	}
	routes := want.routes()
	for _, theirs := range s.host.routes {
		switch {
		case slices.Contains(ignored, theirs.name):
		case theirs.table == want.RouteTable:
			return fmt.Errorf("route_table: %s has routes in table %d, such as %s; use another table, or free this one first", theirs.name, theirs.table, theirs.to)
		case slices.ContainsFunc(routes, func(ours route) bool { return ours.id() == theirs.id() }):
			return fmt.Errorf("routes: %s already has the route to %s with metric %d; use another metric, or a route_table", theirs.name, theirs.to, theirs.metric)
		}
	}
	if want.RouteTable == 0 {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(s.host.headers)) {
		if other := s.host.headers[path].settings; other != nil && other.Device != want.Device && other.RouteTable == want.RouteTable {
			return fmt.Errorf("route_table: %s gives table %d to %s; use another table, or free this one first", path, want.RouteTable, other.ID)
		}
	}
	return nil
}

// isOurs tells whether some resource has set up or staged the slot.
func (d *deviceReading) isOurs(host *hostReading, device Device, slot string) bool {
	return d.runFiles[slot+".record"] != "" || host.digests[slotPath(device, slot)] != ""
}

// checkLive refuses the settings that a ready port does not support.
func (s Status) checkLive(want Interface, wanted []setting) error {
	for _, next := range wanted {
		if err := s.readable(next.key); err != nil {
			return err
		}
		if err := cmp.Or(s.checkSupport(next), s.checkLimits(next), s.checkClamp(next), s.checkNewFEC(want, next)); err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
	}
	if want.Kind == VFs {
		return s.readable(keyVFUsers)
	}
	return nil
}

// checkSupport refuses an explicit setting that the driver lacks. For an implied one, Notes gives a warning.
func (s Status) checkSupport(want setting) error {
	if !s.lacks(want.key) || len(want.value) == 0 {
		return nil
	}
	_, member, _ := strings.Cut(want.key, "@")
	device := cmp.Or(member, s.device.name)
	switch want.name() {
	case keyPFC:
		return fmt.Errorf("qos.pfc: %s has no DCB, so it cannot pause a priority; use mode %q, or leave qos unset", device, Lossy)
	case keyETS, keyCableLength:
		return fmt.Errorf("qos.%s: %s has no DCB; leave it unset", want.name(), device)
	case keyGlobalPause:
		return fmt.Errorf("qos.global_pause: %s is not a ConnectX physical function; leave it unset", device)
	}
	if row, found := tuningRow(want.name()); found {
		attribute := row.Name
		if row.group != "" {
			attribute, _, _ = strings.Cut(want.value[0], "=")
		}
		return fmt.Errorf("%s: %s has no such setting; leave it unset", attribute, device)
	}
	return nil
}

func (s Status) checkLimits(want setting) error {
	live := s.live[want.key]
	switch want.name() {
	case keyLinkMode:
		speed, supported := want.value.of("speed"), strings.Trim(live.of("supported"), ",")
		if speed != "" && supported != "" && !slices.Contains(strings.Split(supported, ","), speed) {
			return fmt.Errorf("speed: the port does not support %s Mb/s; use one of %s", speed, supported)
		}
	case keyRings:
		for _, word := range want.value {
			attribute, text, _ := strings.Cut(word, "=")
			size, _ := strconv.Atoi(text)
			if most, err := strconv.Atoi(live.of("max_" + attribute)); err == nil && size > most {
				return fmt.Errorf("%s: %d is more than the driver's %d", attribute, size, most)
			}
		}
	}
	return nil
}

// checkClamp refuses to lower a port's MTU where the kernel would also lower that of an unmanaged VLAN.
func (s Status) checkClamp(want setting) error {
	for _, slot := range s.clampedVLANs(want) {
		if !s.device.isOurs(s.host, s.ID.Device, slot) {
			return fmt.Errorf("mtu: %s would also lower the MTU of %s, which no resource manages, from %s; lower that first",
				want.value, s.device.netdev(slot).name, s.device.values[slot][keyMTU])
		}
	}
	return nil
}

// ErrVFInUse marks a change that would reset a virtual function that is in use.
var ErrVFInUse = errors.New("is in use")

func (s Status) checkVFUse(want Interface, pending []setting) error {
	if want.Force {
		return nil
	}
	for _, user := range s.live[keyVFUsers] {
		index, use, _ := strings.Cut(user, "=")
		if slices.ContainsFunc(pending, func(next setting) bool {
			return next.key == keyNumVFs || next.value.of(index) != s.live[next.key].of(index)
		}) {
			return fmt.Errorf("%s: virtual function %s %w (%s), and the change would reset it; free it, or set force = true", s, index, ErrVFInUse, formatUse(use))
		}
	}
	return nil
}

func formatUse(use string) string {
	if driver, bound := strings.CutPrefix(use, "driver:"); bound {
		return "bound to " + driver
	}
	return cmp.Or(map[string]string{"namespace": "moved to another network namespace", "address": "up with an address"}[use], use)
}
