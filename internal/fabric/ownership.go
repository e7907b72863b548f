package fabric

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Applied has the values that one resource has given to its keys. After a failed update, a key has the old value and the new.
type Applied map[Key][]string

// With returns a copy that has these values too.
func (a Applied) With(settings Settings) Applied {
	all := Applied{}
	maps.Copy(all, a)
	for key, value := range settings {
		if value != "" && !slices.Contains(all[key], value) {
			all[key] = append(slices.Clone(all[key]), value)
		}
	}
	return all
}

// runsApplied reports whether a port's key has one of the values that the resource gave it.
func (c *Config) runsApplied(name string, key Key, applied Applied) bool {
	if key == WatchdogPorts {
		// Each port has the watchdog or lacks it, so no one can put another value in its place.
		return applied[key] != nil
	}
	return slices.ContainsFunc(applied[key], func(value string) bool { return c.Runs(name, key, value) })
}

// Overwritten lists the values that someone else has put in the place of the applied ones. A key that is just gone does not count.
func (c *Config) Overwritten(name string, applied Applied) string {
	port := c.Lookup(name)
	// An access VLAN and a trunk displace each other, and both go with the port's place in its bridge.
	sharesVLANs := applied[Bridge] != nil || slices.ContainsFunc(vlanKeys, func(key Key) bool { return applied[key] != nil && port.Settings[key] == "" })
	var found []string
	for _, key := range port.Settings.Keys() {
		ours := applied[key] != nil || sharesVLANs && slices.Contains(vlanKeys, key)
		if ours && port.Settings[key] != "" && !c.runsApplied(name, key, applied) {
			found = append(found, fmt.Sprintf("%s = %s", key, describe(key, port.Settings[key])))
		}
	}
	return strings.Join(found, ", ")
}

// LinkKeys are judged together: a forced speed, for one, is refused without its FEC.
var LinkKeys = []Key{Speed, Lanes, FEC, AutoNegotiate}

// GoesWith reports whether taking off this key would change what the other does.
func (k Key) GoesWith(other Key) bool {
	if kind, _ := k.Item(); kind == Peer && strings.HasPrefix(string(other), string(k)+" ") {
		return true
	}
	groups := [][]Key{{k}, LinkKeys, append([]Key{Bridge}, vlanKeys...), {Breakout, LanesPerPort}, {LosslessShare, LossyShare}}
	return k == RoCE && (other == AdaptiveRouting || slices.Contains(losslessKeys, other)) ||
		slices.ContainsFunc(groups, func(group []Key) bool { return slices.Contains(group, k) && slices.Contains(group, other) })
}

// Keeping takes out of the settings each removal that would change one of the kept keys, and lists those that stay.
func (s Settings) Keeping(kept []string) (want Settings, stay []Key) {
	want = s.With(nil)
	for _, key := range s.Keys() {
		if s[key] == "" && slices.ContainsFunc(kept, func(name string) bool { return key.GoesWith(Key(name)) }) {
			delete(want, key)
			stay = append(stay, key)
		}
	}
	return want, stay
}

// KeyNames spells keys as pending changes and owner marks do.
func KeyNames(keys []Key) (names []string) {
	for _, key := range keys {
		names = append(names, string(key))
	}
	return names
}

// Adopted picks the values that are in place, and are not among the applied ones or implied by those.
func (c *Config) Adopted(name string, values Settings, applied Applied) Settings {
	impliedBy := map[Key][]Key{Bridge: vlanKeys, AutoNegotiate: {Speed}}
	runs := func(key Key) bool { return c.runsApplied(name, key, applied) }
	adopted := c.InPlace(name, values)
	maps.DeleteFunc(adopted, func(key Key, _ string) bool {
		return runs(key) || applied[key] == nil && slices.ContainsFunc(impliedBy[key], runs)
	})
	return adopted
}

// InPlace picks the values that a port is set to already. It leaves out defaults, which a reset does not change.
func (c *Config) InPlace(name string, values Settings) Settings {
	port, found := c.Lookup(name), Settings{}
	for key, value := range values {
		if port.Settings[key] != "" && port.Settings[key] != port.Defaults[key] && c.Runs(name, key, value) {
			found[key] = value
		}
	}
	return found
}

// TakenOver lists the keys that someone else has set, and that the resource will own after its apply.
// It leaves out drift that the resource puts back, which Terraform shows anyway.
func (c *Config) TakenOver(name string, want Settings, applied Applied) string {
	port := c.Lookup(name)
	implied := c.withImplied(name, port, want)
	var found []string
	for _, key := range port.Settings.Keys() {
		_, displaced := implied[key]
		wanted := want[key] != "" || want.HasVLANs() && slices.Contains(vlanKeys, key) && displaced
		isSet := port.Settings[key] != "" && port.Settings[key] != port.Defaults[key]
		if key == WatchdogPorts {
			isSet = c.watchesAny(want[key])
		}
		isDrift := applied[key] != nil && !c.Runs(name, key, want[key])
		if wanted && isSet && !isDrift && !c.runsApplied(name, key, applied) {
			found = append(found, string(key))
		}
	}
	return strings.Join(found, ", ")
}
