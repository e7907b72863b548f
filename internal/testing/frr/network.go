package frr

import (
	"fmt"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/testing/testkit"
)

// Network has a network namespace for each host and switch, which lasts as long as the test.
type Network struct {
	t       testing.TB
	sandbox sandbox
	ports   map[string][]string
}

// End is a port of a host or a switch.
type End struct{ Node, Port string }

// NewNetwork joins the ends of each cable with a veth pair. Every port starts down.
func NewNetwork(t testing.TB, cables [][2]End) *Network {
	t.Helper()
	n := &Network{t: t, sandbox: newSandbox(t), ports: map[string][]string{}}
	var commands conf
	for _, cable := range cables {
		for _, end := range cable {
			commands.lineIf(n.ports[end.Node] == nil, "netns add %s", end.Node)
			n.ports[end.Node] = append(n.ports[end.Node], end.Port)
		}
		commands.line("link add name %s netns %s type veth peer name %s netns %s", cable[0].Port, cable[0].Node, cable[1].Port, cable[1].Node)
	}
	n.must(commands.String(), "ip -batch -")
	return n
}

func (n *Network) must(input, script string, args ...string) {
	n.t.Helper()
	_, err := n.sandbox.run(input, script, args...)
	testkit.Must(n.t, err)
}

// Run runs a script in a host's or a switch's namespace, and returns all that it printed.
func (n *Network) Run(node, script string) (string, error) {
	return n.sandbox.run(script, `ip netns exec "$1" sh -e`, node)
}

// Cumulus Linux routes, and filters no reverse path; a new namespace would take the latter from this machine.
// vtysh fails on a line that a daemon refuses.
const startSwitch = `
ip netns exec "$1" sh -ec '
	echo 1 >/proc/sys/net/ipv4/ip_forward
	for filter in /proc/sys/net/ipv4/conf/*/rp_filter; do echo 0 >"$filter"; done'
install -d -o frr -g frr "/etc/frr/$1" "/run/frr/$1"
cat >"/etc/frr/$1/frr.conf"
: >"/etc/frr/$1/vtysh.conf"
for daemon in zebra bfdd bgpd; do
	ip netns exec "$1" "$2$daemon" --daemon --pathspace "$1" --vty_port 0 --config_file /dev/null </dev/null >"/var/log/$1-$daemon" 2>&1
done
vtysh --pathspace "$1" --inputfile "/etc/frr/$1/frr.conf"`

// StartSwitch gives a switch's ports their settings, and starts its FRR.
func (n *Network) StartSwitch(name string, applied []byte) {
	n.t.Helper()
	s, err := ParseSwitch(applied)
	if err != nil {
		n.t.Fatalf("%s: %v\n%s", name, err, applied)
	}
	links := []string{"link set dev lo up\n"}
	for _, port := range append([]string{"lo"}, n.ports[name]...) {
		commands, err := s.linkCommands(port)
		testkit.Must(n.t, err)
		links = append(links, commands)
	}
	n.must(strings.Join(links, ""), `ip -netns "$1" -batch -`, name)
	text, err := s.Conf()
	testkit.Must(n.t, err)
	n.must(text, startSwitch, name, daemonDir)
}

// StopSwitch kills a switch's FRR, and has it drop all traffic. Its links stay up, so only BGP can steer around it.
func (n *Network) StopSwitch(name string) {
	n.t.Helper()
	n.must("", `ip netns exec "$1" sh -c 'echo 0 >/proc/sys/net/ipv4/ip_forward'; kill -KILL $(ip netns pids "$1")`, name)
}

// Show runs a command of vtysh on a switch.
func (n *Network) Show(name, command string) string {
	output, err := n.sandbox.run("", `vtysh --pathspace "$1" --command "$2"`, name, command)
	if err != nil {
		return fmt.Sprint(err)
	}
	return output
}
