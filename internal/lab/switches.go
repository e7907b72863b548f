package lab

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/lab/fabric/mlnxosd"
	"terraform.local/fabric/connectx/internal/lab/fabric/nvued"
	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/lab/fabric/ufmd"
	"terraform.local/fabric/connectx/internal/lab/services/httpsd"
)

// SwitchSpec describes a switch, which starts with factory settings.
type SwitchSpec struct {
	Name string `yaml:"name"`
	// Model is one of switching.ModelNames; the default is "SN5600".
	Model string `yaml:"model"`
	// OS is "cumulus-linux", "nvos" or "mlnx-os"; the default is what the model ships with.
	OS      string `yaml:"os"`
	Version string `yaml:"version"`

	HTTPS  httpsd.Options  `yaml:"https"`
	NVUE   nvued.Options   `yaml:"nvue"`
	MLNXOS mlnxosd.Options `yaml:"mlnxos"`

	BGPFaults switching.BGPFaults `yaml:"bgp_faults"`
}

// UFMSpec describes the UFM that manages the lab's InfiniBand fabric.
type UFMSpec struct {
	HTTPS   httpsd.Options `yaml:"https"`
	Options ufmd.Options   `yaml:"options"`
}

var release = regexp.MustCompile(`^(\d+(\.\d+){1,3})?$`)

// keyed files an error from another package under the key that starts it.
func keyed(err error) error {
	if err == nil {
		return nil
	}
	key, _, _ := strings.Cut(err.Error(), " ")
	return settingError{strings.TrimSuffix(key, ":"), err}
}

// addTo checks the description, and makes its hardware.
func (s SwitchSpec) addTo(network *switching.Network) (*switching.Switch, error) {
	if !hostName.MatchString(s.Name) {
		return nil, badSetting("name", "%q must be letters, digits, dots, dashes and underscores, such as leaf-01", s.Name)
	}
	if s.Version = strings.TrimSpace(s.Version); !release.MatchString(s.Version) {
		return nil, badSetting("version", "%q is not of the form 5.15.0", s.Version)
	}
	if err := cmp.Or(s.HTTPS.Validate(), s.NVUE.Validate(), s.MLNXOS.Validate(), s.BGPFaults.Validate()); err != nil {
		return nil, keyed(err)
	}
	hardware, err := network.AddSwitch(s.Name, cmp.Or(s.Model, "SN5600"), switching.OS(strings.ToLower(strings.TrimSpace(s.OS))), s.Version)
	if err != nil {
		return nil, keyed(err)
	}
	hardware.SetBGPFaults(s.BGPFaults)
	return hardware, nil
}

// service is a simulated API behind its HTTPS front.
type service struct {
	api interface {
		http.Handler
		Close()
	}
	front *httpsd.Server
}

// Front gives faults and statistics. It is nil for an unmanaged switch.
func (s *service) Front() *httpsd.Server { return s.front }

// Endpoint is "https://127.0.0.1:PORT", and empty for an unmanaged switch.
func (s *service) Endpoint() string {
	if s.front == nil {
		return ""
	}
	return s.front.Endpoint()
}

func (s *service) close() {
	if s.front != nil {
		s.front.Close()
	}
	if s.api != nil {
		s.api.Close()
	}
}

// Switch is one simulated switch.
type Switch struct {
	service
	hardware *switching.Switch
}

// Name is the switch's name in the provider block.
func (s *Switch) Name() string { return s.hardware.Name() }

// Hardware has the ports, their links and their flaps.
func (s *Switch) Hardware() *switching.Switch { return s.hardware }

// NVUE is nil unless the switch runs Cumulus Linux or NVOS.
func (s *Switch) NVUE() *nvued.Server {
	server, _ := s.api.(*nvued.Server)
	return server
}

// MLNXOS is nil unless the switch runs MLNX-OS.
func (s *Switch) MLNXOS() *mlnxosd.Server {
	server, _ := s.api.(*mlnxosd.Server)
	return server
}

// UFM is the simulated fabric manager.
type UFM struct{ service }

// Server is the simulator.
func (u *UFM) Server() *ufmd.Server {
	server, _ := u.api.(*ufmd.Server)
	return server
}

// Switches lists the switches in the order of the Spec.
func (f *Fleet) Switches() []*Switch { return slices.Clone(f.switches) }

// Switch finds a switch by name, or is nil.
func (f *Fleet) Switch(name string) *Switch {
	for _, s := range f.switches {
		if strings.EqualFold(s.Name(), name) {
			return s
		}
	}
	return nil
}

// UFM is nil unless the Spec has one.
func (f *Fleet) UFM() *UFM { return f.ufm }

// Network is the switches' hardware, the cables and the cabled ports.
func (f *Fleet) Network() *switching.Network { return f.cabling.network }

// Authority has signed the certificates. It is nil in a lab without switches, UFM and BMCs.
func (f *Fleet) Authority() *httpsd.Authority { return f.authority }

// startServices opens the APIs of the switches and of UFM.
func (f *Fleet) startServices(spec Spec) (err error) {
	if len(spec.Switches) == 0 && spec.UFM == nil && !slices.ContainsFunc(spec.Hosts, func(h HostSpec) bool { return h.BMC != nil }) {
		return nil
	}
	if f.authority, err = httpsd.NewAuthority(); err != nil {
		return err
	}
	f.Token = rand.Text()
	account := httpsd.Account{User: f.User, Password: f.Password, Token: f.Token}
	for i, hardware := range f.Network().Switches() {
		s := &Switch{hardware: hardware}
		f.switches = append(f.switches, s)
		if err := s.start(spec.Switches[i], f.authority, account); err != nil {
			return fmt.Errorf("switch %s: %w", s.Name(), err)
		}
	}
	if spec.UFM == nil {
		return nil
	}
	server, err := ufmd.New(f.Network(), account, spec.UFM.Options)
	if err == nil {
		f.ufm = &UFM{service{api: server}}
		f.ufm.front, err = httpsd.Start(f.authority, server, spec.UFM.HTTPS)
	}
	if err != nil {
		return fmt.Errorf("ufm: %w", err)
	}
	return nil
}

func (s *Switch) start(spec SwitchSpec, authority *httpsd.Authority, account httpsd.Account) (err error) {
	switch s.hardware.OS() {
	case switching.Unmanaged:
		return nil
	case switching.MLNXOS:
		server, err := mlnxosd.New(s.hardware, account, spec.MLNXOS)
		if err != nil {
			return err
		}
		s.api = server
	case switching.CumulusLinux, switching.NVOS:
		server, err := nvued.New(s.hardware, account, spec.NVUE)
		if err != nil {
			return err
		}
		s.api = server
	default:
		return errors.New("its OS has no simulator")
	}
	s.front, err = httpsd.Start(authority, s.api, spec.HTTPS)
	return err
}
