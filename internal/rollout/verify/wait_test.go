package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflogtest"

	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/testing/labtest"
	"terraform.local/fabric/connectx/internal/testing/testkit"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

const (
	netdev = "enp24s0np0"
	// once allows one look.
	once = time.Nanosecond
)

var (
	rail0, rail1 = pci.MustParse("18:00.0"), pci.MustParse("40:00.0")
	onRail0      = []Port{{Address: rail0}}
)

// bench is a host whose rail 0 is on the first half of the leaf's first cage.
type bench struct {
	*lab.Fleet
	t      *testing.T
	host   *lab.Host
	runner ssh.Runner
	// beforeLook, if set, runs with the number of each look, from 1.
	beforeLook func(n int)
	looks      int
}

func newBench(t *testing.T, host, model string) *bench {
	t.Helper()
	t.Parallel()
	spec, err := lab.Parse(fmt.Appendf(nil, `
hosts: [{name: node, %s}]
switches: [{name: leaf, model: %s}]
cables: [{from: {host: node, rails: [0]}, to: {switch: leaf}}]`, host, model))
	testkit.Must(t, err)
	fleet := labtest.Start(t, spec)
	pool := ssh.NewPool()
	t.Cleanup(pool.Close)
	runner := pool.Host("node", "", ssh.Options{ConfigFile: fleet.SSHConfigFile, DisableAgent: true})
	return &bench{Fleet: fleet, t: t, host: fleet.Host("node"), runner: runner}
}

func ethernetBench(t *testing.T, host string) *bench {
	t.Helper()
	b := newBench(t, "link_type: ethernet, "+host, "SN5600")
	b.console("ip link set " + netdev + " up")
	b.switchPort(switching.Port{})
	return b
}

func (b *bench) Run(ctx context.Context, script ssh.Script) (ssh.Result, error) {
	if script.Writes != (script.Name == "ping the gateways") {
		b.t.Errorf("%q has Writes = %t, which is for what sends traffic", script.Name, script.Writes)
	}
	if script.Name == "read the adapters" && b.beforeLook != nil {
		b.looks++
		b.beforeLook(b.looks)
	}
	return b.runner.Run(ctx, script)
}

func (b *bench) console(script string) {
	b.t.Helper()
	if result := b.host.Run("set -e; " + script); result.ExitCode != 0 {
		b.t.Fatalf("%s: %+v", script, result)
	}
}

func (b *bench) switchPort(port switching.Port) {
	b.t.Helper()
	testkit.Must(b.t, b.Switch("leaf").Hardware().Apply(switching.Config{
		Splits: map[string]switching.Split{"swp1": {Ways: 2}}, Ports: map[string]switching.Port{"swp1s0": port, "swp1s1": {}},
	}))
}

func (b *bench) look(spec Spec, targets []Port) error {
	spec.Timeout = once
	return Wait(b.t.Context(), b, spec, targets)
}

func TestEthernetLinks(t *testing.T) {
	b := ethernetBench(t, "")
	testkit.Must(t, b.look(Spec{LinkUp: true, MinSpeedGbps: 400}, onRail0))
	b.switchPort(switching.Port{Gbps: 200, Lanes: 2})
	testkit.FailsWith(t, b.look(Spec{MinSpeedGbps: 400}, onRail0), "runs at 200 Gb/s, below 400")

	b.switchPort(switching.Port{Down: true})
	err := b.look(Spec{LinkUp: true, Ports: []pci.Address{rail1, pci.MustParse("77:00.0"), rail0}}, nil)
	testkit.FailsWith(t, err, "\n  0000:18:00.0 (enp24s0np0): no carrier; ", "\n  0000:40:00.0 (enp64s0np0): the interface is down; ",
		"\n  0000:77:00.0: there is no ConnectX adapter")
	if lines := strings.Count(err.Error(), "\n"); lines != 3 {
		t.Errorf("%d lines for 3 ports: %v", lines, err)
	}

	b.console("ip link set enp64s0np0 up")
	testkit.Must(t, b.look(Spec{LinkUp: true, Ports: []pci.Address{rail1}}, onRail0))
	named := func(name string) []Port {
		return []Port{{Interfaces: []network.Interface{{ID: network.ID{Device: network.ByName(name), Kind: network.RoCE}}}}}
	}
	testkit.Must(t, b.look(Spec{LinkUp: true}, named("enp64s0np0")))
	testkit.FailsWith(t, b.look(Spec{LinkUp: true}, named("bond9")), "bond9: there is no interface")
}

func TestInfiniBandLinks(t *testing.T) {
	b := newBench(t, "link_type: infiniband", "QM9700")
	testkit.Must(t, b.look(Spec{LinkUp: true, MinSpeedGbps: 400}, onRail0))
	testkit.FailsWith(t, b.look(Spec{MinSpeedGbps: 800}, onRail0), "runs at 400 Gb/s")
	testkit.FailsWith(t, Wait(t.Context(), b, Spec{Peers: map[pci.Address]Peer{rail0: {SystemName: "leaf"}}}, nil), "cannot pass", "has no LLDP")
	b.Network().SetSubnetManager(false)
	testkit.FailsWith(t, b.look(Spec{LinkUp: true}, onRail0), "in Init", "no subnet manager")
	testkit.Must(t, b.Unplug(lab.CableEnd{Switch: "leaf"}))
	testkit.FailsWith(t, b.look(Spec{LinkUp: true}, onRail0), "no InfiniBand link")
}

func TestGateways(t *testing.T) {
	b := ethernetBench(t, "")
	b.console("ip link set enp64s0np0 up; ip addr add 10.0.0.1/24 dev " + netdev + "; ip addr add 10.1.0.1/31 dev " + netdev)
	want := network.Interface{
		ID:        network.ID{Device: network.ByPCI(rail0), Kind: network.RoCE},
		Addresses: []netip.Prefix{netip.MustParsePrefix("10.0.0.1/24"), netip.MustParsePrefix("10.1.0.1/31")},
		Routes:    []network.Route{{To: netip.MustParsePrefix("10.2.0.0/16"), Via: netip.MustParseAddr("10.1.0.0")}},
	}
	targets := []Port{{rail0, []network.Interface{want}}, {Address: rail1}}
	testkit.FailsWith(t, b.look(Spec{PingGateway: true}, targets), "10.1.0.0 does not answer a ping from 10.1.0.1 on "+netdev)
	b.switchPort(switching.Port{Addresses: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/31")}})
	testkit.Must(t, b.look(Spec{PingGateway: true}, targets))
	if got := b.host.Commands("ping")[1].String(); !strings.HasSuffix(got, "-I "+netdev+" -I 10.1.0.1 10.1.0.0") {
		t.Errorf("the ping was %s", got)
	}

	targets[0].Interfaces[0].VLAN = 100
	testkit.FailsWith(t, b.look(Spec{PingGateway: true}, targets), "vlan100 does not exist")
	testkit.FailsWith(t, b.look(Spec{PingGateway: true}, targets[1:]), "0000:40:00.0: there is no gateway to ping")
	testkit.FailsWith(t, b.look(Spec{LinkUp: true}, nil), "no port to check")
}

func TestMissingTools(t *testing.T) {
	b := ethernetBench(t, "without: [lldpctl, ping]")
	peers := Spec{Peers: map[pci.Address]Peer{rail0: {SystemName: "leaf"}}}
	testkit.FailsWith(t, Wait(t.Context(), b, peers, nil), "cannot pass", "lldpd is not installed")
	testkit.FailsWith(t, Preflight(t.Context(), b, peers), "lldpd is not installed")
	testkit.FailsWith(t, Preflight(t.Context(), b, Spec{PingGateway: true}), "ping is not installed")
	testkit.Must(t, Preflight(t.Context(), b, Spec{LinkUp: true}))
}

func TestPeers(t *testing.T) {
	b := ethernetBench(t, "")
	expecting := func(peer Peer) Spec { return Spec{Peers: map[pci.Address]Peer{rail0: peer}} }
	testkit.Must(t, Preflight(t.Context(), b, Spec{PingGateway: true, Peers: expecting(Peer{}).Peers}))
	testkit.Must(t, b.look(expecting(Peer{SystemName: "Leaf.example"}), nil))
	testkit.FailsWith(t, b.look(expecting(Peer{SystemName: "spine", Port: "swp1s0"}), nil), `the peer is "leaf" port "swp1s0", not "spine" port "swp1s0"`)
	b.console("ip link set enp64s0np0 up")
	testkit.FailsWith(t, b.look(Spec{Peers: map[pci.Address]Peer{rail1: {SystemName: "leaf"}}}, nil), "no LLDP neighbour")
	testkit.Must(t, b.host.SetFaults(lab.Faults{Commands: []lab.CommandFault{
		{Command: "lldpctl", Action: lab.Fail, Output: "[WARN/control] unable to connect to socket /run/lldpd.socket"},
	}}))
	testkit.FailsWith(t, b.look(expecting(Peer{SystemName: "leaf"}), nil), "did not pass", "lldpd is not running")
}

func TestReplugDuringTheWait(t *testing.T) {
	b := ethernetBench(t, "")
	b.beforeLook = func(n int) {
		switch n {
		case 3:
			testkit.Must(t, b.Unplug(lab.CableEnd{Switch: "leaf"}))
		case 4:
			b.host.Stop()
		case 5:
			testkit.Must(t, b.host.Resume())
			testkit.Must(t, b.Plug(lab.CableSpec{From: lab.CableEnd{Host: "node", PCI: "18:00.0"}, To: lab.CableEnd{Switch: "leaf", Branch: 2}}))
		}
	}
	var log bytes.Buffer
	spec := Spec{LinkUp: true, Peers: map[pci.Address]Peer{rail0: {SystemName: "leaf", Port: "swp1s1"}}, Timeout: time.Minute}
	testkit.Must(t, Wait(tflogtest.RootLogger(t.Context(), &log), b, spec, onRail0))
	for _, text := range []string{"the peer is", "no carrier", "Cannot read the ports", "A port has passed"} {
		if count := strings.Count(log.String(), text); count != 1 {
			t.Errorf("%q was logged %d times", text, count)
		}
	}
}

func TestInterruptionKeepsTheCause(t *testing.T) {
	b := ethernetBench(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b.beforeLook = func(n int) {
		if n == 2 {
			cancel()
		}
	}
	err := Wait(ctx, b, Spec{LinkUp: true, Timeout: time.Hour}, []Port{{Address: rail1}})
	testkit.FailsWith(t, err, "stopped waiting", "the interface is down")
	if !errors.Is(err, context.Canceled) {
		t.Errorf("%v is no cancellation", err)
	}
}
