package network

import (
	"encoding/base64"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

const ownerLabel = "# Owned by terraform-provider-connectx"

func (id ID) ownerLine() string {
	return fmt.Sprintf("%s (%s). Edits are overwritten.\n", ownerLabel, id.Kind.Resource())
}

// profileUUID is stable, so that a profile can be found without having been read.
func (id ID) profileUUID() string {
	sum := digest(id.fileStem())
	return fmt.Sprintf("%s-%s-4%s-8%s-%s", sum[:8], sum[8:12], sum[13:16], sum[17:20], sum[20:32])
}

// profile is the keyfile encoded as one word, as wanted_profile in scripts/manager.sh makes it.
func (i Interface) profile(name, parent string) value {
	text := i.profileHead() + i.profileBody()
	if i.isChild() {
		text = fmt.Sprintf("%sinterface-name=%s\n%sparent=%s\n", i.profileHead(), name, i.profileBody(), parent)
	}
	return value{strings.ReplaceAll(base64.StdEncoding.EncodeToString([]byte(text)), "=", ".")}
}

// isOurProfile is false once NetworkManager has rewritten the keyfile, which drops comments.
func isOurProfile(word value) bool { return strings.HasPrefix(profileText(word), ownerLabel) }

// profileText decodes what profile encoded. It is empty for any other word.
func profileText(word value) string {
	text, err := base64.StdEncoding.DecodeString(strings.ReplaceAll(word.argument(), ".", "="))
	if err != nil {
		return ""
	}
	return string(text)
}

// dropsMTU tells whether the active profile ceases to set the MTU. NetworkManager then puts back the one that it found.
func (s Status) dropsMTU(want setting) bool {
	setsMTU := func(word value) bool { return strings.Contains(profileText(word), "\nmtu=") }
	return want.key == keyProfile && s.live[keyManager].is(managerProfile) && len(want.value) > 0 && setsMTU(s.have(want)) && !setsMTU(want.value)
}

// profileHead ends inside [connection], so that a child's interface-name can be appended.
func (i Interface) profileHead() string {
	kind := "ethernet"
	switch {
	case i.VLAN != 0:
		kind = "vlan"
	case i.Kind == IPoIB:
		kind = "infiniband"
	}
	text := fmt.Sprintf("%s[connection]\nid=%s\nuuid=%s\ntype=%s\nautoconnect-priority=100\n", i.ownerLine(), i.fileStem(), i.profileUUID(), kind)
	if i.Device.Named() && !i.isChild() {
		text += "interface-name=" + i.Device.Name + "\n"
	}
	return text
}

// profileBody ends inside [vlan] or [infiniband], so that a child's parent can be appended.
func (i Interface) profileBody() string {
	var text strings.Builder
	if !i.Device.Named() && !i.isChild() {
		// The name changes with the protocol, and sometimes with the kernel.
		fmt.Fprintf(&text, "\n[match]\npath=pci-%s\n", i.Device)
	}
	text.WriteString("\n[ipv4]\n" + i.profileFamily(netip.IPv4Unspecified(), "method=disabled\n"))
	// eui64 keeps the link-local address that the kernel would make, which is also a GID.
	text.WriteString("\n[ipv6]\naddr-gen-mode=eui64\n" + i.profileFamily(netip.IPv6Unspecified(), "method=link-local\n"))
	if i.Kind == IPoIB {
		text.WriteString("\n[infiniband]\ntransport-mode=datagram\n")
	} else {
		text.WriteString("\n[ethernet]\n")
	}
	if i.MTU != 0 {
		fmt.Fprintf(&text, "mtu=%d\n", i.MTU)
	}
	switch {
	case i.VLAN != 0:
		fmt.Fprintf(&text, "\n[vlan]\nid=%d\n", i.VLAN)
	case i.PKey != 0:
		fmt.Fprintf(&text, "p-key=%d\n", i.PKey)
	}
	return text.String()
}

// profileFamily has the lines of the family that unspecified belongs to.
func (i Interface) profileFamily(unspecified netip.Addr, withoutAddresses string) string {
	var text strings.Builder
	addresses, routes := 0, 0
	for _, address := range SortedAddresses(i.Addresses) {
		if address.Addr().Is4() != unspecified.Is4() {
			continue
		}
		addresses++
		fmt.Fprintf(&text, "address%d=%s\n", addresses, address)
		if i.RouteTable != 0 {
			fmt.Fprintf(&text, "routing-rule%d=priority %d from %s/%d table %d\n", addresses, rulePriority, address.Addr(), unspecified.BitLen(), i.RouteTable)
		}
	}
	for _, route := range i.routes() {
		if route.to.Addr().Is4() != unspecified.Is4() {
			continue
		}
		routes++
		if !route.via.IsValid() {
			route.via = unspecified
		}
		fmt.Fprintf(&text, "route%d=%s,%s,%d\n", routes, route.to, route.via, route.metric)
		if i.RouteTable != 0 {
			fmt.Fprintf(&text, "route%d_options=table=%d\n", routes, i.RouteTable)
		}
	}
	if addresses == 0 {
		return withoutAddresses + text.String()
	}
	return "method=manual\n" + text.String()
}

func (id ID) guardPath() string { return "/etc/udev/rules.d/90-" + id.fileStem() + ".rules" }

// guardRules keep NetworkManager from giving a new Ethernet interface an automatic DHCP profile.
func (i Interface) guardRules() string {
	id := i.ID
	matches := []string{fmt.Sprintf(`KERNELS=="%s", ATTR{type}=="1"`, id.Device)}
	if id.Device.Named() {
		// NAME is set only if udev renames the interface.
		matches = []string{fmt.Sprintf(`NAME=="%s"`, id.Device), fmt.Sprintf(`KERNEL=="%s"`, id.Device)}
		if i.Name != "" {
			matches = append(matches, fmt.Sprintf(`KERNEL=="%s"`, i.Name))
		}
	}
	var text strings.Builder
	text.WriteString(id.ownerLine())
	for _, match := range matches {
		fmt.Fprintf(&text, `ACTION!="remove", SUBSYSTEM=="net", %s, ENV{NM_UNMANAGED}="1"`+"\n", match)
	}
	return text.String()
}

// removesFromProfile tells whether an address, route, rule or MTU is removed. NetworkManager would put it back unless its profile
// is reapplied. Any other change can be made with ip, while NetworkManager merely loads the profile.
func (s Status) removesFromProfile(steps []setting) bool {
	return slices.ContainsFunc(steps, func(step setting) bool {
		return slices.Contains(profileKeys, step.key) && len(s.have(step).minus(step.value)) > 0 || s.dropsMTU(step)
	})
}

// reapplyMovesAddresses tells whether `nmcli device reapply` would add an address again, which moves its GID.
// NetworkManager 1.42 does so for every IPv6 address, and for an IPv4 address whose subnet gets another first address.
func (s Status) reapplyMovesAddresses(want Interface) bool {
	return slices.ContainsFunc(s.Addresses, func(kept netip.Prefix) bool {
		comes := func(other netip.Prefix) bool {
			return other.Masked() == kept.Masked() && other.Addr().Less(kept.Addr()) && !slices.Contains(s.Addresses, other)
		}
		goes := func(other netip.Prefix) bool {
			return other.Masked() == kept.Masked() && !slices.Contains(want.Addresses, other)
		}
		return slices.Contains(want.Addresses, kept) &&
			(kept.Addr().Is6() || slices.ContainsFunc(want.Addresses, comes) || slices.ContainsFunc(s.Addresses, goes))
	})
}
