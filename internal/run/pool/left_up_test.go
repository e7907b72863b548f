package pool

import (
	"testing"
	"time"

	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/rollout/verify"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

const findInterface, bringUp = "dev=$(ls /sys/bus/pci/devices/" + first + "/net); ", "ip link set dev $dev up"

func TestARailWhoseInterfaceHasLeftNeedsNoLinkAfterALaterReboot(t *testing.T) {
	t.Parallel()
	r, host := oneHost(t, lab.HostSpec{LinkType: string(inventory.Ethernet)})
	spec := twoRails()
	spec.Nodes["n1"] = Node{RoCEAddresses: prefixes("rail0", "10.1.0.1/24")}
	r.apply(spec)
	spec.Nodes["n1"] = Node{}
	r.apply(spec)
	spec.Parameters = map[string]string{"NUM_PF_MSIX": "47"}
	r.apply(spec)
	testkit.Equal(t, "reboots", host.Stats().Reboots, 1)
}

func TestARailThatWasUpOnlyByHandNeedsNoLinkAfterAReboot(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"no file":                          ":",
		"a file that does not activate it": `mkdir -p /etc/netplan; printf 'network:\n  ethernets:\n    %s: {activation-mode: manual}\n' $dev >/etc/netplan/60-site.yaml`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, host := oneHost(t, lab.HostSpec{LinkType: string(inventory.Ethernet)})
			testkit.Equal(t, "the site's complaint", host.Run(findInterface+script+"; "+bringUp).Stderr, "")
			spec := twoRails("n1")
			spec.Parameters = map[string]string{"NUM_PF_MSIX": "47"}
			r.apply(spec)
			testkit.Equal(t, "reboots", host.Stats().Reboots, 1)
		})
	}
}

func TestARailThatTheSiteBringsUpMustKeepItsLink(t *testing.T) {
	t.Parallel()
	// The lab runs no netplan and keeps no bridge that a command made, so the rail comes back down, as it would under a new name.
	for raisedBy, script := range map[string]string{
		"/etc/netplan/60-site.yaml": `mkdir -p /etc/netplan; printf 'network:\n  ethernets:\n    %s: {}\n' $dev >/etc/netplan/60-site.yaml`,
		"/etc/network/interfaces": `mkdir -p /etc/network; printf 'auto storage\niface storage inet manual\n vlan-raw-device %s\n vlan-id 7\n' $dev >/etc/network/interfaces
			ip link add link $dev name storage type vlan id 7`,
		"br7": "ip link add br7 type bridge; ip link set dev $dev master br7",
	} {
		t.Run(raisedBy, func(t *testing.T) {
			t.Parallel()
			r, host := oneHost(t, lab.HostSpec{LinkType: string(inventory.Ethernet)})
			testkit.Equal(t, "the site's complaint", host.Run(findInterface+script+"; "+bringUp).Stderr, "")
			spec := twoRails("n1")
			spec.Parameters, spec.Verify = map[string]string{"NUM_PF_MSIX": "47"}, &verify.Spec{KeepLinks: true, Timeout: time.Nanosecond}
			// Neither run saves its state, so the second has only the node's record.
			for range 2 {
				p := r.newRun()
				planned, err := p.Plan(t.Context(), spec)
				testkit.Must(t, err)
				outcome, _ := p.Apply(t.Context(), planned)
				testkit.FailsWith(t, outcome.Failed["n1"], first, "the interface is down, though "+raisedBy+" brought it up")
			}
			host.Run(findInterface + bringUp)
			spec.Verify = nil
			r.apply(spec)
			testkit.Equal(t, "reboots", host.Stats().Reboots, 1)
		})
	}
}
