package hostnet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/impact"
	"terraform.local/fabric/connectx/internal/pci"
)

// Change is one setting that differs.
type Change struct {
	// Key is one of mtu, roce_mode, roce_tos, traffic_class, ecn_np.PRIORITY,
	// ecn_rp.PRIORITY, cnp_dscp, cnp_priority, trust, dscp_map, pfc, addresses,
	// link and boot_file.
	Key      string
	From, To string
	Impact   impact.Level
}

func (c Change) String() string { return c.From + " -> " + c.To }

// Changes are in the order of writing.
type Changes []Change

// Impact is the worst of the changes.
func (c Changes) Impact() impact.Level {
	worst := impact.None
	for _, change := range c {
		worst = max(worst, change.Impact)
	}
	return worst
}

// Map gives each change's "from -> to" by key.
func (c Changes) Map() map[string]string {
	texts := make(map[string]string, len(c))
	for _, change := range c {
		texts[change.Key] = change.String()
	}
	return texts
}

func (c Changes) String() string {
	var texts []string
	for _, change := range c {
		texts = append(texts, change.Key+" "+change.String())
	}
	return strings.Join(texts, "; ")
}

// Diff lists what Apply would change. It is empty while the port has no
// Ethernet interface, but fails even then if the host could not set one up.
func (s *State) Diff(want Interface) (Changes, error) {
	pending, err := s.pending(want)
	return s.Port(want.Device).describe(pending), err
}

// Removal lists what Remove would change on the live port.
func (s *State) Removal(have Interface) (Changes, error) {
	pending, err := s.pendingRemoval(have)
	return s.Port(have.Device).describe(pending), err
}

// Takeover is what a new resource may cost a port that already has a boot file. If that file's resource is
// being replaced or renamed, Terraform destroys it in the same apply, and a create's plan is the only place to say so.
func (s *State) Takeover(device pci.Address) Changes {
	settings := s.Port(device).Boot.Settings
	if settings == nil {
		return nil
	}
	removal, _ := s.Removal(*settings)
	if len(removal) == 0 {
		return nil
	}
	return Changes{{Key: "replacement", From: removal[0].From, To: "taken off first, if an old resource is destroyed", Impact: removal.Impact()}}
}

func (s *State) pending(want Interface) ([]setting, error) {
	port := s.Port(want.Device)
	if err := want.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", port, err)
	}
	if port.Err != nil {
		return nil, port.Err
	}
	if err := s.checkTools(want); err != nil {
		return nil, fmt.Errorf("%s: %w", port, err)
	}
	if port.Boot.format > bootFormat {
		return nil, port.laterFormat()
	}
	if port.Bond != "" {
		return nil, fmt.Errorf("%s is a member of bond %s, which owns its addresses and MTU; take it out of the bond, or leave it out of this configuration", port, port.Bond)
	}
	wanted := want.settings()
	for _, setting := range wanted {
		if err := port.readable(setting.key); err != nil {
			if setting.key == keyDSCPMap || setting.key == keyPFC {
				return nil, fmt.Errorf("%w; leave qos unset on a device without DCB, such as a virtual function", err)
			}
			return nil, err
		}
	}
	return port.differing(wanted), nil
}

func (s *State) pendingRemoval(have Interface) ([]setting, error) {
	port := s.Port(have.Device)
	if port.Err != nil {
		return nil, port.Err
	}
	if err := port.readable(keyAddresses, keyLink); err != nil {
		return nil, err
	}
	return port.differing([]setting{{keyAddresses, port.live[keyAddresses].minus(addressWords(have.Addresses))}}), nil
}

// neededTools pairs each command with the package that has it.
var neededTools = [][2]string{
	{"ip", "iproute2"}, {"flock", "util-linux"}, {"timeout", "coreutils"}, {"sha256sum", "coreutils"},
	{"systemctl", "systemd"}, {"udevadm", "udev"},
}

func (s *State) checkTools(want Interface) error {
	for _, tool := range neededTools {
		if !slices.Contains(s.tools, tool[0]) {
			return fmt.Errorf("the host has no %s command; install %s", tool[0], tool[1])
		}
	}
	if want.QoS != nil && !slices.Contains(s.tools, "dcb") && !slices.Contains(s.tools, "mlnx_qos") {
		return errors.New("qos needs the dcb or mlnx_qos command, and the host has neither; install iproute2 5.12 or later, or mlnx-tools")
	}
	return nil
}

func (p Port) differing(wanted []setting) []setting {
	return slices.DeleteFunc(slices.Clone(wanted), func(want setting) bool {
		live, supported := p.live[want.key]
		return !supported || live.equal(want.value)
	})
}

func (p Port) describe(pending []setting) Changes {
	// The carrier is not asked: it can come up between plan and apply.
	flap := impact.None
	if p.Up {
		flap = impact.LinkFlap
	}
	var changes Changes
	for _, want := range pending {
		live := p.live[want.key]
		change := Change{Key: want.key, From: live.String(), To: want.value.String()}
		switch {
		case want.key == keyMTU, want.key == keyPFC:
			change.Impact = flap
		case want.key == keyAddresses && len(live.minus(want.value)) > 0:
			change.Impact = impact.LinkFlap
		case want.key == keyDSCPMap && len(live) == 0:
			// The first entry switches trust, for which the driver may restart its queues.
			change = Change{Key: "trust", From: "pcp", To: "dscp", Impact: flap}
		case want.key == keyDSCPMap:
			change.From, change.To = brief(live.minus(want.value)), brief(want.value.minus(live))
		}
		changes = append(changes, change)
	}
	return changes
}

func brief(entries value) string {
	const most = 8
	if len(entries) > most {
		return fmt.Sprintf("%d entries", len(entries))
	}
	return entries.String()
}

// Notes says what the port will not do although want may suggest it.
func (s *State) Notes(want Interface) []string {
	const usualMaxMTU = 9978 // As ip reports for mlx5; not checked for every card.
	var notes []string
	if want.MTU > usualMaxMTU {
		notes = append(notes, fmt.Sprintf("ConnectX ports usually refuse an MTU above %d.", usualMaxMTU))
	}
	port := s.Port(want.Device)
	if port.Err != nil || !port.Present || port.InfiniBand {
		return notes
	}
	if !port.Ethernet {
		return append(notes, "The port has no network interface, so its settings wait for one. Check that mlx5_core drives it.")
	}
	if port.RDMADevice == "" {
		return append(notes, "The port has no RDMA device, so it carries no RoCE. Load mlx5_ib, and check that the firmware's ROCE_CONTROL enables RoCE.")
	}
	if want.QoS == nil {
		return notes
	}
	if port.lacks(keyTrafficClass) {
		notes = append(notes, fmt.Sprintf("This driver cannot force a traffic class, so applications that do not use RDMA-CM must set it: NCCL_IB_TC=%s.", want.QoS.tos()))
	}
	if port.lacks(perPriority(keyECNNotify, want.QoS.Priority)) {
		notes = append(notes, "This driver cannot switch ECN, which follows the firmware's ROCE_CC_PRIO_MASK (by default on for every priority).")
	}
	if port.lacks(keyCNPDSCP) || port.lacks(keyCNPPriority) {
		notes = append(notes, "cnp_dscp and cnp_priority cannot be set, because debugfs is not mounted or is locked down. The firmware's CNP_DSCP and CNP_802P_PRIO apply.")
	}
	return notes
}

func (p Port) lacks(key string) bool {
	_, supported := p.live[key]
	return !supported && p.readable(key) == nil
}
