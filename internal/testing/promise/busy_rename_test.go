package promise_test

import (
	"fmt"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/direct"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestAJobOnAPortStopsItsRename(t *testing.T) {
	const rail, showNames = "connectx_roce_interface.rail", "ls /sys/class/net /sys/class/infiniband"
	for attribute, name := range map[string]string{"name": "eth_r0", "rdma_device": "roce_r0"} {
		t.Run(attribute, func(t *testing.T) {
			job := lab.Process{Name: "trainer", QueuePair: "0000:3b:00.0"}
			s := startReboot(t, lab.Spec{Hosts: []lab.HostSpec{{Name: "a", Model: "dual-port", LinkType: "ethernet", Processes: []lab.Process{job}}}})
			s.Resources = map[string]direct.Values{rail: {"host": "a", "pci_address": "3b:00.0"}}
			s.converge()
			before := s.Host("a").Run(showNames).Stdout

			s.Resources[rail][attribute] = name
			plan := s.plan()
			testkit.Contains(t, fmt.Sprint(plan.Changes[rail].Warnings), "a is busy", "trainer")
			testkit.FailsWith(t, s.apply(plan), "busy and not drained", "trainer")
			testkit.Equal(t, "names", s.Host("a").Run(showNames).Stdout, before)

			s.Resources[rail]["when_busy"] = "proceed"
			s.converge()
			testkit.Contains(t, s.Host("a").Run(showNames).Stdout, name)
		})
	}
}
