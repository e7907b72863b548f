package activation

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/impact"
	"terraform.local/fabric/connectx/internal/inventory"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/remote"
)

// State holds these texts, so every release must read them.
func TestTargetsKeepTheirSpelling(t *testing.T) {
	for _, text := range []string{
		"gpu-01 firmware 0000:5e:00.0",
		"gpu-01 firmware 0000:5e:00.0 CNP_DSCP_P1=48 EXP_ROM_UEFI_x86_ENABLE=1 MODULE_SPLIT_M0[4]=255",
		"gpu-01 interface device=0000:5e:00.0 kind=roce persistence=systemd addresses=10.0.0.1/31 mtu=9000",
		"gpu-01 interface-on-activation device=bond0 kind=roce vlan=100 persistence=systemd addresses=none",
	} {
		if target, err := ParseTarget(text); err != nil || target.String() != text {
			t.Errorf("%q reads back as %q, %v", text, target, err)
		}
	}
}

func TestTargetsCarryNoShellOrOption(t *testing.T) {
	for _, text := range []string{
		"gpu-01/0000:5e:00.0/1", "gpu-01 firmware 5e:00.0 -yy=1", "gpu-01 firmware 5e:00.0 A=1;reboot",
		"gpu-01 firmware $(reboot)", "gpu-01 interface device=eth0;reboot",
	} {
		if _, err := ParseTarget(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestThisMachineIsNeverRebooted(t *testing.T) {
	own, err := os.ReadFile(bootIDFile)
	if err != nil {
		t.Skip("this system has no boot id")
	}
	if CheckNotSelf(&inventory.Host{BootID: strings.TrimSpace(string(own))}) == nil {
		t.Error("its own boot id passed")
	}
	if err := CheckNotSelf(&inventory.Host{BootID: "00000000-0000-4000-8000-000000000000"}); err != nil {
		t.Error(err)
	}
}

func TestAnInterruptionEndsTheWaitForAReboot(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	interrupt := lab.CommandFault{Command: "systemctl", Args: "reboot", After: true, Call: cancel}
	fleet, err := lab.Start(lab.Spec{Hosts: []lab.HostSpec{
		{Name: "node", Model: "dual-port", Faults: lab.Faults{NeverReturns: true, Commands: []lab.CommandFault{interrupt}}},
	}}, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer fleet.Close()
	pool := remote.NewPool()
	defer pool.Close()

	_, err = Run(ctx, pool.Host("node", "", remote.Options{ConfigFile: fleet.SSHConfigFile, DisableAgent: true}), Request{
		Reviewed:   Plan{Steps: []string{StepReboot}, Impact: impact.Reboot},
		RebootFrom: fleet.Host("node").BootID(), BeforeReboot: func() {},
	})
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "apply again once it is up") {
		t.Errorf("got %v", err)
	}
}
