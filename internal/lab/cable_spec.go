package lab

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/lab/nic/nvconfig"
)

// CableSpec describes a cable, or one for each port that From names.
//
// Several cables take one branch after another, host by host and rail by rail,
// from the cage that To gives. If To names several switches, each takes an equal
// share of every host's rails.
type CableSpec struct {
	From CableEnd `yaml:"from"`
	To   CableEnd `yaml:"to"`
	// ReplugTo is a switch of the other protocol. At each boot the
	// cable is moved to the one of the two that speaks its port's protocol.
	ReplugTo *CableEnd        `yaml:"replug_to"`
	Module   switching.Module `yaml:"module"`
}

// CableEnd is in a host or in a switch. Either name may hold ranges.
type CableEnd struct {
	Host string `yaml:"host"`
	// PCI or Rails choose among the host's ports; the default is all of its rails.
	// Rails are the ports of "the cards", from 0 in the order of their addresses.
	PCI   string `yaml:"pci"`
	Rails []int  `yaml:"rails"`
	// Planes are the ports, from 0, that a split makes of each rail's cage. All rails of one plane come before the next.
	Planes []int `yaml:"planes"`

	Switch string `yaml:"switch"`
	// Cage and Branch count from 1, which is the default.
	Cage   int `yaml:"cage"`
	Branch int `yaml:"branch"`
	// Branches is how many legs the cable has. The default is 2 for a Branch past
	// the first, and in a twin-port cage for a host or any Branch; otherwise it is 1.
	Branches int `yaml:"branches"`
	// Count is how many cables leave each switch of From, from one branch after another.
	Count int `yaml:"count"`
}

// hostPort is a physical port, by the PCI address of its first function.
type hostPort struct{ host, pci string }

// socket is a resolved end: a host's port, or else a place in a switch.
type socket struct {
	port     hostPort
	place    switching.End
	protocol switching.Protocol
}

// run is one resolved cable.
type run struct {
	from, to socket
	replug   *socket
	module   switching.Module
}

// splitPorts is the most ports that a card's one cage can be split into.
const splitPorts = 8

// maxRails is above the ports of any host.
const maxRails = 64

// ports lists a host's ports that the end names.
func (e CableEnd) ports(name string, p platform) ([]socket, error) {
	if len(e.Planes) == 0 {
		return e.portsInPlane(name, p, 0)
	}
	if len(e.Planes) > splitPorts {
		return nil, fmt.Errorf("planes has %d entries, and a cage splits into at most %d ports", len(e.Planes), splitPorts)
	}
	var all []socket
	for _, plane := range e.Planes {
		if plane < 0 || plane >= splitPorts {
			return nil, fmt.Errorf("planes must be from 0 to %d, not %d", splitPorts-1, plane)
		}
		ports, err := e.portsInPlane(name, p, plane)
		if err != nil {
			return nil, err
		}
		all = append(all, ports...)
	}
	return all, nil
}

func (e CableEnd) portsInPlane(name string, p platform, plane int) ([]socket, error) {
	var rails []socket
	for i, slot := range p.slots {
		model, err := nvconfig.LookupModel(slot.card)
		if err != nil {
			return nil, err
		}
		port := func(number int) socket { return socket{port: hostPort{name, slot.portAt(number + 1).address()}} }
		if e.PCI != "" && p.slotAt(e.PCI) == i {
			if number := slot.portOf(canonical(e.PCI)) - 1; number < model.Ports || number < splitPorts && model.Splits() {
				return []socket{port(number)}, nil
			}
		}
		if slot.role == compute && plane > 0 && (!model.Splits() || model.Ports > 1) {
			return nil, fmt.Errorf("planes needs cards with one cage that splits, and %s has the %s; choose its ports with rails", name, model.PartNumber)
		}
		for number := 0; slot.role == compute && number < model.Ports; number++ {
			rails = append(rails, port(number+plane))
		}
	}
	if e.PCI != "" {
		return nil, fmt.Errorf("pci %q is not a port of %s, whose first is %s", e.PCI, name, rails[0].port.pci)
	}
	if len(e.Rails) == 0 {
		return rails, nil
	}
	if len(e.Rails) > maxRails {
		return nil, fmt.Errorf("rails has %d entries, and %s has %d rails", len(e.Rails), name, len(rails))
	}
	var chosen []socket
	for _, rail := range e.Rails {
		if rail < 0 || rail >= len(rails) {
			return nil, fmt.Errorf("rails must be from 0 to %d on %s, not %d", len(rails)-1, name, rail)
		}
		chosen = append(chosen, rails[rail])
	}
	return chosen, nil
}

// place is the end's own branch in a switch, or so many after it.
func (e CableEnd) place(s *switching.Switch, forHost bool, later int) (socket, error) {
	model, cage, branch, branches := s.Model(), cmp.Or(e.Cage, 1), cmp.Or(e.Branch, 1), 1
	if twin := model.CageType == "OSFP" && cage <= model.Cages; branch > 1 || twin && (forHost || e.Branch == 1) {
		branches = 2
	}
	branches = cmp.Or(e.Branches, branches)
	if err := s.End(cage, branch, branches).Check(); err != nil {
		return socket{}, err
	}
	leg := branch - 1 + later
	end := s.End(cage+leg/branches, leg%branches+1, branches)
	if end.Check() != nil {
		return socket{}, fmt.Errorf("%s has too few cages for these cables; name more switches", s.Name())
	}
	return socket{place: end, protocol: model.Protocol}, nil
}

// places lists the end's Count branches in a switch.
func (e CableEnd) places(s *switching.Switch, forHost bool) ([]socket, error) {
	var all []socket
	for later := range max(e.Count, 1) {
		next, err := e.place(s, forHost, later)
		if err != nil {
			return nil, err
		}
		all = append(all, next)
	}
	return all, nil
}

// names checks the end's shape, and expands its ranges.
func (e CableEnd) names() ([]string, error) {
	switch {
	case (e.Host == "") == (e.Switch == ""):
		return nil, errors.New("an end has either a host or a switch")
	case e.Host != "" && (e.Cage != 0 || e.Branch != 0 || e.Branches != 0 || e.Count != 0):
		return nil, errors.New("a host takes pci or rails, and no cage or branch, nor count")
	case e.Switch != "" && (e.PCI != "" || len(e.Rails) > 0 || len(e.Planes) > 0):
		return nil, errors.New("a switch takes cage and branch, and no pci or rails, nor planes")
	case e.PCI != "" && len(e.Rails) > 0:
		return nil, errors.New("give pci or rails, and not both")
	case e.PCI != "" && len(e.Planes) > 0:
		return nil, errors.New("pci names one port, and takes no planes")
	case e.Count < 0:
		return nil, errors.New("count cannot be negative")
	}
	return expandRanges(strings.TrimSpace(e.Host + e.Switch))
}

// sockets resolves an end that stands by itself, into one group for each host or switch.
func (c *cabling) sockets(e CableEnd, forHost bool) ([][]socket, error) {
	names, err := e.names()
	if err != nil {
		return nil, err
	}
	groups := make([][]socket, len(names))
	for i, name := range names {
		host, isHost := c.hosts[strings.ToLower(name)]
		switch s := c.switches[strings.ToLower(name)]; {
		case e.Host != "" && isHost:
			groups[i], err = e.ports(host.name, host.platform)
		case e.Host != "":
			err = fmt.Errorf("there is no host %q in this lab", name)
		case s == nil:
			err = fmt.Errorf("there is no switch %q in this lab", name)
		default:
			groups[i], err = e.places(s, forHost)
		}
		if err != nil {
			return nil, err
		}
	}
	return groups, nil
}

// facing gives the far end of each of the near ones.
func (c *cabling) facing(near [][]socket, e CableEnd) ([]socket, error) {
	if e.Count != 0 {
		return nil, errors.New("count goes in from, on a cable between switches")
	}
	forHost := near[0][0].port.host != ""
	groups, err := c.sockets(e, forHost)
	if err != nil || e.Host != "" {
		return flatten(groups), err
	}
	names, _ := e.names()
	var far []socket
	taken := make([]int, len(names))
	for _, group := range near {
		if len(names) > len(group) {
			return nil, fmt.Errorf("%d switches cannot share %d ports of each host or switch", len(names), len(group))
		}
		for i := range group {
			share := i * len(names) / len(group)
			next, err := e.place(c.switches[strings.ToLower(names[share])], forHost, taken[share])
			if err != nil {
				return nil, err
			}
			far = append(far, next)
			taken[share]++
		}
	}
	return far, nil
}

func flatten(groups [][]socket) (all []socket) {
	for _, group := range groups {
		all = append(all, group...)
	}
	return all
}

// resolve lists the single cables that a description stands for.
func (c *cabling) resolve(spec CableSpec) ([]run, error) {
	fromKey, toKey := "from", "to"
	if spec.From.Switch != "" && spec.To.Host != "" {
		spec.From, spec.To, fromKey, toKey = spec.To, spec.From, toKey, fromKey
		spec.Module.From, spec.Module.To = spec.Module.To, spec.Module.From
	}
	under := func(key string, err error) error { return settingError{key, fmt.Errorf("%s: %w", key, err)} }
	spec.Module.Type = switching.ModuleType(strings.ToLower(strings.TrimSpace(string(spec.Module.Type))))
	if err := spec.Module.Validate(); err != nil {
		return nil, under("module", err)
	}
	groups, err := c.sockets(spec.From, false)
	if err != nil {
		return nil, under(fromKey, err)
	}
	near := flatten(groups)
	far, err := c.facing(groups, spec.To)
	if err == nil && len(far) != len(near) {
		err = fmt.Errorf("%d ports cannot face %d", len(far), len(near))
	}
	if err != nil {
		return nil, under(toKey, err)
	}
	runs := make([]run, len(near))
	for i := range runs {
		runs[i] = run{from: near[i], to: far[i], module: spec.Module}
	}
	if spec.ReplugTo == nil {
		return runs, nil
	}
	if spec.From.Host == "" || spec.To.Switch == "" || spec.ReplugTo.Switch == "" {
		return nil, badSetting("replug_to", "moves a host's cable from one switch to another")
	}
	others, err := c.facing(groups, *spec.ReplugTo)
	if err != nil {
		return nil, under("replug_to", err)
	}
	for i := range runs {
		if runs[i].replug = &others[i]; others[i].protocol == far[i].protocol {
			return nil, badSetting("replug_to", "needs a switch of the other protocol, and both run %s", far[i].protocol)
		}
	}
	return runs, nil
}
