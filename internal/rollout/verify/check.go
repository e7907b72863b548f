package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/base/printable"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/lldp"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

const lldpAdvice = "checking the cabling needs lldpd installed and running (systemctl enable --now lldpd)"

// portCheck is one round's check of a requirement. Its first failure skips the remaining checks.
type portCheck struct {
	requirement
	problem
	// function is nil for a device that is not a ConnectX port, such as a bond.
	function *inventory.Function
	netdev   string
}

func (c *portCheck) fail(format string, args ...any) {
	if c.cause == "" {
		c.cause = fmt.Sprintf(format, args...)
	}
}

func (c *portCheck) infiniBand() bool {
	return c.function != nil && c.function.LinkType == inventory.InfiniBand
}

func notFailed(checks []*portCheck, wanted func(*portCheck) bool) []*portCheck {
	return slices.DeleteFunc(slices.Clone(checks), func(c *portCheck) bool { return c.cause != "" || !wanted(c) })
}

var allChecks = []func(context.Context, ssh.Runner, []*portCheck) error{checkLinks, checkPeers, checkGateways}

// checkReads are those of checkOnce, on a host with these adapters.
func checkReads(ctx context.Context, adapters *inventory.Host, requirements []requirement) ssh.Stage {
	return func(host ssh.Runner) {
		_, _ = inventory.Read(ctx, host)
		for _, check := range allChecks {
			_ = check(ctx, host, locate(ctx, host, adapters, requirements))
		}
	}
}

// checkOnce checks every requirement. An error means that the host could not be read.
func checkOnce(ctx context.Context, host ssh.Runner, requirements []requirement) ([]problem, error) {
	adapters, err := inventory.Read(ctx, host)
	if err != nil {
		return nil, err
	}
	checks := locate(ctx, host, adapters, requirements)
	for _, check := range allChecks {
		if err := check(ctx, host, checks); err != nil {
			return nil, err
		}
	}
	var problems []problem
	for _, c := range checks {
		if c.cause != "" {
			problems = append(problems, c.problem)
		}
	}
	return problems, nil
}

// locate looks the interfaces' names up in every round, since udev may still be changing them.
func locate(ctx context.Context, host ssh.Runner, adapters *inventory.Host, requirements []requirement) (checks []*portCheck) {
	for _, r := range requirements {
		c := &portCheck{requirement: r, problem: problem{port: r.device.String()}, netdev: r.device.Name}
		checks = append(checks, c)
		if r.device.Named() {
			for _, want := range r.interfaces {
				if want.Name != "" && want.VLAN == 0 {
					c.netdev = want.Name
				}
			}
			continue
		}
		var err error
		if c.function, err = adapters.Function(r.device.PCI); err == nil {
			c.netdev, c.address = c.function.Interface, c.function.Address
		} else if c.netdev = otherVendorsInterface(ctx, host, r); c.netdev == "" {
			cause, _, _ := strings.Cut(err.Error(), "; ")
			c.fail("%s; check the address, and look in the kernel log for the card", cause)
		}
		if c.netdev != "" {
			c.port += " (" + printable.Line(c.netdev) + ")"
		}
	}
	return checks
}

// otherVendorsInterface names a port that inventory does not list, as under Soft-RoCE. It is empty if there is none.
func otherVendorsInterface(ctx context.Context, host ssh.Runner, r requirement) string {
	if len(r.interfaces) == 0 {
		return ""
	}
	state, err := network.Observe(ctx, host, []network.Device{r.device})
	if err != nil {
		return ""
	}
	return state.Status(network.ID{Device: r.device, Kind: r.interfaces[0].Kind}).Name
}

func checkPeers(ctx context.Context, host ssh.Runner, checks []*portCheck) error {
	if checks = notFailed(checks, func(c *portCheck) bool { return c.peer != nil }); len(checks) == 0 {
		return nil
	}
	neighbours, err := lldp.Read(ctx, host)
	if errors.Is(err, ssh.ErrUnreachable) || errors.Is(err, ssh.ErrInterrupted) {
		return err
	}
	for _, c := range checks {
		switch {
		case c.infiniBand():
			c.fail("the port runs InfiniBand, which has no LLDP; take it out of lldp_peers")
			c.permanent = true
		case err != nil:
			c.fail("%v; %s", err, lldpAdvice)
			c.permanent = errors.Is(err, lldp.ErrNotInstalled)
		default:
			c.checkPeer(neighbours)
		}
	}
	return nil
}

func (c *portCheck) checkPeer(neighbours []lldp.Neighbour) {
	var heard []string
	for _, neighbour := range neighbours {
		if neighbour.Interface != c.netdev {
			continue
		}
		if neighbour.IsSystem(c.peer.SystemName) && (c.peer.Port == "" || neighbour.IsPort(c.peer.Port)) {
			return
		}
		heard = append(heard, neighbour.String())
	}
	if heard == nil {
		c.fail("no LLDP neighbour is heard, and %s is expected; check that the switch sends LLDP, and that lldpd listens on this interface", c.peer)
		return
	}
	c.fail("the peer is %s, not %s; move the cable, or correct %s", strings.Join(heard, " and "), c.peer, cmp.Or(c.peer.Attribute, "lldp_peers"))
}
