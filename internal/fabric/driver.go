package fabric

import (
	"context"
	"errors"
	"strings"
	"time"
)

// Driver speaks one OS's API. Its errors leave out the switch's name, which the caller adds.
type Driver interface {
	// Read fetches the configuration, once. Neither it nor Status changes anything.
	Read(ctx context.Context) (*Config, error)
	// Status fetches the live state. It leaves out the transceivers where polling them can harm the switch.
	Status(ctx context.Context) (*Status, error)
	// Apply makes the edits to base, which was just read, and saves the result for the next boot.
	// With no edits it only saves. Calls never overlap.
	// When the context ends, it cleans up before it returns.
	Apply(ctx context.Context, base *Config, edits []Edit, consent Consent) error
}

// StartupReader is a Driver that can tell what its switch would run after a restart.
type StartupReader interface {
	// Startup is nil if that is what runs, or if the switch does not say. Only its settings count.
	Startup(ctx context.Context) (*Config, error)
}

// Settler is a Driver whose switch can take a change back by itself.
type Settler interface {
	// Settle waits until the running configuration can no longer be rolled back. It changes nothing, and names any revision that was rolled back meanwhile.
	Settle(ctx context.Context) (rolledBack string, err error)
}

// Historian is a Driver whose switch remembers who made its changes.
type Historian interface {
	// WrittenByProvider returns the evidence that this provider wrote, or may have written, one of the values that a port has in base.
	// It is empty if someone else wrote them all, and not recorded if the switch just cannot tell. Base is the same in every call.
	WrittenByProvider(ctx context.Context, base *Config, port string, values Settings) (evidence string, recorded bool, err error)
}

// TransceiverReader is a Driver that can read the modules that its Status leaves out.
type TransceiverReader interface {
	// Transceiver is nil for an empty cage, and where the switch does not say.
	Transceiver(ctx context.Context, port string) (*Transceiver, error)
	// AddTransceivers gives each of a Status's ports its module. Where that is not safe it asks nothing, and returns ErrUnsafePoll.
	AddTransceivers(ctx context.Context, ports map[string]PortStatus) error
}

// SessionReader is a Driver that can list the BGP sessions without the rest of its Status.
type SessionReader interface {
	// Sessions is by neighbour, and empty where BGP is off.
	Sessions(ctx context.Context) (map[string]Session, error)
}

// Timing bounds a driver's waits. Zero means its default.
type Timing struct {
	// Apply is how long the switch may take over one apply.
	Apply time.Duration
	// Confirm is how long the switch waits to hear from us again before it rolls an apply back.
	Confirm time.Duration
}

// Edit changes one port, the whole switch if Port is empty, or its routing if Port is BGP. Values has only what differs.
//
// A VLAN that the bridge lacks is added to it. A change of Breakout takes all else off the port
// that is split, and removes the sub-ports that cease to exist. Those that stay keep their
// configuration, but for the edits to them that come with it. Disabled clears a neighbour that a split needs.
type Edit struct {
	Port   string
	Values Settings
}

// Consent is what the user has allowed a switch to do when it asks.
type Consent struct {
	RestartSwitchd bool
	OverwriteFiles bool
	// RestartFRR comes from a plan that has listed the restart, and not from a setting of the user's.
	RestartFRR bool
}

// What a driver's error can wrap.
var (
	// ErrOtherOS is from opening a driver: something answered, but not with that driver's API.
	ErrOtherOS = errors.New("the switch does not have this API")
	// ErrUnsafePoll means that this release can crash when its modules are listed, so they are read only for ports that the user names.
	ErrUnsafePoll = errors.New("reading modules can crash switchd (NVIDIA's issues 4771874 and 4924486)")
	// ErrStale is an Apply that changed nothing, because someone else has applied since base was read.
	ErrStale = errors.New("someone else has applied a change")
	// ErrUnsaved is an Apply whose edits run, or may, without having been saved for the next boot.
	ErrUnsaved = errors.New("the configuration has not been saved for the next boot")
)

// RefusedError is an Apply that the switch turned down, and that left it as it was. Other edits may pass on their own.
type RefusedError struct {
	Reasons []Reason
}

// Reason is the switch's own message. Port and Key are empty where it does not say.
type Reason struct {
	Port    string
	Key     Key
	Message string
}

func (e *RefusedError) Error() string {
	var messages []string
	for _, reason := range e.Reasons {
		messages = append(messages, reason.Message)
	}
	return "the switch refused the change: " + strings.Join(messages, "; ")
}

// PromptError is an Apply that changed nothing, because the switch asked first and was told no.
type PromptError struct {
	// Message is the switch's own text.
	Message string
	// Needs is the consent that would have made the answer yes. It is zero if none would.
	Needs Consent
}

func (e *PromptError) Error() string {
	return "the switch asked before applying, and was told no, so nothing has changed: " + e.Message
}
