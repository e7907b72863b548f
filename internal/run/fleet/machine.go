package fleet

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"sync/atomic"

	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/machineid"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// Machine makes sure that a host's name leads to the same server throughout.
type Machine struct {
	host *Host

	// boot is nil until the first read.
	boot atomic.Pointer[boot]
	// mismatch is the first error of Check.
	mismatch atomic.Pointer[error]
}

// boot is the machine of a host's first read, and the latest boot that is known to be of that machine.
type boot struct{ machineID, bootID string }

// otherBoot ends the output of a script that was not run, because it had reached another boot.
const otherBoot = "connectx: this is another boot\n"

//go:embed machine_check.sh
var machineCheck string

// guard comes before a script, and keeps it from running in another boot.
func (b boot) guard() string {
	return fmt.Sprintf("connectx_identify() {\n%s}\n%sconnectx_require_boot %s %s\n", machineid.Script, machineCheck, ssh.Quote(b.bootID), ssh.Quote(otherBoot))
}

// run runs a script only on the machine of the first read. A name is resolved again for each connection, so every
// script checks the boot id. After a reboot that check identifies the machine, and the script is sent again.
func (m *Machine) run(ctx context.Context, script ssh.Script) (ssh.Result, error) {
	if err := m.mismatch.Load(); err != nil && script.Writes {
		return ssh.Result{}, *err
	}
	for retried := false; ; retried = true {
		known := m.boot.Load()
		if known == nil {
			return m.host.connection.Run(ctx, script)
		}
		guarded := script
		guarded.Body = known.guard() + script.Body
		result, err := m.host.connection.Run(ctx, guarded)
		if err != nil || !strings.HasSuffix(result.Stdout, otherBoot) {
			return result, err
		}
		reports := result.Reports()
		found, err := machineid.Parse(reports)
		if err != nil {
			return ssh.Result{}, err
		}
		if found.ID() != known.machineID {
			return ssh.Result{}, fmt.Errorf("%w than when this run began: it was %s, and is now %s (%s). Nothing was done to that one. "+
				"Check DNS, DHCP and ssh_config, then plan again", machineid.ErrOtherMachine, known.machineID, found.ID(), found)
		}
		bootID, err := inventory.ParseBootID(reports["boot_id"].Output)
		if err != nil {
			return ssh.Result{}, err
		}
		m.boot.Store(&boot{known.machineID, bootID})
		// Input can be read only once.
		if retried || script.Input != nil {
			return ssh.Result{}, fmt.Errorf("%w: it has just rebooted, so the script was not started (%s)", ssh.ErrUnreachable, script.Name)
		}
	}
}

// ID is the machine of the first read, and never dials. It is empty before that read, and for an ordinary user.
func (m *Machine) ID() string {
	if known := m.boot.Load(); known != nil {
		return known.machineID
	}
	return ""
}

// Check fails if the name leads to another machine than the recorded one, unless the user has accepted the new one.
// It passes if it cannot tell: nothing is recorded, the login is an ordinary user, or the host cannot be read.
// Once it has failed, the run writes nothing to the host.
func (m *Machine) Check(ctx context.Context, recorded string) error {
	if canTell := recorded != "" && m.host.Reach.Down(ctx) == nil; !canTell {
		return nil
	}
	observed, _ := m.host.Snapshot.Inventory(ctx) // Whatever needs the host next reports the failure.
	id := m.ID()
	if observed == nil || id == "" || id == recorded || id == m.host.fleet.config.AcceptedMachines[m.host.Name] {
		return nil
	}
	err := fmt.Errorf("%[1]w: it was %[2]s, and is now %[3]s (%[4]s). Nothing was written.\n\n"+
		"If DNS, ssh_config or an endpoint is wrong, correct it. If the server was replaced, plan again with "+
		"CONNECTX_ACCEPT_MACHINES=%[5]s=%[3]s, or with accept_machines = { %[5]q = %[3]q } in the provider",
		machineid.ErrOtherMachine, recorded, id, observed.Machine, m.host.Name)
	m.mismatch.CompareAndSwap(nil, &err)
	return err
}

// Same reports whether this host is the machine that had an older name. If that
// name no longer answers, it compares the recorded machine id, which may be empty.
func (m *Machine) Same(ctx context.Context, old *Host, recorded string) bool {
	observed, err := m.host.Snapshot.Inventory(ctx)
	if err != nil {
		return false
	}
	// The boot id also tells clones apart, unless this run has rebooted the machine between the two reads.
	if before, err := old.Snapshot.Inventory(ctx); err == nil && !m.host.Rebooted() && !old.Rebooted() {
		return observed.BootID == before.BootID
	}
	return recorded != "" && recorded == observed.Machine.ID()
}
