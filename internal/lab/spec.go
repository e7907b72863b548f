// Package lab simulates a fleet of Linux hosts with ConnectX adapters, each
// behind a real SSH server on loopback, and the switches that they are cabled
// to, behind HTTPS. Nothing that runs on such a host reaches the real
// machine's files or programs.
package lab

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"terraform.local/fabric/connectx/internal/lab/nic/nvconfig"
	"terraform.local/fabric/connectx/internal/lab/services/kubernetes"
	"terraform.local/fabric/connectx/internal/lab/services/slurm"
)

// Spec describes a fleet.
type Spec struct {
	Hosts    []HostSpec   `yaml:"hosts"`
	Switches []SwitchSpec `yaml:"switches"`
	// A host's port that has no cable here has a link to an ideal fabric.
	Cables []CableSpec `yaml:"cables"`
	UFM    *UFMSpec    `yaml:"ufm"`
	// Every host gets a scheduler's commands, and every host but a login node is one of its nodes.
	Slurm      *slurm.Options      `yaml:"slurm"`
	Kubernetes *kubernetes.Options `yaml:"kubernetes"`
	// Log, if set, is told of reboots, firmware writes and applies, from many goroutines.
	Log func(device, event string) `yaml:"-"`
}

// HostSpec describes a host: a stock model, and how this one differs from it.
// "The cards" are a GPU node's rails, or the one card of the other models.
type HostSpec struct {
	Name string `yaml:"name"`
	// Model is one of Models, or LoginModel; the default is "dgx-h100".
	Model string `yaml:"model"`

	// Card replaces the cards with another model of package nvconfig.
	Card string `yaml:"card"`
	// LinkType is what the cards run at the start: "infiniband" or "ethernet".
	LinkType string `yaml:"link_type"`
	// VFs is how many virtual functions each card's first port has until a reboot.
	VFs int `yaml:"vfs"`
	// MaxVFs turns SR-IOV on in the cards' firmware, with at least so many virtual functions a port.
	MaxVFs int `yaml:"max_vfs"`
	// DPUMode and ZeroTrust are for a BlueField. Zero trust implies DPU mode.
	DPUMode   bool `yaml:"dpu_mode"`
	ZeroTrust bool `yaml:"zero_trust"`
	// Firmware is the version that the cards run at the start.
	Firmware string `yaml:"firmware"`
	// Settings are what second-hand cards run at the start, by the names of mlxconfig.
	Settings map[string]string `yaml:"settings"`
	// NewPortLinkType is what the ports that a split adds come up with; the default is the card's own.
	NewPortLinkType string `yaml:"new_port_link_type"`
	// PCIeSwitch puts each card behind PCIe bridges of its own.
	PCIeSwitch bool `yaml:"pcie_switch"`
	// A VirtualMachine's cards refuse a firmware reset.
	VirtualMachine bool `yaml:"virtual_machine"`
	// Imaged hosts get /etc and /var/lib from their image at every boot, as under a cluster manager.
	Imaged bool `yaml:"imaged"`
	// ForeignRDMA adds another vendor's RDMA device.
	ForeignRDMA bool `yaml:"foreign_rdma"`

	// NetworkManager is one of the Manager constants; the default is ManagerNone.
	NetworkManager string `yaml:"network_manager"`
	// SpareNIC adds eth1, another vendor's port that has neither DCB nor RDMA.
	SpareNIC bool `yaml:"spare_nic"`
	// Bond has the PCI addresses of the ports that each boot joins in bond1, if they run Ethernet.
	Bond []string `yaml:"bond"`
	// Partitions are the keys that the subnet manager gives every InfiniBand port, beside the default one.
	Partitions []int `yaml:"partitions"`
	// IPoIBMTU is what the broadcast groups allow: 2044, the default, or 4092.
	IPoIBMTU int `yaml:"ipoib_mtu"`

	// Tool is "mlxconfig", "mstconfig" or "none".
	Tool        string `yaml:"tool"`
	ToolVersion string `yaml:"tool_version"`
	// Driver is "inbox" or "ofed".
	Driver   string `yaml:"driver"`
	Lockdown bool   `yaml:"lockdown"`
	Fwctl    bool   `yaml:"fwctl"`
	// KernelOptions are added to /proc/cmdline.
	KernelOptions string `yaml:"kernel_options"`
	// SpectrumXDaemon installs a stand-in for doca_spcx_cc.
	SpectrumXDaemon bool `yaml:"spectrum_x_daemon"`
	// Without names commands that are not installed, such as "dcb".
	Without []string `yaml:"without"`

	// Sudo is one of the Sudo constants; the default is SudoNoPassword.
	Sudo string `yaml:"sudo"`
	// Banner is shown before login, and LoginOutput printed before each command.
	Banner      string `yaml:"banner"`
	LoginOutput string `yaml:"login_output"`
	// MaxSessions is sshd's setting; the default is 10.
	MaxSessions int `yaml:"max_sessions"`
	// Bastion names the host through which ssh_config reaches this one.
	Bastion string `yaml:"bastion"`
	// AccessAgent relays each session to sshd over loopback, from a tunnel that it keeps to the client.
	AccessAgent bool `yaml:"access_agent"`

	// Processes run from the start until the first reboot.
	Processes []Process `yaml:"processes"`

	PCI  BusSpec  `yaml:"pci"`
	GPUs GPUSpec  `yaml:"gpus"`
	BMC  *BMCSpec `yaml:"bmc"`

	Delays Delays `yaml:"delays"`
	Faults Faults `yaml:"faults"`
}

// The ways in which sudo is set up for the lab's user.
const (
	SudoNoPassword = "nopasswd"
	SudoPassword   = "password"
	SudoDenied     = "denied"
	SudoRequireTTY = "requiretty"
	SudoAbsent     = "absent"
)

// Delays say how long things take. All but Reboot default to no time at all.
type Delays struct {
	// RoundTrip is added to each login and each session.
	RoundTrip time.Duration `yaml:"round_trip"`
	// Reboot is how long the SSH port stays closed; the default is 200 ms.
	Reboot time.Duration `yaml:"reboot"`
	// Shutdown is how long a poweroff goes on after the SSH port has closed.
	Shutdown time.Duration `yaml:"shutdown"`
	// Cards is how much later than sshd the cards' driver loads after a reboot.
	Cards      time.Duration `yaml:"cards"`
	NamedQuery time.Duration `yaml:"named_query"`
	FullQuery  time.Duration `yaml:"full_query"`
	Set        time.Duration `yaml:"set"`
	Burn       time.Duration `yaml:"burn"`
	// Reset is how long a card is away in a firmware reset.
	Reset time.Duration `yaml:"reset"`
}

const (
	defaultReboot      = 200 * time.Millisecond
	defaultMaxSessions = 10
	maxHosts           = 1024
	maxSwitches        = 256
	maxVFs             = 64

	linkEthernet   = "ethernet"
	linkInfiniBand = "infiniband"
	driverInbox    = "inbox"
	driverOFED     = "ofed"
	toolMFT        = "mlxconfig"
	toolMstflint   = "mstconfig"
	toolNone       = "none"
)

var defaultVersions = map[string]string{toolMFT: "4.30.1-113", toolMstflint: "4.26.0"}

// LoginModel is a host with no adapters, on which the schedulers run no work.
const LoginModel = "login"

// Models lists the stock hosts that have adapters.
func Models() []string { return slices.Sorted(maps.Keys(platforms)) }

// settingError is a bad value, with the key under which a lab file holds it.
type settingError struct {
	key string
	error
}

func badSetting(key, format string, args ...any) error {
	return settingError{key, fmt.Errorf(key+" "+format, args...)}
}

// choose gives a setting its default and its canonical spelling.
func choose(key string, value *string, fallback string, allowed ...string) error {
	typed := *value
	if *value = cmp.Or(strings.ToLower(strings.TrimSpace(typed)), fallback); *value != "" && !slices.Contains(allowed, *value) {
		return badSetting(key, "%q is not one of %s", typed, strings.Join(allowed, ", "))
	}
	return nil
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// resolve checks the description, fills in its defaults, and gives its hardware.
func (s HostSpec) resolve() (HostSpec, platform, error) {
	if !hostName.MatchString(s.Name) {
		return s, platform{}, badSetting("name", "%q must be letters, digits, dots, dashes and underscores, such as gpu-01", s.Name)
	}
	if err := choose("model", &s.Model, "dgx-h100", append(Models(), LoginModel)...); err != nil {
		return s, platform{}, err
	}
	p := platform{driver: driverInbox, tool: toolNone}
	if s.Model != LoginModel {
		p = platforms[s.Model]()
	}
	if s.GPUs.Extra {
		p.devices = append(p.devices, gpuAt(onBus(0xf0), deviceH100))
	}
	if err := cmp.Or(
		choose("link_type", &s.LinkType, "", linkInfiniBand, linkEthernet),
		choose("tool", &s.Tool, p.tool, toolMFT, toolMstflint, toolNone),
		choose("driver", &s.Driver, p.driver, driverInbox, driverOFED),
		choose("network_manager", &s.NetworkManager, ManagerNone, ManagerNone, ManagerNetworkd, ManagerNetworkManager),
		choose("sudo", &s.Sudo, SudoNoPassword, SudoNoPassword, SudoPassword, SudoDenied, SudoRequireTTY, SudoAbsent),
	); err != nil {
		return s, p, err
	}
	if s.Tool == p.tool {
		s.ToolVersion = cmp.Or(s.ToolVersion, p.toolVersion)
	}
	s.ToolVersion = cmp.Or(s.ToolVersion, defaultVersions[s.Tool])
	s.Lockdown = s.Lockdown || p.lockdown
	s.MaxSessions = cmp.Or(s.MaxSessions, defaultMaxSessions)
	s.Delays.Reboot = cmp.Or(s.Delays.Reboot, defaultReboot)

	d := s.Delays
	switch {
	case s.Tool != toolNone && (nvconfig.Tool{Program: s.Tool, Version: s.ToolVersion}).Validate() != nil:
		return s, p, badSetting("tool_version", "%q is not of the form 4.26 or 4.30.1-113", s.ToolVersion)
	case s.VFs < 0 || s.VFs > maxVFs:
		return s, p, badSetting("vfs", "must be from 0 to %d", maxVFs)
	case s.MaxSessions < 0:
		return s, p, badSetting("max_sessions", "must be at least 1")
	case min(d.RoundTrip, d.Reboot, d.Shutdown, d.Cards, d.NamedQuery, d.FullQuery, d.Set, d.Burn, d.Reset) < 0:
		return s, p, badSetting("delays", "cannot be negative")
	}
	if err := cmp.Or(s.checkNetwork(p), s.checkProcesses(p), s.BMC.check()); err != nil {
		return s, p, err
	}
	for _, name := range s.Without {
		if (&Host{spec: s}).programs()[name] == nil {
			return s, p, badSetting("without", "names %q, which is not a command of this host", name)
		}
	}
	if err := s.fitCards(&p); err != nil {
		return s, p, err
	}
	if err := cmp.Or(s.fitFirmware(&p), s.fitBus(&p)); err != nil {
		return s, p, err
	}
	return s, p, s.Faults.check(p)
}

// fitCards applies the settings that choose the cards.
func (s HostSpec) fitCards(p *platform) error {
	for i := range p.slots {
		slot := &p.slots[i]
		if slot.role != compute {
			continue
		}
		model, err := nvconfig.LookupModel(cmp.Or(strings.TrimSpace(s.Card), slot.card))
		switch dpu := s.DPUMode || s.ZeroTrust; {
		case err != nil:
			return settingError{"card", err}
		case s.LinkType == linkInfiniBand && model.EthernetOnly():
			return badSetting("link_type", "cannot be infiniband, because the %s is Ethernet-only", model.PartNumber)
		case dpu && !model.BlueField():
			return settingError{"model", errors.New(`dpu_mode and zero_trust need a BlueField, such as model "bluefield" has`)}
		case dpu:
			slot.card = nvconfig.BlueField3DPU
		default:
			slot.card = model.Key
		}
	}
	return nil
}

// entryError is a fault in one entry of a Spec's list, which a lab file holds under the section's key.
type entryError struct {
	section string
	index   int
	subject string
	error
}

func (e entryError) Error() string { return fmt.Sprintf("%s: %v", e.subject, e.error) }
func (e entryError) Unwrap() error { return e.error }

func named(kind, name string) string { return kind + " " + cmp.Or(name, "without a name") }

// check gives the cabling of a sound Spec.
func (s Spec) check() (*cabling, error) {
	switch {
	case len(s.Hosts) > maxHosts || len(s.Hosts) == 0 && len(s.Switches) == 0 && s.UFM == nil:
		return nil, fmt.Errorf(`a lab has from 1 to %d hosts, or none if it has switches, and this one has %d; list them under "hosts"`, maxHosts, len(s.Hosts))
	case len(s.Switches) > maxSwitches:
		return nil, fmt.Errorf("a lab has at most %d switches, and this one has %d", maxSwitches, len(s.Switches))
	}
	if err := s.checkHosts(); err != nil {
		return nil, err
	}
	if err := new(Fleet).newSchedulers(s); err != nil {
		return nil, err
	}
	if s.UFM != nil {
		if err := cmp.Or(s.UFM.HTTPS.Validate(), s.UFM.Options.Validate()); err != nil {
			return nil, entryError{"ufm", 0, "ufm", keyed(err)}
		}
	}
	return newCabling(s)
}

func (s Spec) checkHosts() error {
	taken := map[string]bool{}
	for i, host := range s.Hosts {
		_, _, err := host.resolve()
		direct := func(other HostSpec) bool { return other.Name == host.Bastion && other.Bastion == "" }
		switch {
		case err != nil:
		case taken[strings.ToLower(host.Name)]:
			err = badSetting("name", "is used twice")
		case host.Bastion != "" && !slices.ContainsFunc(s.Hosts, direct):
			err = badSetting("bastion", "%q must be a host of this lab that has no bastion itself", host.Bastion)
		}
		if err != nil {
			return entryError{"hosts", i, named("host", host.Name), err}
		}
		taken[strings.ToLower(host.Name)] = true
	}
	return nil
}
