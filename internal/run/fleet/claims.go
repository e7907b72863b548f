package fleet

import (
	"fmt"
	"sync"
)

// claims gives each thing one owner. A device is a host's boot id or a switch's endpoint, so that two names for it still collide.
type claims struct {
	mu     sync.Mutex
	owners map[claimKey]Claimant
	// destroyers has the resources whose planned destroy writes to a thing.
	destroyers map[claimKey][]Claimant
	chips      map[claimKey]*chipClaims
	// uses has the pools that use each address or cable end, on whatever device, and portUses the other resources.
	uses     map[any][]Use
	portUses map[any][]portUse
}

type claimKey struct{ device, thing string }

// Claimant is a resource being planned.
type Claimant struct {
	// Token tells a resource that is planned twice, as a replaced one is, from a second resource.
	Token string
	ID    string
}

func (c *claims) claim(key claimKey, claimant Claimant) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, taken := c.owners[key]; !taken {
		c.owners[key] = claimant
	}
	if owner := c.owners[key]; owner.Token != claimant.Token {
		return fmt.Errorf("this resource and another, with id %q, both manage %s, and would undo each other; keep one", owner.ID, key.thing)
	}
	return c.checkDestroyers(key)
}

func (c *claims) claimToDestroy(key claimKey, claimant Claimant) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.destroyers[key] = append(c.destroyers[key], claimant)
	return c.checkDestroyers(key)
}

// checkDestroyers refuses a destroy that could undo another resource. Terraform plans
// the two in any order, so both run this check, and the second one fails.
func (c *claims) checkDestroyers(key claimKey) error {
	owner, taken := c.owners[key]
	for _, destroyer := range c.destroyers[key] {
		if taken && destroyer.Token != owner.Token {
			return fmt.Errorf("this plan destroys a resource with id %q, which would undo %s, while another, with id %q, manages that.\n\n"+
				"If one is the other under a new name, key or host name, add a moved block. If both are in the state already, forget the old one "+
				"with `terraform state rm`. To start afresh, apply the destroy first, without the other resource",
				destroyer.ID, key.thing, owner.ID)
		}
	}
	return nil
}
