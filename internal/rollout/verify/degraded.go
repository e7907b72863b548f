package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"terraform.local/fabric/connectx/internal/diagnose/linkstatus"
	"terraform.local/fabric/connectx/internal/hardware/linkrules"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// Baseline has the ports as they were before a change. A host's activation record stores it.
type Baseline map[pci.Address]Degradation

// Degradation is how a port was degraded, if at all: the codes of its findings, and the rate that it could carry.
type Degradation struct {
	// Link is the type of the port's link, and empty if it had none.
	Link inventory.LinkType `json:"link,omitempty"`
	// RaisedBy is the site's network file, or the bond or bridge, that brought up an Ethernet port which no target does.
	RaisedBy string `json:"raised_by,omitempty"`

	Codes      []string `json:"codes,omitempty"`
	UsableGbps float64  `json:"usable_gbps,omitempty"`
	// SlotGbps is what PCIe fed the card, or 0 if that was unknown.
	SlotGbps float64 `json:"slot_gbps,omitempty"`
	// AfterChange marks a baseline that was read after the same apply had already changed the port or a switch.
	AfterChange bool `json:"after_change,omitempty"`
}

// covers reports whether the port already had this finding's fault. A rate that has fallen further is a new fault.
func (d Degradation) covers(finding linkrules.Finding, now linkstatus.Report) bool {
	// Compare the slot's rate, since a slow slot shows as a finding only while the link is faster.
	// AfterChange does not matter here: no setting of an interface or a switch can slow the slot.
	if finding.Code == linkrules.CodePCIeLimited {
		return d.SlotGbps > 0 && now.SlotGbps >= d.SlotGbps
	}
	slower := finding.Code == linkrules.CodeBelowRatedSpeed && now.UsableGbps < d.UsableGbps
	return !d.AfterChange && !slower && slices.Contains(d.Codes, finding.Code)
}

// ReadBaseline diagnoses the ports that Wait will check, before they are changed.
func ReadBaseline(ctx context.Context, host ssh.Runner, spec Spec, targets []Port) (Baseline, error) {
	adapters, ports, err := diagnoseAll(ctx, host, spec, spec.baselineRequirements(targets))
	if err != nil {
		return nil, fmt.Errorf("reading the links before the change: %w", err)
	}
	baseline := Baseline{}
	for _, port := range ports {
		found := Degradation{UsableGbps: port.report.UsableGbps, SlotGbps: port.report.SlotGbps}
		if port.active {
			found.Link = port.function.LinkType
		}
		for _, finding := range port.degraded() {
			found.Codes = append(found.Codes, finding.Code)
		}
		baseline[port.device.PCI] = found
	}
	if err := baseline.noteRaisedBy(ctx, host, adapters, spec.portsWithoutInterface(adapters, targets)); err != nil {
		return nil, fmt.Errorf("reading what brings the links up before the change: %w", err)
	}
	return baseline, nil
}

// BaselineReads are those of ReadBaseline, on a host with these adapters.
func BaselineReads(ctx context.Context, adapters *inventory.Host, spec Spec, targets []Port) ssh.Stage {
	return func(host ssh.Runner) {
		diagnosisReads(ctx, adapters, spec.baselineRequirements(targets))(host)
		if ports := spec.portsWithoutInterface(adapters, targets); len(ports) > 0 {
			_, _ = network.Observe(ctx, host, ports)
		}
	}
}

func (s Spec) baselineRequirements(targets []Port) []requirement {
	s.LinkUp = s.LinkUp || s.KeepLinks
	requirements := s.requirements(targets)
	for i := range requirements {
		// Diagnose an unconverted port with its present link type, not the wanted one.
		requirements[i].interfaces = nil
	}
	return requirements
}

// newlyDegraded has a problem for each port with a finding that spec.Before does not cover.
func newlyDegraded(ctx context.Context, host ssh.Runner, spec Spec, requirements []requirement) ([]problem, error) {
	_, ports, err := diagnoseAll(ctx, host, spec, requirements)
	if err != nil {
		return nil, err
	}
	var problems []problem
	for _, port := range ports {
		var causes []string
		var fresh []linkrules.Finding
		before, permanent := spec.Before[port.device.PCI], false
		for _, finding := range port.degraded() {
			if !before.covers(finding, port.report) {
				fresh = append(fresh, finding)
				causes = append(causes, fmt.Sprintf("%s: %s %s", finding.Code, finding.Cause, finding.Cure))
				// A PCIe link trains when the card starts, so waiting does not help.
				permanent = permanent || finding.Code == linkrules.CodePCIeLimited
			}
		}
		if causes != nil {
			if before.AfterChange && len(before.Codes) > 0 {
				causes = append(causes, "The apply had already changed this port or a switch when it first read the link, so that reading excuses only a slow PCIe slot.")
			}
			problems = append(problems, problem{port: port.device.String(), permanent: permanent, cause: "the link is degraded, and was not seen to be so before the change. " +
				strings.Join(causes, " ") + " To accept it, set verify.allow_degraded = true"})
			problems[len(problems)-1].noteFindings("degraded", fresh)
		}
	}
	return problems, nil
}

// diagnosedPort is a ConnectX port with its diagnosis.
type diagnosedPort struct {
	requirement
	function *inventory.Function
	active   bool
	report   linkstatus.Report
}

func (p diagnosedPort) degraded() []linkrules.Finding {
	return slices.DeleteFunc(slices.Clone(p.report.Findings), func(finding linkrules.Finding) bool { return finding.Verdict != linkrules.Degraded })
}

// connectXPorts picks the ConnectX ports of the requirements, a bond's members included.
func connectXPorts(adapters *inventory.Host, requirements []requirement) (ports []diagnosedPort, functions []*inventory.Function) {
	for _, function := range adapters.Functions() {
		port := diagnosedPort{requirement: requirement{device: network.ByPCI(function.Address)}, function: function}
		if at := slices.IndexFunc(requirements, func(r requirement) bool { return r.device == port.device }); at >= 0 {
			port.requirement = requirements[at]
		} else if !slices.ContainsFunc(requirements, func(r requirement) bool {
			return r.device.Named() && (r.device.Name == function.Interface || r.device.Name == function.Bond)
		}) {
			continue
		}
		ports, functions = append(ports, port), append(functions, function)
	}
	return ports, functions
}

// diagnosisReads are those of diagnoseAll.
func diagnosisReads(ctx context.Context, adapters *inventory.Host, requirements []requirement) ssh.Stage {
	return func(host ssh.Runner) {
		_, functions := connectXPorts(adapters, requirements)
		_, _ = inventory.Read(ctx, host)
		_, _ = linkstatus.ObserveLinks(ctx, host, adapters, functions)
	}
}

func diagnoseAll(ctx context.Context, host ssh.Runner, spec Spec, requirements []requirement) (*inventory.Host, []diagnosedPort, error) {
	adapters, err := inventory.Read(ctx, host)
	if err != nil {
		return nil, nil, err
	}
	ports, functions := connectXPorts(adapters, requirements)
	links, err := linkstatus.ObserveLinks(ctx, host, adapters, functions)
	if err != nil {
		return nil, nil, err
	}
	var judging sync.WaitGroup
	for i, link := range links {
		ports[i].active = link.State == "active"
		judging.Go(func() { ports[i].report = judge(ctx, spec, ports[i].requirement, link) })
	}
	judging.Wait()
	return adapters, ports, nil
}
