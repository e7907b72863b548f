//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"terraform.local/fabric/connectx/internal/hardware/cabling"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/frr"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

// expectFRRToRoute copies what the lab's devices run into FRR and the kernel, cabled as the sheet says, and pings through it.
func expectFRRToRoute(t *testing.T, e *example) {
	if err := frr.Unavailable(); err != nil {
		if os.Getenv("CONNECTX_TEST_NEED_FRR") != "" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
	links, err := cabling.Parse([]byte(e.read("cabling.csv")))
	testkit.Must(t, err)
	var cables [][2]frr.End
	var rails []rail
	for _, link := range links {
		far := frr.End{Node: link.PeerSwitch, Port: link.PeerPort}
		if link.Host != "" {
			far = frr.End{Node: link.Host, Port: link.HostPort}
			rails = append(rails, rail{Link: link})
		}
		cables = append(cables, [2]frr.End{{Node: link.Switch, Port: link.Port}, far})
	}

	network := frr.NewNetwork(t, cables)
	for i := range rails {
		rails[i].copyTo(t, network, e.Host(rails[i].Host))
	}
	for _, s := range e.Switches() {
		network.StartSwitch(s.Name(), e.applied(t, s))
	}

	// Each leaf comes to know every other's subnets as a /24 through both spines, and none of their /31s.
	eventually(t, network, func() error {
		for _, leaf := range []string{"leaf-01", "leaf-02", "leaf-03", "leaf-04"} {
			routes, err := network.Run(leaf, "ip -oneline route show root 172.16.0.0/12 protocol bgp type unicast")
			testkit.Must(t, err)
			if strings.Count(routes, "/24") != 12 || strings.Count(routes, "nexthop") != 24 || strings.Contains(routes, "/31") {
				return fmt.Errorf("%s has other routes than 12 aggregates through 2 spines: %s", leaf, routes)
			}
		}
		return pingAll(network, rails)
	})
	network.StopSwitch("spine-01")
	eventually(t, network, func() error { return pingAll(network, rails) })
	network.StopSwitch("spine-02")
	testkit.FailsWith(t, pingAll(network, rails), "100% packet loss")
}

// applied reads a switch's configuration over its API.
func (e *example) applied(t *testing.T, s *lab.Switch) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.Endpoint()+"/nvue_v1/?rev=applied&filled=false", nil)
	testkit.Must(t, err)
	request.SetBasicAuth(e.User, e.Password)
	reply, err := e.Authority().Client().Do(request)
	testkit.Must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v: %s", s.Name(), reply.Status, err, body)
	}
	return body
}

// rail is a host's cable. The sheet calls its port by the name that the host gives it.
type rail struct {
	cabling.Link
	address string
}

var (
	linkIsUp    = regexp.MustCompile(`[<,]UP[,>].* mtu (\d+)`)
	ipv4Address = regexp.MustCompile(`inet (([\d.]+)/\d+)`)
)

// copyTo gives the rail's veth the MTU, address, sysctls, routes and rules that the lab's host shows for it.
func (r *rail) copyTo(t *testing.T, network *frr.Network, host *lab.Host) {
	t.Helper()
	show := func(command string) string {
		result := host.Run(command)
		if result.ExitCode != 0 {
			t.Fatalf("%s: %s: %+v", r.Host, command, result)
		}
		return result.Stdout
	}
	shown := show("ip address show dev " + r.HostPort)
	link, address := linkIsUp.FindStringSubmatch(shown), ipv4Address.FindStringSubmatch(shown)
	if link == nil || address == nil {
		t.Fatalf("%s is down, or has no address: %s", r.Host, shown)
	}
	r.address = address[2]

	var script strings.Builder
	fmt.Fprintf(&script, "ip link set dev lo up\nip link set dev %[1]s mtu %[2]s up\nip address add %[3]s dev %[1]s\n", r.HostPort, link[1], address[1])
	for _, option := range []string{"arp_ignore", "arp_announce", "rp_filter"} {
		file := "/proc/sys/net/ipv4/conf/" + r.HostPort + "/" + option
		fmt.Fprintf(&script, "echo %s >%s\n", strings.TrimSpace(show("cat "+file)), file)
	}
	for route := range strings.Lines(show("ip -4 route show table all dev " + r.HostPort)) {
		if !strings.Contains(route, "table local") {
			fmt.Fprintf(&script, "ip route replace %s dev %s\n", strings.TrimSpace(route), r.HostPort)
		}
	}
	for rule := range strings.Lines(show("ip -4 rule show")) {
		if priority, selector, _ := strings.Cut(rule, ":"); strings.Contains(rule, " "+r.address+" ") || strings.Contains(rule, " "+r.HostPort+" ") {
			fmt.Fprintf(&script, "ip rule add priority %s %s", priority, selector)
		}
	}
	_, err := network.Run(r.Host, script.String())
	testkit.Must(t, err)
}

// pingAll sends a full packet from each rail and plane of each host to the same one of every other.
// It binds to the address alone, as RDMA does, so the host's rules must find the way out.
func pingAll(network *frr.Network, rails []rail) error {
	for _, from := range rails {
		var script strings.Builder
		for _, to := range rails {
			if to.Host != from.Host && to.HostPort == from.HostPort {
				fmt.Fprintf(&script, "ping -n -c 1 -W 1 -M do -s 8972 -I %s %s\n", from.address, to.address)
			}
		}
		if _, err := network.Run(from.Host, script.String()); err != nil {
			return err
		}
	}
	return nil
}

// eventually gives BGP time to converge.
func eventually(t *testing.T, network *frr.Network, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(250 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%v\nleaf-01:\n%s%s", err, network.Show("leaf-01", "show bgp summary"), network.Show("leaf-01", "show ip route"))
		}
	}
}
