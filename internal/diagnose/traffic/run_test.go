package traffic

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"testing"
	"time"

	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/os/netstack"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

// lineRate is the payload of 200 Gb/s at an RDMA MTU of 4096.
const lineRate = 196.07

func TestEveryToolPassesOverRoCE(t *testing.T) {
	b := roceBench(t, lab.HostSpec{})
	b.Tools, b.MinGbps = allTools, 190
	// An earlier address moves the server's GID away from the client's.
	b.shell(b.b, "ip addr flush dev "+port0+" scope global; ip addr add 10.9.0.2/24 dev "+port0+"; ip addr add 10.0.0.2/24 dev "+port0)
	b.Server.Address = netip.MustParseAddr("10.0.0.2")
	b.shell(b.a, "modprobe rdma_cm; d=/sys/kernel/config/rdma_cm/rocep59s0f0; mkdir $d; echo 106 >$d/ports/1/default_roce_tos; rmdir $d")
	port := func(address string, index int) Port {
		return Port{Interface: port0, Address: netip.MustParseAddr(address), MTU: 9000, RDMADevice: "rocep59s0f0", RDMAPort: 1, GIDIndex: index}
	}
	testkit.Equal(t, "result", b.passes(), Result{
		Client: port("10.0.0.1", 3), Server: port("10.0.0.2", 5),
		PingRTTMillis: 0.05, RPingRounds: 3, WriteGbps: lineRate, RDMAMTU: 4096, TrafficClass: 106, TCPGbps: 30,
	})
}

func TestTheDriversTrafficClassWins(t *testing.T) {
	b := roceBench(t, lab.HostSpec{Driver: "ofed"})
	b.Tools = []Tool{WriteBW}
	b.both("echo 162 >/sys/class/infiniband/mlx5_0/tc/1/traffic_class")
	b.fault(b.a, lab.CommandFault{Command: "ib_write_bw", Args: "--tclass=0", Action: lab.Fail})
	testkit.Equal(t, "traffic class", b.passes().TrafficClass, 162)
}

func TestIPv6OnAVLANOnABondIsFoundFromThePCIAddress(t *testing.T) {
	b := newBench(t, lab.HostSpec{LinkType: "ethernet"})
	for _, host := range []*lab.Host{b.a, b.b} {
		testkit.Must(t, host.Network().AddBond(netstack.Bond{Name: "bond7", Members: []string{port0, port1}, RDMAName: "mlx5_bond_0"}))
		testkit.Must(t, host.Network().AddVLAN("bond7.100", "bond7", 100))
	}
	b.both("ip link set bond7 up; ip link set bond7.100 up; ip addr add fd00::$n/64 dev bond7.100 nodad")
	b.Server.Function = pci.MustParse("3b:00.1")
	result := b.passes()
	testkit.Equal(t, "server", fmt.Sprintln(result.Server.Interface, result.Server.Address, result.Server.RDMADevice, result.RDMAMTU),
		"bond7.100 fd00::2 mlx5_bond_0 1024\n")
}

func TestRailsWithTheirOwnRoutingTables(t *testing.T) {
	b := newBench(t, lab.HostSpec{LinkType: "ethernet"})
	b.Tools = allTools
	b.both("d=" + port0 + `; ip link set $d mtu 4200 up; ip addr add 10.$n.0.1/31 dev $d
ip route add default via 10.$n.0.0 dev $d table 101; ip rule add from 10.$n.0.1 table 101`)
	testkit.Equal(t, "rate", b.passes().WriteGbps, lineRate)
}

func TestSoftRoCEOnAVLAN(t *testing.T) {
	b := newBench(t, lab.HostSpec{})
	for _, host := range []*lab.Host{b.a, b.b} {
		testkit.Must(t, host.Network().Run("rdma", "link", "add", "rxe0", "type", "rxe", "netdev", "eno1"))
	}
	b.both(`ip link add link eno1 name eno1.7 type vlan id 7
ip link set eno1.7 up; ip addr add 10.7.0.$n/24 dev eno1.7`)
	b.Client.Interface, b.Server.Interface = "eno1.7", "eno1.7"
	result := b.passes()
	testkit.Equal(t, "device and RDMA MTU", fmt.Sprintln(result.Client.RDMADevice, result.RDMAMTU), "rxe0 1024\n")
}

func TestInfiniBand(t *testing.T) {
	b := newBench(t, lab.HostSpec{})
	b.Tools = []Tool{WriteBW}
	testkit.Equal(t, "rate without IPoIB", b.passes().WriteGbps, lineRate)

	b.both("ip link set ibp59s0f0 up; ip addr add 10.0.0.$n/24 dev ibp59s0f0")
	b.Tools = []Tool{Ping, RPing, WriteBW}
	testkit.Equal(t, "client", b.passes().Client, Port{
		Interface: "ibp59s0f0", Address: netip.MustParseAddr("10.0.0.1"), MTU: 2044, InfiniBand: true, RDMADevice: "ibp59s0f0", RDMAPort: 1,
	})
}

func TestFailuresNameTheirCause(t *testing.T) {
	const unrouted = "ip addr flush dev " + port0 + " scope global; ip addr add 10.1.0.2/24 dev " + port0
	oneWay := func(tool Tool) func(*bench) {
		return func(b *bench) {
			b.Tools = []Tool{tool}
			b.shell(b.b, unrouted)
			b.shell(b.a, "ip route add 10.1.0.0/24 via 10.0.0.254")
		}
	}
	for want, arrange := range map[string]func(*bench){
		"the MTU is 9000 on the client and 1500 on the server": func(b *bench) { b.shell(b.b, "ip link set "+port0+" mtu 1500") },
		"a switch port on the way has a smaller MTU": func(b *bench) {
			b.fault(b.a, lab.CommandFault{Command: "ping", Args: "-M do -s 8972", Action: lab.Fail, Output: "50 packets transmitted, 0 received"})
		},
		"the link is down: " + port0 + " has no carrier": func(b *bench) { testkit.Must(b.t, b.b.Network().SetCable(card, false)) },
		"not even a small packet is answered":            oneWay(Ping),
		"the switches' BGP sessions are established":     oneWay(Ping),
		"Likely cause: there is no RDMA path":            oneWay(RPing),
		"the client cannot reach the server over TCP":    oneWay(IPerf),
		"Raise the memlock limit": func(b *bench) {
			b.fault(b.b, lab.CommandFault{Command: "ib_write_bw", Args: "-d", Action: lab.Fail, Output: "Couldn't allocate MR"})
		},
		"the client did not finish": func(b *bench) {
			b.fault(b.a, lab.CommandFault{Command: "ib_write_bw", Args: "-d", Action: lab.Fail, After: true})
		},
		"it measured 196.07 Gb/s, below min_gbps = 380": func(b *bench) { b.MinGbps = 380 },
		"it measured 30 Gb/s, below min_gbps = 40":      func(b *bench) { b.Tools, b.MinGbps = []Tool{IPerf}, 40 },
		"install the package perftest":                  func(b *bench) { b.shell(b.b, "rm /usr/bin/ib_write_bw") },
		"there is no interface eth9":                    func(b *bench) { b.Server.Interface = "eth9" },
		"there is no ConnectX adapter at 0000:99:00.0":  func(b *bench) { b.Server.Function = pci.MustParse("99:00.0") },
		"does not have the address 10.0.0.9":            func(b *bench) { b.Server.Address = netip.MustParseAddr("10.0.0.9") },
		"a test needs two interfaces":                   func(b *bench) { b.Server, b.Server.Interface = b.Client, port0 },
		"eno1 has no RDMA device":                       func(b *bench) { b.Client.Interface, b.Server.Interface = "eno1", "eno1" },
	} {
		t.Run(want, func(t *testing.T) {
			b := roceBench(t, lab.HostSpec{})
			arrange(b)
			b.fails(want)
		})
	}
}

func TestTheNVSwitchAdapterIsRefusedByAddressAndByName(t *testing.T) {
	b := newBench(t, lab.HostSpec{Model: "hgx-b200"})
	b.Client.Function, b.Server.Function = pci.MustParse("18:00.0"), pci.MustParse("05:00.3")
	b.fails("is the NVSwitch management adapter")
	b.Server.Interface = "ibp5s0f3"
	testkit.FailsWith(t, b.Preflight(t.Context(), b.Server, false), "is the NVSwitch management adapter")
}

func TestALinkThatComesUpLateIsWaitedFor(t *testing.T) {
	b := roceBench(t, lab.HostSpec{})
	b.Settle = 10 * time.Minute
	testkit.Must(t, b.b.Network().SetCable(card, false))
	b.fault(b.b, lab.CommandFault{Command: "grep", Args: "dev_port", Skip: 1, Call: func() { _ = b.b.Network().SetCable(card, true) }})
	testkit.Equal(t, "rate", b.passes().WriteGbps, lineRate)
}

func TestAnRPingServerThatListensLateIsWaitedFor(t *testing.T) {
	b := roceBench(t, lab.HostSpec{})
	b.Tools = []Tool{RPing}
	b.fault(b.b, lab.CommandFault{Command: "rping", Action: lab.Hang})
	b.fault(b.a, lab.CommandFault{Command: "rping", After: true, Times: 1, Call: func() { _ = b.b.SetFaults(lab.Faults{}) }})
	testkit.Equal(t, "rounds", b.passes().RPingRounds, 3)
}

func TestInterruptionLeavesNothingRunning(t *testing.T) {
	for _, tool := range []Tool{RPing, WriteBW, IPerf} {
		t.Run(string(tool), func(t *testing.T) {
			b := roceBench(t, lab.HostSpec{})
			b.Tools = []Tool{tool}
			ctx, cancel := context.WithCancel(t.Context())
			b.fault(b.a, lab.CommandFault{Command: string(tool), Args: "-p", Action: lab.Hang, Call: cancel})
			if _, err := b.Run(ctx); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want a cancellation", err)
			}
			b.expectClean()
			b.fault(b.a)
			b.passes()
		})
	}
}

func TestALostConnectionLeavesNothingRunning(t *testing.T) {
	b := roceBench(t, lab.HostSpec{})
	b.Tools = []Tool{WriteBW}
	b.fault(b.b, lab.CommandFault{Command: "ss", Skip: 1, Times: 1, Action: lab.Drop})
	b.fails("start ib_write_bw")
}

func TestAStrangersServerIsLeftAlone(t *testing.T) {
	b := roceBench(t, lab.HostSpec{})
	b.Tools = []Tool{IPerf}
	// The stranger takes the very port that the test is about to look at.
	var taken sync.Once
	b.Server.Host = watchedHost{b.Server.Host, func(port string) {
		taken.Do(func() {
			b.shell(b.b, "iperf3 -s -1 -p "+port+" >/dev/null 2>&1 &")
			testkit.Eventually(t, "the stranger listens", func() bool { return len(b.b.TrafficServers()) == 1 })
		})
	}}
	_, err := b.Run(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, "servers", len(b.b.TrafficServers()), 1)
}

func TestTestsTakeTurnsOnAPortEvenWithOneSession(t *testing.T) {
	b := roceBench(t, lab.HostSpec{MaxSessions: 1})
	b.Tools, b.Duration, b.MinGbps = []Tool{WriteBW}, 20*time.Second, lineRate
	reverse := b.Test
	reverse.Client, reverse.Server = b.Server, b.Client
	var group sync.WaitGroup
	for _, test := range []Test{b.Test, reverse, b.Test} {
		group.Go(func() {
			if _, err := test.Run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	b.expectClean()
}
