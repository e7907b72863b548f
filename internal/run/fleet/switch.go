package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"terraform.local/fabric/connectx/internal/base/ctxsync"
	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/transport/rest"
)

// Switch is one switch in this run. As with a Host, plans rest on the first read, which the run's own writes never update.
type Switch struct {
	fleet  *Fleet
	config SwitchConfig
	// listed says that the provider's configuration has an entry for the switch.
	listed bool

	driver ctxsync.Once[fabric.Driver]
	read   ctxsync.Once[*fabric.Config]
	saved  ctxsync.Once[*fabric.Config]
	links  ctxsync.Once[*fabric.Status]
	// neighbours has the host behind each port.
	neighbours ctxsync.Once[fabric.FarEnds]
	// rolledBack is written by the first read.
	rolledBack string
	// identity is the same under every name of the switch, and keys its claims. The first read sets it.
	identity string
	// submitted counts the changes that have ended.
	submitted atomic.Int64
	farEnds   singleflight.Group
	statuses  singleflight.Group
	portTurn  portTurn

	mu    sync.Mutex
	queue *fabric.Queue
	// splits are the changes of breakout that the run has planned, by port.
	splits map[string]fabric.Settings
	// announced has the other planned changes, by port.
	announced map[string]fabric.Settings
	// roce is the RoCE mode that the run has planned, if any.
	roce string
	// cages has what the run has planned for the ports that are split already, by port.
	cages map[string]Cage
	// afterReset has, for each port that the run has itself reset or made, the configuration after that write.
	afterReset map[string]*fabric.Config
}

// Switch returns the one Switch at a name's endpoint, so that two names for it share a queue.
func (f *Fleet) Switch(name string) *Switch {
	config, listed := f.config.Switches[name]
	if !listed {
		config = f.config.SwitchDefaults
	}
	config.Endpoint = cmp.Or(config.Endpoint, name)
	config.Auth.ReadOnly = f.ReadOnly()
	return f.switches.Do(context.Background(), endpointKey(config.Endpoint), func() *Switch {
		return &Switch{
			fleet: f, config: config, listed: listed,
			splits: map[string]fabric.Settings{}, announced: map[string]fabric.Settings{}, cages: map[string]Cage{}, afterReset: map[string]*fabric.Config{},
		}
	})
}

// endpointKey is the same for each spelling of an endpoint.
func endpointKey(text string) string {
	text = strings.ToLower(text)
	if endpoint, err := rest.ParseEndpoint(text); err == nil {
		return endpoint.String()
	}
	return text
}

func (s *Switch) open(ctx context.Context) (fabric.Driver, error) {
	return s.driver.Do(ctx, func() (fabric.Driver, error) { return openDriver(ctx, s.config) })
}

// Config is the first read of the switch's configuration.
func (s *Switch) Config(ctx context.Context) (*fabric.Config, error) {
	return s.read.Do(ctx, func() (*fabric.Config, error) {
		driver, err := s.open(ctx)
		if err != nil {
			return nil, err
		}
		// The first read waits for an apply that is under way, such as a killed run's.
		if settler, can := driver.(fabric.Settler); can {
			if s.rolledBack, err = settler.Settle(ctx); err != nil {
				return nil, err
			}
		}
		config, err := driver.Read(ctx)
		if err == nil {
			s.queue, s.identity = fabric.NewQueue(driver, config), s.device(config)
		}
		return config, err
	})
}

// RolledBack names the revision that the switch took back while the first read waited, if any. Call Config first.
func (s *Switch) RolledBack() string { return s.rolledBack }

// Unsaved lists the keys of a port that a restart of the switch would change, as far as its OS tells.
func (s *Switch) Unsaved(ctx context.Context, port string) ([]fabric.Key, error) {
	running, err := s.Config(ctx)
	if err != nil {
		return nil, err
	}
	saved, err := s.saved.Do(ctx, func() (*fabric.Config, error) {
		driver, err := s.open(ctx)
		if reader, can := driver.(fabric.StartupReader); can {
			return reader.Startup(ctx)
		}
		return nil, err
	})
	if saved == nil {
		return nil, err
	}
	is, was := running.Lookup(port), saved.Lookup(port)
	keys := slices.Sorted(maps.Keys(is.Settings.With(was.Settings).With(fabric.Settings{fabric.State: ""})))
	return slices.DeleteFunc(keys, func(key fabric.Key) bool {
		return is.Settings[key] == was.Settings[key] && (key != fabric.State || is.Dormant == was.Dormant)
	}), nil
}

// Status is what the links are doing now.
func (s *Switch) Status(ctx context.Context) (*fabric.Status, error) {
	driver, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	return driver.Status(ctx)
}

// Transceiver polls one port's module. It is nil where the switch cannot be asked for just one.
func (s *Switch) Transceiver(ctx context.Context, port string) (*fabric.Transceiver, error) {
	driver, err := s.open(ctx)
	if reader, can := driver.(fabric.TransceiverReader); can {
		return reader.Transceiver(ctx, port)
	}
	return nil, err
}

// Announce records a planned change, so that the queue waits for it and later plans can count on it. Call Config first.
func (s *Switch) Announce(port string, want fabric.Settings) {
	s.queue.Announce(port)
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, splits := want[fabric.Breakout]; splits {
		s.splits[port] = want
	} else {
		s.announced[port] = want
	}
	s.roce = cmp.Or(want[fabric.RoCE], s.roce)
}

// PlannedRoCE is the RoCE mode that has been announced, or else that of the configuration.
func (s *Switch) PlannedRoCE(config *fabric.Config) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.roce, config.Global.Settings[fabric.RoCE])
}

// AfterSplits is a configuration once the announced splits have been made.
func (s *Switch) AfterSplits(config *fabric.Config) *fabric.Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	for port, want := range s.splits {
		config = config.AfterSplit(port, want)
	}
	return config
}

// Cage is what the run has planned so far for a port that is split, and for its sub-ports.
type Cage struct {
	// Split is what a breakout in the configuration wants, and nil without one. It lacks a mode that is not known yet.
	Split    fabric.Settings
	SubPorts map[string]SubPort
}

// SubPort is a sub-port's resource that is in the configuration.
type SubPort struct {
	Want fabric.Settings
	// New marks a resource that this run creates.
	New bool
}

// UpdateCage adds to what is planned for a port, and returns all of it. So whichever of a breakout and its sub-port is planned later sees the other.
func (s *Switch) UpdateCage(port string, note func(*Cage)) Cage {
	s.mu.Lock()
	defer s.mu.Unlock()
	cage := s.cages[port]
	subPorts := map[string]SubPort{}
	maps.Copy(subPorts, cage.SubPorts)
	cage.SubPorts = subPorts
	note(&cage)
	s.cages[port] = cage
	return cage
}

// Submit makes a change, along with the others that arrive at the time.
func (s *Switch) Submit(ctx context.Context, request fabric.Request) fabric.Outcome {
	first, err := s.Config(ctx)
	if err != nil {
		return fabric.Outcome{Err: err}
	}
	defer s.submitted.Add(1)
	request.Approve = s.fleet.notingSwitchChange(request.Approve)
	outcome := s.queue.Submit(ctx, request)
	if _, splits := request.Want[fabric.Breakout]; outcome.After != nil && (splits || request.Removal) {
		s.noteOwnReset(first, outcome, request.Removal)
	}
	return outcome
}

// FirstStatus is one Status for all of the run's plans.
func (s *Switch) FirstStatus(ctx context.Context) (*fabric.Status, error) {
	return s.links.Do(ctx, func() (*fabric.Status, error) { return s.Status(ctx) })
}

// SharedStatus is a Status that callers who ask at once share, unless the run has written to the switch since it began.
func (s *Switch) SharedStatus(ctx context.Context) (*fabric.Status, error) {
	shared, err, _ := s.statuses.Do(strconv.FormatInt(s.submitted.Load(), 10), func() (any, error) { return s.Status(ctx) })
	status, _ := shared.(*fabric.Status)
	return status, err
}

// AddTransceivers gives each port of a Status its module, or returns fabric.ErrUnsafePoll.
func (s *Switch) AddTransceivers(ctx context.Context, ports map[string]fabric.PortStatus) error {
	driver, err := s.open(ctx)
	if reader, can := driver.(fabric.TransceiverReader); can {
		return reader.AddTransceivers(ctx, ports)
	}
	return err
}
