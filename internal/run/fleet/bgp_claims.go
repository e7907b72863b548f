package fleet

import (
	"fmt"
	"maps"

	"terraform.local/fabric/connectx/internal/fabric"
)

// RoutedClaim is held by whoever bridges a switch port, or has a BGP neighbour on it.
func RoutedClaim(port string) string {
	return port + ", which one puts in a bridge while the other needs it routed for a BGP neighbour"
}

// BridgeClaims has the RoutedClaim of a port whose wanted settings bridge it.
func BridgeClaims(port string, want fabric.Settings) []string {
	if want.HasVLANs() || want[fabric.Bridge] != "" {
		return []string{RoutedClaim(port)}
	}
	return nil
}

// ClaimRouterAddress refuses a loopback address or a router id that another switch of the plan has, as either.
func (f *Fleet) ClaimRouterAddress(claimant Claimant, address string) error {
	c, key := &f.claims, claimKey{thing: "router " + address}
	c.mu.Lock()
	defer c.mu.Unlock()
	if other, taken := c.owners[key]; taken && other.Token != claimant.Token {
		return fmt.Errorf("%s is the loopback or the router id of %s too; give each switch its own", address, other.ID)
	}
	c.owners[key] = claimant
	return nil
}

// AfterPortChanges is a configuration once the announced changes have moved ports into or out of bridges and VRFs.
func (s *Switch) AfterPortChanges(config *fabric.Config) *fabric.Config {
	s.mu.Lock()
	announced := maps.Clone(s.announced)
	s.mu.Unlock()
	for name, want := range announced {
		port, isPort := config.Ports[name]
		plan, _ := config.Plan(name, want)
		if !isPort || len(plan.Edits) != 1 {
			continue
		}
		moves := plan.Edits[0].Values.With(nil)
		maps.DeleteFunc(moves, func(key fabric.Key, _ string) bool { return key != fabric.Bridge && key != fabric.VRF })
		if len(moves) > 0 {
			config = config.WithPort(name, port.Settings.With(moves), port.Dormant)
		}
	}
	return config
}
