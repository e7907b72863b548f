package interfaces_test

import (
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/acctest"
)

const (
	railNames = "name = \"eth_r0\"\nrdma_device = \"roce_r0\"\n"
	showNames = "ls /sys/class/infiniband; ip -o addr show"
)

func TestNamesThroughTheirLife(t *testing.T) {
	a := start(t, lab.HostSpec{})
	expectNamed := func() { a.ExpectShell(node, showNames, "roce_r0 ... eth_r0 ... 10.0.0.0/31") }
	a.Run(
		step{Config: roce(addressed), State: resources{theInterface: {"name": netdev}}},
		// A computed name is not pinned by an update.
		step{Config: roce(addressed + "mtu = 9000"), After: func() {
			a.ExpectShell(node, "grep -c name= /etc/connectx/interfaces/*/roce.sh || :", "0")
		}},
		step{Config: roce(addressed+railNames) + roceAt("other", "3b:00.1", `name = "eth_r0"`), PlanError: "both named eth_r0"},
		step{
			Config: roce(addressed + railNames), After: expectNamed,
			Plan: resources{theInterface: {"impact": "link_flap", "name": "eth_r0", "rdma_device": "roce_r0"}},
		},
		survives(a, expectNamed, theInterface),
		step{Import: theInterface, ImportID: "node/3b:00.0", ImportIgnores: []string{"pending_changes", "impact"}},
		step{Config: roce(addressed + deferred + `name = "rail0"`), State: resources{theInterface: {"name": "rail0", "rdma_device": "roce_r0"}}, After: expectNamed},
		step{Config: roce(addressed+deferred+`name = "rail0"`) + activated, After: func() { a.ExpectShell(node, showNames, "rail0 ... 10.0.0.0/31") }},
		step{Config: roce(addressed), Plan: resources{theInterface: {"impact": "none"}}, State: resources{theInterface: {"name": "rail0"}}},
		step{Config: roce(addressed + railNames), After: expectNamed},
		step{Config: acctest.Nothing, Warns: []string{"node keeps its names for now"}},
	)
}

func TestAVLANThatIsCreatedWithItsPortsNameFollowsIt(t *testing.T) {
	a := start(t, lab.HostSpec{NetworkManager: lab.ManagerNetworkManager})
	const profiled = "persistence = \"networkmanager\"\n"
	a.Run(step{
		Config: roce(addressed+profiled+railNames) + roceAt("vlan", first, profiled+"vlan = 100\naddresses = [\"10.1.0.1/24\"]"),
		After:  func() { a.ExpectShell(node, "ip addr show dev eth_r0.100", "10.1.0.1/24") },
	})
}
