package pool

import (
	"fmt"
	"net/netip"
	"testing"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/hardware/spectrumx"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/nic/nvconfig"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/rollout/verify"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func profile(t *testing.T, multiplane string, planes int) Ports {
	t.Helper()
	selection, err := spectrumx.Select("2.2", multiplane, planes, "")
	testkit.Must(t, err)
	return Ports{SpectrumX: selection}
}

// oneRail is a pool of the node n1, which it may power-cycle.
func oneRail(ports Ports, node Node) Spec {
	return Spec{
		Name: "pod", Rails: []Rail{{"rail0", pci.MustParse(first), 0}}, Ports: ports, Nodes: map[string]Node{"n1": node},
		Rollout: Rollout{Methods: []string{rollout.StepReboot, rollout.StepPowerCycle}},
	}
}

func spectrumXHost(card string) lab.HostSpec {
	return lab.HostSpec{Name: "n1", Card: card, Tool: "mlxconfig", ToolVersion: "4.33.0", BMC: &lab.BMCSpec{}, SpectrumXDaemon: true}
}

func twoPlanes() Node {
	return Node{
		RoCEAddresses: prefixes("rail0", "10.1.0.0/31"), RoCEGateways: map[string]netip.Addr{"rail0": netip.MustParseAddr("10.1.0.1")},
		SwitchPorts: map[string]SwitchPort{"rail0_p1": {"leaf1", "swp1s0"}, "rail0_p2": {"leaf2", "swp1s0"}},
	}
}

func TestAPoolGoesThroughTheMultiplaneModesAndBack(t *testing.T) {
	testkit.Thorough(t)
	t.Parallel()
	r := newRig(t, lab.Spec{
		Hosts: []lab.HostSpec{spectrumXHost(nvconfig.CX8C8180)}, Switches: []lab.SwitchSpec{{Name: "leaf1", Model: "SN5600"}, {Name: "leaf2", Model: "SN5600"}},
		Cables: []lab.CableSpec{
			{From: lab.CableEnd{Host: "n1", PCI: first}, To: lab.CableEnd{Switch: "leaf1"}},
			{From: lab.CableEnd{Host: "n1", PCI: second}, To: lab.CableEnd{Switch: "leaf2"}},
		},
	})
	for _, leaf := range r.Switches() {
		testkit.Must(t, leaf.NVUE().OtherApplies(`{"interface":{"swp1":{"type":"swp","link":{"breakout":{"2x":{}}}},"swp1s0-1":{"type":"swp"}},"qos":{"roce":{"enable":"on","mode":"lossless"}}}`))
	}
	host := r.Host("n1")
	spec := oneRail(profile(t, "hwplb", 2), twoPlanes())
	spec.StableNames, spec.SwitchPort = true, fabric.Settings{fabric.State: fabric.Up}
	spec.Verify = &verify.Spec{LinkUp: true, MinSpeedGbps: 400, PingGateway: true, Timeout: verify.DefaultTimeout}
	summary := r.apply(spec)
	testkit.Contains(t, summary.Pending["n1 rail0_p1"], "NUM_OF_PLANES_P1: 4 -> 2", "FLEX_PARSER_PROFILE_ENABLE: 0 -> 10", "ROCE_RTT_RESP_DSCP_P1: 0 -> 48")
	testkit.Contains(t, summary.Pending["n1 rail0_p[1-2] switch"], "addresses: (unset) -> as in nodes")
	testkit.Contains(t, summary.Pending["n1 rail0_p1"], "spectrum_x.slot0.00_bandwidth: unknown -> 400")
	testkit.Equal(t, "daemons", len(host.Commands("doca_spcx_cc")), 1)
	testkit.Equal(t, "the second plane's gap", host.InterPacketGap(second), 25)
	testkit.Equal(t, "steps", summary.Steps, []string{rollout.StepPowerCycle})
	testkit.Equal(t, "RDMA devices", host.Run("ls /sys/class/infiniband").Stdout, "roce_r0\n")
	testkit.Equal(t, "the second plane's speed", host.Run("cat /sys/class/net/eth_r0_p1/speed").Stdout, "400000\n")

	software := twoPlanes()
	software.RoCEAddresses["rail0_p2"], software.RoCEGateways["rail0_p2"] = netip.MustParsePrefix("10.2.0.0/31"), netip.MustParseAddr("10.2.0.1")
	spec.Ports, spec.Nodes["n1"] = profile(t, "swplb", 2), software
	testkit.Contains(t, r.apply(spec).Pending["n1 rail0_p1"], "FLEX_PARSER_PROFILE_ENABLE: 10 -> 0", "MULTIPATH_DSCP: hidden -> ")
	testkit.Equal(t, "RDMA devices", host.Run("ls /sys/class/infiniband").Stdout, "roce_r0_p0\nroce_r0_p1\n")

	spec.Ports, spec.Nodes["n1"] = profile(t, "hwplb", 2), twoPlanes()
	r.apply(spec)
	spec.Ports, spec.Nodes["n1"] = profile(t, "uniplane", 2), software
	r.apply(spec)

	software.LinkType = inventory.InfiniBand
	spec.Nodes["n1"], spec.Verify = software, &verify.Spec{}
	r.apply(spec)
	for name, original := range map[string]int64{"NUM_OF_PF": 1, "NUM_OF_PLANES_P1": 4, "LINK_TYPE_P1": 1, "USER_PROGRAMMABLE_CC": 0, "NUM_OF_VFS": 16} {
		expectValue(t, host, name, original, original)
	}
	testkit.Equal(t, "boot files", bootFiles(host), "")
}

func TestAProfileTakesABlueFieldOutOfDPUMode(t *testing.T) {
	t.Parallel()
	blueField := spectrumXHost(nvconfig.BlueField3SuperNIC)
	blueField.Settings = map[string]string{"INTERNAL_CPU_OFFLOAD_ENGINE": "0", "ROCE_CC_LEGACY_DCQCN": "1"}
	r, host := oneHost(t, blueField)
	r.refuses(oneRail(profile(t, "hwplb", 2), Node{}), "n1 rail0", "is for a ConnectX-8, not a BlueField-3")

	spec := oneRail(profile(t, "none", 0), Node{})
	summary := r.apply(spec)
	testkit.Equal(t, "impact", summary.Impact, impact.PowerCycle)
	testkit.Contains(t, summary.Pending["n1 rail0"], "INTERNAL_CPU_OFFLOAD_ENGINE: ENABLED(0) -> DISABLED(1)",
		"ROCE_CC_LEGACY_DCQCN: True(1) -> False(0)", "USER_PROGRAMMABLE_CC: hidden -> True(1)")
	testkit.Equal(t, "power cycles and reboots", fmt.Sprint(host.Stats().PowerCycles, host.Stats().Reboots), "1 0")

	spec.Ports = profile(t, "swplb", 4)
	r.apply(spec)
	testkit.Equal(t, "ports", host.Chip(first).Ports(), 4)

	spec.Ports = Ports{}
	testkit.Equal(t, "the impact of leaving", r.apply(spec).Impact, impact.PowerCycle)
	testkit.Equal(t, "DPU mode and ports", fmt.Sprint(host.Chip(first).DPUMode(), host.Chip(first).Ports()), "true 4")
}

func TestAProfileIsRefusedOnAConnectX7(t *testing.T) {
	t.Parallel()
	r, _ := oneHost(t, spectrumXHost(nvconfig.CX7))
	r.refuses(oneRail(profile(t, "none", 0), Node{}), "n1 rail0", first, "not a ConnectX-7")
}

func TestAFurtherPlaneHasNoAddressOrLeafOfTheFirst(t *testing.T) {
	for cause, spoil := range map[string]func(Node){
		"a rail has one address":       func(n Node) { n.RoCEAddresses["rail0_p2"] = netip.MustParsePrefix("10.2.0.0/31") },
		"a rail has one gateway":       func(n Node) { n.RoCEGateways["rail0_p2"] = netip.MustParseAddr("10.2.0.1") },
		"give each plane its own leaf": func(n Node) { n.SwitchPorts["rail0_p2"] = SwitchPort{"leaf1", "swp1s1"} },
	} {
		node := twoPlanes()
		spoil(node)
		testkit.FailsWith(t, oneRail(profile(t, "hwplb", 2), node).Check(), "n1 rail0_p2", cause)
	}
}

func TestAProfileIsRefusedWithoutItsDaemon(t *testing.T) {
	t.Parallel()
	host := spectrumXHost(nvconfig.CX8C8180)
	host.SpectrumXDaemon = false
	r, _ := oneHost(t, host)
	r.refuses(oneRail(profile(t, "swplb", 2), Node{}), "n1", "doca_spcx_cc")
}
