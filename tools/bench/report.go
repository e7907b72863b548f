package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"runtime"
	"slices"
	"text/tabwriter"
)

// runs are nil for the parts that were left out.
type runs struct {
	Plan         *timing `json:"plan,omitempty"`
	OnDemand     *timing `json:"plan_on_demand,omitempty"`
	Tenth        *timing `json:"plan_tenth,omitempty"`
	Floor        *timing `json:"floor,omitempty"`
	Framework    *timing `json:"framework,omitempty"`
	FlatFloor    *timing `json:"flat_floor,omitempty"`
	AnsibleLoop  *timing `json:"ansible_loop,omitempty"`
	AnsibleTuned *timing `json:"ansible_tuned,omitempty"`
}

// report is the last line of the output. What was not measured is left out.
type report struct {
	Plan         float64 `json:"plan_s,omitempty"`
	OnDemand     float64 `json:"plan_on_demand_s,omitempty"`
	Floor        float64 `json:"floor_s,omitempty"`
	Framework    float64 `json:"framework_s,omitempty"`
	FlatFloor    float64 `json:"flat_floor_s,omitempty"`
	AnsibleLoop  float64 `json:"ansible_loop_s,omitempty"`
	AnsibleTuned float64 `json:"ansible_tuned_s,omitempty"`
	CPUGrowth    float64 `json:"provider_cpu_growth,omitempty"`

	Hosts      int            `json:"hosts,omitempty"`
	Cores      int            `json:"cores"`
	Delays     bool           `json:"delays"`
	Conversion *counts        `json:"conversion_per_host,omitempty"`
	StateBytes map[string]int `json:"state_bytes,omitempty"`
	Memory     *footprint     `json:"memory,omitempty"`
	Runs       runs           `json:"runs"`
	Targets    []target       `json:"targets"`
}

type target struct {
	Name     string  `json:"name"`
	Measured float64 `json:"measured"`
	Bound    string  `json:"bound"`
	Met      bool    `json:"met"`
}

func (t *timing) wall() float64 {
	if t == nil {
		return 0
	}
	return t.Wall
}

// ratio is 0 unless both were measured.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

func rounded(value float64) float64 { return math.Round(value*100) / 100 }

// conclude fills in what follows from the measurements.
func (r *report) conclude() {
	r.Cores = runtime.NumCPU()
	r.Plan, r.OnDemand, r.Floor, r.FlatFloor = r.Runs.Plan.wall(), r.Runs.OnDemand.wall(), r.Runs.Floor.wall(), r.Runs.FlatFloor.wall()
	r.Framework, r.AnsibleLoop, r.AnsibleTuned = r.Runs.Framework.wall(), r.Runs.AnsibleLoop.wall(), r.Runs.AnsibleTuned.wall()
	r.Targets = []target{}
	add := func(name string, measured float64, bound string, met bool) {
		if measured > 0 {
			r.Targets = append(r.Targets, target{name, rounded(measured), bound, met})
		}
	}
	atMost := func(name string, measured, limit float64) {
		add(name, measured, fmt.Sprint("at most ", limit), measured <= limit)
	}

	faster := ratio(r.AnsibleLoop, r.Plan)
	add("Ansible loop / plan", faster, "at least 6", faster >= 6)
	atMost("plan / tuned Ansible", ratio(r.Plan, r.AnsibleTuned), 1)
	atMost("plan / floor", ratio(r.Plan, r.Floor), 1.5)
	if plan := r.Runs.Plan; plan != nil {
		atMost("connections a host in a refresh", float64(plan.PerHost.Connections), 1)
		atMost("commands a host in a refresh", float64(plan.PerHost.Commands), 3)
	}
	if r.Conversion != nil {
		atMost("mlxconfig writes a host of 8 chips in a conversion", float64(r.Conversion.Writes), rails)
		atMost("reboots a host in a conversion", float64(r.Conversion.Reboots), 1)
	}
	if r.Runs.Tenth != nil {
		growth := ratio(r.Runs.Plan.ProviderCPU, r.Runs.Tenth.ProviderCPU)
		r.CPUGrowth = rounded(growth)
		atMost(fmt.Sprintf("growth of the provider's CPU time from %d to %d hosts", tenth(r.Hosts), r.Hosts), growth, 12)
	}
	if r.Memory != nil {
		atMost(fmt.Sprintf("peak MB to refresh %d hosts without Terraform", r.Memory.Hosts), r.Memory.PeakMB, 400)
	}
	for _, kind := range slices.Sorted(maps.Keys(r.StateBytes)) {
		add("state bytes of a "+kind, float64(r.StateBytes[kind]), "under 2048", r.StateBytes[kind] < 2048)
	}
}

func (r *report) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nThe hosts are simulated, and share %d cores with what is measured. Times are in seconds.\n\n", r.Cores)
	fmt.Fprintln(table, "RUN\tHOSTS\tWALL\tCLIENT CPU\tPROVIDER CPU\tLAB CPU\tCONNECTIONS A HOST\tCOMMANDS A HOST")
	row := func(name string, hosts int, t *timing) {
		if t != nil {
			fmt.Fprintf(table, "%s\t%d\t%.1f\t%.1f\t%.1f\t%.1f\t%d\t%d\n",
				name, hosts, t.Wall, t.ClientCPU, t.ProviderCPU, t.LabCPU, t.PerHost.Connections, t.PerHost.Commands)
		}
	}
	row("plan", r.Hosts, r.Runs.Plan)
	row("plan", tenth(r.Hosts), r.Runs.Tenth)
	row("plan without read_ahead", r.Hosts, r.Runs.OnDemand)
	row("floor", r.Hosts, r.Runs.Floor)
	row("framework alone", r.Hosts, r.Runs.Framework)
	row("floor, flat for_each", r.Hosts, r.Runs.FlatFloor)
	row("Ansible loop", r.Hosts, r.Runs.AnsibleLoop)
	row("tuned Ansible", r.Hosts, r.Runs.AnsibleTuned)
	if m := r.Memory; m != nil {
		fmt.Fprintf(table, "refresh without Terraform or delays, from %d lab hosts\t%d\t%.1f\t-\t%.1f\t%.1f\t-\t-\n", m.LabHosts, m.Hosts, m.Wall, m.ProviderCPU, m.LabCPU)
	}
	fmt.Fprintln(table, "\nTARGET\tMEASURED\tBOUND\tRESULT")
	for _, t := range r.Targets {
		result := "met"
		if !t.Met {
			result = "MISSED"
		}
		fmt.Fprintf(table, "%s\t%v\t%s\t%s\n", t.Name, t.Measured, t.Bound, result)
	}
	fmt.Fprintln(table)
	if err := table.Flush(); err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(r)
}
