package hostnet

import "maps"

// Sighting is a port's live state, told as its difference from an Interface, so
// that it is small enough to keep from a plan until its apply.
type Sighting struct {
	Ethernet bool                `json:"ethernet"`
	Drift    map[string][]string `json:"drift,omitempty"`
}

// Sight records how the port differs from have.
func (s *State) Sight(have Interface) Sighting {
	port := s.Port(have.Device)
	seen := Sighting{Ethernet: port.Ethernet, Drift: map[string][]string{}}
	for _, setting := range port.differing(have.settings()) {
		seen.Drift[setting.key] = port.live[setting.key]
	}
	return seen
}

// AsSeen is this reading with the port put back as it was sighted. Settings that have does not cover stay as read.
func (s *State) AsSeen(have Interface, seen Sighting) *State {
	port := s.Port(have.Device)
	live := map[string]value{}
	if seen.Ethernet {
		maps.Copy(live, port.live)
		for _, setting := range have.settings() {
			if _, supported := live[setting.key]; supported {
				live[setting.key] = setting.value
			}
		}
		for key, words := range seen.Drift {
			live[key] = words
		}
	}
	port.live, port.Ethernet, port.Up = live, seen.Ethernet, live[keyLink].equal(value{"up"})

	earlier := *s
	earlier.ports = maps.Clone(s.ports)
	earlier.ports[have.Device] = port
	return &earlier
}
