// Package nvued simulates the NVUE REST API of Cumulus Linux and NVOS over the
// lab's switch hardware. It checks the settings of ports, bridges, RoCE, BGP and
// adaptive routing against closed schemas, and stores the rest as it is given.
package nvued

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/lab/services/httpsd"
)

// Server is one switch's API. Its methods are safe for concurrent use.
type Server struct {
	hardware       *switching.Switch
	dialect        *dialect
	options        Options
	user, password string
	started        time.Time

	mu     sync.Mutex
	closed bool
	tokens map[string]time.Time
	// applied and startup are replaced, never changed.
	applied, startup Tree
	editedFiles      []string

	serial    int
	revisions []*revision
	// head is the revision named "applied", and source the one that it came from.
	head   revision
	source *revision
	// queue has the applies under way. Only the first of them moves.
	queue  []*revision
	polled bool

	hooks  []hook
	due    []func()
	inHook bool
	holds  map[string]int
	faults faults
	stats  Stats
}

// New starts the API of a switch that runs Cumulus Linux or NVOS, and applies its starting configuration.
func New(sw *switching.Switch, account httpsd.Account, options Options) (*Server, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if sw.OS() != switching.CumulusLinux && sw.OS() != switching.NVOS {
		return nil, fmt.Errorf("os %s has no NVUE", sw.OS())
	}
	d, ok := newDialect(sw.OS() == switching.NVOS, sw.Version())
	if !ok {
		return nil, fmt.Errorf("version %q is not a release number such as 5.14.0", sw.Version())
	}
	s := &Server{
		hardware: sw, dialect: d, options: options, user: account.User, password: account.Password, started: time.Now(),
		tokens: map[string]time.Time{}, holds: map[string]int{}, head: revision{id: "applied", state: stateAppliedAndSaved},
	}
	if account.Token != "" {
		s.tokens[account.Token] = s.started.AddDate(1, 0, 0)
	}
	if options.NeverApplied {
		s.editedFiles = slices.Clone(factoryFiles)
	} else {
		s.head.lastApply = applyRecord(&revision{id: "0", user: "root", foreign: true, attempts: 1})
	}
	if err := d.conforms(withoutUncheckedAtStart(toTree(options.Adds))); err != nil {
		return nil, fmt.Errorf("adds: %w", err)
	}
	given := toTree(options.Config)
	if err := d.conforms(withoutUncheckedAtStart(given)); err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	delete(given, "header")
	config := s.patched(Tree{}, s.factoryConfig(), given)
	if issues := s.checkPorts(Tree{}, config); len(issues) > 0 {
		return nil, fmt.Errorf("config: %w", refusal(issues))
	}
	s.applied, s.startup = config, config
	if len(given) > 0 {
		s.program(config)
		sw.ResetFlaps()
	}
	return s, nil
}

// withoutUncheckedAtStart leaves out the routing and QoS that a lab file may spell in any way, as the files of the first release could.
func withoutUncheckedAtStart(config Tree) Tree {
	checked := config.clone()
	for _, pattern := range []string{"router.bgp", "router.bfd", "router.policy", "vrf.*.router", "qos.traffic-pool", "qos.pfc-watchdog", "interface.*.qos"} {
		checked.omit(strings.Split(pattern, "."))
	}
	return checked
}

func (s *Server) factoryConfig() Tree {
	management := Tree{"type": "eth"}
	config := Tree{
		"interface": object{"eth0": object(management), "lo": object{"type": "loopback"}},
		"system":    object{"hostname": s.hardware.Name()},
	}
	management.set(object{managementAddress: object{}}, s.dialect.addresses[0]...)
	if !s.dialect.nvos {
		management.set("mgmt", s.dialect.vrf...)
		config.set(object{}, "vrf", "mgmt")
	}
	return config
}

// Close stops the applies that are under way, and their timers.
func (s *Server) Close() {
	s.do(func() {
		s.closed = true
		for _, r := range s.queue {
			if r.timer != nil {
				r.timer.Stop()
			}
		}
	})
}

// do runs an action under the lock, and then takes the applies as far as they can go.
func (s *Server) do(action func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	action()
	for !s.inHook {
		if len(s.due) > 0 {
			s.runHook()
		} else if !s.step() {
			return
		}
	}
}

// runHook lets go of the lock meanwhile, so that the hook can call the Server.
func (s *Server) runHook() {
	action := s.due[0]
	s.due, s.inHook = s.due[1:], true
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		s.inHook = false
	}()
	action()
}
