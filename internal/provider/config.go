package provider

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"

	"terraform.local/fabric/connectx/internal/fleet"
	"terraform.local/fabric/connectx/internal/impact"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/remote"
)

type configModel struct {
	SSH            *sshModel               `tfsdk:"ssh"`
	Hosts          map[string]*hostModel   `tfsdk:"hosts"`
	SwitchAuth     *authModel              `tfsdk:"switch_auth"`
	Switches       map[string]*switchModel `tfsdk:"switches"`
	UFM            *ufmModel               `tfsdk:"ufm"`
	MaxUnavailable *int                    `tfsdk:"max_unavailable"`
	MaxImpact      *string                 `tfsdk:"max_impact"`
	BMCAuth        *authModel              `tfsdk:"bmc_auth"`
	OnUnreachable  *string                 `tfsdk:"on_unreachable"`
	ReadOnly       *bool                   `tfsdk:"read_only"`
	ReadAhead      []string                `tfsdk:"read_ahead"`
}

type hostModel struct {
	Endpoint *string   `tfsdk:"endpoint"`
	SSH      *sshModel `tfsdk:"ssh"`
	Offline  *bool     `tfsdk:"offline"`
	BMC      *bmcModel `tfsdk:"bmc"`
}

// sshModel has nil for what is not set.
type sshModel struct {
	User           *string `tfsdk:"user"`
	Port           *int    `tfsdk:"port"`
	PrivateKey     *string `tfsdk:"private_key"`
	PrivateKeyFile *string `tfsdk:"private_key_file"`
	Passphrase     *string `tfsdk:"passphrase"`
	Certificate    *string `tfsdk:"certificate"`
	Password       *string `tfsdk:"password"`
	Agent          *bool   `tfsdk:"agent"`
	ConfigFile     *string `tfsdk:"config_file"`
	KnownHostsFile *string `tfsdk:"known_hosts_file"`
	AcceptNew      *bool   `tfsdk:"accept_new"`
	Bastion        *string `tfsdk:"bastion"`
	Sudo           *bool   `tfsdk:"sudo"`
	SudoPassword   *string `tfsdk:"sudo_password"`
	ConnectTimeout *string `tfsdk:"connect_timeout"`
	WaitTimeout    *string `tfsdk:"wait_timeout"`
}

// resolve lays each host's settings over the provider's, and those over the environment's.
func (m configModel) resolve(getenv func(string) string) (fleet.Config, error) {
	env := environment{getenv: getenv}
	config := fleet.Config{Hosts: map[string]fleet.HostConfig{}, MaxUnavailable: 1, MaxImpact: impact.PowerCycle, ReadAhead: m.ReadAhead}
	tfx.Override(&config.MaxUnavailable, variable(&env, "MAX_UNAVAILABLE", parseCount))
	tfx.Override(&config.MaxUnavailable, m.MaxUnavailable)
	tfx.Override(&config.MaxImpact, variable(&env, "MAX_IMPACT", impact.Parse))
	tfx.Override(&config.KeepState, variable(&env, "ON_UNREACHABLE", parseKeepState))
	if m.OnUnreachable != nil {
		config.KeepState, _ = parseKeepState(*m.OnUnreachable)
	}
	tfx.Override(&config.ReadOnly, variable(&env, "READ_ONLY", parseSwitch))
	config.ReadOnly = config.ReadOnly || m.ReadOnly != nil && *m.ReadOnly
	config.SSH = m.SSH.over(env.ssh().over(remote.Options{}))
	if env.err != nil {
		return config, env.err
	}
	if m.MaxImpact != nil {
		level, err := impact.Parse(*m.MaxImpact)
		if err != nil {
			return config, tfx.At(path.Root("max_impact"), err)
		}
		config.MaxImpact = level
	}
	if err := config.SSH.Validate(); err != nil {
		return config, tfx.At(path.Root("ssh"), err)
	}

	bmc, err := m.bmcDefaults(&env)
	if err != nil {
		return config, err
	}
	for name, model := range m.Hosts {
		if model == nil {
			continue
		}
		host := fleet.HostConfig{SSH: model.SSH.over(config.SSH)}
		tfx.Override(&host.Endpoint, model.Endpoint)
		if model.SSH != nil {
			if err := host.SSH.Validate(); err != nil {
				return config, tfx.At(path.Root("hosts").AtMapKey(name), err)
			}
		}
		tfx.Override(&host.Offline, model.Offline)
		if host.BMC, err = model.BMC.over(bmc); err != nil {
			return config, tfx.At(path.Root("hosts").AtMapKey(name).AtName("bmc"), fmt.Errorf("the BMC of %s: %w", name, err))
		}
		config.Hosts[name] = host
	}

	if config.SwitchDefaults, config.Switches, err = m.resolveSwitches(&env); err != nil {
		return config, err
	}
	config.UFM, err = m.UFM.resolve(&env)
	return config, err
}

// over returns the options with what the model sets. Its durations have been validated.
func (m *sshModel) over(options remote.Options) remote.Options {
	if m == nil {
		return options
	}
	// A key replaces the one below it, whether that was text or a file, and that key's certificate.
	if m.PrivateKey != nil || m.PrivateKeyFile != nil {
		if options.PrivateKey != "" || options.PrivateKeyFile != "" {
			options.Certificate = ""
		}
		options.PrivateKey, options.PrivateKeyFile = "", ""
	}
	tfx.Override(&options.User, m.User)
	tfx.Override(&options.Port, m.Port)
	tfx.Override(&options.PrivateKey, m.PrivateKey)
	tfx.Override(&options.PrivateKeyFile, m.PrivateKeyFile)
	tfx.Override(&options.Passphrase, m.Passphrase)
	tfx.Override(&options.Certificate, m.Certificate)
	tfx.Override(&options.Password, m.Password)
	tfx.Override(&options.ConfigFile, m.ConfigFile)
	tfx.Override(&options.KnownHostsFile, m.KnownHostsFile)
	tfx.Override(&options.AcceptNew, m.AcceptNew)
	tfx.Override(&options.Bastion, m.Bastion)
	tfx.Override(&options.SudoPassword, m.SudoPassword)
	if m.Agent != nil {
		options.DisableAgent = !*m.Agent
	}
	if m.Sudo != nil {
		options.NoSudo = !*m.Sudo
	}
	if m.ConnectTimeout != nil {
		options.ConnectTimeout, _ = parseDuration(*m.ConnectTimeout)
	}
	if m.WaitTimeout != nil {
		options.WaitTimeout, _ = parseDuration(*m.WaitTimeout)
	}
	return options
}

// environment reads CONNECTX_* variables, and collects what is wrong with them.
type environment struct {
	getenv func(string) string
	err    error
}

func variable[T any](env *environment, name string, parse func(string) (T, error)) *T {
	text := env.getenv("CONNECTX_" + name)
	if text == "" {
		return nil
	}
	value, err := parse(text)
	if err != nil {
		env.err = errors.Join(env.err, fmt.Errorf("CONNECTX_%s: %w", name, err))
	}
	return &value
}

// Blanks can be part of a secret. Elsewhere they are left over from how the variable was set.
func secret(text string) (string, error) { return text, nil }
func plain(text string) (string, error)  { return strings.TrimSpace(text), nil }

// checked keeps the text, as a model holds it.
func checked[T any](parse func(string) (T, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		_, err := parse(text)
		return text, err
	}
}

func (env *environment) ssh() *sshModel {
	duration := checked(parseDuration)
	return &sshModel{
		User:           variable(env, "SSH_USER", plain),
		Port:           variable(env, "SSH_PORT", parseCount),
		PrivateKey:     variable(env, "SSH_PRIVATE_KEY", secret),
		PrivateKeyFile: variable(env, "SSH_PRIVATE_KEY_FILE", plain),
		Passphrase:     variable(env, "SSH_PASSPHRASE", secret),
		Certificate:    variable(env, "SSH_CERTIFICATE", plain),
		Password:       variable(env, "SSH_PASSWORD", secret),
		Agent:          variable(env, "SSH_AGENT", parseSwitch),
		ConfigFile:     variable(env, "SSH_CONFIG_FILE", plain),
		KnownHostsFile: variable(env, "SSH_KNOWN_HOSTS_FILE", plain),
		AcceptNew:      variable(env, "SSH_ACCEPT_NEW", parseSwitch),
		Bastion:        variable(env, "SSH_BASTION", plain),
		Sudo:           variable(env, "SSH_SUDO", parseSwitch),
		SudoPassword:   variable(env, "SSH_SUDO_PASSWORD", secret),
		ConnectTimeout: variable(env, "SSH_CONNECT_TIMEOUT", duration),
		WaitTimeout:    variable(env, "SSH_WAIT_TIMEOUT", duration),
	}
}

func parseCount(text string) (int, error) {
	count, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || count < 1 {
		return 0, fmt.Errorf("%q is not a whole number from 1 up", text)
	}
	return count, nil
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "1", "yes", "on":
		return true, nil
	case "false", "0", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parseKeepState(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "keep_state":
		return true, nil
	case "error":
		return false, nil
	}
	return false, fmt.Errorf(`%q is neither "error" nor "keep_state"`, text)
}

// parseDuration takes a bare number as seconds, as ssh does.
func parseDuration(text string) (time.Duration, error) {
	spelt := strings.TrimSpace(text)
	if _, err := strconv.Atoi(spelt); err == nil {
		spelt += "s"
	}
	duration, err := time.ParseDuration(spelt)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf(`%q is not a duration such as "30s" or "10m"`, text)
	}
	return duration, nil
}
