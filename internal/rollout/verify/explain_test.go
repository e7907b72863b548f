package verify

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"terraform.local/fabric/connectx/internal/diagnose/linkstatus"
	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

// expiring reaches its deadline when it is cancelled.
type expiring struct{ context.Context }

func (e expiring) Err() error {
	if e.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestCausesAreFoundOnceAfterTheDeadline(t *testing.T) {
	b := ethernetBench(t, "")
	testkit.Must(t, b.Unplug(lab.CableEnd{Switch: "leaf"}))
	ctx, expire := context.WithCancel(t.Context())
	defer expire()
	b.beforeLook = func(n int) {
		if n == 3 {
			expire()
		}
	}
	err := Wait(expiring{ctx}, b, Spec{LinkUp: true, Timeout: time.Hour}, onRail0)
	testkit.FailsWith(t, err, "stopped waiting", "no carrier; ", "(1) module_unplugged: ")
	if asked := b.host.Commands("mlxlink", "mstlink"); len(asked) != 1 || strings.Count(err.Error(), "\n") != 1 {
		t.Errorf("the firmware was asked %v, for %v", asked, err)
	}
}

func TestCausesIncludeTheSwitchsSide(t *testing.T) {
	b := ethernetBench(t, "")
	b.switchPort(switching.Port{Down: true})
	far := linkstatus.Switch{Status: &fabric.Status{Identity: fabric.Identity{Protocol: catalog.Ethernet}, Ports: map[string]fabric.PortStatus{"swp1s0": {}}}}
	spec := Spec{Peers: map[pci.Address]Peer{rail0: {SystemName: "leaf", Port: "SWP1s0"}}, FarEnd: func(context.Context, string) linkstatus.Switch { return far }}
	testkit.FailsWith(t, b.look(spec, nil), "(1) switch_port_down: leaf port swp1s0 is administratively down")
	far = linkstatus.Switch{Err: errors.New("connection refused")}
	testkit.FailsWith(t, b.look(spec, nil), "(1) no_signal: ", "Unchecked, switch: connection refused")
}
