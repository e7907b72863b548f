package fleet

import (
	"fmt"
	"net/netip"
	"slices"
)

// Use is a pool's use of something that is unique in the whole fabric, such as an address.
type Use struct {
	Claimant

	Node, Port, Attribute string
	// Holder names the port that gets the thing, as HolderOf does.
	Holder string
	// Exclusive is false for a gateway that a port only routes through.
	Exclusive bool
}

// HolderOf names a host's or a switch's port.
func HolderOf(device string, port any) string { return fmt.Sprint(device, "/", port) }

// portUse is an address of a resource that manages one port.
type portUse struct{ id, holder string }

// clashes is false for the pool's own port: a resource may manage that until the node is converted, and the claims refuse it after.
func (p portUse) clashes(pool Use) bool { return pool.Exclusive && pool.Holder != p.holder }

// Use refuses what another pool, or a resource of one port, has been planned to use.
// Only configurations count, so an address can move between resources in one apply.
func (f *Fleet) Use(thing any, use Use) error {
	c := &f.claims
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.uses == nil {
		c.uses = map[any][]Use{}
	}
	others := slices.DeleteFunc(slices.Clone(c.uses[thing]), func(other Use) bool { return other.Token == use.Token })
	c.uses[thing] = append(slices.Clip(others), use)
	for _, other := range others {
		if other.Attribute != use.Attribute || other.Exclusive && use.Exclusive {
			return usedByPool(use.Attribute, thing, other)
		}
	}
	for _, other := range c.portUses[thing] {
		if other.clashes(use) {
			return fmt.Errorf("%s has %v, which the resource with id %q has in addresses already; give each its own", use.Attribute, thing, other.id)
		}
	}
	return nil
}

// UseAddresses is Use for a resource of one port. Two of those may share an address, as on separate networks.
func (f *Fleet) UseAddresses(id, holder string, addresses []netip.Prefix) error {
	c, use := &f.claims, portUse{id, holder}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.portUses == nil {
		c.portUses = map[any][]portUse{}
	}
	for _, prefix := range addresses {
		address := prefix.Addr()
		if address.IsLinkLocalUnicast() {
			continue
		}
		c.portUses[address] = append(c.portUses[address], use)
		if i := slices.IndexFunc(c.uses[address], use.clashes); i >= 0 {
			return usedByPool("addresses", address, c.uses[address][i])
		}
	}
	return nil
}

func usedByPool(attribute string, thing any, by Use) error {
	return fmt.Errorf("%s has %v, which %s %s of pool %s has in %s already; give each its own", attribute, thing, by.Node, by.Port, by.ID, by.Attribute)
}
