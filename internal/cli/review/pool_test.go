package review

import (
	"fmt"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

const poolRails = `"name":"pod","rails":{"rail0":"18:00.0","rail1":"0000:40:00.0"}`

// poolNodes gives nodes from gpu-001 to gpu-LAST, each with two routed rails.
func poolNodes(last int) string {
	var nodes []string
	for n := 1; n <= last; n++ {
		address := func(rail, end int) string { return fmt.Sprintf("10.%d.%d.%d", rail, n/128, n%128*2+end) }
		nodes = append(nodes, fmt.Sprintf(`"gpu-%03d":{"roce_addresses":{"rail0":"%s/31","rail1":"%s/31"},"roce_gateways":{"rail0":%q,"rail1":%q},`+
			`"switch_ports":{"rail0":"leaf-1/swp%[1]d","rail1":"leaf-2/swp%[1]d"}}`, n, address(0, 0), address(1, 0), address(0, 1), address(1, 1)))
	}
	return `"nodes":{` + strings.Join(nodes, ",") + "}"
}

func poolUpdate(before, after string, extra ...string) string {
	return fmt.Sprintf(`{"address":"connectx_node_pool.x","mode":"managed","type":"connectx_node_pool","change":{"actions":["update"],`+
		`"before":{%s,%s},"after":{%[1]s,%[3]s}%s}}`, poolRails, before, after, strings.Join(append([]string{""}, extra...), ","))
}

// conversion takes the nodes up to the last but one to Ethernet.
func conversion(last int, extra ...string) string {
	hosts := fmt.Sprintf("gpu-[001-%03d]", last-1)
	return poolUpdate(`"link_type":"infiniband",`+poolNodes(last), poolNodes(last)+fmt.Sprintf(`,"link_type":"ethernet","roce":{"mtu":9000},
		"switch_port":{"mtu":9216},"drain":{"command":{"drain":"drain --token hunter2-token"}},
		"firmware":{"images":{"MT_1":{"url":"https://u:hunter2-url@example.test/fw","version":"28.43.1014"}}},
		"impact":"reboot","steps":["reboot"],"impacts":{"reboot":%q},"skipped":{"gpu-%03d":"unreachable"},
		"waves":["gpu-001","gpu-[002-%03d] in 2 more waves"],"also_activates":{"gpu-002 rail1":"NUM_OF_VFS: 0 -> 8"},
		"pending_changes":{"%[1]s rail[0-1]":"LINK_TYPE_P1: IB(1) -> ETH(2); roce addresses: none -> as in nodes; roce routes: none -> as in nodes",
		"%[1]s rail[0-1] switch":"addresses: none -> as in nodes"}`, hosts, last, last-1), extra...)
}

func TestAPoolReadsAsItsHostsAndSwitchPorts(t *testing.T) {
	report := reviewOf(t, conversion(4, `"after_sensitive":{"firmware":{"images":{"MT_1":{"url":true}}},"drain":true}`),
		change("activation", "create", `"host":"store-1","impact":"reboot"`), change("port_config", "create", `"host":"gpu-001","pci_address":"aa:00.0","impact":"reboot"`))
	terminal, markdown, jsonText := render(t, report)
	testkit.Contains(t, terminal, "4 hosts reboot; 2 switches flap links; activation takes 4 waves; 1 node is skipped",
		"Pool pod takes 3 hosts in 3 waves: gpu-001, then gpu-[002-003] in 2 more.",
		"gpu-[002-003] (2 hosts): reboot, drained with a command\n  reboot       update connectx_node_pool rail[0-1]\n",
		"LINK_TYPE_P1: IB(1) -> ETH(2)", "gpu-002 rail1: addresses 10.1.0.4/31; gateway 10.1.0.5\n", "leaf-2 swp2: addresses 10.1.0.5/31\n",
		"gpu-[001-003] rail[0-1]: mtu 9000", "gpu-004: unreachable", "gpu-002 rail1: NUM_OF_VFS: 0 -> 8",
		"gpu-001 0000:aa:00.0: connectx_port_config is not in the targets")
	wantNone(t, terminal+markdown+jsonText, "hunter2", "as in nodes", "Hosts at the far end")
	port := report.Hosts[1].Ports[1]
	testkit.Equal(t, "the port", fmt.Sprint(port.Name, port.Impact, port.Peer, port.Why[1]), "0000:40:00.0rebootleaf-2 swp2roce addresses: none -> 10.1.0.4/31")
	testkit.Equal(t, "its routes", port.Why[2], "roce routes: none -> for 10.1.0.4/31 via 10.1.0.5")
	testkit.Equal(t, "the skipped node's row", report.Hosts[3].Row, -1)
	testkit.Equal(t, "activated hosts", report.Waves.Hosts, 4)
}

func TestAPoolInEachKindOfPlan(t *testing.T) {
	two := poolRails + "," + poolNodes(2)
	for name, c := range map[string]struct {
		plan   string
		impact impact.Level
		want   []string
	}{
		"create in place": {change("node_pool", "create", two+`,"impact":"none"`), impact.None, []string{"gpu-[001-002] (2 hosts): none", "joins the pool as it is"}},
		"import":          {change("node_pool", "update", two+`,"impact":"none"`, `"importing":{"id":"pod"}`), impact.None, []string{"import connectx_node_pool"}},
		"no change": {change("node_pool", "no-op", two+`,"impact":"reboot","impacts":{"reboot":"gpu-001"},"skipped":{"gpu-002":"offline"}`),
			impact.None, []string{"No host or switch is disturbed; 1 node is skipped.", "gpu-002: offline"}},
		"unknown impact": {change("node_pool", "create", two+`,"rollout":{"allowed_methods":["power_cycle"]}`, `"after_unknown":{"impact":true,"waves":true}`),
			impact.PowerCycle, []string{"At worst, 2 hosts power-cycle; 2 switches flap links", "about 2 waves"}},
		"unknown nodes":    {change("node_pool", "create", poolRails, `"after_unknown":{"impact":true,"nodes":true}`), impact.Reboot, []string{"(host of connectx_node_pool.x)"}},
		"unreadable range": {change("node_pool", "create", two+`,"impact":"reboot","impacts":{"reboot":"gpu-[001"}`), impact.Reboot, []string{"At worst, 2 hosts reboot"}},
		"a node leaves":    {poolUpdate(poolNodes(2), poolNodes(1)+`,"impact":"none"`), impact.None, []string{"gpu-002 (1 host): none", "leaves the pool, and stays as it is"}},
		"a node that leaves is listed": {poolUpdate(poolNodes(2), poolNodes(1)+`,"on_destroy":"restore","impact":"none","impacts":{"none":"gpu-002"},
			"pending_changes":{"gpu-002":"node: in the pool -> left as it is"}`), impact.None, []string{"gpu-002 (1 host): none", "leaves the pool, and stays as it is"}},
		"a node that left is restored": {poolUpdate(poolNodes(1), poolNodes(1)+`,"on_destroy":"restore","impact":"reboot","impacts":{"reboot":"gpu-002"},
			"pending_changes":{"gpu-002 rail0":"LINK_TYPE_P1: ETH(2) -> IB(1)"},"skipped":{"gpu-003":"unreachable"}`), impact.Reboot,
			[]string{"No host or switch is disturbed; 1 node is skipped; 1 host has changes staged", "gpu-002 (1 host): reboot, staged only"}},
		"a conversion replaces an address": {poolUpdate(`"link_type":"infiniband","nodes":{"a":{"ipoib_addresses":{"rail0":"10.2.0.1/16"}}}`,
			`"link_type":"ethernet","nodes":{"a":{"roce_addresses":{"rail0":"10.0.0.4/31"}}},"impact":"reboot","impacts":{"reboot":"a"},"waves":["a"],
			"pending_changes":{"a rail0":"LINK_TYPE_P1: IB(1) -> ETH(2)"}`), impact.Reboot, []string{"a rail0: addresses 10.2.0.1/16 -> 10.0.0.4/31"}},
		"destroy": {change("node_pool", "delete", two+`,"impact":"reboot"`), impact.None, []string{"destroy connectx_node_pool", "stays as it is"}},
		"restore": {change("node_pool", "delete", two+`,"on_destroy":"restore"`), impact.PowerCycle,
			[]string{"No host or switch is disturbed; 2 hosts have changes staged", "power_cycle, staged only"}},
		"a new address on a split card": {poolUpdate(`"port_layout":"2x400GbE","nodes":{"a":{"roce_addresses":{"rail0_p2":"10.0.0.2/31"}}}`,
			`"port_layout":"2x400GbE","nodes":{"a":{"roce_addresses":{"rail0_p2":"10.0.0.4/31"}}},"impact":"link_flap","impacts":{"link_flap":"a"},"waves":["a"],
			"pending_changes":{"a rail0_p2":"roce addresses: 10.0.0.2/31 -> as in nodes"}`), impact.LinkFlap,
			[]string{"a rail0_p2: addresses 10.0.0.2/31 -> 10.0.0.4/31", "   roce addresses: 10.0.0.2/31 -> 10.0.0.4/31"}},
	} {
		t.Run(name, func(t *testing.T) {
			report := reviewOf(t, c.plan)
			terminal, _, _ := render(t, report)
			testkit.Equal(t, "impact", report.Impact, c.impact)
			testkit.Contains(t, terminal, c.want...)
		})
	}
}

func TestARailWithoutAnAddressHasNoIPoIBInterface(t *testing.T) {
	report := reviewOf(t, change("node_pool", "create", `"rails":{"rail0":"0000:18:00.0","rail1":"0000:40:00.0"},"link_type":"infiniband",
		"ipoib":{"mtu":4092},"nodes":{"a":{"ipoib_addresses":{"rail0":"10.2.0.1/16"}}},"impact":"reboot","impacts":{"reboot":"a"},
		"pending_changes":{"a rail[0-1]":"LINK_TYPE_P1: ETH(2) -> IB(1)"}`))
	testkit.Equal(t, "interfaces", len(report.Interfaces), 1)
}

func TestAPoolsSensitiveNodesStayHidden(t *testing.T) {
	for mask, secrets := range map[string][]string{
		`{"nodes":true}`: {"gpu-", "10.0.0.", "leaf-", "swp"},
		`{"nodes":{"gpu-002":{"roce_gateways":{"rail0":true}}}}`: {"10.0.0.5"},
		`{"parameters":true}`: {"ETH(2)", "NUM_OF_VFS"},
	} {
		terminal, markdown, jsonText := render(t, reviewOf(t, strings.Replace(conversion(4, `"after_sensitive":`+mask), `"steps"`, `"parameters":{"A":"1"},"steps"`, 1)))
		wantNone(t, terminal+markdown+jsonText, secrets...)
	}
}

func TestALargePoolStaysShort(t *testing.T) {
	terminal, _, _ := render(t, reviewOf(t, strings.ReplaceAll(conversion(512), `"10.1.1.20/31"`, `"10.1.9.20/31"`)))
	testkit.Contains(t, terminal, "gpu-[001-511] rail0: addresses [10.0.0.2 to 10.0.3.254 by 2]/31; gateway [10.0.0.3 to 10.0.3.255 by 2]\n",
		"leaf-1 swp[1-511]: addresses [10.0.0.3 to 10.0.3.255 by 2]/31\n", "gpu-138 rail1: addresses 10.1.9.20/31; gateway 10.1.1.21\n")
	if lines := strings.Count(terminal, "\n"); lines > 60 {
		t.Errorf("%d lines:\n%s", lines, terminal)
	}
}

func TestAPoolsBusyNodesComeFromTheLog(t *testing.T) {
	warning := func(summary, detail string) string {
		return fmt.Sprintf(`{"@timestamp":"2026-01-01T00:00:00Z","diagnostic":{"severity":"warning","address":"connectx_node_pool.x","summary":%q,"detail":%q}}`+"\n",
			summary, detail)
	}
	log, err := ReadPlanLog(strings.NewReader(
		warning("gpu-[001-002] is busy, and will be drained first", "Its work:\n  Slurm job 7\n\nApply waits.") +
			warning("gpu-003, with 2 more, is busy, and is not drained",
				"gpu-003: Its work:\n  Slurm job 8\n\nDrain it.\n\nThere are 2 more of this kind. The nodes are gpu-[003-005].") +
			`{"@timestamp":"2026-01-01T00:00:01Z","type":"change_summary"}`))
	testkit.Must(t, err)
	report, err := Options{Log: log}.Read(strings.NewReader(planOf([]string{conversion(6)}, `"timestamp":"2026-01-01T00:00:00Z"`)))
	testkit.Must(t, err)
	terminal, _, _ := render(t, report)
	testkit.Contains(t, terminal, "  gpu-[001-002]: is busy, and will be drained first (Slurm job 7)\n",
		"  gpu-003: is busy, and is not drained (Slurm job 8)\n", "  gpu-[004-005]: is busy, and is not drained\n")
}

func TestPoolsTakeTurnsOnlyWithinAGroup(t *testing.T) {
	pool := func(node, group string) string {
		return strings.Replace(change("node_pool", "create", poolRails+fmt.Sprintf(
			`,"nodes":{%q:{"group":%q}},"impact":"reboot","impacts":{"reboot":%[1]q},"waves":[%[1]q]`, node, group)), "pool.x", "pool."+node, 1)
	}
	testkit.Equal(t, "waves in one group", reviewOf(t, pool("a", "rack"), pool("b", "rack")).Waves.Count, 2)
	testkit.Equal(t, "waves in two groups", reviewOf(t, pool("a", "rack"), pool("b", "other")).Waves.Count, 1)
}

func TestAPoolsProfileGivesEachPlaneItsPortAndLeaf(t *testing.T) {
	const nodes = `"nodes":{"gpu-001":{"roce_addresses":{"rail0":"10.0.0.0/31"},"roce_gateways":{"rail0":"10.0.0.1"},
		"switch_ports":{"rail0_p1":"leaf-1/swp1","rail0_p2":"leaf-2/swp1"}}}`
	terminal, _, _ := render(t, reviewOf(t, poolUpdate(`"link_type":"infiniband",`+nodes, nodes+`,"spectrum_x":{"version":"2.1","multiplane":"hwplb","planes":null},
		"impact":"power_cycle","steps":["power_cycle"],"impacts":{"power_cycle":"gpu-001"},"waves":["gpu-001"],
		"pending_changes":{"gpu-001 rail0_p1":"NUM_OF_PLANES_P1: 4 -> 2","gpu-001 rail0_p[1-2] switch":"addresses: (unset) -> as in nodes"}`)))
	testkit.Contains(t, terminal, "NUM_OF_PLANES_P1: 4 -> 2", "leaf-[1-2] swp1: addresses 10.0.0.1/31", "2.1 hwplb")
}
