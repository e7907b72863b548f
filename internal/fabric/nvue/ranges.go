package nvue

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxRange is above the number of VLANs, and of any switch's ports.
const maxRange = 4096

// maxRangeItem is above the length of any interface's name.
const maxRangeItem = 64

// maxEntries allows every VLAN on every sub-port of the largest switch, twice over.
const maxEntries = 1 << 22

// checkExpansion comes before expanded, because ranges within ranges multiply.
func (d document) checkExpansion(at path) error {
	if d.entries(at) > maxEntries {
		return fmt.Errorf("the switch's reply has more than %d entries with its ranges spelled out, which is the limit", maxEntries)
	}
	return nil
}

// entries counts the keys that expanded would copy, and stops soon after maxEntries.
func (d document) entries(at path) (total int64) {
	for key, value := range d {
		size := int64(1)
		if members, ok := asDocument(value); ok {
			size += members.entries(at.to(key))
		}
		if groupsKeys(at) {
			size *= int64(len(expandRange(key)))
		}
		if total += size; total > maxEntries {
			return maxEntries + 1
		}
	}
	return total
}

// expanded copies a document that lies at a path, giving each member of a key such as "swp1-3"
// its own entry. One port can be under several keys, whose contents are merged.
func (d document) expanded(at path) document {
	result := document{}
	for _, key := range d.keys() {
		value := d[key]
		if members, ok := asDocument(value); ok {
			value = members.expanded(at.to(key))
		}
		names := []string{key}
		if groupsKeys(at) {
			names = expandRange(key)
		}
		for _, name := range names {
			result.put(path{name}, value)
		}
	}
	return result
}

// groupsKeys leaves out names that people choose freely, such as a VRF called "pod1-2".
func groupsKeys(at path) bool {
	return slices.Equal(at, interfaces) || slices.Equal(at, peers) || len(at) > 0 && slices.Contains([]string{"vlan", "member"}, at[len(at)-1])
}

var (
	span         = regexp.MustCompile(`(\d+)-(\d+)`)
	beforeDigits = regexp.MustCompile(`^\D*`)
	onlyNumbers  = regexp.MustCompile(`^\d+(-\d+)?$`)
)

// expandRange reads "10,20-22", "swp1-4,7", "swp1s0-3,swp2s0-3" and "sw1-2p1-2". What is too large to be one stays a name.
func expandRange(key string) []string {
	var names []string
	var previous string
	for item := range strings.SplitSeq(key, ",") {
		// An item that starts with a digit borrows its prefix from the one before.
		if onlyNumbers.MatchString(item) {
			item = strings.TrimRight(previous, "-0123456789") + item
		} else if beforeDigits.FindString(item) == "" {
			item = beforeDigits.FindString(previous) + item
		}
		previous = item
		if names = append(names, expandSpans(item)...); len(names) > maxRange || len(item) > maxRangeItem {
			return []string{key}
		}
	}
	return names
}

func expandSpans(item string) []string {
	at := span.FindStringSubmatchIndex(item)
	if at == nil || len(item) > maxRangeItem {
		return []string{item}
	}
	first, _ := strconv.Atoi(item[at[2]:at[3]])
	last, _ := strconv.Atoi(item[at[4]:at[5]])
	tails := expandSpans(item[at[1]:])
	if strconv.Itoa(first) != item[at[2]:at[3]] || last < first || last-first >= maxRange/len(tails) {
		return []string{item}
	}
	var names []string
	for offset := range last - first + 1 {
		for _, tail := range tails {
			names = append(names, item[:at[0]]+strconv.Itoa(first+offset)+tail)
		}
	}
	return names
}
