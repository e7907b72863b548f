package switching

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"terraform.local/fabric/connectx/internal/lab/fabric/routing"
)

// BGPFaults are the ways in which all of one switch's sessions misbehave.
type BGPFaults struct {
	// Down ends the sessions and keeps them down, while their links stay up.
	Down bool `yaml:"down"`
	// NeverReturn keeps a session down once it has been reset.
	NeverReturn bool `yaml:"never_return"`
	// Delay is how long a session takes to be established, each time.
	Delay time.Duration `yaml:"delay"`
}

// Validate checks the faults.
func (f BGPFaults) Validate() error {
	if f.Delay < 0 {
		return errors.New("delay cannot be negative")
	}
	return nil
}

// SetBGPFaults replaces the faults. A session that waits out a delay starts again.
func (s *Switch) SetBGPFaults(faults BGPFaults) {
	s.network.change(func() {
		s.bgpFaults, s.lostSession = faults, map[string]bool{}
		maps.DeleteFunc(s.network.sessions, func(pair sessionPair, state sessionState) bool {
			return !state.established() && (pair[0].owner == s || pair[1].owner == s)
		})
	})()
}

// Session is an established BGP session, as one of its switches sees it.
type Session struct {
	RemoteAS       uint32
	RemoteHostname string
	Uptime         time.Duration
	Received, Sent int
}

// Sessions has the established sessions, by the neighbour's port or address.
func (s *Switch) Sessions() map[string]Session {
	n := s.network
	n.mu.Lock()
	defer n.mu.Unlock()
	all := map[string]Session{}
	for pair, state := range n.sessions {
		for i, end := range pair {
			if end.owner == s && state.established() {
				all[end.neighbor] = Session{RemoteAS: pair[1-i].asn, RemoteHostname: pair[1-i].owner.name, Uptime: time.Since(state.upAt)}
			}
		}
	}
	for _, p := range n.converge()[s].Peerings {
		if session, ok := all[p.Neighbor]; ok {
			session.Received, session.Sent = p.Received, p.Sent
			all[p.Neighbor] = session
		}
	}
	return all
}

// RoutingDisturbances lists, in order, each "FRR restarted", "session NEIGHBOR reset" and "route PREFIX withdrawn".
// A reset counts at both ends. A route is withdrawn when a change to this switch leaves any switch with no way to a subnet.
// A restart stands for the routes that go with it.
func (s *Switch) RoutingDisturbances() []string {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	return slices.Clone(s.disturbances)
}

func (s *Switch) recordWithdrawn(subnets []netip.Prefix) {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	for _, subnet := range subnets {
		s.disturbances = append(s.disturbances, fmt.Sprintf("route %s withdrawn", subnet))
	}
}

// StopFRR is the first half of a restart, which ends the sessions. The Apply that follows starts them again.
func (s *Switch) StopFRR() {
	s.Logf("restarts FRR, which resets every BGP session")
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	s.disturbances = append(s.disturbances, "FRR restarted")
	s.network.endSessions(func(end sessionEnd) bool { return end.owner == s })
}

// sessionEnd is what one switch brings to a session. With any of it changed, the session is a new one.
type sessionEnd struct {
	owner          *Switch
	port, neighbor string
	asn            uint32
	routerID       string
	terms          routing.Terms
}

type sessionPair [2]sessionEnd

func (p sessionPair) delay() time.Duration {
	return max(p[0].owner.bgpFaults.Delay, p[1].owner.bgpFaults.Delay)
}

// sessionState is that of a session whose ends agree.
type sessionState struct {
	// upAt lies ahead while the session waits out a delay.
	upAt time.Time
	mtu  int
}

func (s sessionState) established() bool { return !time.Now().Before(s.upAt) }

// endSessions resets each session that has such an end.
func (n *Network) endSessions(affected func(sessionEnd) bool) {
	for pair := range n.sessions {
		if slices.ContainsFunc(pair[:], affected) {
			n.endSession(pair)
		}
	}
}

func (n *Network) endSession(pair sessionPair) {
	if n.sessions[pair].established() {
		for _, end := range pair {
			end.owner.disturbances = append(end.owner.disturbances, fmt.Sprintf("session %s reset", end.neighbor))
			end.owner.lostSession[end.port] = true
		}
	}
	delete(n.sessions, pair)
}

// settleSessions ends the sessions whose ends no longer agree, and starts those whose ends do.
func (n *Network) settleSessions() {
	agreed := map[sessionPair]int{}
	for _, s := range n.switches {
		for _, p := range s.ports {
			if far := p.farPort(); far != nil && s.name < far.owner.name {
				if pair, ok := agree(p, far); ok {
					agreed[pair] = min(p.settings.MTU, far.settings.MTU)
				}
			}
		}
	}
	for pair := range n.sessions {
		if _, still := agreed[pair]; !still {
			n.endSession(pair)
		}
	}
	stuck := func(end sessionEnd) bool { return end.owner.bgpFaults.NeverReturn && end.owner.lostSession[end.port] }
	for pair, mtu := range agreed {
		if _, running := n.sessions[pair]; !running && !slices.ContainsFunc(pair[:], stuck) {
			n.sessions[pair] = sessionState{time.Now().Add(pair.delay()), mtu}
		}
	}
}

// farPort is nil unless the port has a link to a switch.
func (p *switchPort) farPort() *switchPort {
	far, _ := p.peer.(*switchPort)
	return far
}

// agree says whether the two ends of a link are configured for a session with each other.
func agree(a, b *switchPort) (sessionPair, bool) {
	if !a.speaksBGP() || !b.speaksBGP() {
		return sessionPair{}, false
	}
	near, nearNumbered := a.sessionWith(b)
	far, farNumbered := b.sessionWith(a)
	nearBGP, farBGP := a.owner.config.BGP, b.owner.config.BGP
	return sessionPair{near, far}, near.neighbor != "" && far.neighbor != "" && nearNumbered == farNumbered &&
		near.terms.Password == far.terms.Password && nearBGP.Accepts(near.neighbor, farBGP) && farBGP.Accepts(far.neighbor, nearBGP)
}

func (p *switchPort) speaksBGP() bool {
	return p.owner.config.BGP != nil && !p.owner.bgpFaults.Down && !p.settings.bridged() && p.settings.VRF == ""
}

// sessionWith has no neighbor if none is configured for the far port. Numbered is false for a session between link-local addresses.
func (p *switchPort) sessionWith(far *switchPort) (end sessionEnd, numbered bool) {
	bgp := p.owner.config.BGP
	name := p.name
	for _, theirs := range far.settings.Addresses {
		at := slices.IndexFunc(p.settings.Addresses, func(own netip.Prefix) bool { return own.Contains(theirs.Addr()) && own.Addr() != theirs.Addr() })
		if _, named := bgp.Neighbors[theirs.Addr().String()]; named && at >= 0 {
			name, numbered = theirs.Addr().String(), true
			break
		}
		// FRR reaches a neighbour that is named by its port at the other address of a /30 or /31.
		numbered = numbered || at >= 0 && theirs.Addr().Is4() && p.settings.Addresses[at].Bits() >= 30
	}
	neighbor, ok := bgp.Neighbors[name]
	if !ok {
		return sessionEnd{}, false
	}
	return sessionEnd{p.owner, p.name, name, bgp.ASN, bgp.RouterID, neighbor.Terms}, numbered
}
