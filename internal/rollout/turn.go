package rollout

import (
	"context"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform.local/fabric/connectx/internal/rollout/drain"
)

// turn connects a node's wait for a slot to what outlasts this run: the scheduler's marks, and the node's WaitNote.
func (r *Roll) turn(ctx context.Context, node *Node, req request) turn {
	progress, _ := node.Snapshot.Progress(ctx) // The request was made from this read.
	earlier := r.notFinishedSince(progress.Note)
	note := &noteKeeper{roll: r, node: node, earlier: earlier, saved: earlier, onNode: len(progress.Note.Groups) > 0}
	awaited := progress.Note
	// Unfinished nodes are out already, and would wait for each other.
	if req.Unfinished {
		awaited = WaitNote{}
	}
	return turn{
		host: node.Name, group: req.Group, note: note.update,
		drained: func(ctx context.Context) (map[string]string, error) {
			out, err := heldBy(ctx, req.scheduler)
			maps.Copy(out, r.unfinishedOf(node, awaited, func(other *Node) (*Record, error) {
				if awaited.Groups[other.Name] != req.Group || r.slots.tracks(other.Name) {
					return nil, nil
				}
				return readRecord(ctx, other)
			}))
			return out, err
		},
	}
}

// noteKeeper keeps the WaitNote of a node up to date while the node waits.
type noteKeeper struct {
	roll *Roll
	node *Node
	// earlier has the nodes of an earlier run's note, and saved those of the present one.
	earlier, saved map[string]string
	onNode         bool
}

// update notes the nodes that are out. Nil says that the node's turn has come, and removes the note.
func (k *noteKeeper) update(ctx context.Context, out map[string]string) {
	ahead := map[string]string{}
	if out != nil {
		maps.Copy(ahead, out)
		// A note holds no endpoint, since a file on one host must not decide where credentials are sent.
		maps.DeleteFunc(ahead, func(name, _ string) bool { return k.roll.cluster.NeedsEndpoint(name) })
		// An earlier run's nodes stay in the note until this run has finished them.
		maps.Copy(ahead, k.roll.slots.notFinished(k.earlier))
		delete(ahead, k.node.Name)
		// While the node waits, its note is replaced but never removed.
		if len(ahead) == 0 || maps.Equal(ahead, k.saved) {
			return
		}
	} else if !k.onNode {
		return
	}
	if err := (WaitNote{Groups: ahead, At: time.Now()}).save(ctx, k.node); err != nil {
		tflog.Warn(ctx, "Cannot note the hosts that are ahead; a rerun may have to finish them first", map[string]any{"cause": err.Error()})
	}
	k.saved, k.onNode = ahead, len(ahead) > 0
}

// heldBy maps the nodes that have our mark to their groups. It is never nil.
func heldBy(ctx context.Context, scheduler drain.Scheduler) (map[string]string, error) {
	groups := map[string]string{}
	if scheduler == nil {
		return groups, nil
	}
	nodes, err := scheduler.Held(ctx)
	for _, node := range nodes {
		groups[node.Host] = node.Group
	}
	return groups, err
}

// unfinishedOf keeps the nodes of a note that have a record, or that do not answer and are not known to have finished.
func (r *Roll) unfinishedOf(node *Node, note WaitNote, read func(*Node) (*Record, error)) map[string]string {
	out, notFinished := map[string]string{}, r.notFinishedSince(note)
	for name, group := range note.Groups {
		if other := r.cluster.Node(name); name != node.Name && !other.Offline {
			_, mayBeOut := notFinished[name]
			if record, err := read(other); record != nil || err != nil && mayBeOut {
				out[name] = group
			}
		}
	}
	return out
}

// notFinishedSince leaves out the nodes that are known to have finished since the note was made.
func (r *Roll) notFinishedSince(note WaitNote) map[string]string {
	groups := maps.Clone(note.Groups)
	maps.DeleteFunc(groups, func(name, _ string) bool { return r.cluster.Node(name).finishedSince(note.At) })
	return groups
}
