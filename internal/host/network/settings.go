package network

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The names that the scripts know settings by. A row of table.go needs one here only if other code refers to it.
const (
	keyInterface      = "interface"
	keySoftRoCE       = "soft_roce"
	keyLink           = "link"
	keyMaster         = "master"
	keyTwins          = "twins"
	keyMTU            = "mtu"
	keyPortLink       = "port_link"
	keyPortMTU        = "port_mtu"
	keyAddresses      = "addresses"
	keyRoutes         = "routes"
	keyRules          = "rules"
	keySysctl         = "sysctl"
	keyLinkMode       = "link_mode"
	keyFEC            = "fec"
	keyRings          = "rings"
	keyMaxReadRequest = "max_read_request"
	keyDSCPMap        = "dscp_map"
	keyPFC            = "pfc"
	keyGlobalPause    = "global_pause"
	keyETS            = "ets"
	keyCableLength    = "cable_length"
	keyRoCEMode       = "roce_mode"
	keyToS            = "roce_tos"
	keyTrafficClass   = "traffic_class"
	keyECN            = "ecn"
	keyCNPDSCP        = "cnp_dscp"
	keyCNPPriority    = "cnp_priority"
	keyNumVFs         = "num_vfs"
	keyMACs           = "macs"
	keyGUIDs          = "guids"
	keyVFUsers        = "vf_users"
	keyManager        = "networkmanager"
	keyProfile        = "profile"
	keyNetworkd       = "networkd"
	keyRecords        = "records"
)

// Words that the scripts use as values.
const (
	present        = "present"
	absent         = "absent"
	up             = "up"
	managerAside   = "aside"
	managerProfile = "profile"
)

var (
	// physicalKeys are the settings that every function on a physical port shares.
	physicalKeys = append(tuningKeys(PhysicalPort), keyDSCPMap, keyETS, keyPFC, keyGlobalPause)
	// memberKeys are all the settings of a port. A bond passes them to its members.
	memberKeys = slices.Concat(physicalKeys, tuningKeys(PortFunction), []string{keyECN, keyCNPDSCP, keyCNPPriority, keyCableLength, keyTwins})
	// childKeys are the settings that each interface has by itself, so they come and go with a VLAN or PKey child.
	childKeys = append(tuningKeys(EachInterface), keyMTU, keyNetworkd, keySysctl, keyAddresses, keyLink, keyRoutes)
	// fragileKeys are the settings that writing an earlier setting can undo.
	fragileKeys = slices.Concat(childKeys, []string{keyInterface, keyRules, keyMACs, keyGUIDs, keyGlobalPause})
	// profileKeys are the settings that NetworkManager makes from a profile.
	profileKeys = []string{keyAddresses, keyRoutes, keyRules}
)

// setting is a value that the scripts are to give the host.
type setting struct {
	key   string
	value value
	// stale has ID=VALUE words that we wrote earlier. They are removed unless value has the same ID.
	stale value
	// card is the PCI device id of the only cards that get the setting, if any.
	card uint16
	// labels has the plan's name for an ID, where that differs.
	labels map[string]string
}

func set(key string, words ...string) setting { return setting{key: key, value: words} }

// claimed has the words whose IDs we manage.
func (s setting) claimed() value { return append(slices.Clip(s.value), s.stale...) }

// name is the key without a bond's member.
func (s setting) name() string {
	name, _, _ := strings.Cut(s.key, "@")
	return name
}

// memberSuffix is "@" and the bond's member, or empty.
func (s setting) memberSuffix() string { return strings.TrimPrefix(s.key, s.name()) }

// settings lists what is wanted in the order of writing. The link comes up
// late, so that a port that was down does not train twice, and routes follow it.
// The profile's value depends on the host, and is left to the caller.
func (i Interface) settings() []setting {
	if i.Kind == VFs {
		return i.vfSettings()
	}
	all := make([]setting, 0, 24)
	add := func(wanted bool, settings ...setting) {
		if wanted {
			all = append(all, settings...)
		}
	}
	mtu, profiled := number(i.MTU), i.Persistence == NetworkManager
	add(true, i.Tuning.settings(func(a Attribute) bool { return a.writeFirst })...)
	add(!profiled, set(keyManager, managerAside), set(keyProfile))
	add(i.Name != "" && !i.isChild(), set(keyName, i.Name))
	add(i.SoftRoCE, set(keySoftRoCE, present))
	add(i.RDMADevice != "", set(keyRDMADevice, i.RDMADevice))
	add(i.MTU != 0 && i.VLAN != 0, set(keyPortMTU, mtu...))
	add(i.MTU != 0 && i.VLAN == 0 && i.Kind == RoCE, set(keyMTU, mtu...))
	add(true, i.withSpectrumX(i.portSettings())...)
	add(i.isChild(), set(keyPortLink, up), set(keyInterface, present))
	add(i.Name != "" && i.isChild(), set(keyName, i.Name))
	add(i.MTU != 0 && i.VLAN != 0, set(keyMTU, mtu...))
	add(true, i.Tuning.settings(func(a Attribute) bool { return !a.ofPort() })...)
	add(profiled, set(keyProfile), set(keyManager, managerProfile))
	add(len(i.Addresses) > 0, set(keyNetworkd, "keeps_addresses"))
	add(i.RouteTable != 0, set(keySysctl, railSysctls...))
	add(i.Addresses != nil, set(keyAddresses, words(SortedAddresses(i.Addresses))...))
	add(true, set(keyLink, up))
	// The kernel lowers an IPoIB MTU to the broadcast group's only once the interface is up, and the read-back must see that.
	add(i.MTU != 0 && i.Kind == IPoIB, set(keyMTU, mtu...))
	add(true, set(keyRoutes, words(i.routes())...), set(keyRules, i.rules()...))
	return all
}

func (i Interface) vfSettings() []setting {
	all := []setting{set(keyNumVFs, number(i.NumVFs)...)}
	for _, identities := range []setting{set(keyMACs, words(i.MACs)...), set(keyGUIDs, words(i.GUIDs)...)} {
		for index, word := range identities.value {
			identities.value[index] = fmt.Sprintf("%d=%s", index, word)
		}
		if len(identities.value) > 0 {
			all = append(all, identities)
		}
	}
	return all
}

func (i Interface) portSettings() []setting {
	all := i.Tuning.settings(func(a Attribute) bool { return a.ofPort() && !a.writeFirst })
	if i.QoS != nil {
		all = append(all, i.QoS.derived().settings...)
	}
	return all
}

// tos is the given ToS byte, or by default the DSCP with the ECN-capable bit.
func (q QoS) tos(given *int) value {
	const ecnCapable = 2
	if given != nil {
		return number(*given)
	}
	return number(q.DSCP<<2 | ecnCapable)
}

func (q QoS) paused() []int {
	if q.PFC == nil && q.Mode == Lossless {
		return []int{q.Priority}
	}
	return slices.Compact(slices.Sorted(slices.Values(q.PFC)))
}

// settings prepares the queues before it marks any traffic for them. The traffic class comes
// last: it rewrites the DSCP of running queue pairs, and unsetting it does not put theirs back.
func (q QoS) settings() []setting {
	enabled := map[bool]int{true: 1}[q.ECN]
	all := []setting{
		set(keyECN, fmt.Sprintf("ecn_np.%d=%d", q.Priority, enabled), fmt.Sprintf("ecn_rp.%d=%d", q.Priority, enabled)),
		set(keyDSCPMap, q.dscpMap()...),
	}
	if q.ETS != nil {
		all = append(all, set(keyETS, q.etsWords()...))
	}
	if q.CableLength != 0 {
		all = append(all, set(keyCableLength, number(q.CableLength)...))
	}
	all = append(all, set(keyPFC, words(q.paused())...))
	// The card turns global pause off by itself when a priority is paused.
	if q.GlobalPause {
		all = append(all, set(keyGlobalPause, "rx", "tx"))
	} else if len(q.paused()) == 0 {
		all = append(all, set(keyGlobalPause))
	}
	return append(all,
		set(keyCNPDSCP, number(q.CNPDSCP)...),
		set(keyCNPPriority, number(q.CNPPriority)...),
		set(keyRoCEMode, string(q.CMMode)),
		set(keyToS, q.tos(q.CMToS)...),
		set(keyTrafficClass, q.tos(q.TrafficClass)...),
	)
}

// etsWords includes the class of each priority, because the driver starts with 0 and 1 swapped.
func (q QoS) etsWords() value {
	var classes, priorities value
	for class := range MaxPriority + 1 {
		share := "strict"
		if percent, shared := q.ETS[class]; shared {
			share = fmt.Sprint(percent)
		}
		classes = append(classes, fmt.Sprintf("tc%d:%s", class, share))
		priorities = append(priorities, fmt.Sprintf("prio%d:%[1]d", class))
	}
	return append(classes, priorities...)
}

// dscpMap sets all 64 entries, because the priority of a DSCP without an entry cannot be read back.
func (q QoS) dscpMap() value {
	if q.Trust == TrustPCP {
		return nil
	}
	entries := make(value, 0, MaxDSCP+1)
	for dscp := range MaxDSCP + 1 {
		priority := dscp / 8
		switch dscp {
		case q.DSCP:
			priority = q.Priority
		case q.CNPDSCP:
			priority = q.CNPPriority
		}
		entries = append(entries, strconv.Itoa(dscp)+":"+strconv.Itoa(priority))
	}
	return entries
}
