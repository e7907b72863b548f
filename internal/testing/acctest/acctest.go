// Package acctest runs acceptance tests: configurations and the provider, against the lab.
package acctest

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/services/httpsd"
	"terraform.local/fabric/connectx/internal/testing/labtest"
)

const source = "terraform.local/fabric/connectx"

var providerVariable = regexp.MustCompile(`^CONNECTX_(SSH|MAX|SWITCH|UFM|BMC|ON|READ|ACCEPT)_`)

// Main is the TestMain of a package with acceptance tests. They touch only the
// lab, so they always run, and the user's own settings must not reach them.
func Main(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		os.Exit(serveAsChild())
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if providerVariable.MatchString(name) {
			_ = os.Unsetenv(name)
		}
	}
	// This keeps a test that writes its own provider block out of the user's home.
	backups, err := os.MkdirTemp("", "connectx-backups-")
	if err != nil {
		panic(err)
	}
	for name, value := range map[string]string{
		"TF_ACC": "1", "TF_ACC_PROVIDER_HOST": "terraform.local", "TF_ACC_PROVIDER_NAMESPACE": "fabric", "CHECKPOINT_DISABLE": "1",
		"CONNECTX_BMC_OFF_TIME": "10ms", "CONNECTX_BACKUP_DIR": backups,
	} {
		_ = os.Setenv(name, value)
	}
	status := m.Run()
	_ = os.RemoveAll(backups)
	os.Exit(status)
}

// Test is one acceptance test and its lab.
type Test struct {
	*lab.Fleet

	// SSH is the body of the provider's ssh attribute. The default reaches the lab.
	SSH string
	// SwitchAuth and BMCAuth are the bodies of switch_auth and bmc_auth, and UFMAuth that of ufm but for the endpoint. The defaults log in to the lab.
	SwitchAuth, BMCAuth, UFMAuth string
	// HostSettings holds the lines of a host's entry in hosts. Its own BMC is added, unless they set bmc.
	HostSettings map[string]string
	// Provider holds more arguments for the provider block, wherever a step has none.
	Provider string
	// SwitchSettings holds more lines for a switch's entry in switches.
	SwitchSettings map[string]string
	// NoRefresh plans with -refresh=false.
	NoRefresh bool

	t        *testing.T
	warnings warningLog
	applyDir string
}

// Start marks the test parallel and boots its hosts.
func Start(t *testing.T, hosts ...lab.HostSpec) *Test {
	t.Helper()
	return StartLab(t, lab.Spec{Hosts: hosts})
}

// StartLab is Start for a lab with switches, UFM or a scheduler. Name no other switch in a test: it would be looked up in DNS.
func StartLab(t *testing.T, spec lab.Spec) *Test {
	t.Helper()
	t.Parallel()
	fleet := labtest.Start(t, spec)
	a := &Test{Fleet: fleet, SSH: fmt.Sprintf("config_file = %q, agent = false", fleet.SSHConfigFile), SwitchSettings: map[string]string{}, t: t}
	a.SwitchAuth, a.BMCAuth, a.UFMAuth = a.Login(a.Password), a.Login(a.Password), a.Login(a.Password)
	a.HostSettings = map[string]string{}
	return a
}

// Step is one plan and apply. Unless it expects an error, the plans after it must be empty.
type Step struct {
	// Before runs first. The statistics of every device, the events and the warnings start afresh after it.
	Before func()
	// Provider holds more arguments for the provider block.
	Provider string
	// SwitchAuth, BMCAuth, UFMAuth and each entry of HostSettings replace the test's for this step.
	SwitchAuth, BMCAuth, UFMAuth string
	HostSettings                 map[string]string
	// Config is the resources. Empty means those of the step before, and Nothing means none.
	Config string

	// Plan is what the plan must show, and Warns the start of a summary for each warning that it must give.
	Plan  Resources
	Warns []string
	// PlanError is text that the plan must fail with, having changed nothing on any device. "..." skips text.
	PlanError string
	// BeforeApply runs between the plan and its apply.
	BeforeApply func()
	// ApplyError is text that the apply must fail with.
	ApplyError string

	// State is what the state must hold after the apply, before any refresh.
	State Resources
	// After runs last, also after an expected error.
	After func()
	// LeavesChanges expects the next plan not to be empty.
	LeavesChanges bool

	// Import names a resource to import from ImportID and compare with its state, but for ImportIgnores.
	Import, ImportID string
	ImportIgnores    []string
	// ImportKeeps imports a resource that is not in the state yet, and keeps it for the next step.
	ImportKeeps bool
}

// Nothing is a Config with no resources.
const Nothing = "# no resources"

// Run runs the steps, and then destroys what is left. It uses the real CLI if they need it, as for a data source
// or a moved block, or if CONNECTX_TEST_ALL_ON_CLI is set. Otherwise it runs them in this process, which is much faster.
func (a *Test) Run(steps ...Step) {
	a.t.Helper()
	steps = withConfigs(steps)
	configs, err := a.parse(steps)
	if err != nil || os.Getenv("CONNECTX_TEST_ALL_ON_CLI") != "" {
		a.t.Logf("running the CLI: %v", err)
		a.runOnCLI(steps)
		return
	}
	if os.Getenv("CONNECTX_TEST_ONLY_CLI") != "" {
		a.t.Skip("these steps run in process, so another CLI makes no difference")
	}
	a.runInProcess(steps, configs)
}

// RunOnCLI is Run for steps that are about what the real CLI does.
func (a *Test) RunOnCLI(steps ...Step) {
	a.t.Helper()
	a.runOnCLI(withConfigs(steps))
}

// withConfigs gives a step without a Config that of the step before.
func withConfigs(steps []Step) []Step {
	steps = slices.Clone(steps)
	for i := 1; i < len(steps); i++ {
		steps[i].Config = cmp.Or(steps[i].Config, steps[i-1].Config)
	}
	return steps
}

// pattern allows for the CLI's wrapping of lines.
func pattern(text string) *regexp.Regexp {
	words := strings.Fields(regexp.QuoteMeta(text))
	return regexp.MustCompile("(?s)" + strings.ReplaceAll(strings.Join(words, `\s*`), `\.\.\.`, `.*`))
}

func (a *Test) begin(step Step) {
	if step.Before != nil {
		step.Before()
	}
	for _, host := range a.Hosts() {
		host.ResetStats()
		if bmc := host.BMC(); bmc != nil {
			bmc.Front().ResetStats()
			bmc.Server().ResetStats()
		}
	}
	a.ResetEvents()
	for _, front := range a.fronts() {
		front.ResetStats()
	}
	for _, sw := range a.Switches() {
		sw.Hardware().ResetFlaps()
		if server := sw.NVUE(); server != nil {
			server.ResetStats()
		}
		if server := sw.MLNXOS(); server != nil {
			server.ResetStats()
		}
	}
	a.warnings.reset()
}

// planned runs between a step's plan and its apply.
func (a *Test) planned(step Step) {
	a.warnings.expect(a.t, step.Warns)
	a.expectUntouched("the plan")
	if step.BeforeApply != nil {
		step.BeforeApply()
	}
}

func (a *Test) end(step Step) {
	if step.PlanError != "" {
		a.expectUntouched("a failed plan")
	}
	if step.Import != "" {
		a.expectUntouched("the import")
	}
	if step.After != nil {
		step.After()
	}
}

// expectUntouched holds every plan of every test to the rule that it changes nothing.
func (a *Test) expectUntouched(what string) {
	for _, host := range a.Hosts() {
		s := host.Stats()
		if s.FirmwareWrites+s.Reboots+s.FileWrites+len(s.LinkFlaps)+s.Burns+s.Resets+s.Uploads+
			s.Shutdowns+s.PowerCommands+s.Drains+s.Resumes+s.SchedulerWrites > 0 {
			a.t.Errorf("%s changed %s: %+v", what, host.Name(), s)
		}
		if bmc := host.BMC(); bmc != nil {
			// A fault can strike before the BMC sees a command. A login changes nothing.
			for _, request := range bmc.Front().Requests() {
				if request.Write && !strings.Contains(request.Path, "/Sessions") {
					a.t.Errorf("%s wrote to the BMC of %s: %s %s %s", what, host.Name(), request.Method, request.Path, request.Body)
				}
			}
		}
	}
	for name, front := range a.fronts() {
		for _, request := range front.Requests() {
			// MLNX-OS reads by POST too, and a fault strikes before the lab can tell which it was.
			undecided := strings.HasPrefix(request.Path, "/admin/launch") && (request.Status == 0 || request.Status >= 500)
			if request.Write && !undecided {
				a.t.Errorf("%s wrote to %s: %s %s %s", what, name, request.Method, request.Path, request.Body)
			}
		}
	}
}

// fronts returns the HTTPS servers of the managed switches and UFM, by name.
func (a *Test) fronts() map[string]*httpsd.Server {
	fronts := map[string]*httpsd.Server{}
	for _, sw := range a.Switches() {
		if sw.Front() != nil {
			fronts["switch "+sw.Name()] = sw.Front()
		}
	}
	if ufm := a.UFM(); ufm != nil {
		fronts["UFM"] = ufm.Front()
	}
	return fronts
}
