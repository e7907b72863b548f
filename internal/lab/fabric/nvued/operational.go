package nvued

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
)

const managementAddress = "192.0.2.10/24"

// operational returns the live state, of which it makes only the part that a path leads into.
// Where the lab has nothing live to add, that is the applied configuration.
func (s *Server) operational(path []string) Tree {
	state := s.applied.clone()
	for top, build := range map[string]func() Tree{
		"system": s.system, "platform": s.platform, "interface": s.interfaces, "bridge": s.bridges, "vrf": s.vrfs,
	} {
		if len(path) > 0 && path[0] != top {
			continue
		}
		delete(state, top)
		if live := build(); len(live) > 0 {
			state[top] = object(live)
		}
	}
	if s.dialect.from(5, 11) && len(path) > 1 && path[0] == "platform" && path[1] == "transceiver" {
		state.set(s.transceivers(), "platform", "transceiver")
	}
	if !s.dialect.nvos {
		for _, top := range []string{"qos", "router"} {
			state.overlay(Tree{top: object{}})
			s.dialect.schema.child(top).fill(state.Sub(top))
		}
	}
	return state
}

func (s *Server) image() string {
	if s.dialect.nvos {
		return "nvos-" + s.hardware.Version()
	}
	return "Cumulus Linux " + s.hardware.Version()
}

func (s *Server) header() object {
	return object{"model": s.hardware.Model().ProductName, "nvue-api-version": "nvue_v1", "rev-id": 1.0, "version": s.image()}
}

func (s *Server) system() Tree {
	version := s.hardware.Version()
	system := Tree{"hostname": s.hardware.Name(), "timezone": "Etc/UTC", "uptime": s.uptime()}
	system.overlay(s.applied.Sub("system"))
	s.dialect.schema.child("system").fill(system)
	switch {
	case s.dialect.nvos:
		system.overlay(Tree{"product-name": "nvos", "product-release": version, "version": object{"image": s.image()}})
		system["profile"] = object{"adaptive-routing": "enabled"}
		if !s.options.SplitWithoutProfile {
			system.set(map[bool]string{true: "enabled", false: "disabled"}[s.options.SplitReady], "profile", "breakout-mode")
		}
	case s.dialect.from(5, 14):
		system.overlay(Tree{"product-name": "Cumulus Linux", "version": object{"product-release": version}})
	case s.dialect.from(5, 11):
		system.overlay(Tree{"product-name": "Cumulus Linux", "product-release": version})
	default:
		system["build"] = s.image()
	}
	return system
}

func (s *Server) uptime() int { return int(time.Since(s.started).Seconds()) }

// platform has the shapes of several releases. Which release has which is unverified.
func (s *Server) platform() Tree {
	model := s.hardware.Model()
	facts := Tree{
		"manufacturer": "Nvidia", "part-number": model.PartNumber, "serial-number": s.hardware.Serial(), "asic-model": model.ASIC,
		"system-mac":  s.hardware.MAC(),
		"port-layout": fmt.Sprintf("%d x %dG-%s", model.Cages, model.LanesPerCage*model.LaneGbps, model.CageType),
	}
	shape := "product-name"
	if s.dialect.renamed() {
		shape = "system-type"
	} else if !s.dialect.from(5, 9) {
		shape = "hardware"
	}
	switch shape = cmp.Or(s.options.PlatformShape, shape); shape {
	case "none":
	case "hardware":
		facts["product-name"] = model.ProductName
		facts = Tree{"hardware": object(facts)}
	default:
		facts[shape] = model.ProductName
	}
	return facts
}

// transceivers is keyed by port on Cumulus Linux, and by cage on NVOS. Its keys are the command line's labels.
func (s *Server) transceivers() object {
	all := object{}
	for _, port := range s.hardware.Ports() {
		module, name := port.Module, port.Parent
		if module == nil {
			continue
		}
		if s.dialect.nvos {
			name = "sw" + strconv.Itoa(port.Cage)
		}
		all[name] = describeModule(module)
	}
	return all
}

func describeModule(module *switching.Module) object {
	cable := "Optical module"
	if module.Type == switching.Copper {
		cable = "Copper cable"
	}
	return object{
		"identifier": module.Identifier, "cable-type": cable, "cable-length": fmt.Sprintf("%gm", module.Meters),
		"status": "plugged_enabled", "error-status": "N/A",
		"vendor-name": module.Vendor, "vendor-pn": module.PartNumber, "vendor-rev": "A1", "vendor-sn": module.Serial,
	}
}

// bridges is nil on a switch that has none.
func (s *Server) bridges() Tree {
	domains := s.applied.Sub("bridge", "domain").clone()
	for _, name := range s.applied.Keys("interface") {
		memberships := s.applied.Sub("interface", name, "bridge", "domain")
		for domain := range memberships {
			access, tagged, native := vlansOf(memberships.Sub(domain), s.applied.Sub("bridge", "domain", domain))
			vlans := object{}
			for _, id := range tagged {
				vlans[strconv.Itoa(id)] = object{"fwd-state": "forwarding", "tag-state": "tagged"}
			}
			if id := cmp.Or(access, native); id != 0 {
				vlans[strconv.Itoa(id)] = object{"fwd-state": "forwarding", "tag-state": "untagged"}
			}
			domains.set(object{"flags": "flood,learning,mcast_flood", "state": "forwarding", "vlan": vlans}, domain, "port", name)
		}
	}
	if len(domains) == 0 {
		return nil
	}
	for domain := range domains {
		domains.Sub(domain).overlay(Tree{"ageing": 1800, "encap": "802.1Q"})
	}
	return Tree{"domain": object(domains)}
}

// joined writes a list as NVOS does, with commas.
func joined[T any](format string, items []T) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = fmt.Sprintf(format, item)
	}
	return strings.Join(parts, ",")
}
