package systemd

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/lab/shell"
	"terraform.local/fabric/connectx/internal/lab/vfs"
)

// Device is a network interface or an RDMA device that has appeared.
type Device struct {
	Subsystem string // net or infiniband
	Name      string
	PCI       string // its parent
}

var ruleTerm = regexp.MustCompile(`([A-Z_]+(?:\{[^}]*\})?)\s*(==|!=|\+=|:=|=)\s*"([^"]*)"`)

// wantedBy gives the units that the rules name in SYSTEMD_WANTS.
func (m *Manager) wantedBy(devices []Device) []string {
	var units []string
	for _, file := range m.files().Glob("/etc/udev/rules.d/*.rules") {
		text, _ := m.files().ReadFile(file)
		for rule := range strings.Lines(strings.ReplaceAll(text, "\\\n", "")) {
			if strings.HasPrefix(strings.TrimSpace(rule), "#") {
				continue
			}
			terms := ruleTerm.FindAllStringSubmatch(rule, -1)
			for _, device := range devices {
				wanted, err := m.apply(terms, device)
				if err != nil {
					fmt.Fprintf(m.log(), "%s: %v\n", file, err)
					break
				}
				units = append(units, wanted...)
			}
		}
	}
	return units
}

func (m *Manager) apply(terms [][]string, device Device) (units []string, err error) {
	facts := map[string]string{
		"ACTION": "add", "SUBSYSTEM": device.Subsystem, "KERNEL": device.Name,
		"SUBSYSTEMS": "pci", "KERNELS": device.PCI, "DRIVERS": "mlx5_core",
	}
	parent, tagged := "", device.Subsystem == "net" // systemd's own rules tag interfaces
	for _, term := range terms {
		key, operator := term[1], term[2]
		value := strings.NewReplacer("%b", parent, "$id", parent, "%k", device.Name, "$kernel", device.Name).Replace(term[3])
		fact, known := facts[key]
		compares := operator == "==" || operator == "!="
		var holds bool
		switch {
		case compares && known:
			holds = slices.ContainsFunc(strings.Split(value, "|"), func(pattern string) bool {
				matches, _ := path.Match(pattern, fact)
				return matches
			})
			if strings.HasSuffix(key, "S") { // a key that searches upwards selects the parent
				parent = device.PCI
			}
		case compares && key == "TEST":
			holds = m.files().Access(value, 0) == nil
		case !compares && key == "TAG":
			tagged = tagged || value == "systemd"
		case !compares && key == "ENV{SYSTEMD_WANTS}":
			units = append(units, strings.Fields(value)...)
		default:
			return nil, fmt.Errorf("%s%s is not modelled by the lab, so the rule is skipped", key, operator)
		}
		if compares && holds != (operator == "==") {
			return nil, nil
		}
	}
	if !tagged {
		return nil, nil
	}
	return units, nil
}

// Udevadm is `udevadm control --reload` and `udevadm settle`. Neither has work
// to do, since rules are read and applied as each device appears.
func Udevadm(_ context.Context, p *shell.Process) int {
	flags := p.Flags()
	reload, reloadRules := flags.Switch("R", "reload"), flags.Switch("", "reload-rules")
	flags.UintP("timeout", "t", 120, "")
	operands, ok := flags.Operands(1)
	switch {
	case !ok:
		return 1
	case operands[0] == "settle":
		return 0
	case operands[0] != "control" || !*reload && !*reloadRules:
		return p.Fail(1, "only `control --reload` and `settle` are modelled by the lab")
	case p.User != vfs.Root:
		return refuse(p, 1, "Need to be root.")
	}
	return 0
}
