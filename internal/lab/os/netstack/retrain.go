package netstack

// Retrain counts a restart of a function's link that the firmware makes without the driver. Addresses and routes stay.
func (s *Stack) Retrain(address string) {
	for _, state := range s.Interfaces() {
		if state.PCI != address {
			continue
		}
		s.mu.Lock()
		if l := s.link(state.Name); l != nil && l.kind == ethernet {
			s.flap(l)
		}
		s.mu.Unlock()
	}
}
