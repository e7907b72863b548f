package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"terraform.local/fabric/connectx/internal/base/retry"
	"terraform.local/fabric/connectx/internal/fabric"
)

var sessionPolls = retry.Schedule{Pause: 50 * time.Millisecond, LongestPause: 3 * time.Second}

// TurnOutcome is how a disturbing change ended.
type TurnOutcome struct {
	fabric.Outcome

	// SessionsErr is set if the change was made, and its sessions did not return.
	SessionsErr error
	// AwaitFarEnd lists the neighbours whose sessions cannot return until the far end has the same ASNs.
	AwaitFarEnd []string
}

// turnChange is a change that can interrupt BGP sessions.
type turnChange struct {
	request fabric.Request
	plan    fabric.Plan
	bgp     bgpChange
	// outcome is nil until the change has had its turn.
	outcome *TurnOutcome
}

func (c *turnChange) isOfPort() bool {
	return c.request.Port != fabric.BGP && c.request.Port != fabric.WholeSwitch
}

func (c *turnChange) drops(peer string) bool {
	return c.plan.EveryPort || slices.Contains(c.plan.DroppedPeers, peer)
}

// isOfDownPort reports a change to a port whose sessions are all down already. It may be what brings them back.
func (c *turnChange) isOfDownPort(sessions map[string]fabric.Session) bool {
	return len(c.plan.DroppedPeers) > 0 && sessions != nil &&
		!slices.ContainsFunc(c.plan.DroppedPeers, func(peer string) bool { return sessions[peer].State == fabric.Established })
}

// portTurn lets the changes to one switch's ports share a turn, and so an apply.
type portTurn struct {
	// leader is held by the change that takes the turn for all that are waiting.
	leader  sync.Mutex
	mu      sync.Mutex
	waiting []*turnChange
}

func (t *portTurn) add(change *turnChange) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting = append(t.waiting, change)
}

func (t *portTurn) take(wanted func(*turnChange) bool) (taken []*turnChange) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting = slices.DeleteFunc(t.waiting, func(change *turnChange) bool {
		if wanted(change) {
			taken = append(taken, change)
		}
		return wanted(change)
	})
	return taken
}

// SubmitInTurn makes a disturbing change. One that can interrupt routing is made while no other switch has such a change, and waits for the
// sessions that were established. It does not start while sessions that an earlier change took down, in this run or another, are still down.
func (s *Switch) SubmitInTurn(ctx context.Context, name string, request fabric.Request, timeout time.Duration) TurnOutcome {
	config, err := s.Config(ctx)
	if err != nil {
		return TurnOutcome{Outcome: fabric.Outcome{Err: err}}
	}
	change := &turnChange{request: request, bgp: bgpChange{config.Routing.Settings, config.Routing.Settings}}
	// Submit reports a change that cannot be planned.
	change.plan, _ = config.Plan(request.Port, request.Want)
	change.plan.EveryPort = change.plan.EveryPort || !change.isOfPort() || request.Consent != fabric.Consent{}
	if request.Port == fabric.BGP {
		change.bgp.after = change.bgp.before.With(request.Want)
	} else if !config.DropsSessions(change.plan) || s.hasNoNeighbors(ctx) {
		return TurnOutcome{Outcome: s.Submit(ctx, request)}
	}
	if change.isOfPort() {
		s.portTurn.add(change)
		s.portTurn.leader.Lock()
		defer s.portTurn.leader.Unlock()
	}
	if change.outcome == nil {
		if err := s.runTurn(ctx, name, config, change, timeout); err != nil {
			s.portTurn.take(func(other *turnChange) bool { return other == change })
			return TurnOutcome{Outcome: fabric.Outcome{Err: err}}
		}
	}
	return *change.outcome
}

// hasNoNeighbors spares the ports their turns once the run has destroyed the switch's BGP.
func (s *Switch) hasNoNeighbors(ctx context.Context) bool {
	if sessions, err := s.sessions(ctx); err != nil || len(sessions) > 0 {
		return false
	}
	// The list is also empty while FRR restarts.
	config, err := s.readAfresh(ctx)
	return err == nil && len(config.Routing.Settings.Items(fabric.Peer)) == 0
}

// runTurn gives an outcome to the change, and to those that share its turn. With an error, nothing was written.
func (s *Switch) runTurn(ctx context.Context, name string, config *fabric.Config, change *turnChange, timeout time.Duration) error {
	release, err := s.takeTurn(ctx, change)
	if err != nil {
		return err
	}
	defer release()

	var sessions map[string]fabric.Session
	if config.Routing.Settings[fabric.BGPService] == fabric.On {
		if sessions, err = s.sessions(ctx); err != nil {
			return fmt.Errorf("nothing was written, since the sessions to wait for are not known: %w", err)
		}
	}
	batch := []*turnChange{change}
	if change.isOfPort() {
		// A port that is down gets its turn whatever has failed, so it must not take working ones along.
		batch = s.portTurn.take(func(other *turnChange) bool { return other.isOfDownPort(sessions) || !change.isOfDownPort(sessions) })
	}
	earlier := s.fleet.outageOf(s)
	expected := earlier
	expected.Switch, expected.Deadline, expected.Sessions = name, time.Now().Add(timeout), maps.Clone(earlier.Sessions)
	for peer, session := range sessions {
		if session.State == fabric.Established && mustReturn(batch, peer) {
			expected.Sessions[peer] = s.expectSession(ctx, config, change.bgp, peer, session)
		}
	}
	// The record comes first, so that the run after a killed one stops too.
	s.fleet.putOutage(expected)
	var writes sync.WaitGroup
	for _, c := range batch {
		writes.Go(func() { c.outcome = &TurnOutcome{Outcome: s.Submit(ctx, c.request)} })
	}
	writes.Wait()
	if !slices.ContainsFunc(batch, (*turnChange).mayBeWritten) {
		s.fleet.putOutage(earlier)
		return nil
	}
	expected.Deadline = time.Now().Add(timeout)
	s.fleet.putOutage(expected)
	s.fleet.extendOutages(change.bgp, expected.Deadline)
	if made := slices.IndexFunc(batch, func(c *turnChange) bool { return c.outcome.Err == nil }); made >= 0 {
		outcome := batch[made].outcome
		outcome.AwaitFarEnd, outcome.SessionsErr = s.awaitSessions(ctx, expected, timeout)
	}
	return nil
}

func (c *turnChange) mayBeWritten() bool {
	return c.outcome.Err == nil || c.outcome.After == nil || len(c.outcome.Made.Edits) > 0
}

// mustReturn leaves out a session whose far end may have to change first: Terraform may have no worker for that until this change has ended.
func mustReturn(batch []*turnChange, peer string) bool {
	return slices.ContainsFunc(batch, func(c *turnChange) bool { return c.drops(peer) }) &&
		!slices.ContainsFunc(batch, func(c *turnChange) bool { return c.plan.NeedsFarEnd && slices.Contains(c.plan.DroppedPeers, peer) })
}

// takeTurn returns with the turn held, or with an error. It gives the turn up while it waits, since another switch may be what the sessions need.
func (s *Switch) takeTurn(ctx context.Context, change *turnChange) (release func(), err error) {
	err = sessionPolls.Do(ctx, func() (err error) {
		if release, err = s.fleet.outages.turn.Lock(ctx); err != nil {
			return retry.Final(err)
		}
		blocking := s.blockedBy(ctx, change)
		if blocking == nil {
			return nil
		}
		if sessions, _ := s.sessions(ctx); change.isOfDownPort(sessions) {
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

// blockedBy finds a switch whose sessions are down. That switch's own BGP and RoCE may always be changed, which is how to mend it.
// Sessions that wait for their far end let a change through if it is such a far end's.
func (s *Switch) blockedBy(ctx context.Context, change *turnChange) *outage {
	var outages []outage
	for _, recorded := range s.fleet.listOutages() {
		o := s.fleet.recheck(ctx, recorded)
		if o.Device == s.LedgerName() && len(o.Sessions) > 0 && !change.isOfPort() {
			return nil
		}
		outages = append(outages, o)
	}
	failed := findOutage(outages, func(session lostSession) bool { return !session.AwaitsFarEnd && !change.bgp.mends(session) })
	if findOutage(outages, change.bgp.mends) != nil {
		return cmp.Or(failed, change.bgp.waitsFor(outages))
	}
	return cmp.Or(failed, findOutage(outages, func(session lostSession) bool { return session.AwaitsFarEnd }))
}

// findOutage is the one with such a session whose deadline is the latest, or nil.
func findOutage(outages []outage, matches func(lostSession) bool) (found *outage) {
	for _, o := range outages {
		if slices.ContainsFunc(slices.Collect(maps.Values(o.Sessions)), matches) && (found == nil || o.Deadline.After(found.Deadline)) {
			found = &o
		}
	}
	return found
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
			"No other switch gets a change that drops sessions until they have, in a later run too. Correct this switch or the far end, and apply again", timeout, err)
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
