package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/base/hostrange"
)

// ErrNoPort is wrapped where a name is not that of a port which can have settings now.
var ErrNoPort = errors.New("no such port")

type noPortError struct{ error }

func (noPortError) Is(target error) bool { return target == ErrNoPort }

// Find gives a port that can have settings, or the whole switch.
func (c *Config) Find(name string) (Port, error) {
	if name == WholeSwitch {
		return c.Global, nil
	}
	port, err := c.dataPort(name)
	if err != nil {
		return port, err
	}
	if mode := port.Settings[Breakout]; splitCount(mode) > 1 {
		return port, noPortError{fmt.Errorf("%s is split %s, so settings go on %s; to use it whole, remove the split in an apply of its own",
			name, mode, strings.Join(c.SubPorts(name, mode), ", "))}
	}
	return port, nil
}

var subPortEnding = regexp.MustCompile(`(s\d+|/\d+)$`)

// ParentOf takes a sub-port's ending off a name. On MLNX-OS a whole port has such an ending too.
func ParentOf(name string) string { return subPortEnding.ReplaceAllString(name, "") }

// IsMissingSubPort reports whether a name is that of a sub-port which does not exist, because its parent is not split that way.
func (c *Config) IsMissingSubPort(name string) bool {
	_, exists := c.Ports[name]
	parent := c.Ports[ParentOf(name)]
	return !exists && parent.Role == Data && parent.Parent == ""
}

// Lookup is Find without its checks. A port that does not exist is the zero Port.
func (c *Config) Lookup(name string) Port {
	switch name {
	case WholeSwitch:
		return c.Global
	case BGP:
		return c.Routing.Port
	}
	return c.Ports[name]
}

// Runs reports whether a port has a value, or one that means the same.
func (c *Config) Runs(name string, key Key, value string) bool {
	port := c.Lookup(name)
	switch {
	case key == Breakout:
		return c.normalizeSplit(port, Settings{key: value})[key] == port.Settings[key]
	case key == WatchdogPorts:
		return subset(c.portsOf(value), c.watched())
	case key == Speed && value == auto && !c.Ethernet():
		return port.Settings[key] == ""
	case key == Speed && port.SpeedForces && !port.forced() && c.rateOf(name, port.with(Settings{Speed: value})).top:
		// The top speed is not written where that would stop the port from negotiating.
		return true
	}
	return port.Value(key) == value
}

// Configured lists what a configuration needs in order to describe a port, or the whole switch, as it is.
func (c *Config) Configured(name string) Settings {
	port := c.Lookup(name)
	settings := port.Settings.With(nil)
	if settings[Bridge] == DefaultBridge && settings.HasVLANs() {
		delete(settings, Bridge)
	}
	if port.forced() {
		settings[AutoNegotiate] = Off
	}
	dropOtherTuning(settings)
	return settings
}

// ConfigValue is a port's value as a configuration would have it.
func (c *Config) ConfigValue(name string, key Key) string {
	if key == Breakout {
		return cmp.Or(c.Lookup(name).Settings[key], unsplit)
	}
	return c.Lookup(name).Value(key)
}

// dataPort finds a front-panel port, split or not.
func (c *Config) dataPort(name string) (Port, error) {
	port, exists := c.Ports[name]
	switch {
	case c.IsMissingSubPort(name):
		return port, noPortError{fmt.Errorf("there is no port %s, because %s is not split so; "+
			"take the name from the ports of its connectx_switch_breakout, which also puts the two in order. "+
			"If the split is meant to be gone, remove the port's resource too", name, ParentOf(name))}
	case !exists:
		return port, noPortError{fmt.Errorf("there is no port %s on this %s; %s", name, c.describe(), c.portRange())}
	case port.Role == Management:
		return port, fmt.Errorf("%s is a management port, which the provider never changes", name)
	case port.Role != Data:
		return port, fmt.Errorf("%s is not a front-panel port; %s", name, c.portRange())
	case port.Settings[Breakout] == Disabled || c.disabledBy(name) != "":
		return port, noPortError{fmt.Errorf("%s is disabled, for the split of %s", name, cmp.Or(c.disabledBy(name), "its neighbour"))}
	}
	return port, nil
}

func (c *Config) describe() string { return cmp.Or(c.Model, "switch") }

func (c *Config) portRange() string {
	var names []string
	for name, port := range c.Ports {
		if port.Role == Data && port.Parent == "" {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return "it lists no front-panel ports"
	}
	return fmt.Sprintf("its ports run from %s to %s", slices.MinFunc(names, hostrange.Compare), slices.MaxFunc(names, hostrange.Compare))
}
