// Package review turns a plan, as `terraform show -json` or `tofu show -json` prints it, into a report of what
// applying it will disturb. It reaches no device.
package review

import "terraform.local/fabric/connectx/internal/hardware/impact"

// FormatVersion is the version of the JSON form of a Report. The minor number rises when a field is added.
const FormatVersion = "1.1"

// Report is what a reviewer needs to know of a plan. Its strings hold no sensitive value and no control character,
// but are otherwise as the plan has them: each output format must escape them.
type Report struct {
	FormatVersion string `json:"format_version"`
	// CLIVersion is the version of Terraform or OpenTofu that made the plan.
	CLIVersion string `json:"cli_version"`
	PlannedAt  string `json:"planned_at,omitempty"`

	// Impact is the worst of every change.
	Impact impact.Level `json:"impact"`
	// Headline is one sentence, such as "32 hosts reboot in 8 waves; 4 switches flap links."
	Headline string `json:"headline"`
	Counts   Counts `json:"counts"`
	Waves    Waves  `json:"waves"`

	// Pools has each node pool's own waves.
	Pools []Pool `json:"pools"`
	// Skipped lists the nodes that pools leave out, with the cause.
	Skipped []Finding `json:"skipped"`

	// Rows folds the devices that have the same changes, worst first.
	Rows []Row `json:"rows"`
	// FarEnds names, for each switch and for UFM, the hosts whose traffic its changes can interrupt, or says that the plan does not.
	// AffectedHosts lists all that are named.
	FarEnds       []Finding `json:"far_ends"`
	AffectedHosts []string  `json:"affected_hosts"`
	// AffectedSwitches lists the far ends that are switches of this plan.
	AffectedSwitches []string `json:"affected_switches"`
	// Losses says, for each switch, who is left without links or routes by a destroy. LosingHosts lists the hosts among them.
	// Impact does not cover this, as it rates only the apply itself.
	Losses      []Finding `json:"losses"`
	LosingHosts []string  `json:"losing_hosts"`
	// Busy lists the disturbed hosts that had work when the plan was made. It is nil without the plan's log, which alone tells.
	Busy []Finding `json:"busy_hosts,omitzero"`
	// Interfaces has the settings of each interface and switch port that is written, or that an activation loads.
	Interfaces []Interface `json:"interfaces"`
	// AlsoActivates lists what is staged and in no target, which an activation will load too.
	AlsoActivates []Finding `json:"also_activates"`
	// Staged lists changes that wait for a restart which no activation in the plan performs.
	Staged     []Finding  `json:"staged_without_activation"`
	Mismatches []Mismatch `json:"mismatches"`
	// Paired counts the links whose two ends were compared, and Unpaired lists the ends that were not.
	Paired   int       `json:"paired_links"`
	Unpaired []Finding `json:"unpaired"`
	// PairedUplinks counts the links between two switches that were compared, and UplinkMismatches lists where their ends disagree.
	PairedUplinks    int       `json:"paired_uplinks"`
	UplinkMismatches []Finding `json:"uplink_mismatches"`
	// Notes says what the review could not tell, in whole sentences.
	Notes []string `json:"notes"`

	// Hosts and Switches hold every device in the plan, changed or not, in natural order.
	Hosts    []Device `json:"hosts"`
	Switches []Device `json:"switches"`
}

// Counts counts resources. A replacement counts only as one.
type Counts struct {
	Create  int `json:"create"`
	Update  int `json:"update"`
	Replace int `json:"replace"`
	Destroy int `json:"destroy"`
	Import  int `json:"import"`
	Forget  int `json:"forget"`
	// Other counts the changes of other providers' resources, which are not reviewed.
	Other int `json:"other_providers"`
}

// Waves says how many rounds of activations the fleet limit makes.
type Waves struct {
	Count int `json:"count"`
	// Hosts counts the hosts that are activated.
	Hosts int `json:"hosts"`
	// Assumed is set when the plan does not tell the limit.
	Assumed bool `json:"assumed"`
	// Text is a sentence with the count, the limit and where the limit came from. It is empty without an activation.
	Text string `json:"text"`
}

// Pool is one connectx_node_pool.
type Pool struct {
	Address string       `json:"address"`
	Name    string       `json:"name"`
	Impact  impact.Level `json:"impact"`
	// Nodes counts those that are in the pool after the apply, and Disturbed those of them that need a slot.
	Nodes     int `json:"nodes"`
	Disturbed int `json:"disturbed"`
	// Waves is in the order in which the nodes start. It is empty if that is known only after apply.
	Waves []Wave `json:"waves"`
}

// Wave is the hosts of one wave of a pool. The last may hold all that remain.
type Wave struct {
	Hosts string `json:"hosts"`
	// Count is how many waves these hosts take.
	Count int `json:"count"`
}

// Kind is what a device is.
type Kind string

// The kinds of device. Fabric stands for what belongs to no one host or switch, such as a partition.
const (
	Host   Kind = "host"
	Switch Kind = "switch"
	Fabric Kind = "fabric"
)

// Device is a host or a switch.
type Device struct {
	Name   string       `json:"name"`
	Kind   Kind         `json:"kind"`
	Impact impact.Level `json:"impact"`
	// Changed tells a harmless change from no change.
	Changed bool   `json:"changed"`
	Ports   []Port `json:"ports"`
	// Skipped is why a pool leaves the host out.
	Skipped string `json:"skipped,omitempty"`
	// Loses is "links", "routes" or "links and routes" for a host in Report.LosingHosts.
	Loses string `json:"loses,omitempty"`
	// Row is the index in Report.Rows of the device's changes, or -1.
	Row int `json:"row"`
}

// Port is one cell of the host-by-rail map.
type Port struct {
	// Name is a PCI address or a switch port's name.
	Name string `json:"name"`
	// Rail is the cell's column: the for_each key that the port's resources have, such as "rail0", or else Name.
	// It is unique on its device.
	Rail    string       `json:"rail"`
	Impact  impact.Level `json:"impact"`
	Changed bool         `json:"changed"`
	// Staged is set when a change of the port waits for an activation that the plan lacks.
	Staged bool `json:"staged"`
	// Mismatch is set when the other end disagrees.
	Mismatch bool `json:"mismatch"`
	// Peer is the other end, such as "leaf-01 swp1s0", if it was found.
	Peer string   `json:"peer,omitempty"`
	Why  []string `json:"why,omitempty"`
}

// Row is the devices of one kind that have the same changes.
type Row struct {
	Kind Kind `json:"kind"`
	// Devices is Names as Slurm writes them: "gpu-[01-32]".
	Devices string       `json:"devices"`
	Names   []string     `json:"names"`
	Impact  impact.Level `json:"impact"`
	// Loses is that of each of the devices.
	Loses string `json:"loses,omitempty"`
	// Drain is a phrase such as "drained with slurm" or "not drained". It is empty where nothing is disturbed.
	Drain   string   `json:"drain,omitempty"`
	Changes []Change `json:"changes"`
}

// Change is the same change of one or more resources on each device of a row.
type Change struct {
	Type string `json:"type"`
	// Action is create, update, replace, destroy, import or forget.
	Action string `json:"action"`
	// Ports is the rails or ports in range form, such as "rail[0-7]". It is empty for a change of the whole device.
	Ports  string       `json:"ports,omitempty"`
	Impact impact.Level `json:"impact"`
	// Worst says why Impact is the worst case and not the provider's own prediction. It is empty otherwise.
	Worst string   `json:"worst_case,omitempty"`
	Why   []string `json:"why"`
}

// Interface is a host's interface, a switch's port or a switch's QoS, as it will be after the apply.
type Interface struct {
	Device string `json:"device"`
	Kind   Kind   `json:"kind"`
	// Port is the Rail of the device's port. It is empty for a whole switch, and if it is known only after apply.
	Port string `json:"port,omitempty"`
	// Type is the resource's. For a pool's interface it is that of the per-port resource for the same thing, and Pool has the pool's address.
	Type string `json:"type"`
	Pool string `json:"pool,omitempty"`
	// Action is a Change's, or "activate" for settings that an earlier apply stored.
	Action string `json:"action"`
	// OnActivation is set when the settings go live only with an activation or a restart.
	OnActivation bool      `json:"on_activation"`
	Settings     []Setting `json:"settings"`
}

// Setting is one attribute that is or was set. A value may be "(unset)", "(sensitive)" or "(known after apply)".
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Before is set only if the plan changes the value of an existing resource.
	Before string `json:"before,omitempty"`
}

// Finding is one remark on the same ports of some devices.
type Finding struct {
	Devices string `json:"devices"`
	Ports   string `json:"ports,omitempty"`
	Text    string `json:"text"`
}

// Mismatch is one setting on which the two ends of a link disagree.
type Mismatch struct {
	Host       string `json:"host"`
	HostPort   string `json:"host_port"`
	Switch     string `json:"switch"`
	SwitchPort string `json:"switch_port"`
	// Setting is "MTU", "speed", "FEC" or a name that starts with "QoS".
	Setting     string `json:"setting"`
	HostValue   string `json:"host_value"`
	SwitchValue string `json:"switch_value"`
	// PairedBy is "neighbour", "subnet" or "description".
	PairedBy string `json:"paired_by"`
}
