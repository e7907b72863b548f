//go:build vm && linux

package vm

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
)

// The GIDs of a guest's addresses on the first rail.
const (
	gid4 = "0000:0000:0000:0000:0000:ffff:c000:020#"
	gid6 = "2001:0db8:0000:0000:0000:0000:0000:000#"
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

var netplan = manager{
	name:        "netplan",
	persistence: "systemd",
	reload:      "networkctl reload; netplan apply; /lib/systemd/systemd-networkd-wait-online --interface=" + management,
	foreignFile: "/etc/netplan/60-storage.yaml",
	foreignText: "network:\n  version: 2\n  ethernets:\n    enp0s4:\n      addresses: [203.0.113.9/24]\n",
}

var networkManager = manager{
	name:        "networkmanager",
	persistence: "networkmanager",
	reload:      "nmcli general reload; nmcli connection reload",
	foreignFile: "/etc/NetworkManager/system-connections/storage.nmconnection",
	foreignText: "[connection]\nid=storage\ntype=ethernet\ninterface-name=enp0s4\n\n[ipv4]\nmethod=manual\naddress1=203.0.113.9/24\n",
}

// scenario is two guests with two rails between them. One has netplan on networkd
// and the other NetworkManager, and both go through every step.
type scenario struct {
	terraform *workspace
	guests    []*guest
	key       ed25519.PrivateKey
}

func TestGuests(t *testing.T) {
	s := newScenario(t)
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
		{"drift and another address", s.drift},
		{"destroy", s.destroy},
		{"conversion", s.conversion},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			step.run(t)
			for _, g := range s.guests {
				wantSame(t, "the management link of "+g.name, g.firstManagementState, g.managementState(t))
			}
		})
		if !passed {
			s.logJournals(t)
			t.FailNow()
		}
	}
}

func newScenario(t *testing.T) *scenario {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	near0, far0 := cable(t)
	near1, far1 := cable(t)
	nearCard, farCard := cable(t)
	guests := []*guest{
		startGuest(t, 1, netplan, key, []*os.File{near0, near1}, dgxCards(nearCard)),
		startGuest(t, 2, networkManager, key, []*os.File{far0, far1}, dgxCards(farCard)[:1]),
	}
	hosts := map[string]*guest{"node-1": guests[0], "node-2": guests[1]}
	s := &scenario{newWorkspace(t, key, hosts, map[string][]byte{"main.tf": testdata(t, "main.tf")}), guests, key}
	for _, g := range guests {
		g.connect(t)
		g.run(t, "systemctl is-system-running --wait || systemctl --failed; until ip route show default | grep -q .; do sleep 1; done")
		g.firstFootprint, g.firstManagementState = g.footprint(t), g.managementState(t)
	}
	return s
}

func (s *scenario) logJournals(t *testing.T) {
	for _, g := range s.guests {
		journal, err := g.try("journalctl --boot --lines=40 --unit='connectx-*' --unit=cards --unit=NetworkManager --unit=systemd-networkd")
		if err != nil {
			journal = err.Error()
		}
		t.Logf("the journal of %s:\n%s", g.name, journal)
	}
}

func (s *scenario) foreignFile(t *testing.T) {
	for _, g := range s.guests {
		g.run(t, fmt.Sprintf("umask 077; cat >%s <<'END'\n%sEND", g.manager.foreignFile, g.manager.foreignText))
	}
	s.terraform.wantFailedPlan(t, "node-1", netplan.foreignFile, "node-2", networkManager.foreignFile)
	for _, g := range s.guests {
		g.run(t, "rm "+g.manager.foreignFile)
	}
}

func (s *scenario) noDCB(t *testing.T) {
	s.terraform.Lossless = true
	s.terraform.wantFailedPlan(t, "node-1", "node-2", "enp0s4", "DCB")
	s.terraform.Lossless = false
	s.wantUntouched(t)
}

func (s *scenario) apply(t *testing.T) {
	s.terraform.apply(t, "12 added, 0 changed, 0 destroyed")
	s.wantLive(t)
	rails := s.wantTraffic(t).Rail.Value
	for _, g := range s.guests {
		rail := rails[g.name]
		if rail.Name != "enp0s3" || rail.RDMADevice != "rxe_enp0s3" || rail.RDMAMTU != 4096 {
			t.Errorf("the first rail of %s is reported as %+v", g.name, rail)
		}
		if index := g.gidIndex(t, gid4); strconv.Itoa(rail.GIDIndex) != index {
			t.Errorf("gid_index of %s is %d, and the kernel has %s", g.name, rail.GIDIndex, index)
		}
	}
}

// reboot also sends the traffic again, because the tests' triggers hold the boots' ids.
func (s *scenario) reboot(t *testing.T) {
	s.terraform.Boot++
	s.terraform.apply(t, "requires_reboot = false -> true", "0 added, 6 changed, 0 destroyed")
	for _, g := range s.guests {
		g.wantNewBoot(t)
		// The settings and the second rail's names must come from the boot, not from a repair by the activation.
		wantPhrases(t, g.run(t, "journalctl --boot --output=cat --unit='connectx-*'"), "enp0s3 is set up", "eth_r1 is set up", "enp0s3.100 is set up")
	}
	s.wantLive(t)
	s.wantTraffic(t)
	s.terraform.wantEmptyPlan(t)
}

func (s *scenario) driverReload(t *testing.T) {
	for _, g := range s.guests {
		g.run(t, `cd /sys/bus/pci/drivers/virtio-pci
for slot in 3 4; do echo 0000:00:0$slot.0 >unbind; done
test ! -e /sys/class/net/enp0s3; test ! -e /sys/class/net/eth_r1
for slot in 3 4; do echo 0000:00:0$slot.0 >bind; done`)
	}
	for _, g := range s.guests {
		// The units must have ended, and not only have been started.
		if err := eventually(func() error {
			if _, err := g.try("udevadm settle; while systemctl list-jobs | grep -q connectx; do sleep 3; done"); err != nil {
				return err
			}
			return g.live()
		}); err != nil {
			t.Fatal(err)
		}
	}
	s.wantLive(t)
}

func (s *scenario) managerReload(t *testing.T) {
	deleted := map[*guest]func() []string{}
	for _, g := range s.guests {
		deleted[g] = g.watchAddresses(t)
		g.run(t, g.manager.reload)
	}
	// A GID index may differ after a driver reload, which changes an output and no resource.
	s.terraform.apply(t, "0 added, 0 changed, 0 destroyed")
	s.wantLive(t)
	for _, g := range s.guests {
		if addresses := deleted[g](); slices.Contains(addresses, g.own("192.0.2.#/24")) || slices.Contains(addresses, g.own("192.0.2.1#/24")) {
			t.Errorf("the reload on %s deleted %v", g.name, addresses)
		}
	}
}

// drift wants an apply that a job on the first rail would survive. The new address
// changes NetworkManager's profile, which must not make it add the others again.
func (s *scenario) drift(t *testing.T) {
	indexes := func(g *guest) string { return g.gidIndex(t, gid4) + "\n" + g.gidIndex(t, gid6) }
	before, deleted := map[*guest]string{}, map[*guest]func() []string{}
	for _, g := range s.guests {
		g.run(t, g.own(`ip link del enp0s3.100
ip link set enp0s3 mtu 1500
ip rule del from 192.0.2.# table 101
ip route del 203.0.113.0/25 table 101
ip address del 192.0.2.1#/24 dev eth_r1
rdma link delete roce_r1
echo 0 >/proc/sys/net/ipv4/conf/eth_r1/arp_ignore`))
		before[g], deleted[g] = indexes(g), g.watchAddresses(t)
	}
	s.terraform.ExtraAddress = true
	s.terraform.apply(t, "1500 -> 9000")
	s.wantLive(t)
	for _, g := range s.guests {
		wantPhrases(t, g.run(t, "ip -o address show dev enp0s3; ip rule"), g.own("inet 192.0.2.10#/24"), g.own("from 192.0.2.10# lookup 101"))
		wantSame(t, "the GID indexes of "+g.name, before[g], indexes(g))
		if addresses := deleted[g](); len(addresses) > 0 {
			t.Errorf("apply deleted %v on %s", addresses, g.name)
		}
	}
	s.terraform.wantEmptyPlan(t)
}

func (s *scenario) destroy(t *testing.T) {
	wantPhrases(t, s.terraform.run(t, "destroy", "-auto-approve"), "12 destroyed")
	for _, g := range s.guests {
		// A destroy leaves the name until the next boot, which would take too long here.
		g.run(t, "ip link property del dev eth_r1 altname enp0s4; ip link set dev eth_r1 down; ip link set dev eth_r1 name enp0s4; udevadm settle")
	}
	s.wantUntouched(t)
}

func (s *scenario) wantUntouched(t *testing.T) {
	t.Helper()
	for _, g := range s.guests {
		wantSame(t, g.name, g.firstFootprint, g.footprint(t))
	}
}

func (s *scenario) wantLive(t *testing.T) {
	t.Helper()
	for _, g := range s.guests {
		if err := g.live(); err != nil {
			t.Error(err)
		}
		if g.manager == networkManager {
			wantPhrases(t, g.run(t, "nmcli -g DEVICE,STATE,CONNECTION device"),
				"enp0s3:connected:connectx-", "enp0s3.100:connected:connectx-", "eth_r1:unmanaged:")
		}
	}
}

// wantTraffic believes the provider's results only beside the kernels' own counters.
func (s *scenario) wantTraffic(t *testing.T) outputs {
	t.Helper()
	results := s.terraform.outputs(t)
	for _, path := range []string{"rail0", "ipv6", "vlan", "rail1"} {
		if results.Traffic.Value[path].Rounds == 0 {
			t.Errorf("rping has no result for %s", path)
		}
	}
	if results.Traffic.Value["vlan"].Gbps <= 0 {
		t.Error("ib_write_bw has no result")
	}
	for _, g := range s.guests {
		g.wantRDMAPackets(t, "rxe_enp0s3")
		g.wantRDMAPackets(t, "roce_r1")
	}
	return results
}
