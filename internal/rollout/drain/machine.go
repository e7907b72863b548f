package drain

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/hardware/dmi"
	"terraform.local/fabric/connectx/internal/host/machineid"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

//go:embed addresses.sh
var addressesScript string

// ErrOtherMachine marks a scheduler's node that is a different machine from the host.
var ErrOtherMachine = errors.New("draining it would leave the host's own jobs running")

const otherMachineAdvice = "Check where the host's name leads, and set node to the scheduler's name for that machine"

// askHost runs machineid.Script, and then this script, on the node's own host.
func (c common) askHost(ctx context.Context, script string) (machineid.Identity, map[string]ssh.Report, error) {
	result, err := c.runOn(c.node.Host).Run(ctx, ssh.Script{Name: "identify the machine", Body: machineid.Script + script})
	if err != nil {
		return machineid.Identity{}, nil, err
	}
	reports := result.Reports()
	host, err := machineid.Parse(reports)
	return host, reports, err
}

// checkMachine compares the boot id and the DMI UUID that the kubelet reports with the host's. One match is
// enough, because the reported boot id lags behind a reboot, and a board may have no UUID.
func (k *kubernetes) checkMachine(ctx context.Context, node kubeNode) error {
	reported := node.Status.NodeInfo
	if reported.BootID == "" {
		// No kubelet has ever run the node, so it has no pods.
		return nil
	}
	host, reports, err := k.askHost(ctx, "report boot_id cat /proc/sys/kernel/random/boot_id\n")
	if err != nil {
		return err
	}
	if uuid := dmi.RealUUID(host.UUID); strings.TrimSpace(reports["boot_id"].Output) == reported.BootID ||
		uuid != "" && uuid == dmi.RealUUID(reported.SystemUUID) {
		return nil
	}
	return fmt.Errorf("the Kubernetes node %s reports UUID %q and boot id %q, which are not those of the machine behind %s (%s), so %w. %s",
		node.Metadata.Name, excerpt(reported.SystemUUID), excerpt(reported.BootID), k.node.Host, host, ErrOtherMachine, otherMachineAdvice)
}

// checkMachine compares names, addresses and the boot time, since Slurm knows no UUID.
func (s *slurm) checkMachine(ctx context.Context, node slurmNode) error {
	if s.spec.Hostname != "" && node.isCalled(s.spec.Hostname) {
		return nil
	}
	host, _, err := s.askHost(ctx, "")
	if err != nil {
		return err
	}
	if node.isCalled(host.Hostname) {
		return nil
	}
	// With slurmd -N, a node's names can differ from its host's, but its address must still lead there.
	_, reports, err := s.askHost(ctx, "node_address="+ssh.Quote(node.address)+"\n"+addressesScript)
	if err != nil || sharesAddress(node.address+" "+reports["resolved"].Output, reports["addresses"].Output) {
		return err
	}
	// With NAT the address differs too, which leaves the boot time. Nodes that were started
	// together share one, so it counts only if no other node has the host's name.
	if node.describesBoot(reports["stat"].Output) {
		nodes, err := retryRead(ctx, s.spec, s.list)
		if err != nil || len(matchNames(host.Hostname, namesOf(nodes))) == 0 {
			return err
		}
	}
	return fmt.Errorf("the Slurm node %s has NodeHostName %q and NodeAddr %q, which are not those of the machine behind %s (%s), so %w. %s",
		node.name, excerpt(node.hostname), excerpt(node.address), s.node.Host, host, ErrOtherMachine, otherMachineAdvice)
}

func (n slurmNode) isCalled(hostname string) bool {
	return len(matchNames(hostrange.WithoutDomain(hostname), []string{n.name, n.hostname, n.address})) > 0
}

// sharesAddress reports whether a word of the text is an address in the output of `ip -j addr`. Loopback ones are on every host.
func sharesAddress(text, listing string) bool {
	var interfaces []struct {
		Addresses []struct{ Local string } `json:"addr_info"`
	}
	_ = json.Unmarshal([]byte(listing), &interfaces) // An unreadable listing matches nothing.
	words := strings.Fields(text)
	for _, each := range interfaces {
		for _, own := range each.Addresses {
			if address, err := netip.ParseAddr(own.Local); err == nil && !address.IsLoopback() && slices.Contains(words, own.Local) {
				return true
			}
		}
	}
	return false
}
