package fleet

import (
	"slices"

	"terraform.local/fabric/connectx/internal/fabric"
)

// device is the same for every name and address of one switch. Virtual switches can share a serial number, so the hostname counts too.
func (s *Switch) device(config *fabric.Config) string {
	if config.Serial == "" || config.Hostname == "" {
		return s.config.Endpoint
	}
	return config.Hostname + " " + config.Serial
}

func (s *Switch) claimKey(thing string) claimKey { return claimKey{s.identity, thing} }

// Is reports whether two names lead to one switch. Call Config on both first.
func (s *Switch) Is(other *Switch) bool { return s.identity == other.identity }

// Claim fails if another resource has claimed one of the things, or a planned destroy writes to one. They are named as errors print them.
func (s *Switch) Claim(claimant Claimant, things ...string) error {
	for _, thing := range things {
		if err := s.fleet.claims.claim(s.claimKey(thing), claimant); err != nil {
			return err
		}
	}
	return nil
}

// ClaimToDestroy is for a planned destroy that writes to the things. It fails if another resource claims one of them.
func (s *Switch) ClaimToDestroy(claimant Claimant, things ...string) error {
	// With create_before_destroy, a destroy is planned during the apply, after its successor was made. Its Delete checks Claimed instead.
	if s.submitted.Load() > 0 {
		return nil
	}
	for _, thing := range things {
		if err := s.fleet.claims.claimToDestroy(s.claimKey(thing), claimant); err != nil {
			return err
		}
	}
	return nil
}

// Claimed reports whether a resource that this process has planned claims the thing.
func (s *Switch) Claimed(thing string) bool {
	all := &s.fleet.claims
	all.mu.Lock()
	defer all.mu.Unlock()
	_, taken := all.owners[s.claimKey(thing)]
	return taken
}

// noteOwnReset records how the run's own destroy or split has left the ports that it reset, made or edited.
func (s *Switch) noteOwnReset(first *fabric.Config, outcome fabric.Outcome, destroy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, port := range outcome.Made.Ports {
		_, missing := first.Find(port)
		edited := slices.ContainsFunc(outcome.Made.Edits, func(edit fabric.Edit) bool { return edit.Port == port })
		if destroy || missing != nil || edited || s.afterReset[port] != nil {
			s.afterReset[port] = outcome.After
		}
	}
}

// AfterOwnReset is the configuration as the run's own destroy or split has left a port, and nil for a port that it has not touched.
func (s *Switch) AfterOwnReset(port string) *fabric.Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.afterReset[port]
}
