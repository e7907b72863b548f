package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/lldp"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// tablesPerPort follows the pool, which routes rail3 in table 103, and its second port in 203.
const tablesPerPort = 100

func (n *node) ports() []*port {
	var all []*port
	for _, r := range n.rails {
		all = append(all, r.ports...)
	}
	return all
}

func (p *port) id() network.ID {
	id := network.ID{Device: network.ByPCI(p.function.Address), Kind: network.IPoIB}
	if p.function.LinkType == inventory.Ethernet {
		id.Kind = network.RoCE
	}
	return id
}

func (p *port) hasAddress() bool { return p.have != nil && len(p.have.Addresses) > 0 }

func (p *port) hasRoCEAddress() bool { return p.hasAddress() && p.have.Kind == network.RoCE }

// isDownEthernet reports a port that a pool with roce will bring up. Nothing can be using it.
func (p *port) isDownEthernet() bool { return p.have != nil && p.have.Kind == network.RoCE && !p.up }

func (n *node) readInterfaces(ctx context.Context, host ssh.Runner) (err error) {
	var devices []network.Device
	for _, p := range n.ports() {
		devices = append(devices, p.id().Device)
	}
	if devices == nil {
		return nil
	}
	if n.observed, err = network.Observe(ctx, host, devices); err != nil {
		return err
	}
	for _, p := range n.ports() {
		status := n.observed.Status(p.id())
		p.up = status.Up
		if have, err := n.observed.Import(p.id()); err == nil {
			// Without a boot file of ours, something else sets it up at boot. Leave that in charge.
			if status.Boot.Settings == nil {
				have.Persistence = network.NoPersistence
			}
			p.have = &have
		} else if len(status.Addresses) > 0 {
			n.leaveOut("the interface of %s: %v", p.function.Address, err)
		}
	}
	return nil
}

// readPeers asks lldpd what the Ethernet ports plug into. InfiniBand has no LLDP.
func (n *node) readPeers(ctx context.Context, host ssh.Runner) {
	if !slices.ContainsFunc(n.ports(), func(p *port) bool { return p.id().Kind == network.RoCE }) {
		return
	}
	heard, err := lldp.Read(ctx, host)
	if err != nil {
		n.leaveOut("switch_ports, because %v", err)
	} else if len(heard) == 0 {
		n.leaveOut("switch_ports, because lldpd hears no neighbour")
	}
	for _, p := range n.ports() {
		if i := slices.IndexFunc(heard, func(peer lldp.Neighbour) bool { return peer.Interface == p.function.Interface }); i >= 0 {
			p.peer = heard[i]
		}
	}
}

// patterns are a pool's roce and ipoib objects.
type patterns map[network.Kind]network.Interface

// commonPatterns has the MTU and QoS on which the nodes' interfaces agree: those with an address,
// and those without one that roce would set up as well and could disturb.
func commonPatterns(nodes ...*node) patterns {
	all := patterns{}
	for _, n := range nodes {
		hasRoCE := slices.ContainsFunc(n.ports(), (*port).hasRoCEAddress)
		for _, p := range n.ports() {
			if upEthernet := p.up && p.have != nil && p.have.Kind == network.RoCE; !p.hasAddress() && (!hasRoCE && !p.isNamed() && !p.runsProfile() || !upEthernet) {
				continue
			}
			own := network.Interface{Names: namesPattern(p), Persistence: p.have.Persistence, MTU: p.have.MTU, QoS: plainQoS(p.have.OwnQoS())}
			common, seen := all[p.have.Kind]
			if !seen {
				common = own
			}
			if common.Names != own.Names {
				common.Names = network.Names{}
			}
			if common.MTU != own.MTU {
				common.MTU = 0
			}
			if common.QoS != nil && (own.QoS == nil || !slices.Equal(qosFields(*common.QoS), qosFields(*own.QoS))) {
				common.QoS = nil
			}
			all[p.have.Kind] = common
		}
	}
	return all
}

// plainQoS drops pfc and ets, which qosFields cannot write.
func plainQoS(have *network.QoS) *network.QoS {
	if have == nil {
		return nil
	}
	qos := network.DefaultQoS(have.Mode)
	qos.DSCP, qos.Priority, qos.CNPDSCP, qos.CNPPriority = have.DSCP, have.Priority, have.CNPDSCP, have.CNPPriority
	qos.GlobalPause = have.GlobalPause
	return &qos
}

// interfacesUnder gives each port's interface in a pool with these patterns, and fails if that pool would change one.
func (n *node) interfacesUnder(all patterns, k *kind) (map[*port]network.Interface, error) {
	wants := map[*port]network.Interface{}
	for _, r := range n.rails {
		for i, p := range r.ports {
			want, managed := all[p.id().Kind]
			if want.ID = p.id(); p.hasAddress() && len(p.have.Addresses) == 1 {
				want.Addresses = p.have.Addresses
			}
			if err := want.UseSpectrumX(n.profile.selection); err != nil {
				return nil, err
			}
			if !managed && want.SpectrumX == nil || want.Kind == network.IPoIB && want.Addresses == nil {
				continue
			}
			want.Names = n.namesUnder(want.Names, k, r, i)
			routed := want
			routed.Gateway, routed.RouteTable = n.gateway(p), int64(tablesPerPort*(i+1)+k.index(r))
			if want.Kind == network.RoCE && want.Addresses != nil && routed.Gateway.IsValid() && n.checkInPlace(p, routed) == nil {
				want = routed
			} else if err := n.checkInPlace(p, want); err != nil {
				return nil, fmt.Errorf("%s: %w", p.function.Address, err)
			}
			wants[p] = want
		}
	}
	return wants, nil
}

func (n *node) gateway(p *port) netip.Addr {
	return n.observed.Status(p.id()).Gateway()
}

// checkInPlace fails unless the provider would plan no change for the interface, or only bring up an Ethernet port that is down.
func (n *node) checkInPlace(p *port, want network.Interface) error {
	if p.have == nil {
		return errors.New("it has no interface that can be read")
	}
	if err := errors.Join(want.Validate(), n.observed.CheckSession(want, n.session)); err != nil {
		return err
	}
	changes, err := n.observed.Diff(want, p.have)
	if changes = append(changes, n.observed.BootDiff(want)...); err != nil || len(changes) == 0 {
		return err
	}
	if p.isDownEthernet() && changes.Impact() == impact.None {
		return nil
	}
	return fmt.Errorf("a pool would change %s", changes)
}

// noteUnadopted names the addresses and gateways that the node's entry cannot hold.
func (n *node) noteUnadopted(wants map[*port]network.Interface) {
	for _, p := range n.ports() {
		switch {
		case !p.hasAddress():
		case len(p.have.Addresses) > 1:
			n.leaveOut("the addresses of %s, since a pool gives a port only one", p.function.Address)
		case n.gateway(p).IsValid() && !wants[p].Gateway.IsValid():
			n.leaveOut("the gateway of %s, which is not routed as a pool would route it", p.function.Address)
		}
	}
}

func (all patterns) fields() fields {
	var objects fields
	for _, kind := range []network.Kind{network.RoCE, network.IPoIB} {
		i, managed := all[kind]
		if !managed {
			continue
		}
		var object fields
		if i.MTU != 0 {
			object.add("mtu", i.MTU)
		}
		if cmp.Or(i.Persistence, network.Systemd) != network.Systemd {
			object.add("persistence", quote(string(i.Persistence)))
		}
		if i.QoS != nil {
			object.add("qos", qosFields(*i.QoS))
		}
		objects.add(objectOf[kind], object)
		if i.Names == stableNames {
			objects.add("stable_names", true)
		}
	}
	return objects
}

var objectOf = map[network.Kind]string{network.RoCE: "roce", network.IPoIB: "ipoib"}

// qosFields leaves out the defaults, as an import does.
func qosFields(qos network.QoS) fields {
	var all fields
	for _, row := range qos.WithoutDefaults() {
		if row.Text != "" && row.Type == network.String {
			all.add(row.Name, quote(row.Display))
		} else if row.Text != "" {
			all.add(row.Name, row.Text)
		}
	}
	return all
}
