package nvue

import (
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/fabric/nvued"
	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/lab/services/httpsd"
	"terraform.local/fabric/connectx/internal/transport/rest"
)

func only(spec lab.SwitchSpec) lab.Spec { return lab.Spec{Switches: []lab.SwitchSpec{spec}} }

func TestIdentity(t *testing.T) {
	each(t, map[string]lab.SwitchSpec{
		"5.4": cumulusSwitch("5.4.0", nvued.Options{}), "5.11": cumulusSwitch("5.11.1", nvued.Options{}),
		"5.14": cumulusSwitch("5.14.0", nvued.Options{}), "5.16": cumulusSwitch("5.16.1", nvued.Options{}),
		"header only": cumulusSwitch("5.14.0", nvued.Options{PlatformShape: "none"}),
		"QM9700":      nvosSwitch(nvued.Options{}), "Q3400": {Name: "leaf", Model: "Q3400", Version: "25.03.0500"},
	}, func(t *testing.T, spec lab.SwitchSpec) {
		b := start(t, spec)
		hardware := b.fleet.Switch("leaf").Hardware()
		want := fabric.Identity{OS: string(hardware.OS()), Version: hardware.Version(), Model: hardware.Model().ProductName, Hostname: "leaf", Serial: hardware.Serial()}
		want.Protocol = map[string]catalog.Protocol{Cumulus: catalog.Ethernet, NVOS: catalog.InfiniBand}[want.OS]
		equal(t, "identity", b.read().Identity, want)
	})
}

func TestOpenNamesWhatItFound(t *testing.T) {
	t.Parallel()
	b := startLab(t, only(cumulusSwitch("5.3.1", nvued.Options{})))
	_, err := b.open(b.login(), fabric.Timing{})
	expectError(t, err, nil, "Cumulus Linux 5.3.1", "5.4")

	b = startLab(t, only(lab.SwitchSpec{Name: "leaf", Model: "QM9700", OS: "mlnx-os"}))
	_, err = b.open(b.login(), fabric.Timing{})
	expectError(t, err, fabric.ErrOtherOS)

	_, err = Open(t.Context(), replay(t, map[string]string{"/system": "<html><title>Login</title></html>"}), fabric.Timing{})
	expectError(t, err, fabric.ErrOtherOS, "Login")
	_, err = Open(t.Context(), replay(t, map[string]string{"/system": "{}", "/": "{}"}), fabric.Timing{})
	expectError(t, err, nil, "does not tell its version")
}

func TestLogins(t *testing.T) {
	t.Parallel()
	b := startLab(t, only(cumulusSwitch("5.15.0", nvued.Options{HTMLErrors: true})))
	_, err := b.open(rest.Options{Username: b.fleet.User, Password: "wrong"}, fabric.Timing{})
	expectError(t, err, rest.ErrAccess, "did not accept the password of", b.fleet.User)
	equal(t, "failed logins", b.server.Stats().FailedLogins, 1)
	_, err = b.open(rest.Options{}, fabric.Timing{})
	expectError(t, err, rest.ErrAccess, "wants a login")

	b.Driver, err = b.open(rest.Options{Token: b.fleet.Token}, fabric.Timing{})
	b.must(err)
	b.apply(jumbo)
	b.server.ExpireTokens()
	b.front.ResetStats()
	for range 3 {
		_, err = b.Read(t.Context())
		expectError(t, err, rest.ErrAccess, "did not accept the token")
	}
	equal(t, "requests with an expired token", len(b.front.Requests()), 1)

	b = startLab(t, only(cumulusSwitch("", nvued.Options{FactoryPassword: true})))
	_, err = b.open(b.login(), fabric.Timing{})
	expectError(t, err, rest.ErrAccess, "factory password", "nvapply")

	spec := cumulusSwitch("", nvued.Options{})
	spec.HTTPS.ClientCertificates = true
	b = startLab(t, only(spec))
	b.Driver, err = b.open(rest.Options{ClientCertificateFile: b.fleet.ClientCertificateFile, ClientKeyFile: b.fleet.ClientKeyFile}, fabric.Timing{})
	b.must(err)
	b.apply(jumbo)
}

func TestReadCumulus(t *testing.T) {
	t.Parallel()
	b := start(t, cumulusSwitch("5.14.0", nvued.Options{RangeKeys: true}))
	b.must(b.server.OtherApplies(`{
		"vrf": {"red": {}}, "bridge": {"domain": {"br_default": {"vlan": {"10-12": {}}}}},
		"qos": {"roce": {"enable": "on"}, "pfc": {"default-global": {"switch-priority": {"4": {}}}}},
		"interface": {
			"swp1": {"link": {"breakout": {"8x": {"lanes-per-port": "1"}}}},
			"swp1s0-1": {"link": {"mtu": 9000, "duplex": "full"}, "qos": {"pfc": {"profile": "p"}},
				"bridge": {"domain": {"br_default": {"vlan": {"10,11": {}}, "untagged": "none", "stp": {"admin-edge": "on"}}}}},
			"swp5": {"ip": {"vrf": "mgmt"}},
			"bond1": {"bond": {"member": {"swp6": {}, "swp7": {}}}}}}`))
	b.front.ResetStats()
	b.server.ResetStats()
	config := b.read()
	equal(t, "requests and reads of the configuration", []int{len(b.front.Requests()), b.server.Stats().ConfigReads}, []int{3, 1})
	equal(t, "light listings", b.requests("GET", "/interface?include=", ""), 1)

	defaults := cumulus514.defaults
	for name, want := range map[string]fabric.Port{
		"swp1": {Role: fabric.Data, Defaults: defaults, Settings: settings{fabric.Breakout: "8x", fabric.LanesPerPort: "1"}},
		"swp1s1": {Role: fabric.Data, Defaults: defaults, Parent: "swp1",
			Settings: settings{fabric.MTU: "9000", fabric.Bridge: "br_default", fabric.TrunkVLANs: "10,11", fabric.NativeVLAN: "none"},
			Foreign:  []string{"bridge.domain.br_default.stp", "link.duplex", "qos.pfc"}},
		"swp1s7": {Role: fabric.Data, Defaults: defaults, Parent: "swp1", Dormant: true},
		"swp2":   {Role: fabric.Data, Defaults: defaults, Dormant: true, Settings: settings{fabric.Breakout: fabric.Disabled}},
		"swp3":   {Role: fabric.Data, Defaults: defaults, Dormant: true},
		"swp5":   {Role: fabric.Management, Settings: settings{fabric.VRF: "mgmt"}},
		"swp7":   {Role: fabric.Data, Defaults: defaults, Bond: "bond1"},
		"bond1":  {Foreign: []string{"bond.member"}},
	} {
		equal(t, name, config.Ports[name], want)
	}
	equal(t, "eth0", config.Ports["eth0"].Role, fabric.Management)
	equal(t, "global", config.Global, fabric.Port{
		Settings: settings{fabric.RoCE: "lossless"}, Foreign: []string{"qos.pfc"},
		Defaults: settings{fabric.AdaptiveRouting: fabric.Off, fabric.WatchdogInterval: "100", fabric.WatchdogRobustness: "3"}})
	equal(t, "bridges", config.Bridges, map[string][]int{"br_default": {10, 11, 12}})
	if vrfs := strings.Join(config.VRFs, " "); !strings.Contains(vrfs, "default") || !strings.Contains(vrfs, "red") {
		t.Errorf("VRFs are %s", vrfs)
	}
	if config.Revision == "" || config.AppliedBy != "operator" {
		t.Errorf("the last apply is %q by %q", config.Revision, config.AppliedBy)
	}
}

func TestFourWaySplitDisablesANeighborThatIsNotListed(t *testing.T) {
	root := parse(t, `{"interface": {"swp1": {"link": {"breakout": {"4x": {}}}}, "swp3": {"link": {"breakout": {"4x": {}}}}}}`)
	ports := cumulus514.config(root, map[string]liveInterface{"swp4": {Type: "swp"}}).Ports
	equal(t, "swp2 and swp4", []string{ports["swp2"].Settings[fabric.Breakout], ports["swp4"].Settings[fabric.Breakout]}, []string{fabric.Disabled, ""})
}

func TestReadNVOS(t *testing.T) {
	t.Parallel()
	equal(t, "needs a profile", start(t, nvosSwitch(nvued.Options{})).read().NeedsSplitProfile, true)
	equal(t, "needs a profile", start(t, nvosSwitch(nvued.Options{SplitWithoutProfile: true})).read().NeedsSplitProfile, false)

	b := start(t, nvosSwitch(nvued.Options{SplitReady: true, RangeKeys: true, BreakoutObject: true}))
	b.must(b.server.OtherApplies(`{"interface": {"sw1p1": {"link": {"breakout": "2x-ndr"}},
		"sw2p1": {"link": {"mtu": 2048, "ib-speed": "hdr", "lanes": "1X,4X", "op-vls": "VL0-VL3"}}, "sw2p2": {"link": {"mtu": 2048}}}}`))
	config := b.read()
	equal(t, "needs a profile", config.NeedsSplitProfile, false)
	port, half := config.Ports["sw2p1"], config.Ports["sw1p1s2"]
	equal(t, "sw2p1", port.Settings, settings{fabric.MTU: "2048", fabric.Speed: "hdr", fabric.Width: "1x,4x", fabric.VLs: "4"})
	equal(t, "what it can do", []any{port.Speeds[len(port.Speeds)-1], port.Widths, port.MaxMTU}, []any{"ndr", []string{"1x", "2x", "4x"}, 4096})
	equal(t, "sw1p1", config.Ports["sw1p1"].Settings, settings{fabric.Breakout: "2x-ndr"})
	equal(t, "sw1p1s2", []string{half.Parent, half.Value(fabric.State), half.Value(fabric.Width)}, []string{"sw1p1", fabric.Up, "1x,2x"})
	equal(t, "roles", []fabric.Role{half.Role, config.Ports["eth0"].Role, config.Ports["fnm1"].Role}, []fabric.Role{fabric.Data, fabric.Management, fabric.Other})
}

func TestAnApplyDuringAReadIsNotMissed(t *testing.T) {
	t.Parallel()
	b := start(t, cumulusSwitch("", nvued.Options{}))
	b.front.Inject(httpsd.Fault{Path: "rev=applied", After: true, Do: func() { _ = b.server.OtherApplies(bgp) }})
	expectError(t, b.try(t.Context(), jumbo), fabric.ErrStale, "operator")
}

// cabled joins the first cages of two such switches.
func cabled(t *testing.T, spec lab.SwitchSpec) *bench {
	t.Helper()
	spine := spec
	spine.Name = "spine"
	return startLab(t, lab.Spec{Switches: []lab.SwitchSpec{spec, spine}, Cables: []lab.CableSpec{{
		From: lab.CableEnd{Switch: "leaf", Cage: 1}, To: lab.CableEnd{Switch: "spine", Cage: 1},
		Module: switching.Module{PartNumber: "MCP4Y10-N002", Type: switching.Copper, Meters: 2},
	}}}).connect(fabric.Timing{})
}

func (b *bench) status(mostRequests int) map[string]fabric.PortStatus {
	b.Helper()
	b.front.ResetStats()
	status, err := b.Status(b.Context())
	b.must(err)
	if count := len(b.front.Requests()); count > mostRequests {
		b.Errorf("took %d requests", count)
	}
	return status.Ports
}

func TestStatusCumulus(t *testing.T) {
	each(t, map[string]string{"5.9": "5.9.0", "5.15": "5.15.0"}, func(t *testing.T, version string) {
		b := cabled(t, cumulusSwitch(version, nvued.Options{RangeKeys: true, Config: parse(t, `{"interface": {
			"swp1": {"description": "uplink"}, "swp2-3": {"type": "swp"}, "swp4": {"link": {"state": {"down": {}}}},
			"swp5": {"link": {"breakout": {"2x": {}}}}}}`)}))
		ports := b.status(3)
		up := ports["swp1"]
		equal(t, "neighbor", []string{up.Neighbor.SystemName, up.Neighbor.Port}, []string{"spine", "swp1"})
		up.Neighbor = nil
		equal(t, "swp1", up, fabric.PortStatus{Enabled: true, LinkUp: true, Speed: "800G", Gbps: 800, Lanes: 8, MTU: 9216, FEC: "rs", Description: "uplink"})
		equal(t, "swp3", ports["swp3"], fabric.PortStatus{Enabled: true, MTU: 9216, Diagnosis: "Cable is unplugged."})
		equal(t, "shut, unmentioned, and all ports", []any{ports["swp4"].Enabled, ports["swp5s1"].Enabled, len(ports)}, []any{false, false, 66})
	})
}

func TestStatusNVOS(t *testing.T) {
	t.Parallel()
	b := cabled(t, nvosSwitch(nvued.Options{SplitReady: true}))
	b.apply(edit("sw2p1", settings{fabric.State: fabric.Down}), edit("sw3p1", settings{fabric.Breakout: "2x-ndr"}))
	ports := b.status(2)
	up := ports["sw1p1"]
	equal(t, "transceiver", up.Transceiver.PartNumber, "MCP4Y10-N002")
	equal(t, "sw1p1", []any{up.Enabled, up.LinkUp, up.Speed, up.Gbps, up.Lanes, up.Diagnosis}, []any{true, true, "ndr", 400.0, 4, ""})
	equal(t, "sw2p1", ports["sw2p1"], fabric.PortStatus{LogicalState: "down", MTU: 4096, Diagnosis: "Closed by command"})
	equal(t, "sw3p1s1", ports["sw3p1s1"], fabric.PortStatus{Enabled: true, LogicalState: "down", MTU: 4096, Diagnosis: "Cable is unplugged"})
	equal(t, "ports", len(ports), 65)
}
