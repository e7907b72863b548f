//go:build vm && linux

package vm

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"strconv"
	"testing"
)

// The GIDs of node-1's addresses on the first rail.
const (
	gid4 = "0000:0000:0000:0000:0000:ffff:c000:0201"
	gid6 = "2001:0db8:0000:0000:0000:0000:0000:0001"
)

// manager is what runs a guest's network before the provider comes.
type manager struct {
	name string
	// persistence is for the first rail and its VLAN. The second rail always has "systemd".
	persistence string
	reload      string
	// foreignFile and foreignText are someone else's configuration for the second rail.
	foreignFile, foreignText string
}

func TestNetplan(t *testing.T) {
	runScenario(t, manager{
		name:        "netplan",
		persistence: "systemd",
		reload:      "networkctl reload; netplan apply; /lib/systemd/systemd-networkd-wait-online --interface=" + management,
		foreignFile: "/etc/netplan/60-storage.yaml",
		foreignText: "network:\n  version: 2\n  ethernets:\n    enp0s4:\n      addresses: [203.0.113.9/24]\n",
	})
}

func TestNetworkManager(t *testing.T) {
	runScenario(t, manager{
		name:        "networkmanager",
		persistence: "networkmanager",
		reload:      "nmcli general reload; nmcli connection reload",
		foreignFile: "/etc/NetworkManager/system-connections/storage.nmconnection",
		foreignText: "[connection]\nid=storage\ntype=ethernet\ninterface-name=enp0s4\n\n[ipv4]\nmethod=manual\naddress1=203.0.113.9/24\n",
	})
}

// scenario is two guests with two rails between them. Only the first is disturbed.
type scenario struct {
	manager   manager
	terraform *workspace
	node      *guest
	guests    []*guest
	// What each guest had before the provider came, and on its management link since it booted.
	footprints, management map[*guest]string
}

func runScenario(t *testing.T, manager manager) {
	s := newScenario(t, manager)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"someone else's file fails the plan", s.foreignFile},
		{"PFC without DCB fails the plan", s.noDCB},
		{"apply", s.apply},
		{"reboot", s.reboot},
		{"driver reload", s.driverReload},
		{"manager reload", s.managerReload},
		{"drift", s.drift},
		{"another address", s.anotherAddress},
		{"destroy", s.destroy},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			step.run(t)
			for _, g := range s.guests {
				wantSame(t, "the management link of "+g.name, s.management[g], g.managementState(t))
			}
		})
		if !passed {
			journal, _ := s.node.try("journalctl --boot --no-pager --lines=80 --unit='connectx-*' --unit=NetworkManager --unit=systemd-networkd")
			t.Fatalf("the journal of %s:\n%s", s.node.name, journal)
		}
	}
}

func newScenario(t *testing.T, manager manager) *scenario {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	near0, far0 := cable(t)
	near1, far1 := cable(t)
	guests := []*guest{startGuest(t, 1, manager.name, key, near0, near1), startGuest(t, 2, manager.name, key, far0, far1)}
	s := &scenario{
		manager: manager, terraform: newWorkspace(t, key, manager.persistence, guests), node: guests[0], guests: guests,
		footprints: map[*guest]string{}, management: map[*guest]string{},
	}
	for _, g := range guests {
		g.connect(t)
		g.run(t, "systemctl is-system-running --wait || systemctl --failed; until ip route show default | grep -q .; do sleep 1; done")
		s.footprints[g], s.management[g] = g.footprint(t), g.managementState(t)
	}
	return s
}

func (s *scenario) foreignFile(t *testing.T) {
	s.node.run(t, fmt.Sprintf("umask 077; cat >%s <<'END'\n%sEND", s.manager.foreignFile, s.manager.foreignText))
	s.terraform.wantFailedPlan(t, "node-1", s.manager.foreignFile)
	s.node.run(t, "rm "+s.manager.foreignFile)
}

func (s *scenario) noDCB(t *testing.T) {
	s.terraform.Lossless = true
	s.terraform.wantFailedPlan(t, "node-1", "enp0s4", "DCB")
	s.terraform.Lossless = false
	s.wantUntouched(t)
}

func (s *scenario) apply(t *testing.T) {
	s.terraform.apply(t, "12 added, 0 changed, 0 destroyed")
	s.wantWorking(t)
	s.terraform.wantEmptyPlan(t)
}

// reboot also sends the traffic again, because the tests' triggers hold the boot's id.
func (s *scenario) reboot(t *testing.T) {
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := s.node.run(t, bootID)
	s.terraform.Boot++
	s.terraform.apply(t, "requires_reboot = false -> true", "0 added, 5 changed, 0 destroyed")
	s.node.connect(t)
	if s.node.run(t, bootID) == before {
		t.Error("the guest did not reboot")
	}
	s.management[s.node] = s.node.managementState(t)
	// The settings must come from the boot, not from a repair by the activation.
	wantPhrases(t, s.node.run(t, "journalctl --boot --output=cat --unit='connectx-*'"), "enp0s3 is set up", "enp0s4 is set up", "enp0s3.100 is set up")
	s.wantLive(t)
	s.wantTraffic(t)
	// A GID index may differ from boot to boot, which changes an output and no resource.
	s.terraform.apply(t, "0 added, 0 changed, 0 destroyed")
}

func (s *scenario) driverReload(t *testing.T) {
	s.node.run(t, `cd /sys/bus/pci/drivers/virtio-pci
for slot in 3 4; do echo 0000:00:0$slot.0 >unbind; done
test ! -e /sys/class/net/enp0s3; test ! -e /sys/class/net/enp0s4
for slot in 3 4; do echo 0000:00:0$slot.0 >bind; done
udevadm settle`)
	if err := eventually(s.node.live); err != nil {
		t.Fatal(err)
	}
	s.node.run(t, "while systemctl list-jobs | grep -q connectx; do sleep 1; done")
	s.wantLive(t)
}

func (s *scenario) managerReload(t *testing.T) {
	deleted := s.node.watchAddresses(t)
	s.node.run(t, s.manager.reload)
	s.terraform.apply(t, "0 added, 0 changed, 0 destroyed")
	s.wantLive(t)
	if addresses := deleted(); slices.Contains(addresses, "192.0.2.1/24") || slices.Contains(addresses, "192.0.2.11/24") {
		t.Errorf("the reload deleted %v", addresses)
	}
}

func (s *scenario) drift(t *testing.T) {
	s.node.run(t, `ip link del enp0s3.100
ip link set enp0s3 mtu 1500
ip rule del from 192.0.2.1 table 101
ip route del 203.0.113.0/25 table 101
ip address del 192.0.2.11/24 dev enp0s4
rdma link delete rxe_enp0s4
echo 0 >/proc/sys/net/ipv4/conf/enp0s4/arp_ignore`)
	s.applyKeepingAddresses(t, "1500 -> 9000")
}

func (s *scenario) anotherAddress(t *testing.T) {
	s.terraform.ExtraAddresses = []string{"192.0.2.101/24"}
	s.applyKeepingAddresses(t, "192.0.2.101/24")
	wantPhrases(t, s.node.run(t, "ip -o address show dev enp0s3; ip rule"), "inet 192.0.2.101/24", "from 192.0.2.101 lookup 101")
	s.terraform.wantEmptyPlan(t)
}

// applyKeepingAddresses wants an apply that a running job would survive.
func (s *scenario) applyKeepingAddresses(t *testing.T, phrases ...string) {
	t.Helper()
	indexes := func() string { return s.node.gidIndex(t, gid4) + "\n" + s.node.gidIndex(t, gid6) }
	before, deleted := indexes(), s.node.watchAddresses(t)
	s.terraform.apply(t, phrases...)
	s.wantLive(t)
	wantSame(t, "the GID indexes", before, indexes())
	if addresses := deleted(); len(addresses) > 0 {
		t.Errorf("apply deleted %v", addresses)
	}
}

func (s *scenario) destroy(t *testing.T) {
	wantPhrases(t, s.terraform.run(t, "destroy", "-auto-approve"), "12 destroyed")
	s.wantUntouched(t)
}

func (s *scenario) wantUntouched(t *testing.T) {
	t.Helper()
	for _, g := range s.guests {
		wantSame(t, g.name, s.footprints[g], g.footprint(t))
	}
}

func (s *scenario) wantLive(t *testing.T) {
	t.Helper()
	for _, g := range s.guests {
		if err := g.live(); err != nil {
			t.Error(err)
		}
	}
	if s.manager.persistence == "networkmanager" {
		active := s.node.run(t, "nmcli -g DEVICE,NAME connection show --active")
		wantPhrases(t, active, "enp0s3:connectx-", "enp0s3.100:connectx-")
		s.node.run(t, "nmcli -g GENERAL.STATE device show enp0s4 | grep -E 'unmanaged|externally' || { nmcli device; false; }")
	}
}

func (s *scenario) wantWorking(t *testing.T) {
	t.Helper()
	s.wantLive(t)
	rail := s.wantTraffic(t).Rail.Value
	if rail.Name != "enp0s3" || rail.RDMADevice != "rxe_enp0s3" || rail.RDMAMTU != 4096 {
		t.Errorf("the first rail is reported as %+v", rail)
	}
	if index := s.node.gidIndex(t, gid4); strconv.Itoa(rail.GIDIndex) != index {
		t.Errorf("gid_index is %d, and the kernel has %s", rail.GIDIndex, index)
	}
}

// wantTraffic believes the provider's results only beside the counters of the receiving kernel.
func (s *scenario) wantTraffic(t *testing.T) outputs {
	t.Helper()
	results := s.terraform.outputs(t)
	for _, path := range []string{"rail0", "ipv6", "vlan", "rail1"} {
		if results.Traffic.Value[path].Rounds == 0 {
			t.Errorf("rping has no result for %s", path)
		}
	}
	if results.Traffic.Value["rail0"].Gbps <= 0 {
		t.Error("ib_write_bw has no result")
	}
	for _, device := range []string{"rxe_enp0s3", "rxe_enp0s4"} {
		if s.node.run(t, "cat /sys/class/infiniband/"+device+"/ports/1/hw_counters/rcvd_pkts") == "0" {
			t.Errorf("%s has received no RDMA packet since the boot", device)
		}
	}
	return results
}
