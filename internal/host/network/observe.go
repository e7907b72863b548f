package network

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/network/foreign"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// What scripts/device.sh calls the state of a device.
const (
	kindAbsent     = "absent"
	kindInfiniBand = "infiniband"
	kindEthernet   = "ethernet"
)

// hostReading is what a host's devices have in common.
type hostReading struct {
	tools       []string
	managerRuns bool
	lockedDown  bool
	// digests holds the SHA-256 of each of our files, and headers what each boot file says of itself, by path.
	digests map[string]string
	headers map[string]header
	// engineRevision is 0 if the engine is missing or damaged.
	engineRevision int
	routes         []hostRoute
	// routesBySource holds the routes that the kernel drops with each address.
	routesBySource map[netip.Addr]value
	foreign        foreign.Configs
	names          namesInUse
	readings
}

// deviceReading is what was read of one port, with its children and virtual functions.
type deviceReading struct {
	err                                   error
	kind, name, index, rdma, bond, driver string
	sharedRDMA                            string // the first function's RDMA device, on a further plane of a multiplane port
	isBond, switchdev                     bool
	members                               []string
	functions, vfs                        []pci.Address
	card                                  uint16 // the PCI device id, also of a function that a split has yet to make
	totalVFs                              int
	gids                                  []string
	enabled                               bool
	netdevs                               []netdev
	// profiles is keyed by slot, and runFiles by SLOT.SUFFIX.
	profiles map[string]string
	runFiles map[string]string
	// records has, by slot, the settings that were last made live since boot.
	records map[string]*Interface
	readings
}

type netdev struct {
	slot, name, mac string
	altNames        []string
}

// netdev is zero if the slot has no interface.
func (d *deviceReading) netdev(slot string) netdev {
	if at := slices.IndexFunc(d.netdevs, func(each netdev) bool { return each.slot == slot }); at >= 0 {
		return d.netdevs[at]
	}
	return netdev{}
}

// readings holds settings by scope and key. A scope is "host", "port" or a
// slot. A setting that the driver lacks is in neither map.
type readings struct {
	values map[string]map[string]value
	errors map[string]map[string]string
}

// Observe reads the devices, each with its children, virtual functions and boot
// files, in one script that changes no setting. A device that cannot be read has its own Err.
func Observe(ctx context.Context, runner ssh.Runner, devices []Device) (*State, error) {
	var body strings.Builder
	state := &State{devices: make(map[Device]*deviceReading, len(devices))}
	for _, device := range devices {
		if err := (ID{Device: device, Kind: RoCE}).validate(); err != nil {
			return nil, err
		}
		if !state.Has(device) {
			state.devices[device] = nil
			fmt.Fprintf(&body, "report %s describe_device %s &\n", ssh.Quote(reportName(device)), ssh.Quote(device.String()))
		}
	}
	result, err := runner.Run(ctx, ssh.Script{Name: "read the network interfaces", Body: observeHost() + body.String() + foreign.Script() + "\nwait\n"})
	if err != nil {
		return nil, err
	}
	reports := result.Reports()
	if _, ok := reports["host"]; !ok {
		return nil, fmt.Errorf("reading the network interfaces gave no answer (exit status %d): %s", result.ExitCode, strings.TrimSpace(result.Stderr))
	}
	state.host = parseHost(reports)
	for device := range state.devices {
		state.devices[device] = parseDevice(device, reports[reportName(device)])
	}
	return state, nil
}

// observeHost is the part of Observe's script that is the same for any devices.
var observeHost = sync.OnceValue(func() string {
	return engine() + library("observe", "observe_spectrum_x") + assign("tools", strings.Join(slices.Sorted(maps.Keys(toolPackages)), " ")) +
		assign("interface_settings", strings.Join(childKeys, " ")) + assign("port_settings", strings.Join(memberKeys, " ")) +
		"report host describe_host &\nreport routes describe_routes &\n"
})

func reportName(device Device) string { return "device-" + device.String() }

// facts holds the "name text" lines of a report.
type facts map[string][]string

func parseFacts(output string) facts {
	all := facts{}
	for line := range strings.SplitSeq(output, "\n") {
		name, text, _ := strings.Cut(strings.Clone(line), " ")
		all[name] = append(all[name], strings.TrimSpace(text))
	}
	return all
}

func (f facts) one(name string) string { return strings.Join(f[name], "; ") }

func (f facts) has(name string) bool { return len(f[name]) > 0 }

// byWord indexes a name's lines by their first word.
func (f facts) byWord(name string) map[string]string {
	all := map[string]string{}
	for _, line := range f[name] {
		word, rest, _ := strings.Cut(line, " ")
		all[word] = rest
	}
	return all
}

func scoped[T any](lines []string, convert func(string) T) map[string]map[string]T {
	all := map[string]map[string]T{}
	for _, line := range lines {
		scope, rest, _ := strings.Cut(line, " ")
		key, text, _ := strings.Cut(rest, " ")
		if all[scope] == nil {
			all[scope] = map[string]T{}
		}
		all[scope][key] = convert(text)
	}
	return all
}

func (f facts) readings() readings {
	values := scoped(f["value"], func(text string) value { return slices.Clip(strings.Fields(text)) })
	for _, scope := range []string{"port", string(VFs)} {
		if read, has := values[scope]; has {
			shared, _ := commonReadings.LoadOrStore(fmt.Sprintf("%q", read), read)
			values[scope], _ = shared.(map[string]value)
		}
	}
	return readings{values, scoped(f["error"], strings.TrimSpace)}
}

// commonReadings saves memory: most ports of a fleet have equal settings, such as a DSCP map's 64 words, and share one copy.
var commonReadings sync.Map

func parseHost(reports map[string]ssh.Report) *hostReading {
	facts := parseFacts(reports["host"].Output)
	host := &hostReading{
		tools:       facts["tool"],
		managerRuns: facts.has("networkmanager"),
		lockedDown:  facts.one("lockdown") != "" && !strings.Contains(facts.one("lockdown"), "[none]"),
		digests:     map[string]string{},
		headers:     map[string]header{},
		foreign:     foreign.Parse(reports),
		names:       parseNamesInUse(facts),
		readings:    facts.readings(),
	}
	host.engineRevision, _ = strconv.Atoi(facts.one("engine"))
	host.routes, host.routesBySource = parseHostRoutes(reports["routes"].Output)
	for _, line := range facts["digest"] {
		sum, path, _ := strings.Cut(line, " ")
		host.digests[strings.TrimSpace(path)] = sum
	}
	comments := map[string][]string{}
	for _, line := range facts["header"] {
		path, comment, _ := strings.Cut(line, ":#")
		comments[path] = append(comments[path], "#"+comment)
	}
	for path, lines := range comments {
		format, settings := parseHeader(lines)
		host.headers[strings.Clone(path)] = header{format, settings}
	}
	return host
}

func parseDevice(device Device, report ssh.Report) *deviceReading {
	facts := parseFacts(report.Output)
	if report.ExitCode != 0 || !facts.has("kind") {
		lines := strings.Split(strings.TrimSpace(report.Output), "\n")
		return &deviceReading{err: fmt.Errorf("%s: cannot read the port: %s", device, cmp.Or(lines[len(lines)-1], "no answer"))}
	}
	reading := &deviceReading{
		kind:       facts.one("kind"),
		name:       facts.one("name"),
		index:      facts.one("index"),
		rdma:       facts.one("rdma"),
		sharedRDMA: facts.one("shared_rdma"),
		bond:       facts.one("bond"),
		driver:     facts.one("driver"),
		isBond:     facts.has("members"),
		switchdev:  facts.has("switchdev"),
		members:    strings.Fields(facts.one("members")),
		functions:  parseFunctions(facts["function"]),
		vfs:        parseFunctions(strings.Fields(facts.one("vfs"))),
		gids:       facts["gid"],
		enabled:    facts.one("enabled") == unitPath,
		profiles:   facts.byWord("profile"),
		runFiles:   facts.byWord("run"),
		records:    map[string]*Interface{},
		readings:   facts.readings(),
	}
	if !device.Named() {
		reading.functions = []pci.Address{device.PCI}
	}
	for _, slot := range reading.recordedSlots() {
		if settings, err := decode(reading.runFiles[slot+".record"]); err == nil {
			reading.records[slot] = &settings
		}
	}
	if id, err := strconv.ParseUint(facts.one("card"), 0, 16); err == nil {
		reading.card = uint16(id)
	}
	reading.totalVFs, _ = strconv.Atoi(facts.one("total_vfs"))
	for slot, line := range facts.byWord("link") {
		reading.netdevs = append(reading.netdevs, parseNetdev(slot, line))
	}
	return reading
}

// parseFunctions reads addresses, or paths that end in one. Virtual functions' addresses rise with their index.
func parseFunctions(paths []string) []pci.Address {
	var all []pci.Address
	for _, path := range paths {
		if address, err := pci.Parse(path[strings.LastIndex(path, "/")+1:]); err == nil {
			all = append(all, address)
		}
	}
	slices.SortFunc(all, pci.Address.Compare)
	return all
}

// parseNetdev reads a name, and then its line of `ip -o link`. It copies the words, so that a run does not keep the line.
func parseNetdev(slot, line string) netdev {
	device := netdev{slot: strings.Clone(slot)}
	label := ""
	for word := range strings.FieldsSeq(strings.ReplaceAll(line, `\`, " ")) {
		switch {
		case label == "":
			device.name = strings.Clone(word)
		case label == "altname":
			device.altNames = append(device.altNames, strings.Clone(word))
		case label == "permaddr", strings.HasPrefix(label, "link/") && device.mac == "":
			device.mac = strings.Clone(word)
		}
		label = word
	}
	return device
}

func observeOne(ctx context.Context, runner ssh.Runner, device Device) (*State, error) {
	state, err := Observe(ctx, runner, []Device{device})
	if err != nil {
		return nil, err
	}
	if err := state.devices[device].err; err != nil {
		return nil, err
	}
	return state, nil
}
