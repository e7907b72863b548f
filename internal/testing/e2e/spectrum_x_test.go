//go:build e2e

package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestASheetBecomesARoutedFabric(t *testing.T) {
	e := start(t, "spectrum-x")
	if lines := e.linesOfHCL(); lines >= 60 {
		t.Errorf("the example has %d lines of HCL, and its README promises fewer than 60", lines)
	}

	// The example's own RDMA tests go from leaf to leaf.
	e.expectExit(0, cli, "apply", "-auto-approve", "-input=false", "-no-color")
	e.expectExit(0, cli, "plan", "-detailed-exitcode", "-input=false", "-no-color")
	expectText(t, e.shell("gpu-03", "ip address show eth_r3_p1; ls /sys/class/infiniband"), "inet 172.20.193.6/31", "roce_r3_p1")

	t.Run("FRR", func(t *testing.T) { expectFRRToRoute(t, e) })

	e.Switch("spine-01").Hardware().SetBGPFaults(switching.BGPFaults{Down: true})
	again := e.expectExit(0, cli, "apply", "-auto-approve", "-input=false", "-no-color", `-replace=connectx_rdma_test.plane["eth_r0_p1"]`)
	expectText(t, again, "1 added, 0 changed, 1 destroyed")

	// This goes to the consoles, since connectx_rdma_test waits 45 seconds before it gives up on a path.
	e.Switch("spine-02").Hardware().SetBGPFaults(switching.BGPFaults{Down: true})
	go e.Host("gpu-03").Run("rping -s -a 172.20.1.0 -C 1")
	testkit.Eventually(t, "rping listens", func() bool { return len(e.Host("gpu-03").TrafficServers()) > 0 })
	const client = "rping -c -I 172.20.0.0 -a 172.20.1.0 -C 1"
	if result := e.Host("gpu-01").Run(client); result.ExitCode == 0 {
		t.Errorf("RDMA passed with the sessions of both spines down: %+v", result)
	}
	e.Switch("spine-01").Hardware().SetBGPFaults(switching.BGPFaults{})
	e.Switch("spine-02").Hardware().SetBGPFaults(switching.BGPFaults{})
	e.shell("gpu-01", client)

	// A host can leave the sheet, although the pool holds its ports until the same apply.
	e.resetCounts()
	e.write("cabling.csv", regexp.MustCompile(`gpu-04,.*\n`).ReplaceAllString(e.read("cabling.csv"), ""))
	expectText(t, e.expectExit(0, cli, "apply", "-auto-approve", "-input=false", "-no-color"), "0 added, 3 changed, 4 destroyed")
	e.expectUntouched("gpu-01", "gpu-02", "gpu-03")

	e.expectExit(0, cli, "destroy", "-auto-approve", "-input=false", "-no-color")
	e.expectReboots()
	for _, s := range e.Switches() {
		applied := string(e.applied(t, s))
		for _, key := range []string{`"bgp"`, "CONNECTX", `"roce"`, `"pfc-watchdog"`, `"breakout"`} {
			if strings.Contains(applied, key) {
				t.Errorf("the destroy left %s on %s: %s", key, s.Name(), applied)
			}
		}
	}
}

func (e *example) linesOfHCL() (lines int) {
	files, err := filepath.Glob(filepath.Join(e.dir, "*.tf"))
	testkit.Must(e.t, err)
	for _, file := range files {
		lines += strings.Count(e.read(filepath.Base(file)), "\n")
	}
	return lines
}
