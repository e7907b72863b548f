// Package hostnet sets up a port's Linux interface for RoCE, now and after
// every boot.
//
// Each setting has a name, and its value is a set of words. scripts/port.sh and
// scripts/qos.sh read and write settings by name, and settings.go says which an
// Interface wants. Plans, live changes and the boot file all go through those,
// so they cannot disagree.
package hostnet

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/pci"
)

// Interface is what is wanted of one port. Beside what it lists, the link is up
// and RDMA-CM uses RoCE v2.
type Interface struct {
	Device pci.Address
	// Addresses are all the static, global addresses: any other is removed. When
	// nil, rather than empty, the addresses are left alone.
	Addresses []netip.Prefix
	// MTU is left alone when zero.
	MTU int
	// QoS is left alone when nil.
	QoS *QoS
}

// Mode says whether RoCE traffic is paused or dropped under congestion.
type Mode string

// The modes.
const (
	Lossless Mode = "lossless"
	Lossy    Mode = "lossy"
)

// QoS marks and queues RoCE traffic and its congestion notifications (CNP).
// Zero is a value in every field, so start from DefaultQoS.
type QoS struct {
	Mode        Mode
	DSCP        int
	Priority    int
	CNPDSCP     int
	CNPPriority int
}

// DefaultQoS has the values that NVIDIA's switches use for RoCE.
func DefaultQoS(mode Mode) QoS {
	return QoS{Mode: mode, DSCP: 26, Priority: 3, CNPDSCP: 48, CNPPriority: 6}
}

// Limits of the numbers in an Interface.
const (
	MinMTU      = 256 + roceHeaders
	MaxMTU      = 65535
	MaxDSCP     = 63
	MaxPriority = 7

	roceHeaders = 96
	minIPv6MTU  = 1280
)

// ParseMode reads a QoS mode in any case.
func ParseMode(text string) (Mode, error) {
	mode := Mode(strings.ToLower(strings.TrimSpace(text)))
	if mode != Lossless && mode != Lossy {
		return "", fmt.Errorf("%q is not a QoS mode; use %q or %q", text, Lossless, Lossy)
	}
	return mode, nil
}

// ParseAddress reads a host's address with its prefix length.
func ParseAddress(text string) (netip.Prefix, error) {
	trimmed := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	prefix, err := netip.ParsePrefix(trimmed)
	if err == nil {
		return prefix, checkAddress(prefix)
	}
	if bare, err := netip.ParseAddr(trimmed); err == nil && bare.Zone() == "" {
		return netip.Prefix{}, fmt.Errorf("%q has no prefix length; add its subnet's, as in %s/%d", text, bare, bare.BitLen()-1)
	}
	return netip.Prefix{}, fmt.Errorf("%q is not an address with a prefix length, such as 192.0.2.1/31 or 2001:db8::1/64", text)
}

func checkAddress(prefix netip.Prefix) error {
	address := prefix.Addr()
	switch {
	case !prefix.IsValid() || prefix.Bits() == 0:
		return fmt.Errorf("%s needs a prefix length of at least 1", address)
	case address.Is4In6():
		return fmt.Errorf("%s is an IPv4 address in IPv6 form; write it as %s with an IPv4 prefix length", prefix, address.Unmap())
	case !address.IsGlobalUnicast() || notGlobal(address):
		return fmt.Errorf("%s is a link-local, loopback, multicast or reserved address; use a global or private one", prefix)
	case !address.Is4() || prefix.Bits() >= 31:
		return nil
	case address == prefix.Masked().Addr():
		return fmt.Errorf("%s is its subnet's network address; use a host's, such as %s/%d", prefix, address.Next(), prefix.Bits())
	case !prefix.Contains(address.Next()):
		return fmt.Errorf("%s is its subnet's broadcast address; use a host's, such as %s/%d", prefix, address.Prev(), prefix.Bits())
	}
	return nil
}

// notGlobal covers what Go calls global but ip gives another scope or spelling.
func notGlobal(address netip.Addr) bool {
	return netip.MustParsePrefix("fec0::/10").Contains(address) || netip.MustParsePrefix("::/96").Contains(address)
}

// Validate reports all that is wrong, each under its attribute's name.
func (i Interface) Validate() error {
	var problems []error
	seen := map[netip.Addr]bool{}
	for _, prefix := range i.Addresses {
		if err := checkAddress(prefix); err != nil {
			problems = append(problems, fmt.Errorf("addresses: %w", err))
		} else if seen[prefix.Addr()] {
			problems = append(problems, fmt.Errorf("addresses: %s is listed twice", prefix.Addr()))
		}
		seen[prefix.Addr()] = true
	}
	if i.MTU != 0 {
		problems = append(problems, checkRange("mtu", i.MTU, MinMTU, MaxMTU))
		if i.MTU < minIPv6MTU && slices.ContainsFunc(i.Addresses, func(p netip.Prefix) bool { return p.Addr().Is6() }) {
			problems = append(problems, fmt.Errorf("mtu: IPv6 needs at least %d, not %d", minIPv6MTU, i.MTU))
		}
	}
	if i.QoS != nil {
		problems = append(problems, i.QoS.Validate())
	}
	return errors.Join(problems...)
}

// Validate reports all that is wrong, each under its attribute's name.
func (q QoS) Validate() error {
	problems := []error{
		checkRange("qos.dscp", q.DSCP, 0, MaxDSCP),
		checkRange("qos.priority", q.Priority, 0, MaxPriority),
		checkRange("qos.cnp_dscp", q.CNPDSCP, 0, MaxDSCP),
		checkRange("qos.cnp_priority", q.CNPPriority, 0, MaxPriority),
	}
	if q.Mode != Lossless && q.Mode != Lossy {
		problems = append(problems, fmt.Errorf("qos.mode: %q is neither %q nor %q", q.Mode, Lossless, Lossy))
	}
	if q.DSCP == q.CNPDSCP && q.Priority != q.CNPPriority {
		problems = append(problems, fmt.Errorf("qos.cnp_dscp: DSCP %d cannot map to both priority %d and cnp_priority %d; change dscp or cnp_dscp",
			q.DSCP, q.Priority, q.CNPPriority))
	}
	return errors.Join(problems...)
}

func checkRange(name string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%s: %d is not between %d and %d", name, value, least, most)
	}
	return nil
}

// RDMAMTU is the RDMA payload size that fits an interface's MTU, or 0 if none does.
func RDMAMTU(mtu int) int {
	for size := 4096; size >= 256; size /= 2 {
		if size+roceHeaders <= mtu {
			return size
		}
	}
	return 0
}

// addressWords spells addresses in one order: IPv4 first, then by number.
func addressWords(addresses []netip.Prefix) []string {
	var words []string
	for _, prefix := range slices.SortedFunc(slices.Values(addresses), func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) }) {
		words = append(words, prefix.String())
	}
	return words
}
