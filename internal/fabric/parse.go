package fabric

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/hardware/linkmode"
)

const (
	auto           = "auto"
	noVLAN         = "none"
	maxVLAN        = 4094
	maxDescription = 255
)

// Parse gives a value, as people type it, its one spelling. The items of a list are separated by commas.
func Parse(key Key, text string) (string, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	if kind, _ := key.Item(); kind == PeerDescription {
		key = Description
	}
	switch key {
	case Description:
		return parseDescription(text)
	case Speed:
		return parseSpeed(word)
	case Bridge, VRF:
		return parseName(strings.TrimSpace(text))
	case Addresses:
		return parseAddresses(word)
	case TrunkVLANs:
		return parseVLANs(word)
	case AccessVLAN, NativeVLAN:
		if key == NativeVLAN && word == noVLAN {
			return word, nil
		}
		vlan, err := parseVLAN(word)
		return strconv.Itoa(vlan), err
	case Width:
		return parseWidths(word)
	case Breakout:
		return parseBreakout(word)
	case State:
		return oneOf(word, Up, Down)
	case FEC:
		return parseFEC(word)
	case Lanes, LanesPerPort, VLs:
		return oneOf(word, "1", "2", "4", "8")
	case WatchdogPorts:
		return parseWatchdogPorts(word)
	case RoCE:
		return oneOf(word, "lossless", "lossy")
	}
	return word, nil
}

func oneOf(word string, allowed ...string) (string, error) {
	if !slices.Contains(allowed, word) {
		return "", fmt.Errorf("%q is not one of %s", word, strings.Join(allowed, ", "))
	}
	return word, nil
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func parseDescription(text string) (string, error) {
	text = strings.TrimSpace(text)
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return "", fmt.Errorf("%q has a line break or another control character, which a switch's files cannot hold", text)
	}
	if length := utf8.RuneCountInString(text); length > maxDescription {
		return "", fmt.Errorf("a description has at most %d characters, and this one has %d", maxDescription, length)
	}
	return text, nil
}

// parseSpeed gives a switch's spelling. Of "NDR200" it keeps the generation, since the lanes come from the split and the width.
func parseSpeed(text string) (string, error) {
	speed, err := linkmode.ParseSpeed(text)
	fitsLanes := func(lanes int) bool {
		return linkmode.Gbps(strings.Join(speed.Generations, ","), lanes)*1000 == float64(speed.Mbps)
	}
	switch {
	case err != nil:
		return "", err
	case speed.Auto:
		return auto, nil
	case speed.Generations != nil && (speed.Mbps == 0 || slices.ContainsFunc([]int{1, 2, 4}, fitsLanes)):
		return FormatGenerations(speed.Generations), nil
	case speed.Protocol != catalog.InfiniBand && (speed.Mbps == 10 || speed.Mbps == 100):
		return strconv.Itoa(speed.Mbps) + "M", nil
	case speed.Protocol != catalog.InfiniBand && speed.Mbps%1000 == 0:
		return strconv.Itoa(speed.Mbps/1000) + "G", nil
	}
	return "", fmt.Errorf(`%q is not a speed that a switch has; write "auto", a rate such as "400G", or on InfiniBand a generation such as "ndr"`, text)
}

func parseFEC(text string) (string, error) {
	fec, err := linkmode.ParseFEC(text)
	if err != nil || fec == linkmode.FECLLRS {
		return "", fmt.Errorf("%q is not one of auto, off, baser, rs, driver-auto", text)
	}
	if fec.IsForced() {
		fec = fec.Basic()
	}
	return string(fec), nil
}

var plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,14}$`)

func parseName(name string) (string, error) {
	if !plainName.MatchString(name) {
		return "", fmt.Errorf("%q is not a name of up to 15 letters, digits, dashes and underscores that starts with a letter", name)
	}
	return name, nil
}

func parseAddresses(text string) (string, error) {
	addresses := words(text)
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address); err != nil || prefix.Addr().IsUnspecified() || prefix.Addr().IsMulticast() {
			return "", fmt.Errorf(`%q is not an address with its prefix length, such as "10.0.0.1/31"`, address)
		}
	}
	return FormatAddresses(addresses), nil
}

func parseVLAN(word string) (int, error) {
	vlan, err := strconv.Atoi(word)
	if err != nil || vlan < 1 || vlan > maxVLAN {
		return 0, fmt.Errorf("%q is not a VLAN from 1 to %d", word, maxVLAN)
	}
	return vlan, nil
}

var spacedDash = regexp.MustCompile(`\s*-\s*`)

func parseVLANs(text string) (string, error) {
	var vlans []int
	var listed [maxVLAN + 1]bool
	for _, item := range words(spacedDash.ReplaceAllString(text, "-")) {
		from, to, isRange := strings.Cut(item, "-")
		first, err := parseVLAN(from)
		last := first
		if err == nil && isRange {
			last, err = parseVLAN(to)
		}
		if err != nil {
			return "", err
		}
		if last < first {
			return "", fmt.Errorf("the range %s runs backwards", item)
		}
		for vlan := first; vlan <= last; vlan++ {
			if !listed[vlan] {
				vlans, listed[vlan] = append(vlans, vlan), true
			}
		}
	}
	if len(vlans) == 0 {
		return "", errors.New("a trunk needs a VLAN: with none listed, it would carry all that the bridge has")
	}
	return FormatVLANs(vlans), nil
}

func parseWidths(text string) (string, error) {
	widths := words(text)
	for i, width := range widths {
		var err error
		if widths[i], err = oneOf(strings.TrimSuffix(width, "x")+"x", "1x", "2x", "4x"); err != nil {
			return "", err
		}
	}
	if len(widths) == 0 {
		return "", errors.New(`a width lists 1x, 2x or 4x, as in "1x,2x"`)
	}
	slices.Sort(widths)
	return strings.Join(slices.Compact(widths), ","), nil
}

var splitWithSpeed = regexp.MustCompile(`^(\dx) ?(\d+g)$`)

func parseBreakout(word string) (string, error) {
	if parts := splitWithSpeed.FindStringSubmatch(word); parts != nil {
		return "", fmt.Errorf("a mode has no speed in it; write %q here, and speed = %q in each sub-port's connectx_switch_port", parts[1], strings.ToUpper(parts[2]))
	}
	if len(word) == 1 {
		word += "x"
	}
	return oneOf(word, "1x", "2x", "4x", "8x", "2x-hdr", "2x-ndr", "2x-xdr")
}

var (
	prefixedPort = regexp.MustCompile(`^(?i:ib) ?(\d+/.*)$`)
	portName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9/._]{0,31}$`)
	asicLetter   = regexp.MustCompile(`^sw([a-d])(\d+p.*)$`)
)

// ParsePort spells a port's name as its switch does: "SWP1" is "swp1", and "IB1/5" is "1/5".
func ParsePort(text string) (string, error) {
	name := prefixedPort.ReplaceAllString(strings.ToLower(strings.TrimSpace(text)), "$1")
	if !portName.MatchString(name) {
		return "", fmt.Errorf(`%q is not the name of one port, such as "swp1", "swp1s0", "sw1p1" or "1/1"; for several, use for_each`, text)
	}
	if parts := asicLetter.FindStringSubmatch(name); parts != nil {
		name = "sw" + strings.ToUpper(parts[1]) + parts[2]
	}
	return name, nil
}
