package network

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// Change is one setting that differs.
type Change struct {
	// Key names the setting, followed on a bond by "@" and the member.
	Key      string
	From, To string
	Impact   impact.Level
}

func (c Change) String() string { return c.From + " -> " + c.To }

// Changes are in the order of writing.
type Changes []Change

// Impact is the worst of the changes.
func (c Changes) Impact() impact.Level {
	worst := impact.None
	for _, change := range c {
		worst = max(worst, change.Impact)
	}
	return worst
}

// Map gives each change's "from -> to" by key.
func (c Changes) Map() map[string]string {
	texts := make(map[string]string, len(c))
	for _, change := range c {
		texts[change.Key] = change.String()
	}
	return texts
}

func (c Changes) String() string {
	var texts []string
	for _, change := range c {
		texts = append(texts, change.Key+" "+change.String())
	}
	return strings.Join(texts, "; ")
}

func (s Status) describe(pending []setting) Changes {
	var changes Changes
	for _, want := range pending {
		have := s.have(want)
		level := s.impactOf(want, have)
		for _, change := range s.changesOf(want, have) {
			change.Key += want.memberSuffix()
			change.Impact = level
			if from := s.divertedFrom(s.addedRoutes(want, have)); len(from) > 0 {
				change.To += fmt.Sprintf(" (takes traffic from %s)", strings.Join(from, ", "))
			}
			if lost := s.lostRoutes(want); len(lost) > 0 {
				change.To += fmt.Sprintf(" (also drops routes that it does not manage: %s)", formatRouting(lost))
			}
			if twins := s.busyTwins(want); level > impact.None && len(twins) > 0 {
				change.To += fmt.Sprintf(" (also interrupts %s, on the same port)", strings.Join(twins, ", "))
			}
			changes = append(changes, change)
		}
		changes = append(changes, s.lagChanges(want)...)
	}
	return changes
}

// changesOf words a setting's difference for the plan, with the names that users know.
func (s Status) changesOf(want setting, have value) Changes {
	if slices.Contains(spectrumXKeys, want.key) {
		return spectrumXChanges(want, have)
	}
	removed, added := have.minus(want.value), want.value.minus(have)
	change := Change{Key: want.name(), From: have.String(), To: want.value.String()}
	if row, _ := tuningRow(want.name()); row.group != "" || want.name() == keySysctl || want.name() == keyECN {
		// Each word ID=VALUE is a change of its own.
		var changes Changes
		for _, word := range added {
			id, to, _ := strings.Cut(word, "=")
			changes = append(changes, Change{Key: id, From: cmp.Or(have.of(id), "none"), To: to})
		}
		return changes
	}
	switch want.name() {
	case keyRoutes, keyRules:
		change.From, change.To = formatRouting(removed), formatRouting(added)
	case keyETS:
		change.From, change.To = removed.String(), added.String()
	case keyMACs, keyGUIDs:
		change.From, change.To = brief(removed), brief(added)
	case keyDSCPMap:
		change.From, change.To = brief(removed), brief(added)
		if len(have) == 0 {
			change = Change{Key: "trust", From: string(TrustPCP), To: string(TrustDSCP)}
		} else if len(want.value) == 0 {
			change = Change{Key: "trust", From: string(TrustDSCP), To: string(TrustPCP)}
		}
	case keyProfile:
		if change = profileChange(have, want.value); s.dropsMTU(want) {
			change.To += " (NetworkManager puts back the MTU that it found)"
		}
	case keyTrafficClass:
		if portBusy, _ := s.busy(); portBusy && changesDSCP(have, want.value) {
			change.To += " (also for running queue pairs)"
		}
	case keyGlobalPause:
		if len(want.value) == 0 {
			change.To += " (set qos.global_pause = true to keep it)"
		}
	case keyName:
		if children := s.renamedChildren(want); len(children) > 0 {
			change.To += fmt.Sprintf(" (also renames %s)", strings.Join(children, ", "))
		}
	case keyPortMTU:
		change.To += " (raised for the VLAN)"
	case keyMTU:
		if slots := s.clampedVLANs(want); len(slots) > 0 {
			change.To += fmt.Sprintf(" (also lowers %s)", strings.Join(slots, ", "))
		}
	}
	return Changes{change}
}

func profileChange(have, want value) Change {
	switch {
	case len(want) == 0:
		return Change{Key: keyProfile, From: present, To: absent}
	case len(have) == 0:
		return Change{Key: keyProfile, From: absent, To: "current"}
	case isOurProfile(have):
		return Change{Key: keyProfile, From: "other settings", To: "current"}
	}
	return Change{Key: keyProfile, From: "edited", To: "current"}
}

func brief(entries value) string {
	const most = 8
	if len(entries) > most {
		return fmt.Sprintf("%d entries", len(entries))
	}
	return entries.String()
}
