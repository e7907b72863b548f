package fabric

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Generations lists InfiniBand's speeds, slowest first.
func Generations() []string {
	return []string{"sdr", "ddr", "qdr", "fdr10", "fdr", "edr", "hdr", "ndr", "xdr"}
}

var laneGbps = map[string]float64{"sdr": 2.5, "ddr": 5, "qdr": 10, "fdr10": 10, "fdr": 14, "edr": 25, "hdr": 50, "ndr": 100, "xdr": 200}

// LaneGbps is the rate of one lane of an InfiniBand generation, given in any case. It is zero for any other word.
func LaneGbps(generation string) float64 { return laneGbps[strings.ToLower(generation)] }

// Items splits a value that is a list.
func Items(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
}

// FormatGenerations spells InfiniBand speeds, given in any case and order, as a value of Speed. It drops other words.
func FormatGenerations(names []string) string {
	return strings.Join(slices.DeleteFunc(Generations(), func(generation string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, generation) })
	}), ",")
}

// FormatVLANs spells a value of TrunkVLANs.
func FormatVLANs(vlans []int) string {
	var items []string
	for _, vlan := range slices.Compact(slices.Sorted(slices.Values(vlans))) {
		items = append(items, strconv.Itoa(vlan))
	}
	return strings.Join(items, ",")
}

// FormatAddresses spells a value of Addresses. A word that is no prefix, such as "dhcp", stays as it is.
func FormatAddresses(addresses []string) string {
	items := slices.Clone(addresses)
	for i, item := range items {
		if prefix, err := netip.ParsePrefix(item); err == nil {
			items[i] = prefix.String()
		}
	}
	slices.Sort(items)
	return strings.Join(slices.Compact(items), ",")
}
