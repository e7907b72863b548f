package fleet

import (
	"context"
	"slices"

	"terraform.local/fabric/connectx/internal/fabric"
)

// bgpChange is a switch's BGP settings on either side of a change.
// Where a neighbour has a remote AS, a new ASN takes a change at each end, and the session is down in between.
type bgpChange struct{ before, after fabric.Settings }

// mends reports whether a change is the far end's half of a new ASN.
func (c bgpChange) mends(session lostSession) bool {
	return c.takesAwaitedASN(session) || c.changesRemoteAS(func(before, _ string) bool { return before == session.OldLocalAS })
}

func (c bgpChange) takesAwaitedASN(session lostSession) bool {
	asn := c.after[fabric.ASN]
	return session.NewRemoteAS != "" && asn == session.NewRemoteAS && asn != c.before[fabric.ASN]
}

// waitsFor finds the outage that must end before a change that mends another, lest some switch lose its last path.
// The second spine must wait until the first has all its leaves back.
func (c bgpChange) waitsFor(outages []outage) *outage {
	givenUpBy := func(asn string) *outage {
		return findOutage(outages, func(session lostSession) bool { return session.AwaitsFarEnd && session.OldLocalAS == asn })
	}
	if findOutage(outages, c.takesAwaitedASN) != nil {
		// The neighbours of a switch that had the same ASN still expect that.
		return givenUpBy(c.before[fabric.ASN])
	}
	// A neighbour that still has its old ASN has lost one path already.
	return findOutage(outages, func(session lostSession) bool {
		return session.NewRemoteAS != "" && c.changesRemoteAS(func(before, after string) bool { return after == session.NewRemoteAS && givenUpBy(before) == nil })
	})
}

func (c bgpChange) changesRemoteAS(matches func(before, after string) bool) bool {
	return slices.ContainsFunc(c.before.Items(fabric.Peer), func(peer string) bool {
		before, after := c.before[fabric.Peer.Of(peer)], c.after[fabric.Peer.Of(peer)]
		return before != after && matches(before, after)
	})
}

// expectSession says what an established session needs in order to be back after a change.
func (s *Switch) expectSession(ctx context.Context, config *fabric.Config, change bgpChange, peer string, session fabric.Session) lostSession {
	lost, key := lostSession{HadRoutes: session.PrefixesReceived > 0}, fabric.Peer.Of(peer)
	if asn := fabric.ParseASN(change.after[key]); asn != 0 && change.after[key] != change.before[key] && asn != session.RemoteAS {
		lost.NewRemoteAS, lost.AwaitsFarEnd = change.after[key], true
	}
	if old := change.before[fabric.ASN]; change.after[fabric.ASN] != "" && change.after[fabric.ASN] != old {
		lost.OldLocalAS = old
		lost.AwaitsFarEnd = lost.AwaitsFarEnd || s.farEndExpects(ctx, config.PortOfPeer(peer), old)
	}
	return lost
}

// farEndExpects reports whether the switch behind a port is known to have a neighbour with this very ASN.
func (s *Switch) farEndExpects(ctx context.Context, port, asn string) bool {
	ends, _ := s.FarEnds(ctx)
	if ends[port] == "" {
		return false
	}
	far := s.fleet.listedFarEnd(ctx, ends[port]).Config
	return far != nil && slices.ContainsFunc(far.Routing.Settings.Items(fabric.Peer), func(peer string) bool {
		return far.Routing.Settings[fabric.Peer.Of(peer)] == asn
	})
}
