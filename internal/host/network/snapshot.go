package network

import "maps"

// Snapshot is an interface's live state, stored as its difference from an Interface.
// That is small enough to keep in private state from a plan until its apply.
type Snapshot struct {
	Ready bool                `json:"ready"`
	Drift map[string][]string `json:"drift,omitempty"`
}

// Snapshot records how the interface differs from have.
func (s *State) Snapshot(have Interface) Snapshot {
	status := s.Status(have.ID)
	snapshot := Snapshot{Ready: status.Ready, Drift: map[string][]string{}}
	if !status.Ready {
		return snapshot
	}
	for _, setting := range status.differing(status.wanted(have, nil)) {
		snapshot.Drift[setting.key] = status.have(setting)
	}
	return snapshot
}

// AtSnapshot is a copy of this reading with the interface's settings as they were in the snapshot. Settings that have does not manage stay as read.
func (s *State) AtSnapshot(have Interface, snapshot Snapshot) *State {
	status := s.Status(have.ID)
	if status.Ready = status.Ready && snapshot.Ready; status.Ready {
		status.live = maps.Clone(status.live)
		for _, setting := range status.wanted(have, nil) {
			live, supported := status.live[setting.key]
			words, drifted := snapshot.Drift[setting.key]
			if !drifted {
				words = setting.value
			}
			if supported || drifted {
				status.live[setting.key] = append(live.minus(status.have(setting)), words...)
			}
		}
		status.Up = status.live[keyLink].is(up)
	}
	earlier := *s
	earlier.restored = map[ID]Status{}
	maps.Copy(earlier.restored, s.restored)
	earlier.restored[have.ID] = status
	return &earlier
}

// AsAbsent is a copy of this reading as it would have been before the device appeared. Only our files for it remain.
func (s *State) AsAbsent(device Device) *State {
	reading := s.devices[device]
	if reading == nil || reading.err != nil {
		return s
	}
	earlier := *s
	earlier.devices = maps.Clone(s.devices)
	earlier.devices[device] = &deviceReading{kind: kindAbsent, card: reading.card, functions: reading.functions, enabled: reading.enabled, profiles: reading.profiles}
	return &earlier
}
