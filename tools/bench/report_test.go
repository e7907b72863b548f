package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyWhatWasMeasuredIsJudged(t *testing.T) {
	r := report{
		Hosts: 128, StateBytes: map[string]int{"connectx_activation": 2048},
		Runs: runs{
			Plan:  &timing{Wall: 15.01, ProviderCPU: 12, PerHost: counts{Connections: 1, Commands: 4}},
			Tenth: &timing{ProviderCPU: 1}, Floor: &timing{Wall: 10}, AnsibleLoop: &timing{Wall: 150.1},
		},
	}
	r.conclude()
	want := []target{
		{"Ansible loop / plan", 10, "at least 6", true},
		{"plan / floor", 1.5, "at most 1.5", false},
		{"connections a host in a refresh", 1, "at most 1", true},
		{"commands a host in a refresh", 4, "at most 3", false},
		{"growth of the provider's CPU time from 13 to 128 hosts", 12, "at most 12", true},
		{"state bytes of a connectx_activation", 2048, "under 2048", false},
	}
	if diff := cmp.Diff(want, r.Targets); diff != "" {
		t.Error(diff)
	}
}
