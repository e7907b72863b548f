package network

import (
	"slices"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

const railNames = " name=eth_r0 rdma_device=roce_r0"

func TestNamesHoldWithEachManager(t *testing.T) {
	for name, manager := range map[string]lab.HostSpec{
		"systemd":        {NetworkManager: lab.ManagerNetworkd},
		"networkmanager": {NetworkManager: lab.ManagerNetworkManager},
	} {
		t.Run(name, func(t *testing.T) {
			manager.LinkType, manager.MaxVFs = "ethernet", 2
			n, persistence := newNode(t, manager), " persistence="+name
			vfs := n.create("kind=vfs num_vfs=2", impact.LinkFlap)
			n.create(railSettings+persistence, impact.LinkFlap)
			vlan := n.create(vlanSettings+persistence, impact.LinkFlap)
			storage := n.create("vlan=200 name=storage addresses=10.77.2.1/24"+persistence, impact.LinkFlap)

			port := n.want(railSettings + persistence + railNames)
			testkit.Equal(t, "changes", n.diff(port).String(),
				"name enp59s0f0np0 -> eth_r0 (also renames enp59s0f0.100 to eth_r0.100); rdma_device rocep59s0f0 -> roce_r0")
			testkit.FailsWith(t, n.apply(port, impact.None), "link_flap")
			n.create(railSettings+persistence+railNames, impact.LinkFlap)
			expect := func() {
				state := n.observe(port)
				n.must(state.Verify(vlan))
				testkit.Equal(t, "children", state.Status(vlan.ID).Name+" "+state.Status(storage.ID).Name, "eth_r0.100 storage")
				testkit.Equal(t, "interfaces of the port", n.sh("echo $(ls /sys/bus/pci/devices/"+card+"/net)"), "eth_r0")
			}
			expect()
			n.survives(port, vlan, storage, vfs)
			expect()

			unnamed := n.want(railSettings + persistence)
			testkit.Equal(t, "live changes without the names", n.diff(unnamed).String(), "")
			testkit.Contains(t, n.observe(port).BootDiff(unnamed).String(), "the names eth_r0 and roce_r0 stay until the next boot")
			n.create(railSettings+persistence, impact.None)
			n.survives(unnamed, vlan, storage)
			testkit.Equal(t, "name after a boot", n.observe(port).Status(port.ID).Name, "enp59s0f0np0")
		})
	}
}

func TestARenameThatNeedsTheLinkDownLosesNothing(t *testing.T) {
	n := newNode(t, lab.HostSpec{LinkType: "ethernet"})
	n.create(railSettings, impact.LinkFlap)
	n.create("vlan=100 name=storage addresses=10.77.1.1/24,fd77:1::1/64 route_table=102", impact.None)
	n.sh("ip route add 10.9.0.0/16 via 10.77.0.0 src 10.77.0.1 metric 7; ip route add fd99::/64 via fd77:1::9")
	const show = "{ ip route show table all; ip -o addr show | grep -o 'inet[^ ]* [^ ]*'; ip rule; } | sort"
	before := n.sh(show)
	// This is how a kernel before 6.2 answers while the link is up.
	n.must(n.SetFaults(lab.Faults{Commands: []lab.CommandFault{{Command: "ip", Args: " name eth_r0", Action: lab.Fail, Times: 1}}}))
	n.ResetStats()
	n.create(railSettings+railNames, impact.LinkFlap)
	testkit.Equal(t, "the link went down", len(n.Stats().RemovedAddresses) > 0, true)
	testkit.Equal(t, "addresses, routes and rules", sortedLines(strings.ReplaceAll(n.sh(show), "eth_r0", "enp59s0f0np0")), sortedLines(before))
}

func sortedLines(text string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(text, "\n")), "\n")
}

func TestAFailedChangeTakesTheNamesBack(t *testing.T) {
	n := newNode(t, lab.HostSpec{LinkType: "ethernet"})
	before := n.create("addresses=10.77.0.1/31", impact.None)
	n.must(n.SetFaults(lab.Faults{Commands: []lab.CommandFault{{Command: "ip", Args: "-6 rule add", Action: lab.Fail}}}))
	testkit.FailsWith(t, n.apply(n.want(railSettings+railNames+" qos=lossless"), impact.LinkFlap), "were rolled back")
	state := n.observe(before)
	n.must(state.Verify(before))
	testkit.Equal(t, "names", state.Status(before.ID).Name+" "+state.Status(before.ID).RDMADevice, "enp59s0f0np0 rocep59s0f0")
}

func TestNamesOnInfiniBand(t *testing.T) {
	n := newNode(t, lab.HostSpec{})
	child := n.create("kind=ipoib pkey=0x8001 addresses=10.77.1.1/24", impact.None)
	port := n.create("kind=ipoib name=ib_r0 rdma_device=rail0 addresses=10.77.0.1/24", impact.LinkFlap)
	testkit.Equal(t, "the child", n.observe(child).Status(child.ID).Name, "ib_r0.8001")
	// The port may keep its names when it is converted.
	n.stage(n.want("name=ib_r0 rdma_device=rail0"))
	n.survives(port, child)
	n.sh("mstfwreset -d " + card + " -l 3 -y reset")
	n.Settle()
	n.must(n.observe(port).Verify(port))
}

func TestNamesWithSoftRoCE(t *testing.T) {
	n := newNode(t, lab.HostSpec{SpareNIC: true})
	const spare = "device=eth1 soft_roce=true addresses=10.77.0.1/24"
	n.create(spare, impact.None)
	named := n.create(spare+railNames, impact.LinkFlap)
	n.survives(named)
	testkit.Contains(t, n.sh("rdma link"), "link roce_r0/1 ")
	testkit.Equal(t, "without the names", n.diff(n.want(spare)).String(), "rdma_device roce_r0 -> rxe_eth1")
	n.destroy(named)
	testkit.Equal(t, "the Soft-RoCE device is left", strings.Contains(n.sh("rdma link"), "roce_r0"), false)
}

func TestNamesThatAreRefused(t *testing.T) {
	n := newNode(t, lab.HostSpec{LinkType: "ethernet", NetworkManager: lab.ManagerNetworkd})
	refused := func(settings, cause string) {
		t.Helper()
		want, err := Decode("device=" + card + " " + settings)
		if err == nil {
			_, err = n.observe(want).Diff(want, nil)
		}
		testkit.FailsWith(t, err, cause)
	}
	refused("name=ethernet_rail_00", "has 16 characters")
	refused("name=a/b", "not an interface name")
	refused("rdma_device=a,b", "not an RDMA device's name")
	refused("rdma_device=smi0", "subnet management")
	refused("name=enp59s0f1np1", "another interface has the name enp59s0f1np1")
	refused("rdma_device=rocep59s0f1", "another RDMA device has the name rocep59s0f1")
	n.sh("ip link property add dev enp59s0f1np1 altname ens1f1")
	refused("name=ens1f1", "another interface has the name ens1f1")

	other := n.want("device=0000:3b:00.1 name=eth_r1 rdma_device=roce_r1")
	n.stage(other)
	refused("name=eth_r1", "gives the name eth_r1 to 0000:3b:00.1")
	refused("rdma_device=roce_r1", "gives the name roce_r1")
	testkit.FailsWith(t, n.want("name=eth_r1").Clash(other), "both named eth_r1")
	testkit.FailsWith(t, n.want("rdma_device=roce_r1").Clash(other), "both name their RDMA device roce_r1")

	netplan := func(name string) {
		n.sh("mkdir -p /etc/netplan; printf 'network:\\n  ethernets:\\n    " + name + ":\\n      dhcp4: true\\n' >/etc/netplan/60-site.yaml")
	}
	netplan("eth_r0")
	refused(railNames, "60-site.yaml (netplan) also configures eth_r0")
	n.sh("rm /etc/netplan/60-site.yaml")
	n.create(railNames, impact.None)
	// At boot the port has that name until it is renamed.
	netplan("enp59s0f0np0")
	refused(railNames, "60-site.yaml")
}

func TestARenameThatOthersWouldNotFollowIsRefused(t *testing.T) {
	n := newNode(t, lab.HostSpec{LinkType: "ethernet", SpareNIC: true})
	n.sh("ip link add br0 type bridge; ip link set " + cardName + " master br0")
	n.refuses("name=eth_r0", "name: "+cardName+" is a member of a bridge")
	n.create("rdma_device=roce_r0 name="+cardName, impact.LinkFlap)
	n.sh("ip link set " + cardName + " nomaster")

	// A VLAN of ours would be renamed along with its port.
	vlan := n.create("vlan=100", impact.None)
	n.sh("ip link set enp59s0f0.100 master br0")
	n.refuses("name=eth_r0", "name: enp59s0f0.100 is a member of a bridge")
	n.sh("ip link set enp59s0f0.100 nomaster")
	n.must(Remove(t.Context(), n.client, vlan, Options{Ceiling: impact.LinkFlap}))

	n.create("device="+cardName+" vlan=200", impact.None)
	n.refuses("name=eth_r0", "/vlan200.sh finds the port by its name "+cardName, "pci_address")

	// Going back to the name at boot is a rename too.
	n.create("device=eth1 soft_roce=true name=eth_r1", impact.LinkFlap)
	n.sh("ip link set eth_r1 master br0")
	n.refuses("device=eth1 soft_roce=true name=eth1", "name: eth_r1 is a member of a bridge")
}

func TestARenameLeavesADriftedSiblingAlone(t *testing.T) {
	n := newNode(t, lab.HostSpec{LinkType: "ethernet"})
	n.create(railSettings, impact.LinkFlap)
	vlan := n.create("vlan=100 name=storage addresses=10.77.1.1/24", impact.None)
	n.sh("ip addr del 10.77.1.1/24 dev storage")
	port := n.create(railSettings+railNames, impact.LinkFlap)
	n.Settle()
	testkit.Equal(t, "the drift was undone", strings.Contains(n.sh("ip addr show dev storage"), "10.77.1.1"), false)
	n.survives(port, vlan)
}

func TestNamesThatAreTakenAtBootCostNoAddress(t *testing.T) {
	n := newNode(t, lab.HostSpec{LinkType: "ethernet"})
	n.create("addresses=10.77.0.1/24"+railNames, impact.LinkFlap)
	n.create("vlan=100 name=storage addresses=10.77.1.1/24", impact.None)
	n.sh("ip link del storage; ip link add storage type bridge; ip addr del 10.77.0.1/24 dev eth_r0")
	n.sh("rm /etc/udev/rules.d/90-connectx-interface.rules; ip link set eth_r0 name rail; ip link add eth_r0 type bridge")
	n.sh("rdma dev set roce_r0 name other; rdma dev set rocep59s0f1 name roce_r0; sh /etc/connectx/start.sh " + card + " || :")
	testkit.Contains(t, n.sh("ip addr show dev rail"), "10.77.0.1/24")
	testkit.Contains(t, n.sh("ip addr show dev rail.100"), "10.77.1.1/24")
}

func TestTheCarrierFileKeepsTheNameAtBoot(t *testing.T) {
	n := newNode(t, lab.HostSpec{LinkType: "ethernet", NetworkManager: lab.ManagerNetworkManager})
	for _, address := range []string{"10.77.0.1/24", "10.77.0.2/24"} {
		n.create("persistence=networkmanager name=eth_r0 addresses="+address, impact.LinkFlap)
	}
	testkit.Contains(t, n.sh("cat /etc/NetworkManager/conf.d/*-carrier.conf"), "=interface-name:"+cardName+",interface-name:eth_r0")
}

func TestNamesOnARealKernel(t *testing.T) {
	g := newGuest(t)
	const show = `{ ip route show table all; ip -o addr show scope global | awk '{print $2, $4}'; } | grep -v 'table local'`
	g.must(Apply(t.Context(), g, wanted(t, railSettings), Options{Ceiling: impact.LinkFlap}))
	g.sh("ip route add 10.9.0.0/16 via 10.77.0.0 src 10.77.0.1 mtu 1400 proto static; ip route add fd99::/64 via fd77::9 pref high")
	before := g.sh(show)

	named := wanted(t, railSettings+" name=eth_r0")
	g.sh("ip rule add oif rail0 table 7")
	_, err := g.observe().Diff(named, nil)
	testkit.FailsWith(t, err, "a routing rule names rail0")
	g.sh("ip rule del oif rail0 table 7")

	// The guest's /sys is made by hand.
	g.sh("ip link add link rail0 name site0 type macvlan; mkdir -p /sys/class/net/rail0/upper_site0")
	_, err = g.observe().Diff(named, nil)
	testkit.FailsWith(t, err, "site0 is built on rail0")
	g.sh("ip link del site0; rmdir /sys/class/net/rail0/upper_site0 /sys/class/net/rail0")

	// The way for kernels before 6.2 works on any.
	g.sh("ip route add 10.8.0.0/16 nexthop via 10.77.0.0 dev rail0 nexthop via inet6 fd77::9 dev rail0")
	testkit.Contains(t, g.sh(engine()+"(rename_while_down rail0 eth_r0) 2>&1 || :"), "rail0 would lose its route to 10.8.0.0/16")
	g.sh("ip route del 10.8.0.0/16")
	g.sh(engine() + "rename_while_down rail0 eth_r0")
	testkit.Equal(t, "addresses and routes", sortedLines(strings.ReplaceAll(g.sh(show), "eth_r0", "rail0")), sortedLines(before))

	g.sh("ip addr add fd88::1/64 dev eth_r0 nodad noprefixroute; ip neigh add 10.77.0.0 lladdr 02:00:00:00:00:09 dev eth_r0")
	g.sh(engine() + "rename_while_down eth_r0 rail0")
	testkit.Contains(t, g.sh("ip addr show dev rail0"), "fd88::1/64 scope global nodad noprefixroute")
	testkit.Contains(t, g.sh("ip neigh show dev rail0"), "02:00:00:00:00:09 PERMANENT")
}
