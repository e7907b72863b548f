package hostnet

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/pci"
	"terraform.local/fabric/connectx/internal/remote"
)

// Observe reads the given ports with one script, and changes no setting. A port
// that cannot be read has its own Err.
func Observe(ctx context.Context, runner remote.Runner, devices []pci.Address) (*State, error) {
	devices = slices.Compact(slices.SortedFunc(slices.Values(devices), pci.Address.Compare))
	var body strings.Builder
	body.WriteString(library("paths", "port", "qos", "observe") + "report host describe_host\n")
	for _, device := range devices {
		fmt.Fprintf(&body, "report %[1]s describe_port %[1]s %s &\n", device, strings.Join(observedKeys(), " "))
	}
	result, err := runner.Run(ctx, remote.Script{Name: "read the network interfaces", Body: body.String() + "wait\n"})
	if err != nil {
		return nil, err
	}
	reports := result.Reports()
	host, ok := reports["host"]
	if !ok {
		return nil, fmt.Errorf("reading the network interfaces gave no answer (exit status %d): %s", result.ExitCode, strings.TrimSpace(result.Stderr))
	}
	facts := parseFacts(host.Output)
	state := &State{
		ports:   make(map[pci.Address]Port, len(devices)),
		tools:   facts["tool"],
		digests: map[string]string{unitPath: facts.one("unit"), rulePath: facts.one("rule")},
	}
	for _, device := range devices {
		state.ports[device] = parsePort(device, reports[device.String()])
	}
	return state, nil
}

// facts holds the "name text" lines of a report.
type facts map[string][]string

func parseFacts(output string) facts {
	all := facts{}
	for line := range strings.SplitSeq(output, "\n") {
		name, text, _ := strings.Cut(line, " ")
		all[name] = append(all[name], strings.TrimSpace(text))
	}
	return all
}

func (f facts) one(name string) string { return strings.Join(f[name], "; ") }

func (f facts) has(name string) bool { return len(f[name]) > 0 }

func parsePort(device pci.Address, report remote.Report) Port {
	facts := parseFacts(report.Output)
	if report.ExitCode != 0 || !facts.has("kind") {
		return Port{Device: device, Err: fmt.Errorf("%s: cannot read the port: %s", device, cmp.Or(strings.TrimSpace(report.Output), "no answer"))}
	}
	kind := facts.one("kind")
	port := Port{
		Device:     device,
		Present:    kind != "absent",
		InfiniBand: kind == "infiniband",
		Ethernet:   kind == "ethernet",
		Boot:       parseBootFile(device, facts),
		Name:       facts.one("name"),
		RDMADevice: facts.one("rdma"),
		Bond:       facts.one("bond"),
		index:      facts.one("index"),
		live:       map[string]value{},
		unreadable: map[string]string{},
	}
	for _, line := range facts["value"] {
		key, words, _ := strings.Cut(line, " ")
		port.live[key] = strings.Fields(words)
	}
	for _, line := range facts["error"] {
		key, cause, _ := strings.Cut(line, " ")
		port.unreadable[key] = cause
	}
	port.Up = port.live[keyLink].equal(value{"up"})
	port.MTU, _ = port.live[keyMTU].number()
	for _, word := range port.live[keyAddresses] {
		prefix, err := netip.ParsePrefix(word)
		if err != nil {
			port.unreadable[keyAddresses] = err.Error()
			break
		}
		port.Addresses = append(port.Addresses, prefix)
	}
	port.gids = parseGIDs(facts["gid"], port.Name)
	return port
}

// parseGIDs skips the entries of VLANs, which share the table, and any that
// went away while it was read.
func parseGIDs(lines []string, name string) []GID {
	var gids []GID
	for _, line := range lines {
		fields := strings.Fields(line)
		if len(fields) != 4 || fields[3] != name {
			continue
		}
		rdmaPort, portErr := strconv.Atoi(fields[0])
		index, indexErr := strconv.Atoi(fields[1])
		address, addressErr := netip.ParseAddr(fields[2])
		if cmp.Or(portErr, indexErr, addressErr) == nil {
			gids = append(gids, GID{Address: address.Unmap(), RDMAPort: rdmaPort, Index: index})
		}
	}
	slices.SortFunc(gids, func(a, b GID) int { return cmp.Or(a.RDMAPort-b.RDMAPort, a.Index-b.Index) })
	return gids
}

func observeOne(ctx context.Context, runner remote.Runner, device pci.Address) (*State, error) {
	state, err := Observe(ctx, runner, []pci.Address{device})
	if err != nil {
		return nil, err
	}
	if err := state.Port(device).Err; err != nil {
		return nil, err
	}
	return state, nil
}
