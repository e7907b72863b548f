package hostnet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The names that the scripts know settings by.
const (
	keyMTU          = "mtu"
	keyDSCPMap      = "dscp_map"
	keyPFC          = "pfc"
	keyRoCEMode     = "roce_mode"
	keyToS          = "roce_tos"
	keyTrafficClass = "traffic_class"
	keyECNNotify    = "ecn_np"
	keyECNReact     = "ecn_rp"
	keyCNPDSCP      = "cnp_dscp"
	keyCNPPriority  = "cnp_priority"
	keyAddresses    = "addresses"
	keyLink         = "link"
)

// value is a set of words. A setting that each RDMA port has lists one word a
// port, and equals a single word when the ports agree.
type value []string

func number(n int) value { return value{strconv.Itoa(n)} }

func (v value) minus(other value) value {
	return slices.DeleteFunc(slices.Clone(v), func(word string) bool { return slices.Contains(other, word) })
}

func (v value) equal(other value) bool { return len(v.minus(other))+len(other.minus(v)) == 0 }

// number is false unless the value is one number.
func (v value) number() (int, bool) {
	if len(v) == 0 || !v.equal(v[:1]) {
		return 0, false
	}
	n, err := strconv.Atoi(v[0])
	return n, err == nil
}

func (v value) String() string {
	if len(v) == 0 {
		return "none"
	}
	return strings.Join(slices.Compact(slices.Clone(v)), ",")
}

type setting struct {
	key   string
	value value
}

// settings lists what is wanted in the order of writing. The link comes up
// last, so that a port that was down does not train twice.
func (i Interface) settings() []setting {
	var all []setting
	if i.MTU != 0 {
		all = append(all, setting{keyMTU, number(i.MTU)})
	}
	all = append(all, setting{keyRoCEMode, value{"v2"}})
	if i.QoS != nil {
		all = append(all, i.QoS.settings()...)
	}
	if i.Addresses != nil {
		all = append(all, setting{keyAddresses, addressWords(i.Addresses)})
	}
	return append(all, setting{keyLink, value{"up"}})
}

func (q QoS) tos() value {
	const ecnCapable = 2
	return number(q.DSCP<<2 | ecnCapable)
}

func (q QoS) settings() []setting {
	var paused value
	if q.Mode == Lossless {
		paused = number(q.Priority)
	}
	return []setting{
		{keyToS, q.tos()},
		{keyTrafficClass, q.tos()},
		{perPriority(keyECNNotify, q.Priority), value{"1"}},
		{perPriority(keyECNReact, q.Priority), value{"1"}},
		{keyCNPDSCP, number(q.CNPDSCP)},
		{keyCNPPriority, number(q.CNPPriority)},
		{keyDSCPMap, q.dscpMap()},
		{keyPFC, paused},
	}
}

func perPriority(key string, priority int) string { return fmt.Sprintf("%s.%d", key, priority) }

// dscpMap has all 64 entries, because an unlisted one keeps a priority that
// cannot be read.
func (q QoS) dscpMap() value {
	var entries value
	for dscp := range MaxDSCP + 1 {
		priority := dscp / 8
		switch dscp {
		case q.DSCP:
			priority = q.Priority
		case q.CNPDSCP:
			priority = q.CNPPriority
		}
		entries = append(entries, fmt.Sprintf("%d:%d", dscp, priority))
	}
	return entries
}

// observedKeys names every setting that any Interface can want.
func observedKeys() []string {
	keys := []string{keyLink, keyMTU, keyAddresses, keyRoCEMode, keyToS, keyTrafficClass, keyCNPDSCP, keyCNPPriority, keyDSCPMap, keyPFC}
	for priority := range MaxPriority + 1 {
		keys = append(keys, perPriority(keyECNNotify, priority), perPriority(keyECNReact, priority))
	}
	return keys
}
