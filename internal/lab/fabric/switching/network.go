package switching

import (
	"fmt"
	"slices"
	"sync"
)

// Network is a lab's switches, the hosts' cabled ports and the cables.
//
// One lock guards all of it, and nothing outside the package runs under that
// lock, so callers may hold their own. A change then calls back the hosts whose
// links changed, which take their locks: only Adapter.Set leaves that to its caller.
type Network struct {
	log func(device, event string)

	mu              sync.Mutex
	switches        []*Switch
	adapters        []*Adapter
	cables          []*Cable
	partitions      []Partition
	noSubnetManager bool
	// uplinks says that a cable has ever joined two Ethernet switches.
	uplinks  bool
	sessions map[sessionPair]sessionState
}

// NewNetwork returns an empty network, with a subnet manager. The log may be nil.
func NewNetwork(log func(device, event string)) *Network {
	return &Network{log: log, sessions: map[sessionPair]sessionState{}}
}

// Logf reports a device's event to the lab's log.
func (n *Network) Logf(device, format string, args ...any) {
	if n.log != nil {
		n.log(device, fmt.Sprintf(format, args...))
	}
}

// Switches lists the switches in the order in which they were added.
func (n *Network) Switches() []*Switch {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.switches)
}

func (n *Network) nextLID() int { return len(n.switches) + len(n.adapters) + 1 }

// change edits the network and settles all of its links. The result tells the hosts.
func (n *Network) change(edit func()) (tell func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	edit()
	var ports []port
	for _, s := range n.switches {
		for _, p := range s.ports {
			ports = append(ports, p)
		}
	}
	for _, a := range n.adapters {
		ports = append(ports, a)
	}
	return n.settle(ports, n.cables)
}

// changeAt is change for an edit that affects only the ends that it returns, which keeps a large lab quick.
func (n *Network) changeAt(edit func() []End) (tell func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	ends := edit()
	var ports []port
	for _, end := range ends {
		for _, l := range end.landings() {
			ports = append(ports, l.port)
		}
	}
	return n.settle(ports, keep(n.cables, func(c *Cable) bool {
		return slices.ContainsFunc(ends, c.ends[0].sharesCage) || slices.ContainsFunc(ends, c.ends[1].sharesCage)
	}))
}

// settle works the ports' links out afresh, from at least the cables in their cages.
func (n *Network) settle(ports []port, cables []*Cable) (tell func()) {
	next := map[port]attachment{}
	for _, c := range cables {
		c.train(next)
	}
	var callbacks []func()
	for _, p := range ports {
		old, now := p.attached(), next[p]
		switch {
		case !p.enabled():
			now.link.Reason = AdminDown
		case now.cable == nil:
			now.link.Reason = NoCable
		}
		if old.link.Up && (!now.link.Up || now.cable != old.cable) {
			p.lostLink()
		}
		*old = now
		if a, ok := p.(*Adapter); ok && a.hasNews() && a.changed != nil {
			callbacks = append(callbacks, a.changed)
		}
	}
	if n.uplinks {
		n.settleSessions()
	}
	return func() {
		for _, changed := range callbacks {
			changed()
		}
	}
}

// landing is a port that has some of a cable's lanes.
type landing struct {
	port
	// offset is where the port starts, counted from the cable's first lane.
	offset int
	// fits is false for a port that needs a split to use this cable.
	fits bool
}

func (e End) landings() []landing {
	if e.adapter != nil {
		return []landing{{e.adapter, 0, true}}
	}
	var found []landing
	first, lanes := e.span()
	for _, p := range e.owner.ports {
		if p.cage == e.cage && p.firstLane < first+lanes && first < p.firstLane+p.lanes {
			// InfiniBand settles for a narrower width. Ethernet does so only when told.
			narrows := e.owner.model.Protocol == InfiniBand || p.settings.Lanes != 0
			found = append(found, landing{p, p.firstLane - first, p.firstLane >= first && (p.lanes <= lanes || narrows)})
		}
	}
	return found
}

// train links the ports that start on the same lane of the cable.
func (c *Cable) train(next map[port]attachment) {
	near, far := c.ends[0].landings(), c.ends[1].landings()
	_, nearLanes := c.ends[0].span()
	_, farLanes := c.ends[1].span()
	for _, l := range slices.Concat(near, far) {
		// An unsplit port lies under several legs, and keeps what the first lane gave it.
		if _, seen := next[l.port]; !seen {
			next[l.port] = attachment{cable: c, link: Link{Reason: WrongSplit}}
		}
	}
	for _, a := range near {
		for _, b := range far {
			lanes := min(nearLanes, farLanes) - a.offset
			if a.offset != b.offset || !a.fits || !b.fits || lanes <= 0 {
				continue
			}
			fromA, fromB := a.offer(), b.offer()
			link := negotiate(fromA, fromB, lanes, c.module.Type)
			link.Active = link.Generation != "" && !c.network.noSubnetManager && !fromA.unmanaged && !fromB.unmanaged
			atA, atB := attachment{cable: c, link: link, farForced: fromB.forced}, attachment{cable: c, link: link, farForced: fromA.forced}
			if link.Up {
				atA.peer, atB.peer = b.port, a.port
			}
			next[a.port], next[b.port] = atA, atB
		}
	}
	c.breakAtPlugs(next)
}
