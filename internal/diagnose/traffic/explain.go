package traffic

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/base/printable"
)

// checkBGP follows each cause that a missing route on a switch can have.
const checkBGP = ". If the hosts are on different subnets, check that the switches' BGP sessions are established and have routes " +
	"(bgp_sessions of data.connectx_switch)"

const noRoCEPath = "there is no RDMA path: packets leave but are not answered. On Ethernet, check that both hosts have a route to each " +
	"other from these addresses, that the switches carry the MTU and the traffic class, and that nothing filters UDP port 4791; " +
	"on InfiniBand, that both ports are in one partition" + checkBGP

// causes lists a root cause before the errors that it leads to at the other end.
var causes = []struct {
	symptom *regexp.Regexp
	cause   string
}{
	{
		regexp.MustCompile(`Couldn't allocate MR|reg_mr failed`),
		"memory could not be pinned. Raise the memlock limit (`ulimit -l`) that root gets over SSH and sudo",
	},
	{regexp.MustCompile(`Port number \d+ state is`), "the link is down. Check the cable and the switch port"},
	{
		regexp.MustCompile(`No RDMA devices|Did not detect devices|IB device \S+ not found|Unable to find the Infiniband|rdma_create_event_channel`),
		"the RDMA libraries cannot open the device. Install ibverbs-providers (libibverbs on RHEL), and load ib_uverbs and rdma_ucm",
	},
	{
		regexp.MustCompile(`RDMA_CM_EVENT_(ADDR|ROUTE)_ERROR|rdma_resolve_addr:|Failed to modify QP \d+ to RTR|Network is unreachable`),
		"there is no route to the other end, or its next hop does not answer. Check `ip route get PEER from ADDRESS` on both hosts" + checkBGP,
	},
	{regexp.MustCompile(`Failed status(-.*\(| )12\b|RDMA_CM_EVENT_UNREACHABLE|` + nothingArrived), noRoCEPath},
	{
		regexp.MustCompile(`Couldn't connect to|unable to connect to server`),
		fmt.Sprintf("the client cannot reach the server over TCP. Check the routes, and that no firewall blocks ports %d to %d", firstPort, firstPort+portCount-1) + checkBGP,
	},
	{
		regexp.MustCompile(`RDMA_CM_EVENT_REJECTED`),
		"the other end refused the connection. Check that both use the same RoCE version (rdma_cm_mode), and that no other machine has the address",
	},
	{regexp.MustCompile(`data mismatch`), "data was corrupted on the way. Look at the link's error counters"},
	{
		regexp.MustCompile(`Failed to exchange data|Couldn't read remote address|Failed to negotiate`),
		"the two ends did not understand each other. Check that both hosts have the same version of perftest",
	},
}

func likelyCause(output string) string {
	for _, known := range causes {
		if known.symptom.MatchString(output) {
			return known.cause
		}
	}
	return ""
}

// explain adds the likely cause, and the tools' own words. Client is nil if it never ran.
func (p *pair) explain(err error, client, server *outcome) error {
	all, said := err.Error()+"\n"+server.output, ""
	if client != nil {
		all += "\n" + client.output
		said = fmt.Sprintf("\n\nThe client on %s %s", p.Client.Name, client)
	}
	if client == nil || !server.killed && server.status != 0 {
		said += fmt.Sprintf("\n\nThe server on %s %s", p.Server.Name, server)
	}
	cause := likelyCause(all)
	if cause == "" && client != nil && client.killed {
		cause = "a firewall drops the connection, or " + noRoCEPath
	}
	if cause != "" {
		return fmt.Errorf("%w. Likely cause: %s.%s", err, cause, said)
	}
	return fmt.Errorf("%w.%s", err, said)
}

// String completes "The client ..." with the last lines of output.
func (o *outcome) String() string {
	const kept, width = 6, 200
	text := fmt.Sprintf("exited with status %d", o.status)
	if o.killed {
		text = "was killed at its time limit"
	}
	lines := slices.DeleteFunc(strings.Split(o.output, "\n"), func(line string) bool { return strings.Trim(line, "-*{} \t") == "" })
	if len(lines) > 0 {
		text += ":"
	}
	for _, line := range lines[max(0, len(lines)-kept):] {
		text += fmt.Sprintf("\n  %.*s", width, printable.Line(line))
	}
	return text
}
