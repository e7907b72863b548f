// Package packets carries ping, rping, ib_write_bw and iperf3 between lab hosts.
// All ports of one link layer hang on one fabric, which routes between any
// subnets and carries any MTU. Only the hosts, the switch ports that their cables
// lead to, and any cables between Ethernet switches decide what gets through.
package packets

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/lab/os/shell"
	"terraform.local/fabric/connectx/internal/lab/os/vfs"
)

// Host is a machine on the fabric. It must be comparable.
type Host interface {
	// IP runs the ip command, and fails while the host is down.
	IP(args ...string) (output string, ok bool)
	Files() vfs.View
	// Access is nil for an interface whose port has no cable in the lab.
	Access(netdev string) *switching.Access
}

// Fabric joins hosts. The zero value has none.
type Fabric struct {
	mu      sync.Mutex
	hosts   []Host
	servers []*server
	flows   []*flow
}

// node is where a program runs.
type node struct {
	*Fabric
	host Host
}

// Attach adds a host, and gives its programs.
func (f *Fabric) Attach(host Host) map[string]shell.Program {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hosts = append(f.hosts, host)
	n := node{f, host}
	return map[string]shell.Program{"ping": n.ping, "rping": n.rping, "ib_write_bw": n.writeBW, "iperf3": n.iperf, "ss": n.ss}
}

// server is a process that waits for one client.
type server struct {
	host    Host
	program string
	// address is unset for a server that listens on all.
	address netip.Addr
	port    int
	// verbs is what an ib_write_bw server offers.
	verbs verbs

	alive    context.Context
	accepted bool
	// ended takes the last words of the server from its client.
	ended chan ending
}

type ending struct {
	stdout, stderr string
	status         int
}

func (e ending) print(p *shell.Process) int {
	fmt.Fprint(p.Stdout, e.stdout)
	fmt.Fprint(p.Stderr, e.stderr)
	return e.status
}

// onTCP tells the two spaces of port numbers apart.
func onTCP(program string) bool { return program != "rping" }

// running drops the servers that were killed. The caller holds the lock.
func (f *Fabric) running(host Host) []*server {
	f.servers = slices.DeleteFunc(f.servers, func(s *server) bool { return s.alive.Err() != nil })
	return slices.DeleteFunc(slices.Clone(f.servers), func(s *server) bool { return s.host != host })
}

// Servers lists a host's running servers, as "PROGRAM PORT".
func (f *Fabric) Servers(host Host) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var names []string
	for _, s := range f.running(host) {
		names = append(names, fmt.Sprintf("%s %d", s.program, s.port))
	}
	return names
}

// serve blocks until a client has come and gone, or the process is killed.
func (n node) serve(ctx context.Context, p *shell.Process, s *server, portTaken ending) int {
	ctx, end := context.WithCancel(ctx)
	defer end()
	s.host, s.program, s.alive, s.ended = n.host, p.Name(), ctx, make(chan ending, 1)
	n.mu.Lock()
	taken := slices.ContainsFunc(n.running(n.host), func(other *server) bool {
		return other.port == s.port && onTCP(other.program) == onTCP(s.program)
	})
	if !taken {
		n.servers = append(n.servers, s)
	}
	n.mu.Unlock()
	if taken {
		return portTaken.print(p)
	}
	select {
	case last := <-s.ended:
		return last.print(p)
	case <-ctx.Done():
		return shell.ExitKilled
	}
}

// connect uses up the server that listens at the end of a path, if there is one.
func (f *Fabric) connect(to path, program string, port int) *server {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.running(to.far.host) {
		if !s.accepted && s.program == program && s.port == port && (!s.address.IsValid() || s.address == to.destination) {
			s.accepted = true
			return s
		}
	}
	return nil
}

// ss lists the TCP listeners of this package's programs.
func (n node) ss(_ context.Context, p *shell.Process) int {
	flags := p.Flags()
	needed := []*bool{flags.Switch("H", "no-header"), flags.Switch("l", "listening"), flags.Switch("t", "tcp"), flags.Switch("n", "numeric")}
	if filter, ok := flags.Operands(0); !ok || len(filter) > 0 || slices.ContainsFunc(needed, func(set *bool) bool { return !*set }) {
		return p.Fail(shell.ExitUsage, "only `ss -H -l -t -n` is modelled by the lab")
	}
	var list strings.Builder
	n.mu.Lock()
	for _, s := range n.running(n.host) {
		if address := s.address; onTCP(s.program) && !s.accepted {
			if !address.IsValid() {
				address = netip.IPv4Unspecified()
			}
			fmt.Fprintf(&list, "LISTEN 0      1      %s 0.0.0.0:*\n", netip.AddrPortFrom(address, uint16(s.port)))
		}
	}
	n.mu.Unlock()
	return p.Print(list.String())
}

// flow is a transfer under way.
type flow struct {
	ports []portID
	// sharers is the most flows that were on its ports at once.
	sharers int
}

type portID struct {
	host Host
	name string
}

// speedUp is how much faster than real time a transfer runs.
const speedUp = 20

// transfer returns the share of its ports that a flow got, and zero if it was killed.
func (f *Fabric) transfer(ctx context.Context, seconds int, ports ...portID) float64 {
	own := &flow{ports: ports}
	f.mu.Lock()
	f.flows = append(f.flows, own)
	rivals := slices.DeleteFunc(slices.Clone(f.flows), func(other *flow) bool {
		return !slices.ContainsFunc(other.ports, func(port portID) bool { return slices.Contains(ports, port) })
	})
	for _, rival := range rivals {
		rival.sharers = max(rival.sharers, len(rivals))
	}
	f.mu.Unlock()

	finished := shell.Sleep(ctx, time.Duration(seconds)*time.Second/speedUp)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.flows = slices.DeleteFunc(f.flows, func(other *flow) bool { return other == own })
	if !finished {
		return 0
	}
	return 1 / float64(own.sharers)
}
