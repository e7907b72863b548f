//go:build vm && linux

package vm

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const showSettings = `ip -o link; ip -o address; ip -4 rule; ip -6 rule; ip route show table all; rdma link
cd /proc/sys/net/ipv4/conf; grep . enp0s3/arp_ignore enp0s3/arp_announce enp0s3/rp_filter eth_r1/arp_ignore eth_r1/arp_announce eth_r1/rp_filter`

// settings are patterns for lines of showSettings.
var settings = []string{
	`: enp0s3: <.*LOWER_UP> mtu 9000 `,
	`: eth_r1: <.*LOWER_UP> mtu 4200 `,
	`: enp0s3.100@enp0s3: <.*LOWER_UP> mtu 4200 `,
	`: enp0s3 +inet 192.0.2.#/24 `,
	`: enp0s3 +inet6 2001:db8::#/64 `,
	`: eth_r1 +inet 192.0.2.1#/24 `,
	`: enp0s3.100 +inet 198.51.100.#/24 `,
	`from 192.0.2.# lookup 101\b`,
	`from 2001:db8::# lookup 101\b`,
	`from 192.0.2.1# lookup 102\b`,
	`^192.0.2.0/24 dev enp0s3 table 101 `,
	`^2001:db8::/64 dev enp0s3 table 101 `,
	`^default via 192.0.2.254 dev enp0s3 table 101 `,
	`^default via 2001:db8::fe dev enp0s3 table 101 `,
	`^203.0.113.0/25 via 192.0.2.254 dev enp0s3 table 101 `,
	`^192.0.2.0/24 dev eth_r1 table 102 `,
	`^203.0.113.128/25 via 198.51.100.254 dev enp0s3.100 (proto \w+ )?metric 50\b`,
	`^link rxe_enp0s3/1 state ACTIVE .* netdev enp0s3\b`,
	`^link roce_r1/1 state ACTIVE .* netdev eth_r1\b`,
	`^enp0s3/arp_ignore:[12]`, `^enp0s3/arp_announce:2`, `^enp0s3/rp_filter:2`,
	`^eth_r1/arp_ignore:[12]`, `^eth_r1/arp_announce:2`, `^eth_r1/rp_filter:2`,
}

// own puts the guest's number in place of each #.
func (g *guest) own(text string) string {
	return strings.ReplaceAll(text, "#", strings.TrimPrefix(g.name, "node-"))
}

// live asks the kernel, not the provider, whether it runs testdata/main.tf.
func (g *guest) live() error {
	shown, err := g.try(showSettings)
	if err != nil {
		return err
	}
	var missing []string
	for _, pattern := range settings {
		pattern = g.own(pattern)
		if !regexp.MustCompile("(?m)" + pattern).MatchString(shown) {
			missing = append(missing, pattern)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s lacks %q in:\n%s", g.name, missing, shown)
	}
	return nil
}

// footprint lists all that the provider could leave behind. It passes over what
// NetworkManager makes for itself, and the lock files and the last phase, which go with the boot.
// The marks' empty folder stays, since removing it could race with another resource's new mark.
func (g *guest) footprint(t *testing.T) string {
	t.Helper()
	return g.run(t, `find /etc /home /root /tmp /usr/local /var/lib /var/tmp /run/connectx /sys/kernel/config -mindepth 1 2>/dev/null |
	grep -Ev '^/var/lib/(NetworkManager|systemd|sudo)/|^/var/lib/connectx(/owners)?$|systemd-private-|^/run/connectx/(.*\.lock|activation\.status)$|^/sys/kernel/config/rdma_cm$|\.sudo_as_admin' | sort
ls /sys/class/net; ls /sys/class/infiniband 2>/dev/null || :
ip -o address show scope global; ip -4 rule; ip -6 rule
ip route show table all | grep -Ev 'fe80::|ff00::'
cd /proc/sys/net/ipv4/conf; grep . */arp_ignore */arp_announce */rp_filter
nmcli -g NAME connection 2>/dev/null | grep -v '^Wired connection' | sort
pgrep -l 'rping|ib_write_bw|iperf3' || :
systemctl list-units --failed --plain --no-legend`)
}

// managementState changes if the management link drops or loses anything.
func (g *guest) managementState(t *testing.T) string {
	t.Helper()
	return g.run(t, fmt.Sprintf(`cd /sys/class/net/%[1]s; grep . ifindex carrier_changes mtu /proc/sys/kernel/random/boot_id
ip -o -4 address show dev %[1]s; ip -4 route show default; ip -6 route show default`, management))
}

// wantNewBoot connects again after a reboot, and starts watching the management link afresh.
func (g *guest) wantNewBoot(t *testing.T) {
	t.Helper()
	g.connect(t)
	if strings.Contains(g.firstManagementState, g.run(t, "cat /proc/sys/kernel/random/boot_id")) {
		t.Fatalf("%s has not rebooted", g.name)
	}
	g.firstManagementState = g.managementState(t)
}

func (g *guest) wantRDMAPackets(t *testing.T, device string) {
	t.Helper()
	if g.run(t, "cat /sys/class/infiniband/"+device+"/ports/1/hw_counters/rcvd_pkts") == "0" {
		t.Errorf("%s of %s has received no RDMA packet since the boot", device, g.name)
	}
}

// gidIndex is where an address of the first rail is in its GID table.
func (g *guest) gidIndex(t *testing.T, gid string) string {
	t.Helper()
	return g.run(t, "cd /sys/class/infiniband/rxe_enp0s3/ports/1/gids; grep -lx "+g.own(gid)+" ? ??")
}

// watchAddresses returns a function that lists the addresses deleted since. A
// GID table alone would hide one that came back to the same slot. It passes over
// the unconfigured cards, on which NetworkManager keeps trying DHCP.
func (g *guest) watchAddresses(t *testing.T) func() []string {
	t.Helper()
	// The marks on lo show that the monitor has started, and that it has caught up.
	mark := func(address string) string {
		return fmt.Sprintf("until grep -qF %[1]s /run/address-events; do ip address add %[1]s dev lo; ip address del %[1]s dev lo; done\n", address)
	}
	pid := g.run(t, ": >/run/address-events; ip -o monitor address >>/run/address-events 2>&1 </dev/null & echo $!\n"+mark("127.0.0.2/32"))
	return func() []string {
		return strings.Fields(g.run(t, mark("127.0.0.3/32")+"kill "+pid+`
awk '$1 == "Deleted" && $3 ~ /^(enp0s|eth_r)/ { print $5 }' /run/address-events`))
	}
}

func wantSame(t *testing.T, what, before, after string) {
	t.Helper()
	if diff := cmp.Diff(strings.Split(before, "\n"), strings.Split(after, "\n")); diff != "" {
		t.Errorf("%s changed (-before +after):\n%s", what, diff)
	}
}
