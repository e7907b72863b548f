package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/base/printable"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

const (
	// statusFile has two lines: the host's clock in seconds, and a Status. Only root can read it.
	statusFile = "/run/connectx/activation.status"
	// detailLimit and pendingLimit keep the script that writes it within the size of one argument.
	detailLimit, pendingLimit = 2000, 32 << 10
)

// Phase is how far a node's activation has come.
type Phase string

// The phases, in order. The last three end an activation.
const (
	Waiting   Phase = "waiting"
	Starting  Phase = "starting"
	Draining  Phase = "draining"
	Changing  Phase = "changing"
	Rebooting Phase = "rebooting"
	Verifying Phase = "verifying"
	Done      Phase = "done"
	Untouched Phase = "untouched"
	Failed    Phase = "failed"
)

// Status is what an activation tells onlookers. It goes to the host with each renewal of the lease, and lasts until the next boot.
type Status struct {
	Phase Phase `json:"phase"`
	// Detail is what the phase waits for, or why it has failed.
	Detail string `json:"detail,omitempty"`
	// At is by the clock of the machine that runs the activation.
	At time.Time `json:"at"`
	// Pending is a host range of the nodes that the run had yet to finish when this one was done.
	Pending string `json:"pending,omitempty"`
}

// script writes the status, and cannot fail. It needs leaseScript.
func (s Status) script() string {
	s.At, s.Detail = time.Now().UTC(), printable.Head(s.Detail, detailLimit)
	if len(s.Pending) > pendingLimit {
		s.Pending = ""
	}
	text, err := json.Marshal(s)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("put %s \"$(date +%%s)\"%s 2>/dev/null || :\n", statusFile, ssh.Quote("\n"+string(text)))
}

var statusScript = fmt.Sprintf("activation_status() { [ ! -r %s ] || head -c %d %[1]s; }\nreport status activation_status\n", statusFile, 2*pendingLimit)

// statusIn takes a damaged status for none.
func statusIn(result ssh.Result) (status Status) {
	report, _ := result.Report("status")
	_, text, _ := strings.Cut(report.Output, "\n")
	if json.Unmarshal([]byte(text), &status) != nil {
		return Status{}
	}
	return status
}

func (a *activation) finalStatus(err error) Status {
	switch {
	case errors.Is(err, errGaveWay):
		return Status{Phase: Waiting, Detail: err.Error()}
	case errors.Is(err, errLeftAlone):
		return Status{Phase: Untouched, Detail: err.Error()}
	case err != nil:
		return Status{Phase: Failed, Detail: err.Error()}
	case a.pending == nil:
		return Status{Phase: Done}
	}
	return Status{Phase: Done, Pending: hostrange.Compress(slices.DeleteFunc(a.pending(), func(name string) bool { return name == a.node.Name }))}
}

// Activity is what a host shows of the activations on it.
type Activity struct {
	Progress

	// Leased says that a run holds the host's lease, and Machine where that run is.
	Leased  bool
	Machine string
	// Silence is the time since the Status was written, by the host's clock.
	Silence time.Duration
	// expired says that the holder's own deadline has passed.
	expired bool
}

// RunDied reports a lease that is no longer renewed.
func (a Activity) RunDied() bool {
	limit := missedBeats * defaultHeartbeat
	if a.Status.Phase == "" {
		// The silence counts from the boot, and a run can reconnect only once sshd has started.
		limit = 10 * time.Minute
	}
	return a.Leased && (a.expired || a.Silence > limit)
}

// ReadActivity takes one command, and changes nothing. It needs root.
func ReadActivity(ctx context.Context, host ssh.Runner) (activity Activity, err error) {
	script := ProgressScript + "report lease head -c 1000 " + leaseFile + "\nreport clock date +%s\nreport booted grep ^btime /proc/stat\nreport user id -u\n"
	result, err := host.Run(ctx, ssh.Script{Name: "read the activation's progress", Body: script, Timeout: holdTimeout})
	if err != nil {
		return activity, err
	}
	reports := result.Reports()
	if strings.TrimSpace(reports["user"].Output) != "0" {
		return activity, errors.New("only root can read an activation's progress; log in as root, or as a user with sudo")
	}
	activity.Progress = ProgressIn(result)
	if lease := reports["lease"]; lease.ExitCode == 0 && strings.TrimSpace(lease.Output) != "" {
		activity.Leased, activity.expired = true, takenError{lease.Output}.expired()
		if words := strings.Fields(lease.Output); len(words) == 4 {
			activity.Machine = words[3]
		}
	}
	// A lease outlasts a boot and a status does not, so a host without one has heard nothing since it booted.
	heard := strings.TrimPrefix(reports["booted"].Output, "btime")
	if activity.Status.Phase != "" {
		heard = reports["status"].Output
	}
	activity.Silence = leadingSeconds(reports["clock"].Output) - leadingSeconds(heard)
	return activity, nil
}

func leadingSeconds(text string) time.Duration {
	for word := range strings.FieldsSeq(text) {
		seconds, _ := strconv.ParseFloat(word, 64)
		return time.Duration(seconds) * time.Second
	}
	return 0
}
