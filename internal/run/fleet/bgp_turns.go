package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform.local/fabric/connectx/internal/base/retry"
	"terraform.local/fabric/connectx/internal/fabric"
)

var sessionPolls = retry.Schedule{Pause: 50 * time.Millisecond, LongestPause: 3 * time.Second}

// TurnOutcome is how a disturbing change to BGP ended.
type TurnOutcome struct {
	fabric.Outcome

	// SessionsErr is set if the change was made, and its sessions did not return.
	SessionsErr error
	// AwaitFarEnd lists the neighbours whose sessions cannot return until the far end has the same ASNs.
	AwaitFarEnd []string
}

// SubmitInTurn makes a disturbing change to BGP while no other switch has one, and waits for the sessions that were established.
// It does not start while sessions that an earlier change took down, in this run or another, are still down.
func (s *Switch) SubmitInTurn(ctx context.Context, name string, request fabric.Request, timeout time.Duration) TurnOutcome {
	config, err := s.Config(ctx)
	if err != nil {
		return TurnOutcome{Outcome: fabric.Outcome{Err: err}}
	}
	change := bgpChange{before: config.Routing.Settings, after: config.Routing.Settings.With(request.Want)}
	release, err := s.takeTurn(ctx, change)
	if err != nil {
		return TurnOutcome{Outcome: fabric.Outcome{Err: err}}
	}
	defer release()

	expected, err := s.expectSessions(ctx, name, config, change, timeout)
	if err != nil {
		return TurnOutcome{Outcome: fabric.Outcome{Err: fmt.Errorf("nothing was written, since the sessions to wait for are not known: %w", err)}}
	}
	// The record comes first, so that the run after a killed one stops too.
	earlier := s.fleet.outageOf(s)
	s.fleet.putOutage(expected)
	outcome := TurnOutcome{Outcome: s.Submit(ctx, request)}
	if outcome.Err != nil && outcome.After != nil && len(outcome.Made.Edits) == 0 {
		s.fleet.putOutage(earlier)
		return outcome
	}
	expected.Deadline = time.Now().Add(timeout)
	s.fleet.putOutage(expected)
	s.fleet.extendOutages(change, expected.Deadline)
	if outcome.Err == nil {
		outcome.AwaitFarEnd, outcome.SessionsErr = s.awaitSessions(ctx, expected, timeout)
	}
	return outcome
}

// takeTurn returns with the turn held, or with an error. It gives the turn up while it waits, since another switch may be what the sessions need.
func (s *Switch) takeTurn(ctx context.Context, change bgpChange) (release func(), err error) {
	err = sessionPolls.Do(ctx, func() (err error) {
		if release, err = s.fleet.outages.turn.Lock(ctx); err != nil {
			return retry.Final(err)
		}
		blocking := s.blockedBy(ctx, change)
		if blocking == nil {
			return nil
		}
		release()
		err = fmt.Errorf("nothing was written, because BGP sessions of %s have not returned since it was changed:%s\n\n"+
			"Bring them back, or take those neighbours out of its configuration, and apply again. To go on without them, delete %s",
			blocking.Switch, blocking.describe(), s.fleet.outageDir().Path(blocking.Device))
		if time.Now().After(blocking.Deadline) {
			return retry.Final(err)
		}
		return err
	})
	return release, err
}

// blockedBy finds another switch whose sessions are down. A switch that has such sessions itself may always be changed, which is how to mend it.
// Sessions that wait for their far end let a change through if it is such a far end's.
func (s *Switch) blockedBy(ctx context.Context, change bgpChange) *outage {
	var failed, waiting *outage
	var mendsOne bool
	for _, recorded := range s.fleet.listOutages() {
		o := s.fleet.recheck(ctx, recorded)
		for _, session := range o.Sessions {
			switch {
			case o.Device == s.LedgerName():
				return nil
			case change.mends(session):
				mendsOne = true
			case session.AwaitsFarEnd:
				waiting = &o
			default:
				failed = &o
			}
		}
	}
	if mendsOne {
		return failed
	}
	return cmp.Or(failed, waiting)
}

// bgpChange is a switch's BGP settings on either side of a change.
type bgpChange struct{ before, after fabric.Settings }

// mends reports whether a change is the far end's half of a new ASN.
func (c bgpChange) mends(session lostSession) bool {
	if asn := c.after[fabric.ASN]; asn != c.before[fabric.ASN] && session.NewRemoteAS != "" && asn == session.NewRemoteAS {
		return true
	}
	return session.OldLocalAS != "" && slices.ContainsFunc(c.before.Items(fabric.Peer), func(peer string) bool {
		key := fabric.Peer.Of(peer)
		return c.before[key] == session.OldLocalAS && c.after[key] != c.before[key]
	})
}

// expectSessions lists what must be established after a change: what is now, and what an earlier change to the switch took down.
func (s *Switch) expectSessions(ctx context.Context, name string, config *fabric.Config, change bgpChange, timeout time.Duration) (outage, error) {
	expected := s.fleet.outageOf(s)
	expected.Switch, expected.Deadline, expected.Sessions = name, time.Now().Add(timeout), maps.Clone(expected.Sessions)
	if change.before[fabric.BGPService] != fabric.On {
		return expected, nil
	}
	sessions, err := s.sessions(ctx)
	if err != nil {
		return expected, err
	}
	for peer, session := range sessions {
		if session.State != fabric.Established {
			continue
		}
		lost, key := lostSession{HadRoutes: session.PrefixesReceived > 0}, fabric.Peer.Of(peer)
		if asn := fabric.ParseASN(change.after[key]); asn != 0 && change.after[key] != change.before[key] && asn != session.RemoteAS {
			lost.NewRemoteAS, lost.AwaitsFarEnd = change.after[key], true
		}
		if old := change.before[fabric.ASN]; change.after[fabric.ASN] != "" && change.after[fabric.ASN] != old {
			lost.OldLocalAS = old
			lost.AwaitsFarEnd = lost.AwaitsFarEnd || s.farEndExpects(ctx, config.PortOfPeer(peer), old)
		}
		expected.Sessions[peer] = lost
	}
	return expected, nil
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

// awaitSessions does not wait for those that need their far end, whose change may be unable to start until this one has ended.
func (s *Switch) awaitSessions(ctx context.Context, expected outage, timeout time.Duration) (awaitFarEnd []string, _ error) {
	polls := sessionPolls
	polls.Timeout = timeout
	err := polls.Do(ctx, func() error {
		expected = s.fleet.recheck(ctx, expected)
		if slices.ContainsFunc(slices.Collect(maps.Values(expected.Sessions)), func(session lostSession) bool { return !session.AwaitsFarEnd }) {
			return errors.New(strings.TrimPrefix(expected.describe(), "\n"))
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("the change was made and saved, but these BGP sessions have not returned within %s:\n%w\n\n"+
			"No other switch gets a disturbing change to BGP until they have, in a later run too. Correct this switch or the far end, and apply again", timeout, err)
	}
	return slices.Sorted(maps.Keys(expected.Sessions)), nil
}

func (s *Switch) sessions(ctx context.Context) (map[string]fabric.Session, error) {
	driver, err := s.open(ctx)
	if reader, can := driver.(fabric.SessionReader); can {
		return reader.Sessions(ctx)
	}
	return nil, err
}
