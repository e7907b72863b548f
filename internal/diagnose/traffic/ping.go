package traffic

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

const (
	pingCount    = 5
	pingDeadline = 10 * time.Second
	smallPayload = 56
	maxIPPacket  = 65535
	// The IP header, and ICMP's 8 bytes.
	ipv4Overhead = 28
	ipv6Overhead = 48
)

// ping first waits for a small packet to get through, so that a lost large one points at the MTU.
func (p *pair) ping(ctx context.Context, result *Result) error {
	mtu := p.client.MTU
	if mtu != p.server.MTU {
		return fmt.Errorf("the MTU is %d on the client and %d on the server, so a full packet from one does not fit the other; "+
			"give both the same mtu", mtu, p.server.MTU)
	}
	err := retryTransient(ctx, p.Settle, func() error {
		small, err := p.sendPings(ctx, 1, smallPayload)
		if err == nil && !small.succeeded() {
			return notYet("not even a small packet is answered. Likely cause: there is no path. Check the routes of both hosts for "+
				"these addresses, the VLAN and the cabling, and that no firewall drops ICMP%s.\n\nping %s", checkBGP, small)
		}
		return err
	})
	if err != nil {
		return err
	}

	overhead := ipv4Overhead
	if p.client.Address.Is6() {
		overhead = ipv6Overhead
	}
	full, err := p.sendPings(ctx, pingCount, min(mtu, maxIPPacket)-overhead)
	if err != nil {
		return err
	}
	result.PingRTTMillis, err = parsePing(full, mtu)
	return err
}

// sendPings sets a deadline, so that ping waits for a late reply instead of counting it as lost.
func (p *pair) sendPings(ctx context.Context, count, payload int) (*outcome, error) {
	command := []string{"ping", "-n", "-M", "do", "-s", strconv.Itoa(payload), "-c", strconv.Itoa(count), "-i", "0.2", "-w", seconds(pingDeadline)}
	if !p.oneHost() {
		// RoCE is bound to the interface, so the ping must not leave by another.
		command = append(command, "-I", p.client.Interface)
	}
	return run(ctx, p.Client, pingDeadline+grace, append(command, "-I", p.client.Address.String(), p.server.Address.String())...)
}

var (
	pingReply = regexp.MustCompile(`(?m)^\d+ bytes from \S+ icmp_seq=(\d+) ttl=\d+ time=[\d.]+ ms$`)
	pingRTT   = regexp.MustCompile(`min/avg/max/mdev = [\d.]+/([\d.]+)/`)
	pathMTU   = regexp.MustCompile(`(?i)mtu ?= ?(\d+)`)
)

// parsePing requires a reply to each of the first packets, because ping sends more to make up for lost ones and then exits with 0.
func parsePing(ping *outcome, mtu int) (rttMillis float64, err error) {
	answered := map[int]bool{}
	for _, reply := range pingReply.FindAllStringSubmatch(ping.output, -1) {
		if sequence, _ := strconv.Atoi(reply[1]); sequence <= pingCount {
			answered[sequence] = true
		}
	}
	rtt := pingRTT.FindStringSubmatch(ping.output)
	switch limit := pathMTU.FindStringSubmatch(ping.output); {
	case limit != nil:
		return 0, fmt.Errorf("the path carries only %s bytes, and the MTU is %d. Raise the MTU of the route or router, or lower mtu.\n\nping %s", limit[1], mtu, ping)
	case rtt == nil:
		return 0, fmt.Errorf("small packets are answered, but none of %d bytes. Likely cause: a switch port on the way has a smaller MTU.\n\nping %s", mtu, ping)
	case len(answered) < pingCount || !ping.succeeded():
		return 0, fmt.Errorf("%d of %d packets of %d bytes were lost. Likely cause: errors on a link, or one of several paths has a smaller MTU.\n\nping %s",
			pingCount-len(answered), pingCount, mtu, ping)
	}
	return strconv.ParseFloat(rtt[1], 64)
}
