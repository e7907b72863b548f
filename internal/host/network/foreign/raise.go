package foreign

import "slices"

// RaisedBy names a file that brings the port up at boot, for itself or to carry one of the VLANs. It is empty if there is none.
func (c Configs) RaisedBy(port Interface, vlans []Interface) string {
	if u, ok := firstMatch(c.systemd.networks, port); ok && u.leavesDown() {
		// networkd does not bring such a port up for a VLAN either.
		c.systemd = systemd{}
	}
	for _, found := range c.Conflicts(port) {
		if found.Manager != Udev {
			return found.File
		}
	}
	for _, vlan := range vlans {
		for _, found := range c.Conflicts(vlan) {
			if found.Sets.Has(CreatesVLAN) {
				return found.File
			}
		}
	}
	return ""
}

// leavesDown tells whether networkd configures the interface without activating it.
func (u unit) leavesDown() bool {
	if policy := u.value("Link", "ActivationPolicy"); policy != "" {
		return slices.Contains([]string{"manual", "down", "always-down"}, policy)
	}
	return u.source != nil && u.source.dormant
}
