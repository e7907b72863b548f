package nvue

import (
	"fmt"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/fabric/nvued"
	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
)

func (b *bench) plan(port string, want settings) fabric.Plan {
	b.Helper()
	plan, err := b.read().Plan(port, want)
	b.must(err)
	return plan
}

// converge applies a plan, and expects the next one to be empty and a refresh to see no drift.
func (b *bench) converge(port string, want settings) fabric.Plan {
	b.Helper()
	plan := b.plan(port, want)
	b.apply(plan.Edits...)
	equal(b.T, "the second plan", b.plan(port, want).Pending, nil)
	for key, value := range want {
		if value != "" && !b.read().Runs(port, key, value) {
			b.Errorf("a refresh would not see %s = %s", key, value)
		}
	}
	return plan
}

// toPeer cables the first port of a switch to one that negotiates.
func toPeer(t *testing.T, model, version string, medium switching.ModuleType, port string) *bench {
	t.Helper()
	peer := `{"interface": {"swp1": {"type": "swp"}}}`
	if model == "SN4700" {
		peer = `{"interface": {"swp1": {"link": {"speed": "400G", "auto-negotiate": "off"}}}}`
	}
	leaf := lab.SwitchSpec{Name: "leaf", Model: model, Version: version}
	if port != "" {
		leaf.NVUE.Config = parse(t, `{"interface": {"swp1": `+port+`}}`)
	}
	return startLab(t, lab.Spec{
		Switches: []lab.SwitchSpec{leaf, {Name: "spine", Model: model, NVUE: nvued.Options{Config: parse(t, peer)}}},
		Cables: []lab.CableSpec{{
			From: lab.CableEnd{Switch: "leaf", Cage: 1}, To: lab.CableEnd{Switch: "spine", Cage: 1}, Module: switching.Module{Type: medium},
		}},
	}).connect(fabric.Timing{})
}

func (b *bench) expectLink(gbps float64) {
	b.Helper()
	port, _ := b.fleet.Switch("leaf").Hardware().Port("swp1")
	if !port.Up || port.Gbps != gbps {
		b.Errorf("the link is %+v, want %gG", port.Link, gbps)
	}
}

func TestASpeedLeavesTheLinkUp(t *testing.T) {
	type link struct {
		model, version string
		medium         switching.ModuleType
		has            string
		want           settings
		gbps           float64
		pending        map[string]string
	}
	const speed, negotiate = fabric.Speed, fabric.AutoNegotiate
	copper, optical := switching.Copper, switching.Optical
	wakes := map[string]string{"state": "down -> up"}
	each(t, map[string]link{
		"PAM4 on 5.13":             {"SN5600", "5.13.1", copper, "", settings{speed: "800G"}, 800, wakes},
		"PAM4 on 5.9, negotiating": {"SN5600", "5.9.0", copper, "", settings{speed: "800G", negotiate: fabric.On}, 800, wakes},
		"PAM4 on 5.14": {"SN5600", "5.14.0", copper, `{}`, settings{speed: "400G"}, 400,
			map[string]string{"speed": "auto -> 400G"}},
		"told to negotiate again": {"SN5600", "5.13.1", copper, `{"link": {"speed": "800G"}}`, settings{speed: "800G", negotiate: fabric.On}, 800,
			map[string]string{"speed": "800G -> auto", "auto_negotiate": "false -> true"}},
		"no longer told not to": {"SN5600", "5.13.1", copper, `{"link": {"speed": "800G", "auto-negotiate": "off"}}`, settings{speed: "800G", negotiate: ""}, 800,
			map[string]string{"speed": "800G -> auto", "auto_negotiate": "false -> true"}},
		"forced already": {"SN5600", "5.13.1", optical, `{"link": {"speed": "400G"}}`, settings{speed: "400G"}, 400, nil},
		"optics that need forcing": {"SN4700", "5.13.1", optical, `{}`, settings{speed: "400G"}, 400,
			map[string]string{"speed": "auto -> 400G", "auto_negotiate": "true -> false"}},
		"100G on 5.13": {"SN3700", "5.13.1", optical, `{}`, settings{speed: "100G", fabric.FEC: "rs"}, 100,
			map[string]string{"speed": "auto -> 100G", "auto_negotiate": "true -> false", "fec": "auto -> rs"}},
		"25G forced on 5.15": {"SN3700", "5.15.0", optical, `{}`, settings{speed: "25G", negotiate: fabric.Off, fabric.FEC: "rs"}, 25,
			map[string]string{"speed": "auto -> 25G", "auto_negotiate": "true -> false", "fec": "auto -> rs"}},
		"with a FEC of its own": {"SN3700", "5.13.1", optical, `{"link": {"fec": "off"}}`, settings{speed: "100G"}, 100,
			map[string]string{"speed": "auto -> 100G", "auto_negotiate": "true -> false"}},
	}, func(t *testing.T, c link) {
		b := toPeer(t, c.model, c.version, c.medium, c.has)
		equal(t, "pending", b.converge("swp1", c.want).Pending, c.pending)
		b.expectLink(c.gbps)
	})
}

func TestAPortStaysForcedWhenItsSpeedGoes(t *testing.T) {
	t.Parallel()
	b := toPeer(t, "SN5600", "5.13.1", switching.Optical, `{"link": {"speed": "400G"}}`)
	equal(t, "auto-negotiation", b.read().ConfigValue("swp1", fabric.AutoNegotiate), fabric.Off)
	b.converge("swp1", settings{fabric.Speed: "", fabric.AutoNegotiate: fabric.Off})
	b.expectJSON("interface.swp1.link", `{"auto-negotiate": "off"}`)
}

func TestThePlanKnowsWhetherSwitchdRestarts(t *testing.T) {
	each(t, map[string]int{"5.9.0": 1, "5.12.1": 1, "5.13.0": 0, "5.15.0": 0}, func(t *testing.T, restarts int) {
		_, version, _ := strings.Cut(t.Name(), "/")
		b := start(t, cumulusSwitch(version, nvued.Options{}))
		for _, value := range []string{fabric.On, ""} {
			b.server.ResetStats()
			plan := b.plan("swp1", settings{fabric.AdaptiveRouting: value})
			b.must(b.Apply(t.Context(), b.read(), plan.Edits, fabric.Consent{RestartSwitchd: true}))
			equal(t, "restarts", b.server.Stats().SwitchdRestarts, restarts)
			equal(t, "revisions", b.server.Stats().Revisions, 1)
			equal(t, "a restart was planned", plan.Pending["switchd"] != "", restarts > 0)
			equal(t, "it needs consent", plan.CheckConsent(fabric.Consent{}) != nil, restarts > 0)
			b.expectTidy()
		}
	})
}

func TestARestartIsRefusedBeforeTheSwitchCanAsk(t *testing.T) {
	t.Parallel()
	b := start(t, cumulusSwitch("5.12.1", nvued.Options{Config: parse(t, `{"interface": {"swp1": {"router": {"adaptive-routing": {"enable": "on"}}}}}`)}))
	outcome := fabric.NewQueue(b.Driver, b.read()).Submit(t.Context(), fabric.Request{
		Port: "swp1", Want: settings{fabric.Breakout: "2x"}, Approve: func(fabric.Plan) error { return nil },
	})
	expectError(t, outcome.Err, nil, "allow_switchd_restart")
	equal(t, "revisions", b.server.Stats().Revisions, 0)
}

func TestTurningAdaptiveRoutingOffNamesBGP(t *testing.T) {
	t.Parallel()
	b := start(t, cumulusSwitch("5.14.0", nvued.Options{}))
	off := settings{fabric.AdaptiveRouting: fabric.Off}
	b.converge(fabric.WholeSwitch, settings{fabric.AdaptiveRouting: fabric.On})
	equal(t, "without BGP", b.plan(fabric.WholeSwitch, off).Pending["BGP sessions"], "")
	b.must(b.server.OtherApplies(`{"router": {"bgp": {"enable": "on", "autonomous-system": 65001, "router-id": "10.0.0.1"}}}`))
	equal(t, "with BGP", b.plan(fabric.WholeSwitch, off).Pending["BGP sessions"], "up -> may drop")
	equal(t, "turning it on", b.plan("swp1", settings{fabric.AdaptiveRouting: fabric.On}).Pending["BGP sessions"], "")
}

func TestNVUEMaySpellOutADefault(t *testing.T) {
	t.Parallel()
	b := start(t, cumulusSwitch("", nvued.Options{Adds: parse(t,
		`{"interface": {"swp1": {"link": {"fec": "auto"}}}, "bridge": {"domain": {"br_default": {"type": "vlan-aware"}}}}`)}))
	b.apply(edit("swp1", settings{fabric.MTU: "9000", fabric.Bridge: "br_default", fabric.AccessVLAN: "10"}))
	b.expectJSON("interface.swp1.link.mtu", "9000")
}

func TestOtherKeysThatNVUEAddsWaitForTheUser(t *testing.T) {
	type added struct{ keys, named string }
	each(t, map[string]added{
		"a key that is set":    {`{"system": {"hostname": "other"}}`, "system.hostname"},
		"the port's FEC":       {`{"interface": {"swp1": {"link": {"fec": "off"}}}}`, "interface.swp1.link.fec"},
		"another port":         {`{"interface": {"swp9": {"type": "swp"}}}`, "interface.swp9.type"},
		"a default that wakes": {`{"interface": {"swp9": {"link": {"fec": "auto"}}}}`, "interface.swp9.link.fec"},
		"a switch-wide option": {`{"router": {"adaptive-routing": {"enable": "on"}}}`, "router.adaptive-routing.enable"},
		"keys of other tools":  {`{"system": {"wjh": {"enable": "on"}}, "vrf": {"red": {}}}`, "system.wjh.enable, vrf.red"},
		"a key in a new entry": {`{"interface": {"swp1": {"bridge": {"domain": {"br_default": {"stp": {"bpdu-guard": "on"}}}}}}}`,
			"interface.swp1.bridge.domain.br_default.stp.bpdu-guard"},
	}, func(t *testing.T, c added) {
		b := start(t, cumulusSwitch("", nvued.Options{Adds: parse(t, c.keys)}))
		change := edit("swp1", settings{fabric.MTU: "9000", fabric.Bridge: "br_default"})
		expectError(t, errorAs[*fabric.RefusedError](t, b.try(t.Context(), change)), nil, "NVUE would also change "+c.named, "nv config apply")
		b.expectUntouched()

		b.must(b.server.OtherApplies(c.keys))
		b.must(b.try(t.Context(), change))
		b.expectJSON("interface.swp1.link.mtu", "9000")
	})
}

func TestAFirstApplyNeedsOneConsent(t *testing.T) {
	t.Parallel()
	b := start(t, cumulusSwitch("", nvued.Options{NeverApplied: true}))
	declined := errorAs[*fabric.PromptError](t, b.try(t.Context(), jumbo))
	expectError(t, declined, nil, "frr service", "current hostname")
	equal(t, "needs", declined.Needs, fabric.Consent{OverwriteFiles: true})
	b.must(b.Apply(t.Context(), b.read(), []fabric.Edit{jumbo}, declined.Needs))
}

func TestAGatewayGoesWithItsAddress(t *testing.T) {
	const v4, v6 = `"10.0.0.2/24": {}`, `"fd00::2/64": {}`
	each(t, map[string]lab.SwitchSpec{
		"5.14": cumulusSwitch("5.14.0", nvued.Options{Config: parse(t, fmt.Sprintf(
			`{"interface": {"swp1": {"ip": {"address": {%s, %s}, "gateway": {"10.0.0.1": {}, "fd00::1": {}}}}}}`, v4, v6))}),
		"5.15": cumulusSwitch("5.15.0", nvued.Options{Config: parse(t, fmt.Sprintf(
			`{"interface": {"swp1": {"ipv4": {"address": {%s}, "gateway": {"10.0.0.1": {}}}, "ipv6": {"address": {%s}, "gateway": {"fd00::1": {}}}}}}`, v4, v6))}),
	}, func(t *testing.T, spec lab.SwitchSpec) {
		b := start(t, spec)
		for _, step := range [][2]string{
			{"10.0.0.3/24,fd00::2/64", ""},
			{"10.1.0.3/24,fd00::2/64", "10.0.0.1,fd00::1 -> fd00::1"},
			{"", "fd00::1 -> (unset)"},
		} {
			equal(t, "gateways", b.converge("swp1", settings{fabric.Addresses: step[0]}).Pending["gateways"], step[1])
		}
		b.expectJSON("interface.swp1", `{"type": "swp"}`)
	})
}

func TestStateIsAskedForByName(t *testing.T) {
	t.Parallel()
	b := cabled(t, nvosSwitch(nvued.Options{}))
	b.read()
	status, err := b.Status(t.Context())
	b.must(err)
	equal(t, "links", []bool{status.Ports["sw1p1"].LinkUp, status.Ports["sw2p1"].LinkUp}, []bool{true, false})
	equal(t, "reads that name no revision", b.requests("GET", "", "")-b.requests("GET", "/revision", "")-b.requests("GET", "rev=", ""), 0)
}

func TestCumulusPollsOnlyTheModuleAskedFor(t *testing.T) {
	each(t, map[string]string{"5.9": "5.9.0", "5.15": "5.15.0"}, func(t *testing.T, version string) {
		b := cabled(t, cumulusSwitch(version, nvued.Options{}))
		b.read()
		b.status(3)
		equal(t, "modules polled", b.server.Stats().ModuleReads, 0)

		reader, _ := b.Driver.(fabric.TransceiverReader)
		module, err := reader.Transceiver(t.Context(), "swp1")
		b.must(err)
		equal(t, "swp1", []string{module.PartNumber, module.Length}, []string{"MCP4Y10-N002", "2m"})
		module, err = reader.Transceiver(t.Context(), "swp2")
		b.must(err)
		equal(t, "an empty cage", module, nil)
		equal(t, "modules polled", b.server.Stats().ModuleReads, 1)
	})
}
