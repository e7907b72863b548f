package pool

import (
	"fmt"
	"testing"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestStableNamesComeWithEthernetAndGoWithIt(t *testing.T) {
	r, host := oneHost(t, lab.HostSpec{LinkType: "ethernet"})
	names := func() string { return host.Run("echo $(ls /sys/class/net /sys/class/infiniband | grep _r)").Stdout }
	const all = "roce_r0 roce_r1 eth_r0 eth_r1\n"
	spec := twoRails("n1")
	spec.Nodes["n1"] = Node{RoCEAddresses: prefixes("rail0", "10.1.0.1/24")}
	r.apply(spec)

	spec.StableNames = true
	testkit.Equal(t, "impact", r.plan(spec).Nodes["n1"].Impact, impact.LinkFlap)
	testkit.Contains(t, fmt.Sprint(r.apply(spec)), "roce name: enp59s0f0np0 -> eth_r0")
	testkit.Equal(t, "names", names(), all)

	spec.LinkType = inventory.InfiniBand
	r.apply(spec)
	testkit.Equal(t, "names on InfiniBand", names(), "\n")

	spec.LinkType = inventory.Ethernet
	testkit.Contains(t, fmt.Sprint(r.apply(spec)), "roce rdma_device: none -> roce_r1")
	testkit.Equal(t, "names after a conversion", names(), all)

	spec.StableNames = false
	testkit.Contains(t, fmt.Sprint(r.apply(spec)), "eth_r0 and roce_r0 stay until the next boot", "eth_r1 and roce_r1 stay until the next boot")
}

func TestStableNamesOfPlanes(t *testing.T) {
	spec := twoRails("n1")
	spec.StableNames, spec.Ports, spec.Rails = true, layout(t, "2x400GbE"), spec.Rails[:1]
	var names []network.Names
	for _, p := range spec.listPorts(Node{}) {
		names = append(names, spec.ipInterface(p, inventory.Ethernet).Names)
	}
	testkit.Equal(t, "names", fmt.Sprint(names), "[{eth_r0_p0 roce_r0_p0} {eth_r0_p1 roce_r0_p1}]")
}
