package network

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/pci"
)

// State is one reading of a host. Nothing changes it, so it can be shared.
type State struct {
	host    *hostReading
	devices map[Device]*deviceReading
	// restored holds the interfaces that AtSnapshot has set back to a snapshot.
	restored map[ID]Status
	// first is set by Since.
	first *State
}

// Has tells whether the device was read.
func (s *State) Has(device Device) bool {
	if s == nil {
		return false
	}
	_, read := s.devices[device]
	return read
}

// Merge adds the devices that only a later reading has. The State may be nil.
func (s *State) Merge(later *State) *State {
	if s == nil {
		return later
	}
	merged := *s
	merged.devices = maps.Clone(later.devices)
	maps.Copy(merged.devices, s.devices)
	return &merged
}

// Status is one interface as the host sees it.
type Status struct {
	ID ID
	// Err says why the device could not be read at all.
	Err     error
	Present bool
	// InfiniBand and Ethernet are both false while the device has no driver.
	InfiniBand, Ethernet bool
	// Functions are the PCI functions behind the device, such as a bond's members.
	Functions []pci.Address
	Boot      BootFile
	// Ready means that the port has an interface of the wanted protocol. The rest is set only then.
	Ready bool

	// Exists is false for a child that has yet to be made, which has no Name.
	Exists     bool
	Name       string
	RDMADevice string
	// SharedRDMADevice is the first function's, on a further plane of a multiplane port. Such a plane has no RDMADevice.
	SharedRDMADevice string
	// Bond is the bond that the port is a member of.
	Bond string
	// Up is the administrative state, whatever the cable does.
	Up  bool
	MTU int
	// Addresses are the static, global ones.
	Addresses        []netip.Prefix
	TotalVFs, NumVFs int
	VFAddresses      []pci.Address

	host   *hostReading
	device *deviceReading
	// record is what was last made live since boot, if anything.
	record *Interface
	// A setting that the driver lacks is in neither map.
	live       map[string]value
	unreadable map[string]string
	// justRaised marks a port that is up only since this run began.
	justRaised bool
	// raisedTwins are the other functions on the physical port that are up only since this run began.
	raisedTwins []string
	// firstRoutes are the host's routes before this run changed any, so that a rating does not depend on the order of its writes.
	firstRoutes []hostRoute
}

// GID is a RoCE v2 entry in the GID table of one of the RDMA device's ports.
type GID struct {
	Address  netip.Addr
	RDMAPort int
	Index    int
}

// Status gives what was read of an interface.
func (s *State) Status(id ID) Status {
	if status, found := s.restored[id]; found {
		return status
	}
	device, read := s.devices[id.Device]
	if !read {
		device = &deviceReading{err: fmt.Errorf("%s was not among the ports that were read", id.Device)}
	}
	status := Status{ID: id, Err: device.err, host: s.host, device: device}
	if status.Err != nil {
		return status
	}
	status.Present = device.kind != kindAbsent
	status.InfiniBand, status.Ethernet = device.kind == kindInfiniBand, device.kind == kindEthernet
	status.Functions = slices.Clone(device.functions)
	status.Boot = status.bootFile()
	status.record = device.records[id.slot()]
	status.Ready = device.name != "" && slices.Contains(Interface{ID: id}.protocols(), device.kind)
	if status.Ready {
		status.collectSettings()
		status.setExportedFields()
	}
	status.firstRoutes = s.host.routes
	if s.first.Has(id.Device) {
		status.firstRoutes = s.first.host.routes
		status.markRaisedSince(s.first.Status(id))
	}
	return status
}

// recordedSlots lists the slots that have live settings of ours.
func (d *deviceReading) recordedSlots() value {
	var slots value
	for name := range d.runFiles {
		if slot, found := strings.CutSuffix(name, ".record"); found {
			slots = append(slots, slot)
		}
	}
	slices.Sort(slots)
	return slots
}

// collectSettings fills live and unreadable from the readings of the host, the port and the interface itself.
func (s *Status) collectSettings() {
	slot, device := s.ID.slot(), s.device
	s.live, s.unreadable = make(map[string]value, len(memberKeys)+len(childKeys)), map[string]string{}
	for _, scope := range []string{"port", slot} {
		maps.Copy(s.live, device.values[scope])
		maps.Copy(s.unreadable, device.errors[scope])
	}
	copySetting := func(key string, from readings, scope, theirs string) {
		if words, supported := from.values[scope][theirs]; supported {
			s.live[key] = words
		} else if cause, failed := from.errors[scope][theirs]; failed {
			s.unreadable[key] = cause
		}
	}
	copySetting(keyRules, s.host.readings, "host", keyRules)
	s.live[keyProfile] = strings.Fields(device.profiles[slot])
	s.Exists, s.Name = true, device.name
	if s.ID.Kind == VFs {
		copySetting(keyPortLink, device.readings, string(RoCE), keyLink)
	}
	if !s.ID.isChild() {
		return
	}
	copySetting(keyPortLink, device.readings, s.ID.port().slot(), keyLink)
	copySetting(keyPortMTU, device.readings, s.ID.port().slot(), keyMTU)
	s.Name = device.netdev(slot).name
	if s.Exists = s.Name != ""; s.Exists {
		s.live[keyInterface] = value{present}
		return
	}
	for _, key := range append(tuningKeys(EachInterface), keyMTU, keyAddresses, keyRoutes) {
		s.live[key] = nil
	}
	s.live[keyInterface], s.live[keyLink] = value{absent}, value{"down"}
	copySetting(keySysctl, s.host.readings, "host", keySysctl)
	if s.host.managerRuns {
		s.live[keyManager] = value{managerAside}
	}
}

func (s *Status) setExportedFields() {
	s.RDMADevice, s.SharedRDMADevice, s.Bond = s.device.rdma, s.device.sharedRDMA, s.device.bond
	if s.Exists {
		s.live[keyName] = value{s.Name}
	}
	if s.RDMADevice != "" {
		s.live[keyRDMADevice] = value{s.RDMADevice}
	}
	s.Up = s.live[keyLink].is(up)
	s.MTU, _ = s.live[keyMTU].number()
	s.TotalVFs, s.VFAddresses = s.device.totalVFs, slices.Clone(s.device.vfs)
	s.NumVFs, _ = s.device.values[string(VFs)][keyNumVFs].number()
	for _, word := range s.live[keyAddresses] {
		prefix, err := netip.ParsePrefix(word)
		if err != nil {
			s.unreadable[keyAddresses] = err.Error()
			break
		}
		s.Addresses = append(s.Addresses, prefix)
	}
}

// GID finds an address's RoCE v2 entry. It may lag behind a new address, and
// an IPv6 address has none until the link has come up.
func (s Status) GID(address netip.Addr) (GID, bool) {
	if !s.Exists {
		return GID{}, false
	}
	var gids []GID
	for _, line := range s.device.gids {
		var gid GID
		var text, name string
		// Other interfaces share the table, and an entry can go away while it is read.
		_, err := fmt.Sscanf(line, "%d %d %s %s", &gid.RDMAPort, &gid.Index, &text, &name)
		if parsed, _ := netip.ParseAddr(text); err == nil && name == s.Name && parsed.IsValid() && parsed.Unmap() == address {
			gid.Address = address
			gids = append(gids, gid)
		}
	}
	if gids == nil {
		return GID{}, false
	}
	return slices.MinFunc(gids, func(a, b GID) int { return cmp.Or(a.RDMAPort-b.RDMAPort, a.Index-b.Index) }), true
}

func (s Status) String() string {
	if s.Name == "" || s.Name == s.ID.String() {
		return s.ID.String()
	}
	return fmt.Sprintf("%s (%s)", s.ID, s.Name)
}

// plannedName is the name that the interface has, or would get now.
func (s Status) plannedName() string {
	if s.Ready && !s.Exists {
		return s.ID.childName(s.device.name)
	}
	return s.Name
}

func (s Status) readable(keys ...string) error {
	for _, key := range keys {
		if cause, failed := s.unreadable[key]; failed {
			return fmt.Errorf("%s: cannot read %s: %s", s, key, cause)
		}
	}
	return nil
}

func (s Status) lacks(key string) bool {
	_, supported := s.live[key]
	return !supported && s.readable(key) == nil
}

// Wait is the reason why an Interface cannot be made live yet.
type Wait int

// The reasons to wait.
const (
	NoWait Wait = iota
	// WaitDevice is for a device that is absent or has no driver.
	WaitDevice
	// WaitProtocol is for a port that runs the other protocol.
	WaitProtocol
	// WaitFirmware is for firmware that runs with too few virtual functions.
	WaitFirmware
	// WaitProfile is for firmware that runs without the stored settings of the Spectrum-X profile.
	WaitProfile
)

// ErrNotReady marks an Interface that can only be staged for now.
var ErrNotReady = errors.New("cannot be set up yet")

// Waiting tells whether want can be made live now.
func (s *State) Waiting(want Interface) Wait { return s.Status(want.ID).waiting(want) }

func (s Status) waiting(want Interface) Wait {
	switch {
	case (s.Ethernet || s.InfiniBand) && !slices.Contains(want.protocols(), s.device.kind):
		return WaitProtocol
	case !s.Ready:
		return WaitDevice
	case want.NumVFs > s.TotalVFs:
		return WaitFirmware
	case s.awaitedByProfile(want) != "":
		return WaitProfile
	}
	return NoWait
}

// notReady is nil, or says what want waits for.
func (s Status) notReady(want Interface) error {
	var cause string
	switch wait := s.waiting(want); {
	case wait == NoWait:
		return nil
	case wait == WaitFirmware:
		cause = fmt.Sprintf("the port offers %d virtual functions, not %d", s.TotalVFs, want.NumVFs)
	case wait == WaitProfile:
		cause = s.awaitedByProfile(want) + "; " + profileAdvice
	case wait == WaitProtocol && s.Ethernet:
		cause = "the port runs Ethernet"
	case wait == WaitProtocol:
		cause = "the port runs InfiniBand"
	case s.Present:
		cause = "the port has no network interface"
	default:
		cause = "there is no such device"
	}
	return fmt.Errorf("%s %w: %s", s, ErrNotReady, cause)
}

// Verify is nil when want is fully live.
func (s *State) Verify(want Interface) error {
	status := s.Status(want.ID)
	changes, err := s.Diff(want, nil)
	switch {
	case err != nil:
	case status.waiting(want) != NoWait:
		err = status.notReady(want)
	case len(changes) > 0:
		err = fmt.Errorf("%s does not run its settings (%s)", status, changes)
	case want.Kind == RoCE && !want.Device.Named() && status.RDMADevice == "" && status.SharedRDMADevice == "":
		err = fmt.Errorf("%s has no RDMA device, so it carries no RoCE", status)
	}
	if err != nil && status.Boot.Failure != "" {
		return fmt.Errorf("%w; its boot unit failed: %s", err, status.Boot.Failure)
	}
	return err
}
