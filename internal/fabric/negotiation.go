package fabric

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/catalog"
)

const (
	fecRS = "rs"
	// Lanes that are faster than nrzLaneGbps use PAM4. No NRZ mode has more than nrzLanes.
	nrzLaneGbps, nrzLanes = 25, 4
)

// with is the port once it has the changes.
func (p Port) with(changes Settings) Port {
	p.Settings = p.Settings.With(changes)
	return p
}

func (p Port) hasSpeed() bool { return cmp.Or(p.Settings[Speed], auto) != auto }

// gbps is zero for a port whose speed is not set, or is below 1G.
func (p Port) gbps() int {
	gbps, _ := strconv.Atoi(strings.TrimSuffix(p.Settings[Speed], "G"))
	return gbps
}

func (p Port) forced() bool { return p.Value(AutoNegotiate) == Off }

// needsFEC reports a port that does not link with its FEC left at auto.
func (p Port) needsFEC() bool { return p.forced() && (p.gbps() == 25 || p.gbps() == 100) }

// LacksFEC reports a port that is forced to a speed at which it needs a FEC, and has none set.
func (p Port) LacksFEC() bool { return p.needsFEC() && strings.HasSuffix(p.Value(FEC), auto) }

// rate is what a port's speed means on its model of switch.
type rate struct {
	// pam4 links between NVIDIA devices come up only by negotiating.
	pam4 bool
	// forcedOptics link only without negotiating, whatever their modulation.
	forcedOptics bool
	// top is true if the port is known to have no faster speed.
	top bool
}

func (c *Config) rateOf(name string, port Port) rate {
	var r rate
	gbps, lanes := port.gbps(), nrzLanes
	if model, known := catalog.FindEthernetSwitch(c.Model); known && gbps > 0 {
		var laneGbps int
		lanes, laneGbps = c.lanesOf(name, model)
		r.forcedOptics, r.top = gbps == model.ForcedOpticsGbps, gbps == lanes*laneGbps
	}
	if chosen, err := strconv.Atoi(port.Settings[Lanes]); err == nil {
		lanes = chosen
	}
	r.pam4 = gbps > nrzLaneGbps*min(lanes, nrzLanes)
	return r
}

// keepNegotiating holds a speed back where setting it would force a port that has to negotiate.
// A port that runs that speed already stays forced unless auto_negotiate changes, since its link may depend on that.
func (c *Config) keepNegotiating(name string, port Port, want Settings) {
	after := port.with(want)
	if !port.SpeedForces || !after.hasSpeed() || after.Settings[AutoNegotiate] == Off {
		return
	}
	_, dropped := want[AutoNegotiate]
	changes := want[Speed] != "" && (dropped || want[Speed] != port.Settings[Speed])
	if r := c.rateOf(name, after); want[AutoNegotiate] == On || changes && r.pam4 && !r.forcedOptics {
		want[Speed] = auto
	}
}

// completeFEC gives a port RS when it is forced to a speed that needs a FEC and has none, and takes RS off with that speed.
// A port that is forced so already is left alone: some modules do their own FEC.
func completeFEC(port Port, want Settings) {
	after := port.with(want)
	_, given := want[FEC]
	forces := want[Speed] != "" || want[AutoNegotiate] == Off
	switch {
	case forces && after.needsFEC() && after.Settings[FEC] == "" && (given || !port.needsFEC() || port.gbps() != after.gbps()):
		want[FEC] = fecRS
	case port.needsFEC() && !after.needsFEC() && !given && port.Settings[FEC] == fecRS:
		want[FEC] = ""
	}
}

// planNegotiation covers a port that starts or stops negotiating because its speed changes.
func (p *Plan) planNegotiation(port Port, want, edit Settings) {
	if want[AutoNegotiate] == Off && !port.with(edit).forced() {
		edit[AutoNegotiate] = Off
	}
	before, after := port.Value(AutoNegotiate), port.with(edit).Value(AutoNegotiate)
	if before != after || p.Pending[string(AutoNegotiate)] != "" {
		p.Pending[string(AutoNegotiate)] = describe(AutoNegotiate, before) + " -> " + describe(AutoNegotiate, after)
	}
}

// linkWarnings says where the link may stay down, or differ from what was requested. After is the port as it will be.
func (c *Config) linkWarnings(name string, after Port, requested Settings) []Warning {
	if !c.Ethernet() || cmp.Or(requested[Speed], requested[Lanes], requested[AutoNegotiate], requested[FEC]) == "" {
		return nil
	}
	var warnings []Warning
	warn := func(applies bool, summary, format string, args ...any) {
		if applies {
			warnings = append(warnings, Warning{summary, fmt.Sprintf(format, args...)})
		}
	}
	const noLink, noEffect = "may have a link stay down", "will not act on a setting"
	asked := after
	if requested[Speed] != "" {
		asked = after.with(Settings{Speed: requested[Speed]})
	}
	r, speed := c.rateOf(name, asked), asked.Settings[Speed]
	warn(asked.hasSpeed() && !after.hasSpeed() && !r.top, noEffect,
		"Cumulus Linux %s cannot negotiate with a speed set, so the port offers all of its speeds, and may link above %s. "+
			"Limit the speed at the far end, upgrade to 5.14, or set auto_negotiate = false at both ends.", c.Version, speed)
	warn(requested[Lanes] != "" && !after.forced(), noEffect,
		"lanes does nothing while the port negotiates. Limit them with the breakout's lanes_per_port, or set auto_negotiate = false at both ends.")
	warn(after.forced() && r.pam4, noLink,
		"The port is forced to %s, and PAM4 links between NVIDIA devices need auto-negotiation, above all over copper. For that, set auto_negotiate = true.", speed)
	warn(!after.forced() && r.forcedOptics && requested[AutoNegotiate] == "", noLink,
		"This %s links %s optics only at a forced speed. With optics, set auto_negotiate = false.", c.describe(), speed)
	warn(after.LacksFEC(), noLink,
		`A port that is forced to %s does not find its FEC by itself. Set fec to the far end's: "rs", "baser" or "off".`, speed)
	return warnings
}
