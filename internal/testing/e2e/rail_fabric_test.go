//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/testing/testkit"
)

// fabricCall calls the module. The sheet's rows are divided by "|", and the first is row 2.
func fabricCall(name, rows string, inputs ...string) string {
	if !strings.Contains(strings.Join(inputs, ""), "address_range") {
		inputs = append(inputs, `address_range = "172.16.0.0/12"`)
	}
	return fmt.Sprintf("module %q {\nsource = \"../../modules/rail-fabric\"\ncabling = %q\n%s\n}\n",
		name, "host,rail,switch,port\n"+strings.ReplaceAll(rows, "|", "\n"), strings.Join(inputs, "\n"))
}

const railsOutput = `
output "rails" {
  value = flatten([for host, node in module.fabric.nodes : [
    for rail, port in node.switch_ports : join(" ", [host, rail, port, lookup(node.roce_addresses, rail, "-"), lookup(node.roce_gateways, rail, "-")])
  ]])
}`

// planFabric sums up a plan of the module in a line for each rail, switch and cage.
func (e *example) planFabric(config string) (lines []string) {
	e.t.Helper()
	e.write("main.tf", config+railsOutput)
	e.expectExit(0, cli, "plan", "-out=plan", "-input=false", "-no-color")
	var plan struct {
		Outputs   struct{ Rails struct{ After []string } } `json:"output_changes"`
		Resources []struct {
			Type   string
			Change struct {
				After struct {
					Switch, Port, Mode, Loopback string
					ASN                          int64
					Aggregates                   []string
				}
			}
		} `json:"resource_changes"`
	}
	testkit.Must(e.t, json.Unmarshal([]byte(e.expectExit(0, cli, "show", "-json", "plan")), &plan))
	lines = plan.Outputs.Rails.After
	for _, resource := range plan.Resources {
		switch r := resource.Change.After; resource.Type {
		case "connectx_switch_bgp":
			lines = append(lines, fmt.Sprint(r.Switch, " AS", r.ASN, " ", r.Loopback, " ", r.Aggregates))
		case "connectx_switch_breakout":
			lines = append(lines, r.Switch+" "+r.Port+" "+r.Mode)
		}
	}
	return lines
}

func TestTheRailFabricModulePlansEachShape(t *testing.T) {
	e := start(t, "spectrum-x")
	expect := func(shape, config, want string) {
		t.Helper()
		testkit.Equal(t, shape, strings.Join(e.planFabric(config), "\n"), strings.TrimSpace(strings.ReplaceAll(want, "\t", "")))
	}

	expect("one leaf with two rails, whole cages and no spine",
		fabricCall("fabric", "gpu-01,0,leaf-01,swp1|gpu-01,1,leaf-01,swp2", `address_range = "100.64.0.0/14"`), `
		gpu-01 rail0 leaf-01/swp1 100.64.0.0/31 100.64.0.1
		gpu-01 rail1 leaf-01/swp2 100.66.0.4/31 100.66.0.5
		leaf-01 swp1 1x
		leaf-01 swp2 1x`)

	expect("a leaf for each plane, and no route between them",
		fabricCall("fabric", "gpu-01,eth_r0_p0,leaf-01,swp1s3|gpu-01,eth_r0_p3,leaf-02,swp33s1", `multiplane = "swplb"`, "planes = 4"), `
		gpu-01 rail0_p1 leaf-01/swp1s3 172.16.0.6/31 172.16.0.7
		gpu-01 rail0_p4 leaf-02/swp33s1 172.28.16.2/31 172.28.16.3
		leaf-01 swp1 4x
		leaf-02 swp33 4x`)

	// Plane 1 divides the hosts otherwise than plane 0, so neither of its leaves has all of 172.16.0.0/24.
	expect("hwplb", fabricCall("fabric",
		"gpu-01,eth_r0_p0,leaf-01,swp1s0|gpu-02,eth_r0_p0,leaf-01,swp1s1|gpu-03,eth_r0_p0,leaf-03,swp1s0|"+
			"gpu-01,eth_r0_p1,leaf-02,swp1s0|gpu-02,eth_r0_p1,leaf-04,swp1s0|gpu-03,eth_r0_p1,leaf-04,swp1s1|"+
			"leaf-01,swp33,spine-01,swp1|leaf-03,swp33,spine-01,swp2|spine-02,swp1s0,leaf-02,swp33s0|spine-02,swp1s1,leaf-04,swp33s0", `multiplane = "hwplb"`)+`
		resource "connectx_node_pool" "pod" {
		  name        = "pod1"
		  platform    = "gb300"
		  spectrum_x  = { version = "2.2", multiplane = "hwplb", planes = 2 }
		  nodes       = module.fabric.nodes
		  switch_port = module.fabric.switch_port
		  rollout     = { allowed_methods = ["reboot", "power_cycle"] }
		}`, `
		gpu-01 rail0_p1 leaf-01/swp1s0 172.16.0.0/31 172.16.0.1
		gpu-01 rail0_p2 leaf-02/swp1s0 - -
		gpu-02 rail0_p1 leaf-01/swp1s1 172.16.0.2/31 172.16.0.3
		gpu-02 rail0_p2 leaf-04/swp1s0 - -
		gpu-03 rail0_p1 leaf-03/swp1s0 172.16.1.0/31 172.16.1.1
		gpu-03 rail0_p2 leaf-04/swp1s1 - -
		leaf-01 AS4200000001 10.255.0.1 [172.16.0.0/24]
		leaf-02 AS4200000002 10.255.0.2 []
		leaf-03 AS4200000003 10.255.0.3 [172.16.1.0/24]
		leaf-04 AS4200000004 10.255.0.4 [172.16.1.0/24]
		spine-01 AS4200000000 10.255.1.1 []
		spine-02 AS4200000000 10.255.1.2 []
		leaf-01 swp1 2x
		leaf-01 swp33 1x
		leaf-02 swp1 2x
		leaf-02 swp33 2x
		leaf-03 swp1 2x
		leaf-03 swp33 1x
		leaf-04 swp1 2x
		leaf-04 swp33 2x
		spine-01 swp1 1x
		spine-01 swp2 1x
		spine-02 swp1 2x`)

	// The grown sheet is in another order, and has a host with an earlier name, a later spine, and hosts on a leaf that had none.
	const before = "gpu-02,0,leaf-01,swp2s0|leaf-01,swp33s0,spine-01,swp1s0|leaf-02,swp33s0,spine-01,swp1s1"
	const grown = "gpu-03,0,leaf-02,swp1s0|leaf-03,swp33s0,spine-01,swp2s0|leaf-01,swp33s1,spine-02,swp1s0|gpu-01,0,leaf-01,swp1s0|" + before
	after := strings.Join(e.planFabric(fabricCall("fabric", grown)), "\n")
	for _, line := range e.planFabric(fabricCall("fabric", before)) {
		testkit.Contains(t, after, strings.TrimSuffix(line, "]"))
	}
}

func TestTheRailFabricModuleRenumbersNothingByAccident(t *testing.T) {
	const rest = "gpu-03,0,leaf-03,swp1|leaf-01,swp33,spine-01,swp1|leaf-03,swp33,spine-01,swp3"
	e := start(t, "spectrum-x")
	sheet := func(rows string, inputs ...string) { e.write("main.tf", fabricCall("fabric", rows, inputs...)) }
	sheet("gpu-01,0,leaf-01,swp1|" + rest)
	e.expectExit(0, cli, "apply", "-auto-approve", "-input=false", "-no-color", "-target=module.fabric.terraform_data.number")

	sheet("gpu-01,0,leaf-01,swp1|leaf-02,swp33,spine-01,swp2|" + rest)
	e.expectPlanError("the asn of leaf-03 from 4200000002 to 4200000003", "the loopback of leaf-03 from 10.255.0.2 to 10.255.0.3")
	sheet(rest)
	e.expectPlanError("the su of leaf-03 from 1 to 0")
	sheet(rest, "switches = { leaf-03 = { su = 0 } }")
	e.expectExit(0, cli, "plan", "-input=false", "-no-color")
}

func TestTheRailFabricModuleRefusesBadInput(t *testing.T) {
	const (
		oneLeaf = "gpu-01,0,leaf-01,swp1s0|gpu-01,3,leaf-01,swp1s1"
		routed  = "gpu-01,0,leaf9,swp1s0|gpu-02,0,leaf10,swp1s0|leaf9,swp33,spine,swp1|leaf10,swp33,spine,swp2"
	)
	e := start(t, "spectrum-x")
	var config strings.Builder
	var want []string
	for i, c := range []struct{ rows, input, want string }{
		{oneLeaf, `address_range = "10.1.0.0/16"`, "Row 3: address_range 10.1.0.0/16 is too small for rail 3 of gpu-01; this sheet needs a /13 or larger"},
		{oneLeaf, `multiplane = "swplb"`, "Row 2: the sheet does not name the plane of gpu-01's cable"},
		{oneLeaf, "planes = 2", "planes is 2 and multiplane is none"},
		{oneLeaf, `loopback_range = "172.16.0.0/23"`, "The loopback of leaf-01, 172.16.0.1, is in a rail's subnet"},
		{oneLeaf, "switches = { leaf-1 = { asn = 1 } }", "switches has leaf-1, which is no switch of the sheet"},
		{"gpu-01,enp3s0,leaf-01,swp1", "", "Row 2: the sheet does not name the rail of gpu-01 enp3s0"},
		{"gpu-01,8,leaf-01,swp1", "", "Row 2: gpu-01 is on rail 8"},
		{"gpu-01,0,leaf-01,sw1p1", "", "Row 2: leaf-01 sw1p1 is not a port of Cumulus Linux"},
		{"gpu-01,0,leaf-01,swp1s2", "", "Row 2: leaf-01 has no swp1s2 in a cage that is split 2x; correct the port, or set host_breakout"},
		{"gpu-01,eth_r0_p2,leaf-01,swp1", `multiplane = "swplb"`, "Row 2: gpu-01's cable is in plane 2"},
		{"gpu-01,eth_r0_p1,leaf-01,swp1", `multiplane = "hwplb"`, "Row 2: rail 0 of gpu-01 has no cable in plane 0"},
		{"gpu-01,eth_r0_p0,leaf-01,swp1|gpu-01,eth_r0_p1,leaf-01,swp2", `multiplane = "hwplb"`, "Rows 2, 3: rail 0 of gpu-01 has two planes on one leaf"},
		{routed + "|gpu-01,1,leaf11,swp1s0", "", "Row 6: leaf11 has no uplink"},
		{routed + "|gpu-03,0,leaf11,swp1s0|leaf11,swp33,spine2,swp1", "", "Rows 2, 6: leaf9 and leaf11 carry the same rail, but share no spine"},
		{routed + "|leaf9,swp34,spine2,swp1|spine,swp3,spine2,swp3", "", "Row 7: spine and spine2 have no hosts"},
		{routed, "first_leaf_asn = 4294967294", "Row 3: leaf10 would have ASN 4294967295"},
		{routed, "spine_asn = 0", "Row 4: spine would have ASN 0"},
		{routed, "spine_asn = 4200000002", "leaf10 and spine would share ASN 4200000002"},
		{routed, `loopback_range = "10.255.0.0/30"`, "Row 3: loopback_range 10.255.0.0/30 is too small for leaf10"},
		{routed, "switches = { leaf10 = { su = 0 } }", "Rows 2, 3 would share 172.16.0.0/31"},
	} {
		config.WriteString(fabricCall(fmt.Sprint("case", i), c.rows, c.input))
		want = append(want, c.want)
	}
	e.write("main.tf", config.String())
	e.expectExit(0, cli, "get")
	e.expectPlanError(want...)

	e.write("main.tf", fabricCall("case0", oneLeaf, `address_range = "fd02::/24"`, "switches = { leaf-01 = { ans = 1 } }", `multiplane = "on"`))
	e.expectPlanError("address_range must be an IPv4 range", "takes asn and su", "multiplane must be")
}

// The switches that stand for misspelt ones are in the lab, so that no name is looked up.
func TestTheRailFabricModuleFindsMisspeltNames(t *testing.T) {
	const (
		twoHosts = "gpu-01,0,leaf-01,swp1|gpu-01,1,leaf-01,swp2|gpu-02,0,leaf-01,swp3|gup-02,1,leaf-01,swp4"
		routed   = "gpu-01,0,leaf-01,swp1|gpu-02,0,leaf-02,swp1|leaf-01,swp33,spine-01,swp1|leaf-02,swp33,spine-01,swp2"
		oneCable = routed + "|leaf-01,swp34,spine-02,swp1"
		doubt    = "Row 6: spine-02 is in this row only"
	)
	e := start(t, "spectrum-x")
	sheet := func(rows string, inputs ...string) { e.write("main.tf", fabricCall("fabric", rows, inputs...)) }
	plan := func() string { return e.expectExit(0, cli, "plan", "-input=false", "-no-color") }

	sheet(routed, "bfd = { interval = 500 }")
	e.expectPlanError("bfd takes only interval_ms and multiplier")

	sheet(twoHosts)
	e.expectPlanError("Rows 4 have gpu-02, and rows 5 have gup-02")
	sheet(twoHosts, `spelt_right = ["gup-02"]`)
	plan()
	sheet(twoHosts + "|gpu-03,0,leaf-01,swp5|gpu-04,1,leaf-01,swp6")
	plan()

	sheet(routed + "|gpu-03,0,leaf-03,swp1")
	e.expectPlanError("Row 6: leaf-03 is in this row only, while another leaf is in several. Is it misspelt?")
	sheet(oneCable, "bfd = null")
	testkit.Contains(t, plan(), doubt)
	// The warning also comes with the error of a switch that cannot be read.
	sheet(oneCable + "|leaf-02,swp99,spine-01,swp3")
	e.expectPlanError(doubt, "swp99")
	sheet(oneCable, `spelt_right = ["spine-02"]`, "bfd = { interval_ms = 500 }")
	if text := plan(); strings.Contains(text, doubt) || !strings.Contains(text, "3 x 500 ms") {
		t.Errorf("want no doubt of spine-02, and BFD at 500 ms:\n%s", text)
	}
}
