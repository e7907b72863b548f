package machineid

import (
	"testing"

	"terraform.local/fabric/connectx/internal/testing/testkit"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

const (
	uuid, otherUUID = "1a2b3c4d-5e6f-7081-92a3-b4c5d6e7f809", "9a2b3c4d-5e6f-7081-92a3-b4c5d6e7f800"
	placeholder     = "03000200-0400-0500-0006-000700080009"
)

func board(uuid, serial, hostname string) Identity {
	return Identity{UUID: uuid, Serials: []string{serial, "To Be Filled By O.E.M."}, Hostname: hostname}
}

func TestID(t *testing.T) {
	for name, test := range map[string]struct {
		a, b Identity
		same bool
	}{
		"a reinstall under another name":   {board(uuid, "SN7731", "a"), board(uuid, "SN7731", "b"), true},
		"firmware with another byte order": {board(uuid, "SN7731", "a"), board("4D3C2B1A-6F5E-8170-92A3-B4C5D6E7F809", "sn7731 ", "a"), true},
		"a clone on another board":         {board(uuid, "SN7731", "a"), board(otherUUID, "SN7732", "a"), false},
		"a repeated serial":                {board(uuid, "SN7731", "a"), board(otherUUID, "SN7731", "a"), false},
		"a repeated UUID":                  {board(uuid, "SN7731", "a"), board(uuid, "SN7732", "a"), false},
		"a placeholder UUID":               {board(placeholder, "SN7731", "a"), board(placeholder, "SN7732", "a"), false},
		"only placeholders":                {board(placeholder, "0123456789", "a"), board(placeholder, "0123456789", "b"), false},
		"only placeholders, and a domain":  {board(placeholder, "", "a"), board("", "Default string", "A.cluster"), true},
	} {
		testkit.Must(t, CheckID(test.a.ID()))
		testkit.Equal(t, name, test.a.ID() == test.b.ID(), test.same)
	}
}

func TestIDsInStatesStayValid(t *testing.T) {
	testkit.Equal(t, "by DMI", board(uuid, "SN7731", "a").ID(), "dmi-420f5bfafc0f")
	testkit.Equal(t, "by name", board("", "", "gpu-01").ID(), "name-ce58ce5419d1")
}

func rootsReports() map[string]ssh.Report {
	return map[string]ssh.Report{
		"product_uuid": {Output: uuid}, "product_serial": {Output: "SN7731"}, "board_serial": {Output: "No such file or directory", ExitCode: 1},
		"hostname": {Output: "a\n"}, "uid": {Output: "0\n"},
	}
}

func TestAnOrdinaryUserGetsNoID(t *testing.T) {
	reports := rootsReports()
	reports["product_uuid"], reports["uid"] = ssh.Report{Output: "Permission denied", ExitCode: 1}, ssh.Report{Output: "1000\n"}
	identity, err := Parse(reports)
	testkit.Must(t, err)
	testkit.Equal(t, "id", identity.ID(), "")
}

func TestAKilledReadIsNotAnotherMachine(t *testing.T) {
	for name := range rootsReports() {
		killed, unfinished := rootsReports(), rootsReports()
		killed[name] = ssh.Report{Output: "Killed", ExitCode: 137}
		delete(unfinished, name)
		for _, reports := range []map[string]ssh.Report{killed, unfinished} {
			if identity, err := Parse(reports); err == nil {
				t.Errorf("without its %s, the machine is %s", name, identity.ID())
			}
		}
	}
}
