//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

var podNodes = flag.Int("pod-nodes", 32, "how many of the pod's nodes to apply, from 3")

var dgxRails = []string{"18:00.0", "40:00.0", "4f:00.0", "5e:00.0", "9a:00.0", "c0:00.0", "ce:00.0", "dc:00.0"}

func TestThePodRollsForwardAndBack(t *testing.T) {
	e := start(t, "dgx-h100-pod")
	size, last := fmt.Sprint("node_count = ", *podNodes), fmt.Sprintf("gpu-%02d", *podNodes)

	e.set("node_count = 1", `converted_nodes = ["gpu-1"]`)
	e.expectPlanError("converted_nodes names gpu-1,")

	e.set(size, `converted_nodes = ["gpu-01", "gpu-02"]`)
	e.apply()
	e.expectRolled("gpu-01", "gpu-02")
	e.expectOnRoCE("gpu-01", "gpu-02")
	testkit.Equal(t, "nodes of one rack out at once", e.MaxUnavailable("gpu-01", "gpu-02"), 1)

	// One edit rolls gpu-02 back and the last node forward.
	e.set(size, fmt.Sprintf(`converted_nodes = ["gpu-01", %q]`, last))
	e.apply()
	e.expectRolled("gpu-02", last)
	e.expectOnRoCE("gpu-01", last)
	expectText(t, e.shell("gpu-01", "ping -c 1 -M do -s 8972 -I 10.1.7.2 10.1.7.3"), "1 received")
	expectText(t, e.shell(last, "dcb pfc show dev enp24s0np0"), "2:off 3:on 4:off")

	// The last node leaves in one apply, with its cages.
	e.set(fmt.Sprint("node_count = ", *podNodes-1), `converted_nodes = ["gpu-01"]`)
	e.apply()
	e.expectUntouched("gpu-01")
}

// expectRolled holds these hosts to one drained reboot each, and the others to no change at all.
func (e *example) expectRolled(hosts ...string) {
	e.t.Helper()
	for _, host := range e.Hosts() {
		if !slices.Contains(hosts, host.Name()) {
			e.expectUntouched(host.Name())
			continue
		}
		testkit.Equal(e.t, host.Name(), host.Events(), []lab.EventKind{lab.EventDrained, lab.EventDown, lab.EventUp, lab.EventResumed})
	}
}

// expectOnRoCE holds every other node of the pod to InfiniBand.
func (e *example) expectOnRoCE(hosts ...string) {
	e.t.Helper()
	for number := 1; number <= *podNodes; number++ {
		host, want := fmt.Sprintf("gpu-%02d", number), "infiniband"
		if slices.Contains(hosts, host) {
			want = "ethernet"
		}
		addresses := e.shell(host, "ip addr show")
		for rail, address := range dgxRails {
			port := e.shell(host, "cd /sys/bus/pci/devices/0000:"+address+"/infiniband/*/ports/1 && cat link_layer state")
			expectText(e.t, strings.ToLower(port), want, "active")
			own := fmt.Sprintf("inet 10.1.%d.%d/31", rail, 2*number)
			testkit.Equal(e.t, host+" has "+own, strings.Contains(addresses, own), want == "ethernet")
		}
	}
}
