package network

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/hardware/spectrumx"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

const profileSettings = "addresses=10.77.0.0/31 qos=lossless spectrum_x=2.2,swplb,2"

// spectrumXHost has a ConnectX-8 that runs the profile's stored settings.
func spectrumXHost() lab.HostSpec {
	return lab.HostSpec{
		Card: "cx8-c8240", LinkType: "ethernet", Driver: "ofed", Tool: "mlxconfig", SpectrumXDaemon: true,
		Settings: map[string]string{"USER_PROGRAMMABLE_CC": "1", "ROCE_ADAPTIVE_ROUTING_EN": "1"},
	}
}

func (n node) awaitVerified(want Interface) {
	n.t.Helper()
	ctx, cancel := context.WithTimeout(n.t.Context(), time.Minute)
	defer cancel()
	for n.observe(want).Verify(want) != nil && ctx.Err() == nil {
		time.Sleep(200 * time.Millisecond)
	}
	n.must(n.observe(want).Verify(want))
}

func TestAProfileIsListedAppliedAndRemoved(t *testing.T) {
	n := newNode(t, spectrumXHost())
	plain := n.create("addresses=10.77.0.0/31 qos=lossless", impact.None)
	want := n.want(profileSettings)

	changes := n.diff(want)
	for key, change := range map[string]string{
		"adaptive_routing_forced_en": "0 -> 1", "roce_slow_restart_en": "1 -> 0", "daemon": "stopped -> running",
		"slot15_dcqcn": "on -> off", "slot0.00_bandwidth": "none -> 400", "inter_packet_gap": "3 -> 25",
	} {
		testkit.Equal(t, key, changes.Map()["spectrum_x."+key], change)
	}
	testkit.FailsWith(t, n.apply(want, impact.None), "impact link_flap")
	testkit.Equal(t, "writes of plans", n.RegisterWrites(), 0)

	n.Network().ResetDisturbances()
	n.create(profileSettings, impact.LinkFlap)
	testkit.Equal(t, "the link's gap", n.InterPacketGap(card), 25)
	testkit.Equal(t, "flaps", n.Network().Disturbances()[n.observe(want).Status(want.ID).Name].Flaps, 1)

	n.sh("mlxreg -d " + card + " --reg_id 0x506e --reg_len 0xfc --indexes 0x0.16:8=1,0x4.16:16=4 --set 0x0.0:8=8,0x8.0:32=7 --yes")
	n.sh("mlxreg -d " + card + " --reg_id 0x402c --reg_len 0x40 --set 0x4.1:1=0 --yes")
	testkit.Equal(t, "drift", n.diff(want).String(), "spectrum_x.roce_tx_window_en 0 -> 1; spectrum_x.slot0.04_additive_step 7 -> 96")
	writes := n.RegisterWrites()
	n.must(n.apply(want, impact.None))
	testkit.Equal(t, "writes of the repair", n.RegisterWrites()-writes, 2)

	removal := n.diff(plain)
	testkit.Contains(t, removal.String(), "spectrum_x.slot15_dcqcn off -> on; spectrum_x.daemon running -> stopped")
	testkit.Equal(t, "impact", removal.Impact(), impact.LinkFlap)
	n.create("addresses=10.77.0.0/31 qos=lossless", impact.LinkFlap)
	testkit.Equal(t, "the unit", n.Run("systemctl is-active connectx-congestion@"+card+"; ls /run/connectx | grep congestion").Stdout, "inactive\n")
	testkit.Equal(t, "DCQCN", n.diff(want).Map()["spectrum_x.slot15_dcqcn"], "on -> off")
}

func TestAProfileOutlastsABootAndADriverReload(t *testing.T) {
	spec := spectrumXHost()
	spec.Settings, spec.Tool, spec.ToolVersion, spec.Lockdown, spec.Fwctl = nil, "mstconfig", "4.30", true, true
	n := newNode(t, spec)
	want := n.want(profileSettings + " rdma_device=roce_r0")

	// The stored settings and the boot file are staged together, and one boot loads both.
	state := n.observe(want)
	testkit.Equal(t, "wait", state.Waiting(want), WaitProfile)
	testkit.Equal(t, "a value to come", state.BootDiff(want).Map()["spectrum_x.slot0.00_bandwidth"], "unknown -> 400")
	testkit.FailsWith(t, n.apply(want, impact.LinkFlap), "runs without USER_PROGRAMMABLE_CC")
	n.stage(want)
	n.sh("mstconfig -d fwctl0 -y set USER_PROGRAMMABLE_CC=1 ROCE_ADAPTIVE_ROUTING_EN=1")
	n.survives(want)
	testkit.Equal(t, "the link's gap", n.InterPacketGap(card), 25)

	n.destroy(want)
	testkit.Equal(t, "the unit", n.Run("systemctl is-active connectx-congestion@"+card).Stdout, "inactive\n")
}

func TestARestartedDaemonGetsItsParametersUnderANewName(t *testing.T) {
	n := newNode(t, spectrumXHost())
	n.create(profileSettings, impact.None)
	want := n.create(profileSettings+" rdma_device=roce_r0", impact.LinkFlap)

	writes := n.RegisterWrites()
	n.CrashSpectrumXDaemons()
	for n.RegisterWrites() == writes && t.Context().Err() == nil && !strings.Contains(n.Journal(), "cannot open") {
		time.Sleep(200 * time.Millisecond)
	}
	n.awaitVerified(want)

	n.sh("systemctl stop connectx-congestion@" + card)
	changes := n.diff(want)
	testkit.Equal(t, "drift", changes.Map()["spectrum_x.daemon"], "stopped -> running")
	testkit.Equal(t, "impact", changes.Impact(), impact.None)
}

func TestWhatAProfileNeedsFailsThePlan(t *testing.T) {
	for cause, spoil := range map[string]func(*lab.HostSpec){
		"has no /opt/mellanox/doca/tools/doca_spcx_cc": func(s *lab.HostSpec) { s.SpectrumXDaemon, s.LinkType = false, "infiniband" },
		"neither mlxreg nor mstreg":                    func(s *lab.HostSpec) { s.Without = []string{"mlxreg"} },
		"ConnectX-8 or BlueField-3, not a ConnectX-":   func(s *lab.HostSpec) { s.Card, s.Settings = "", nil },
		"something else runs doca_spcx_cc for mlx5_0": func(s *lab.HostSpec) {
			s.Processes = []lab.Process{{Name: "doca_spcx_cc", Args: []string{"-d", "mlx5_0"}}}
		},
		"the tool needs fwctl": func(s *lab.HostSpec) { s.Lockdown = true },
	} {
		t.Run(cause, func(t *testing.T) {
			spec := spectrumXHost()
			spoil(&spec)
			n := newNode(t, spec)
			want := n.want(profileSettings)
			_, err := n.observe(want).Diff(want, nil)
			testkit.FailsWith(t, err, cause)
			testkit.Equal(t, "software is missing", errors.Is(err, ErrMissingSoftware), strings.Contains(cause, "mlxreg") || strings.Contains(cause, "/opt"))
		})
	}
}

func TestAHostWithoutTheDaemonReadsNoRegister(t *testing.T) {
	spec := spectrumXHost()
	spec.SpectrumXDaemon = false
	n := newNode(t, spec)
	n.create("qos=lossless", impact.None)
	testkit.Equal(t, "runs of the register tool", len(n.Commands("mlxreg")), 0)
}

const ownProfile = `format: 1
version: "2.3"
modes: [{ card: ConnectX-8, multiplane: none }]
settings:
  - roce_accl: { roce_tx_window_en: 1 }
    algorithms: [{ slot: 0, enabled: true, counters: true }, { slot: 15, enabled: false }]
    tuning: [{ index: 24, name: step, value: 4000000000 }]
    inter_packet_gap: 33
`

func withProfile(t *testing.T, text string) (Interface, error) {
	t.Helper()
	selection, err := spectrumx.Select("2.3", "", 0, text)
	if err != nil {
		return Interface{}, err
	}
	want := wanted(t, "mtu=9000")
	return want, want.UseSpectrumX(selection)
}

func TestAUsersProfileIsCheckedAndSurvivesEncoding(t *testing.T) {
	want, err := withProfile(t, ownProfile)
	testkit.Must(t, err)
	decoded, err := Decode(want.Brief())
	testkit.Must(t, err)
	testkit.Equal(t, "the boot file", bootScript(decoded), bootScript(want))

	for _, c := range [][3]string{
		{"roce_tx_window_en", "roce_window", `does not know the field "roce_window"`},
		{"window_en: 1", "window_en: 2", "takes at most 1"},
		{"index: 24", "index: 55", `line 7: "55" is not a whole number from 0 to 54`},
		{"gap: 33", "gap: 256", `line 8: "256" is not a whole number from 1 to 255`},
	} {
		_, err := withProfile(t, strings.Replace(ownProfile, c[0], c[1], 1))
		testkit.FailsWith(t, err, c[2])
	}
	_, err = Decode(strings.Replace(want.Brief(), ".step:", ".$(step):", 1))
	testkit.FailsWith(t, err, "is not a name")
}

func TestAParameterThatTheCardRefusesRollsTheProfileBack(t *testing.T) {
	n := newNode(t, spectrumXHost())
	want, err := withProfile(t, strings.Replace(ownProfile, "index: 24", "index: 50", 1))
	testkit.Must(t, err)
	want.ID = n.want("").ID
	before := n.diff(want).String()
	testkit.FailsWith(t, n.apply(want, impact.LinkFlap), "journalctl -b -u connectx-congestion@"+card+".service; the changes were rolled back")
	testkit.Equal(t, "what is still to change", n.diff(want).String(), before)
}

func TestABootThatCannotTuneTheDaemonLeavesDCQCNOn(t *testing.T) {
	n := newNode(t, spectrumXHost())
	want, err := withProfile(t, strings.Replace(ownProfile, "index: 24", "index: 50", 1))
	testkit.Must(t, err)
	want.ID = n.want("").ID
	n.stage(want)
	n.must(n.Reboot())
	changes := n.diff(want).Map()
	testkit.Equal(t, "the daemon", changes["spectrum_x.daemon"], "stopped -> running")
	testkit.Equal(t, "DCQCN", changes["spectrum_x.slot15_dcqcn"], "on -> off")
}
