package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform.local/fabric/connectx/internal/base/backupdir"
)

// LocalMarks are a node's files on the machine that this process runs on, so they can be read while the node is down.
// Two sites can have hosts of one name, and so of one Dir. Neither function dials.
type LocalMarks struct {
	Dir backupdir.Dir
	// Machine ends each file's name. It is empty while the run cannot tell which machine the node is.
	Machine func() string
	// Route stands for the way to the node, and picks its files while Machine is empty.
	Route func() string
}

// markKind begins a file's name. Each kind has its own file, so that a plan which removes one cannot undo an apply's write of another.
type markKind string

const (
	// outMark says that a schedule has taken the node out. It stands in for the record of a node that is down,
	// and outlasts both the wait notes, which a reboot clears, and the History, which a failed create does not save.
	outMark markKind = "activation-unfinished."
	// finishedMark outdates the wait notes that name the node. A note stays behind on a node whose own change was taken back.
	finishedMark markKind = "activation-finished."
	// drainedMark says that a command has drained the node.
	drainedMark markKind = "activation-drained."
)

// localMark is the content of one file.
type localMark struct {
	Route  string    `json:"route"`
	At     time.Time `json:"at"`
	Canary bool      `json:"canary,omitempty"`
	// After is History.Finished at that time, so the mark stops counting once a run on another machine has finished the node.
	After string `json:"after,omitempty"`
}

func (l LocalMarks) write(kind markKind, mark localMark) error {
	mark.Route, mark.At = l.Route(), time.Now()
	text, err := json.Marshal(mark)
	if err != nil {
		return err
	}
	return l.Dir.Write(string(kind)+l.Machine(), string(text)+"\n")
}

func (l LocalMarks) remove(kind markKind) error { return l.Dir.Remove(string(kind) + l.Machine()) }

// read gives the machine's mark. If the machine is unknown, it gives that of each machine which the node's route has led to.
func (l LocalMarks) read(kind markKind) (marks []localMark, err error) {
	machine := l.Machine()
	names := []string{string(kind) + machine}
	if machine == "" {
		names = l.Dir.List(string(kind))
	}
	for _, name := range names {
		var mark localMark
		text, unread := l.Dir.Read(name)
		if err = errors.Join(err, unread); json.Unmarshal([]byte(text), &mark) == nil && (machine != "" || mark.Route == l.Route()) {
			marks = append(marks, mark)
		}
	}
	return marks, err
}

// markOut only warns of a failure, since the wait notes and the scheduler tell the same.
func (n *Node) markOut(ctx context.Context, mark localMark) {
	if err := n.Local.write(outMark, mark); err != nil {
		tflog.Warn(ctx, "Cannot note that the node is taken out", map[string]any{"cause": err.Error()})
	}
}

func (n *Node) unmarkOut(ctx context.Context) {
	if err := n.Local.remove(outMark); err != nil {
		tflog.Warn(ctx, "Cannot note that the node is no longer out", map[string]any{"cause": err.Error()})
	}
}

// hasOutMark also reports a mark that no longer counts.
func (n *Node) hasOutMark() bool {
	marks, _ := n.Local.read(outMark)
	return len(marks) > 0
}

// markedOut reports whether a mark that may be the node's still counts, and whether that is a canary's.
func (n *Node) markedOut(history History) (out, canary bool) {
	marks, _ := n.Local.read(outMark)
	for _, mark := range marks {
		if history.Finished == "" || history.Finished == mark.After {
			out, canary = true, canary || mark.Canary
		}
	}
	return out, canary
}

func (n *Node) markFinished(ctx context.Context) {
	if err := n.Local.write(finishedMark, localMark{}); err != nil {
		tflog.Warn(ctx, "Cannot note that the activation has finished", map[string]any{"cause": err.Error()})
	}
}

// finishedSince reports whether each mark that may be the node's is later than a time, which is zero if unknown.
func (n *Node) finishedSince(at time.Time) bool {
	marks, _ := n.Local.read(finishedMark)
	return len(marks) > 0 && !at.IsZero() && !slices.ContainsFunc(marks, func(mark localMark) bool { return !mark.At.After(at) })
}
