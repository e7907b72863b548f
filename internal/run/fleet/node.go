package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"terraform.local/fabric/connectx/internal/host/machineid"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/rollout/drain"
	"terraform.local/fabric/connectx/internal/transport/redfish"
	"terraform.local/fabric/connectx/internal/transport/rest"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// terraformWorkers is Terraform's default -parallelism. A provider is not told the real one.
const terraformWorkers = 10

func (f *Fleet) newRoll() *rollout.Roll {
	limits := rollout.Limits{MaxUnavailable: f.config.MaxUnavailable, MaxImpact: f.config.MaxImpact, ReadOnly: f.config.ReadOnly, Workers: terraformWorkers}
	return rollout.NewRoll(limits, cluster{f})
}

// cluster implements rollout.Cluster.
type cluster struct{ *Fleet }

func (c cluster) Node(name string) *rollout.Node { return c.Host(name, "").Node }

// NeedsEndpoint reports a host to which a resource gives an endpoint that the provider does not have.
func (c cluster) NeedsEndpoint(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.hosts {
		if key.name == name && key.endpoint != c.config.Hosts[name].Endpoint {
			return true
		}
	}
	return false
}

func (h *Host) newNode() *rollout.Node {
	return &rollout.Node{
		Connection: h, Name: h.Name, Offline: h.config.Offline, Snapshot: h.Snapshot, Changes: h.Changes,
		Local: rollout.LocalMarks{Dir: h.OffHost(), Machine: h.hardwareID, Route: h.connection.RouteID},
		Stage: h.Firmware.Stage, BeforeRestart: h.beforeRestart, CheckNotBastion: h.Machine.CheckNotBastion,
		Power: h.findPower, NewScheduler: h.newScheduler, FarEnd: h.fleet.listedFarEnd,
	}
}

// hardwareID differs between two sites' hosts of one name. It never dials, and is empty before the first read, and for an ordinary user.
func (h *Host) hardwareID() string {
	id := h.Machine.ID()
	// A board with no DMI data of its own has an ID that follows from its name.
	if first, _ := h.Snapshot.first.Peek(); strings.HasPrefix(id, "name-") && first.inventory != nil && len(first.inventory.Chips) > 0 {
		chip := first.inventory.Chips[0]
		return fmt.Sprintf("card-%.32s", cmp.Or(chip.GUID, chip.Serial))
	}
	return id
}

// beforeRestart completes the snapshot, from which the resources that come after the activation are still planned.
func (h *Host) beforeRestart(ctx context.Context, goal rollout.Goal) {
	_, _ = h.Snapshot.Network(ctx, goal.Devices()...) // A resource that needs this read reports its failure.
	h.Snapshot.machine().rebooted.Store(true)
}

func (h *Host) newScheduler(spec drain.Spec, group string) drain.Scheduler {
	spec.ReadOnly, spec.Secrets = h.fleet.ReadOnly(), h.fleet.config.secrets()
	if first, _ := h.Snapshot.first.Peek(); first.inventory != nil {
		spec.Hostname = first.inventory.Machine.Hostname
	}
	return drain.New(spec, drain.Node{Host: h.Name, Group: group}, func(name string) ssh.Runner {
		if name == h.Name {
			return h
		}
		return h.fleet.Host(name, "")
	})
}

// findPower finds the host's system on its BMC, and changes nothing.
func (h *Host) findPower(ctx context.Context) (rollout.Power, error) {
	return h.power.Do(ctx, func() (rollout.Power, error) {
		config := h.config.BMC
		if config == nil {
			return nil, fmt.Errorf("a power cycle needs the host's BMC; set hosts = { %q = { bmc = { endpoint = ... } } } in the provider", h.Name)
		}
		base, err := rest.ParseEndpoint(config.Endpoint)
		if err != nil {
			return nil, err
		}
		auth := config.Auth
		auth.ReadOnly = h.fleet.ReadOnly()
		client, err := rest.New(base, auth)
		identity, unidentified := machineid.Read(ctx, h)
		if err := errors.Join(err, unidentified); err != nil {
			return nil, err
		}
		return redfish.Open(ctx, client, redfish.Identity{UUID: identity.UUID, Serials: identity.Serials}, redfish.Options{System: config.System, OffTime: config.OffTime})
	})
}
