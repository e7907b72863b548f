package pool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/rollout"
)

// Refresh reads the nodes of the Spec that was last applied, and notes in p.Memory what it saw. It gives the nodes
// that a plan would skip. What would fail a plan is left for Plan to report, since the configuration may have mended it.
func (p *Pool) Refresh(ctx context.Context, applied Spec) (map[string]Skip, error) {
	var nodes []*node
	for _, name := range sortedNames(applied.Nodes) {
		nodes = append(nodes, p.newNode(&applied, name))
	}
	_ = atOnce(nodes, func(n *node) error {
		p.Fleet.Reading(func() { n.refresh(ctx) })
		// A plan with no change sends nothing more, and an idle connection holds about 90 KB.
		n.host.Disconnect()
		return nil
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	skipped := map[string]Skip{}
	for _, n := range nodes {
		if n.run(ctx, n.holdBack); n.skip != nil {
			skipped[n.name] = *n.skip
		}
		p.Memory.keep(n.name, n.memory)
	}
	return skipped, nil
}

func (n *node) refresh(ctx context.Context) {
	n.memory.Observed, n.memory.Skipped, n.memory.History = "", "", n.memory.History.BeforeRefresh()
	// Only these causes hold whatever the next configuration asks of the node.
	if n.run(ctx, n.reach, n.findRails); n.skip != nil {
		n.memory.Skipped = n.skip.Cause
		return
	}
	if n.host.Reach.Unprivileged(ctx) {
		return
	}
	if n.run(ctx, n.guardRails, n.readDevices); n.skip == nil && n.err == nil {
		n.memory.Observed = n.digest(ctx)
		n.host.Snapshot.Digests.Store(n.memory.Observed, true)
	}
	history := n.memory.History
	if n.memory.applied() {
		history.MayBeDrained = history.MayBeDrained || n.memory.BootID != n.inventory.BootID
		n.memory.BootID = n.inventory.BootID
	}
	n.memory.History = n.pool.Fleet.Roll.Refresh(ctx, n.host.Node, n.rollSpec(), history)
	// The digest stands in for the engine's summary, which is too large to keep for every node.
	n.memory.History.Summary = rollout.Summary{}
}

// checkAsRefreshed fails for a node that is not as the reviewed plan found it.
func (n *node) checkAsRefreshed(ctx context.Context) error {
	_, sameRead := n.host.Snapshot.Digests.Load(n.memory.Observed)
	if n.memory.Observed == "" || sameRead || n.memory.Observed == n.digest(ctx) {
		return nil
	}
	return errors.New("it has changed since it was last refreshed. Nothing was written; plan again, with a refresh")
}

// reachAsRefreshed is reach and findRails for a plan. The plan during apply must repeat the reviewed one, so a node that
// was skipped keeps its cause whatever has become of it, and one that has died since the refresh is an error.
func (n *node) reachAsRefreshed(ctx context.Context) error {
	err := n.reach(ctx)
	died := err != nil && n.memory.Observed != "" && !n.host.Reach.Offline()
	if err == nil {
		err = n.findRails(ctx)
	}
	switch cause := n.causeAtRefresh(); {
	case n.heldBack():
		// It is read all the same, since it holds a slot if it is unfinished.
		return n.holdBack(ctx)
	case cause != "":
		return &skipError{cause, cmp.Or(err, errors.New("the last refresh skipped it; plan again, with a refresh, to take it up"))}
	case died:
		// The cause is not wrapped, since that would make it a skip.
		return errors.New(err.Error() + "\n\nIt answered at its last refresh. Nothing was written; plan again, with a refresh")
	}
	return err
}

// causeAtRefresh is empty if the refresh did not skip the node, or did so for a rail that has left the configuration.
func (n *node) causeAtRefresh() string {
	address, lacksCard := strings.CutPrefix(n.memory.Skipped, causeNoAdapter)
	if lacksCard && !slices.ContainsFunc(n.spec.Rails, func(rail Rail) bool { return rail.Address.String() == address }) {
		return ""
	}
	return n.memory.Skipped
}
