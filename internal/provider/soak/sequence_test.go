package soak

import (
	"fmt"
	"maps"
	"slices"

	"pgregory.net/rapid"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/nvued"
	"terraform.local/fabric/connectx/internal/provider/direct"
)

// sequence is a lab and what happens to it. It is plain data, drawn before anything runs.
type sequence struct {
	// Cards, Links and Switch are what is managed. Leaving some out makes a sequence cheaper, and aims its faults at the rest.
	Cards, Links bool
	Hosts        []machine
	// Scheduler is empty, "slurm" or "kubernetes". RunOn is empty or the login node.
	Scheduler, RunOn string
	// Switch is nil in a lab without one.
	Switch *switchHabits
	Steps  []step
}

type switchHabits struct{ StaleReverts, AutoSave bool }

type machine struct {
	Name, Card, Driver, Manager, LinkType string
	Group                                 string `json:",omitempty"`
	BMC, Verifies                         bool
	// Converts has an entry for each port, which says whether its link type is ever managed.
	Converts []bool
}

// step is one run, and what comes before it.
type step struct {
	Resources                   map[string]direct.Values
	MaxUnavailable, Parallelism int
	// Order seeds the order in which resources that could all start do.
	Order int
	// Drift comes before the plan, and LateDrift between the plan and its apply.
	Drift, LateDrift []drift
	Faults           []fault
	// Recovers asks for a clean apply before the next step.
	Recovers bool
}

const (
	loginNode = "login"
	leaf      = "leaf"
)

func pciAddress(port int) string { return fmt.Sprintf("0000:3b:00.%d", port) }

// dice draws evenly, where rapid's own integers favour the ends. It shrinks to the first choice, and to no.
type dice struct{ *rapid.T }

var tenBits = rapid.Custom(func(t *rapid.T) (n int) {
	for range 10 {
		if n *= 2; rapid.Bool().Draw(t, "bit") {
			n++
		}
	}
	return n
})

func (d dice) below(n int) int          { return tenBits.Draw(d.T, "roll") * n / 1024 }
func (d dice) chance(percent int) bool  { return d.below(100) >= 100-percent }
func oneOf[T any](d dice, among ...T) T { return among[d.below(len(among))] }

var sequences = rapid.Custom(func(t *rapid.T) sequence {
	d := dice{t}
	var s sequence
	hosts := 0
	if s.Cards = d.chance(80); s.Cards {
		s.Links, s.Scheduler = d.chance(45), oneOf(d, "", "slurm", "slurm", "kubernetes")
		if hosts = oneOf(d, 1, 2, 2, 2, 3); s.Links {
			hosts = oneOf(d, 1, 1, 2)
		}
	}
	if s.Scheduler != "" {
		s.RunOn = oneOf(d, "", loginNode)
	}
	grouped := d.chance(15)
	for i := range hosts {
		m := machine{
			Name: fmt.Sprint("h", i), Card: "cx7", Converts: []bool{d.chance(75)}, BMC: d.chance(30), Verifies: d.chance(30),
			Driver: oneOf(d, "inbox", "ofed"), LinkType: oneOf(d, "ethernet", "infiniband"),
			Manager: oneOf(d, lab.ManagerNone, lab.ManagerNone, lab.ManagerNetworkd, lab.ManagerNetworkManager),
		}
		if d.chance(30) {
			m.Card, m.Converts = "cx6-dual", append(m.Converts, d.chance(75))
		}
		if grouped {
			m.Group = oneOf(d, "a", "b")
		}
		s.Hosts = append(s.Hosts, m)
	}
	if !s.Cards || d.chance(10) {
		s.Switch = &switchHabits{d.chance(50), d.chance(50)}
	}
	last := step{Resources: map[string]direct.Values{}, Recovers: true}
	for i := range oneOf(d, 1, 1, 1, 2, 2, 2, 2, 3) {
		last = s.drawStep(d, last, i == 0)
		s.Steps = append(s.Steps, last)
	}
	s.Steps[len(s.Steps)-1].Recovers = true
	return s
})

func (s sequence) drawStep(d dice, last step, first bool) step {
	e := editor{dice: d, sequence: s, resources: maps.Clone(last.Resources), percent: 100, settled: last.Recovers}
	if !first {
		e.percent = oneOf(d, 0, 30, 30, 60)
	}
	e.edit()
	next := step{
		Resources: e.resources, MaxUnavailable: oneOf(d, 1, 1, 1, 2), Parallelism: oneOf(d, 10, 10, 1, 2),
		Order: d.below(1024), Recovers: d.chance(60),
	}
	for range oneOf(d, 0, 0, 1, 2) {
		next.Drift = append(next.Drift, s.drawDrift(d))
	}
	if e.percent == 0 {
		next.Drift = append(next.Drift, s.drawDrift(d))
	}
	if d.chance(15) {
		next.LateDrift = append(next.LateDrift, s.drawDrift(d))
	}
	for range oneOf(d, 0, 1, 1, 1, 1, 2, 2, 2) {
		f := s.drawFault(d)
		if !slices.ContainsFunc(next.Faults, func(other fault) bool { return other.Kind == f.Kind }) {
			next.Faults = append(next.Faults, f)
		}
	}
	return next
}

func (s sequence) spec() lab.Spec {
	var spec lab.Spec
	for _, m := range s.Hosts {
		host := lab.HostSpec{
			Name: m.Name, Model: "dual-port", Card: m.Card, LinkType: m.LinkType, Driver: m.Driver, NetworkManager: m.Manager,
			Tool: map[string]string{"inbox": "mstconfig", "ofed": "mlxconfig"}[m.Driver], Delays: lab.Delays{Reboot: rebootTime},
		}
		if m.BMC {
			host.BMC = &lab.BMCSpec{}
		}
		spec.Hosts = append(spec.Hosts, host)
	}
	if s.RunOn != "" {
		spec.Hosts = append(spec.Hosts, lab.HostSpec{Name: s.RunOn, Model: lab.LoginModel})
	}
	if s.Switch != nil {
		spec.Switches = []lab.SwitchSpec{{Name: leaf, Model: "SN4700", NVUE: nvued.Options{StaleReverts: s.Switch.StaleReverts, AutoSave: &s.Switch.AutoSave}}}
	}
	s.addScheduler(&spec)
	return spec
}
