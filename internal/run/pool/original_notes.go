package pool

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/run/fleet"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

const notesDirectory = "/var/lib/connectx/originals"

// originalsNote has a function's original values. It is written before the card is, because a killed apply and a failed create save no state.
// It is kept on the host and in backup_dir, since an imaged host loses its files at a boot, and a CI runner after its job.
type originalsNote struct {
	GUID      string          `json:"guid"`
	Originals firmware.Values `json:"originals"`
}

func (f *function) notePath() string { return notesDirectory + "/" + f.address.String() }

func (f *function) noteCopyName() string { return "originals-" + f.address.String() }

// readNotes sends one command, and none unless a card that is the pool's already gains or loses an original.
func (n *node) readNotes(ctx context.Context) {
	functions := slices.DeleteFunc(slices.Clone(n.functions), func(f *function) bool {
		return f.note != nil || !f.changesOriginals() || !n.wasMarked(ctx, f)
	})
	ssh.Together(ctx, n.host, functions, func(host ssh.Runner, f *function) error {
		// Either copy will do, so a failed read counts as a missing one.
		onHost, _ := host.Run(ctx, ssh.Script{Name: "read the original values", Body: "cat " + ssh.Quote(f.notePath())})
		offHost, _ := n.host.OffHost().Read(f.noteCopyName())
		for _, text := range []string{onHost.Stdout, offHost} {
			var note originalsNote
			if json.Unmarshal([]byte(text), &note) == nil && note.GUID == f.remembered.GUID {
				f.noted = note.Originals
				break
			}
		}
		return nil
	})
}

// wasMarked reports a card that had the pool's mark before this run. Any other card's note is out of date.
func (n *node) wasMarked(ctx context.Context, f *function) bool {
	return slices.ContainsFunc(f.remembered.things(f.Card.Chip), func(thing fleet.Thing) bool {
		mark := n.host.Marks.LastKnown(ctx, thing.Key)
		// A create that failed has saved no token, so its marks go by the pool's name.
		return mark.Token == n.pool.Memory.Token || mark.ID == n.spec.markID()
	})
}

// writeNote fails only if neither copy can be written.
func (n *node) writeNote(ctx context.Context, host ssh.Runner, f *function) error {
	text, _ := json.Marshal(f.note) // It holds only text and numbers.
	result, err := host.Run(ctx, ssh.Script{Name: "note the original values", Writes: true, Body: fmt.Sprintf(
		`mkdir -p %s && printf '%%s\n' %s >%[3]s.new && [ -s %[3]s.new ] && mv -f %[3]s.new %[3]s`, notesDirectory, ssh.Quote(string(text)), ssh.Quote(f.notePath()))})
	if err != nil {
		return err
	}
	if err := n.host.OffHost().Write(f.noteCopyName(), string(text)+"\n"); err != nil && result.ExitCode != 0 {
		return fmt.Errorf("%s was not changed: its original values can be saved neither in %s nor %w", f.name, notesDirectory, err)
	}
	return nil
}
