//go:build realtools && linux

package realtools

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/nic/nvconfig"
	"terraform.local/fabric/connectx/internal/testing/chip"
	"terraform.local/fabric/connectx/internal/testing/labtest"
	"terraform.local/fabric/connectx/internal/testing/testkit"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

const (
	roceACCL = 0x402c
	paos     = 0x5006
	pipg     = 0x5017
	ppcc     = 0x506e
	mnvda    = 0x9024
)

var (
	registerSizes = map[uint16]int{roceACCL: 0x40, paos: 0x10, pipg: 8, ppcc: 0xfc}
	registerNames = map[uint16]string{roceACCL: "ROCE_ACCL", paos: "PAOS", ppcc: "PPCC"}
	fieldLine     = regexp.MustCompile(`(?m)^(\w+) +\| (0x[0-9a-f]{8})$`)
)

// profileCommands applies a profile to a lab host, and gives what the scripts asked of mstreg after "-d DEVICE": first in the plan, then in the apply.
func profileCommands(t *testing.T) (plan, apply []string) {
	fleet := labtest.Start(t, lab.Spec{Hosts: []lab.HostSpec{{
		Name: "node", Model: "dual-port", Card: nvconfig.CX8C8180, LinkType: "ethernet", Tool: "mstconfig", SpectrumXDaemon: true,
		Settings: map[string]string{"USER_PROGRAMMABLE_CC": "1", "ROCE_ADAPTIVE_ROUTING_EN": "1"},
	}}})
	connections := ssh.NewPool()
	t.Cleanup(connections.Close)
	host, client := fleet.Host("node"), connections.Host("node", "", ssh.Options{ConfigFile: fleet.SSHConfigFile, DisableAgent: true})
	commands := func() (all []string) {
		for _, command := range host.Commands("mstreg") {
			if text := strings.Join(command[3:], " "); !slices.Contains(all, text) {
				all = append(all, text)
			}
		}
		return all
	}
	want, err := network.Decode("device=0000:3b:00.0 qos=lossless spectrum_x=2.2,hwplb,2")
	testkit.Must(t, err)
	_, err = network.Observe(t.Context(), client, []network.Device{want.Device})
	testkit.Must(t, err)
	plan = commands()
	_, err = network.Apply(t.Context(), client, want, network.Options{Ceiling: impact.LinkFlap})
	testkit.Must(t, err)
	return plan, commands()
}

func registerOf(command string) uint16 {
	id, _ := strconv.ParseUint(strings.Fields(command)[1], 0, 16)
	return uint16(id)
}

// send runs a command with the real tool on a register of zeros, and gives what reached the chip.
func (p *twins) send(command string) (asked, written []byte) {
	id := registerOf(command)
	testkit.Must(p.t, p.emulated.Answer(id, make([]byte, registerSizes[id])))
	if _, actual := p.run("mstreg", "-d F0 "+command); actual.ExitCode != 0 {
		p.t.Fatalf("%s: %+v", command, actual)
	}
	asked, err := p.emulated.Request(id, false)
	testkit.Must(p.t, err)
	written, err = p.emulated.Request(id, true)
	testkit.Must(p.t, err)
	return asked, written
}

// decode has the real tool name the fields that are not zero, by its own database. It adds the bytes that it has no name for.
func (p *twins) decode(id uint16, data []byte) string {
	data = data[:registerSizes[id]]
	var fields []string
	if name, known := registerNames[id]; known {
		indexes := map[uint16]string{
			paos: " --indexes local_port=1,lp_msb=0,swid=0",
			ppcc: " --op cmd_type=3 --indexes local_port=1,pnat=0,lp_msb=0,algo_slot=0,algo_param_index=0",
		}[id]
		testkit.Must(p.t, p.emulated.Answer(id, data))
		_, actual := p.run("mstreg", "-d F0 --get --reg_name "+name+indexes)
		testkit.Equal(p.t, name, actual.Stderr, "")
		for _, match := range fieldLine.FindAllStringSubmatch(actual.Stdout, -1) {
			if number, _ := strconv.ParseUint(match[2], 0, 32); number != 0 {
				fields = append(fields, fmt.Sprintf("%s=%d", match[1], number))
			}
		}
	}
	if fields == nil {
		return fmt.Sprintf("%#04x %s", id, hex.EncodeToString(data[:min(len(data), 12)]))
	}
	return strings.Join(fields, " ")
}

func TestTheProfilesRegisterCommandsReachTheChip(t *testing.T) {
	t.Parallel()
	pair := newTwins(t)
	plan, apply := profileCommands(t)

	var reads, writes []string
	for _, command := range apply {
		id := registerOf(command)
		if id == mnvda {
			continue
		}
		asked, written := pair.send(command)
		if written == nil {
			reads = append(reads, pair.decode(id, asked))
			continue
		}
		testkit.Equal(t, "a plan runs "+command, slices.Contains(plan, command), false)
		writes = append(writes, pair.decode(id, written))
	}
	testkit.Equal(t, "reads", reads, []string{
		"0x402c 000000000000000000000000", "0x5017 0001000000000000",
		"cmd_type=3 local_port=1", "cmd_type=3 local_port=1 algo_slot=15", "cmd_type=10 local_port=1",
	})
	// mstflint 4.21 has no names for PIPG and the first two fields, so those bytes follow the database of a later release.
	testkit.Equal(t, "the first writes", writes[:10], []string{
		"0x402c 000001000000010000000000", // cc_per_plane_en
		"0x402c 000008000000000000100000", // cc_probe_mp_mode
		"roce_adp_retrans_field_select=1 roce_adp_retrans_en=1",
		"roce_tx_window_field_select=1 roce_tx_window_en=1",
		"roce_slow_restart_field_select=1",
		"adaptive_routing_forced_en_field_select=1 adaptive_routing_forced_en=1",
		"cmd_type=1 local_port=1 counter_en=1",
		"cmd_type=2 local_port=1 algo_slot=15",
		"cmd_type=8 local_port=1 value=400",
		"cmd_type=8 local_port=1 algo_param_index=1 value=6553",
	})
	testkit.Equal(t, "the last writes", writes[len(writes)-4:], []string{
		"cmd_type=8 local_port=1 algo_param_index=24 value=1",
		"0x5017 0001000000000064", // ipg=25
		"admin_status=2 local_port=1 fd=1 ase=1",
		"admin_status=1 local_port=1 ase=1",
	})

	// The read of USER_PROGRAMMABLE_CC sees what the card runs, and the lab answers as the real tool does.
	for _, step := range []struct{ command, word string }{{"set", "0x00000000"}, {"boot", "0x80000000"}} {
		if step.command == "set" {
			pair.run("mstconfig", "-d F0 -y set ROCE_CC_LEGACY_DCQCN=0")
			pair.run("mstconfig", "-d F0 -y set USER_PROGRAMMABLE_CC=1")
			next, err := pair.emulated.Read(chip.NextBoot)
			testkit.Must(t, err)
			testkit.Equal(t, "the stored value", next["USER_PROGRAMMABLE_CC"], 1)
		} else {
			pair.lab.Activate(nvconfig.Cold)
			testkit.Must(t, pair.store.Boot(t.Context()))
		}
		simulated, actual := pair.run("mstreg", "-d F0 "+plan[0])
		testkit.Contains(t, actual.Stdout, "0x0000000c | "+step.word)
		testkit.Equal(t, "the lab's answer after "+step.command, simulated, actual)
	}
}
