package nvued

import (
	"slices"
	"strings"
)

// The warnings about files, frr and the hostname are worded as NVUE words them. The wording
// of the others, and how any of them looks over REST, is unverified.
const (
	overwriteWarning      = "The following files have been changed since the last save, and they WILL be overwritten."
	routingRestartWarning = "The frr service will need to be restarted because the list of router services has changed.  " +
		"This will disrupt traffic for any existing routing protocols."
	reloadWarning  = "The switchd service will need to be reloaded because its configuration has changed."
	restartWarning = "The switchd service will need to be restarted because its configuration has changed.  " +
		"This will disrupt traffic on all ports."
)

// factoryFiles are among those that the first apply takes over.
var factoryFiles = []string{
	"/etc/network/interfaces", "/etc/frr/frr.conf", daemonsFile, hostnameFile, "/etc/cumulus/switchd.conf", "/etc/cumulus/ports.conf",
}

const daemonsFile, hostnameFile = "/etc/frr/daemons", "/etc/hostname"

type switchdAction int

const (
	switchdUntouched switchdAction = iota
	switchdReload
	switchdRestart
)

func warning(message string) issue {
	return issue{"generic", "warning", message, object{"msg": message}}
}

// warnings lists what an apply asks about before it goes on.
func (s *Server) warnings(old, next Tree) []issue {
	var all []issue
	if len(s.editedFiles) > 0 {
		all = append(all, warning(overwriteWarning+"\n\t- "+strings.Join(s.editedFiles, "\n\t- ")))
	}
	switch s.switchdAction(old, next) {
	case switchdRestart:
		all = append(all, warning(restartWarning))
	case switchdReload:
		all = append(all, warning(reloadWarning))
	}
	if slices.Contains(s.editedFiles, hostnameFile) {
		all = append(all, warning("current hostname `cumulus` will be replaced with `"+s.hardware.Name()+"`"))
	}
	if !s.dialect.nvos {
		if slices.Contains(s.editedFiles, daemonsFile) || s.restartsFRR(old, next) {
			all = append(all, warning(routingRestartWarning))
		}
		return all
	}
	if ports := changedPorts(old, next, "link", "breakout"); len(ports) > 0 {
		all = append(all, warning("Changing the breakout of "+strings.Join(ports, ", ")+" takes the link down and removes its configuration."))
	}
	subPorts := slices.DeleteFunc(changedPorts(old, next, "link", "mtu"), func(name string) bool { return parentOf(name) == "" })
	if len(subPorts) > 0 {
		all = append(all, warning("Changing the MTU of "+strings.Join(subPorts, ", ")+" takes the link down for a moment."))
	}
	return all
}

func (s *Server) switchdAction(old, next Tree) switchdAction {
	if s.dialect.nvos {
		return switchdUntouched
	}
	ports := changedPorts(old, next, "router", "adaptive-routing")
	adaptive := old.differsAt(next, "router", "adaptive-routing") || len(ports) > 0
	toggled := s.routesAdaptively(old) != s.routesAdaptively(next) || slices.ContainsFunc(ports, func(name string) bool {
		return s.routesAdaptively(old.Sub("interface", name)) != s.routesAdaptively(next.Sub("interface", name))
	})
	switch {
	case toggled && (s.options.AdaptiveRoutingRestarts || !s.dialect.from(5, 13)), old.differsAt(next, reservedVLANsPath...):
		return switchdRestart
	case adaptive, changesQoS(old, next), len(changedPorts(old, next, "link", "breakout")) > 0:
		return switchdReload
	}
	return switchdUntouched
}

// changedPorts lists the interfaces on which a setting differs.
func changedPorts(old, next Tree, setting ...string) []string {
	names := slices.Compact(slices.Sorted(slices.Values(append(old.Keys("interface"), next.Keys("interface")...))))
	return slices.DeleteFunc(names, func(name string) bool {
		return !old.Sub("interface", name).differsAt(next.Sub("interface", name), setting...)
	})
}
