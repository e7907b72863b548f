package lab

import (
	"strings"
	"testing"
)

func FuzzFile(f *testing.F) {
	for _, seed := range []string{
		"hosts:\n- &a {name: 'gpu-[1-2]', vfs: 2, delays: {reboot: 1s}}\n- {<<: *a, name: b}\nufm:\nslurm:\n  jobs: [{node: 'gpu-[1-2]'}]",
		"hosts: [{name: a}]\nswitches: [{name: leaf, model: SN5600}]\ncables: [{from: {host: a, rails: [0, 1]}, to: {switch: leaf, cage: 2, branches: 2}}]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := Parse([]byte(text))
		if err != nil {
			return
		}
		names := map[string]bool{}
		for _, host := range spec.Hosts {
			if names[strings.ToLower(host.Name)] = true; !hostName.MatchString(host.Name) {
				t.Fatalf("%q cannot go into ssh_config", host.Name)
			}
		}
		if len(names) != len(spec.Hosts) || len(names) > maxHosts || len(spec.Switches) > maxSwitches {
			t.Fatalf("%d hosts with %d names, and %d switches", len(spec.Hosts), len(names), len(spec.Switches))
		}
	})
}
