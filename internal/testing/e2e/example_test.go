//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

// The examples wait for hours for a cable or a job, which a broken one must not do here.
const commandTimeout = 20 * time.Minute

// example is a copy of one directory of examples/complete, and its running lab.
type example struct {
	*lab.Fleet
	t   *testing.T
	dir string
	env []string
}

func start(t *testing.T, name string) *example {
	t.Helper()
	t.Parallel()
	work := t.TempDir()
	copySources(t, "modules", work)
	copySources(t, filepath.Join("complete", name), work)
	e := &example{t: t, dir: filepath.Join(work, "complete", name)}

	spec, err := lab.Parse([]byte(e.read("lab.yaml")))
	testkit.Must(t, err)
	e.Fleet, err = lab.Start(spec, filepath.Join(e.dir, "lab"))
	testkit.Must(t, err)
	t.Cleanup(e.Close)

	// With a mirror as the only source, init asks no registry.
	e.write("cli.tfrc", fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", filepath.Join(built, "plugins")))
	// Nothing of the user's reaches the run, and the lab's ssh_config leads every name to loopback.
	e.env = []string{
		"PATH=" + built + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + work,
		"TF_CLI=" + cli, "TF_CLI_CONFIG_FILE=" + filepath.Join(e.dir, "cli.tfrc"), "CHECKPOINT_DISABLE=1",
		"TF_VAR_lab=lab", "CONNECTX_SSH_CONFIG_FILE=" + e.SSHConfigFile, "CONNECTX_BMC_OFF_TIME=10ms",
		"GOGC=400", // trades memory for CPU time in the CLI and the provider
	}
	e.expectExit(0, cli, "init", "-input=false", "-no-color")
	return e
}

// copySources leaves out the state and the variables of someone who has tried an example, which may name real machines.
func copySources(t *testing.T, dir, to string) {
	t.Helper()
	entries := os.DirFS("../../../examples")
	testkit.Must(t, fs.WalkDir(entries, filepath.ToSlash(dir), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".terraform":
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, path), 0o700)
		case !slices.Contains([]string{".tf", ".yaml", ".yml", ".sh", ".csv"}, filepath.Ext(path)):
			return nil
		}
		content, readErr := fs.ReadFile(entries, path)
		info, infoErr := entry.Info()
		if err := errors.Join(readErr, infoErr); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(to, path), content, info.Mode())
	}))
}

func (e *example) read(name string) string {
	e.t.Helper()
	content, err := os.ReadFile(filepath.Join(e.dir, name))
	testkit.Must(e.t, err)
	return string(content)
}

func (e *example) write(name, content string) {
	e.t.Helper()
	testkit.Must(e.t, os.WriteFile(filepath.Join(e.dir, name), []byte(content), 0o600))
}

// set replaces terraform.tfvars.
func (e *example) set(lines ...string) {
	e.t.Helper()
	e.write("terraform.tfvars", strings.Join(lines, "\n")+"\n")
}

// expectExit runs a program in the example's directory, and returns all that it printed.
func (e *example) expectExit(want int, program string, args ...string) string {
	e.t.Helper()
	ctx, cancel := context.WithTimeout(e.t.Context(), commandTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env = e.dir, e.env
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = time.Minute
	output, err := command.CombinedOutput()
	if command.ProcessState == nil || command.ProcessState.ExitCode() != want {
		e.t.Fatalf("%s %s: got %v, want exit status %d\n%s", program, strings.Join(args, " "), err, want, output[max(0, len(output)-8000):])
	}
	return strings.TrimSpace(string(output))
}

// apply applies, and expects the next plan to be empty. The lab's counts are then of these two alone.
func (e *example) apply() {
	e.t.Helper()
	e.resetCounts()
	e.expectExit(0, cli, "apply", "-auto-approve", "-input=false", "-no-color", "-parallelism=40")
	e.expectExit(0, cli, "plan", "-detailed-exitcode", "-input=false", "-no-color", "-parallelism=40")
}

func (e *example) expectPlanError(texts ...string) {
	e.t.Helper()
	expectText(e.t, e.expectExit(1, cli, "plan", "-input=false", "-no-color"), texts...)
}

func (e *example) output(name string, into any) {
	e.t.Helper()
	testkit.Must(e.t, json.Unmarshal([]byte(e.expectExit(0, cli, "output", "-json", name)), into))
}

func (e *example) resetCounts() {
	for _, host := range e.Hosts() {
		host.ResetStats()
	}
	e.ResetEvents()
}

// shell runs a script at a host's console.
func (e *example) shell(host, script string) string {
	e.t.Helper()
	result := e.Host(host).Run(script)
	if result.ExitCode != 0 {
		e.t.Fatalf("%s: %s: %+v", host, script, result)
	}
	return result.Stdout
}

// expectReboots holds the named hosts to one reboot each, and the others to none.
func (e *example) expectReboots(hosts ...string) {
	e.t.Helper()
	var rebooted []string
	for _, host := range e.Hosts() {
		rebooted = append(rebooted, slices.Repeat([]string{host.Name()}, host.Stats().Reboots)...)
	}
	testkit.Equal(e.t, "reboots", rebooted, hosts)
}

func (e *example) expectUntouched(hosts ...string) {
	e.t.Helper()
	for _, host := range hosts {
		s := e.Host(host).Stats()
		if s.FirmwareWrites+s.FileWrites-s.RecordWrites+s.Reboots+s.Resets+s.PowerCommands+s.Drains+len(s.LinkFlaps)+len(s.NetworkChanges)+len(s.VFResets) > 0 {
			e.t.Errorf("%s was changed: %+v", host, s)
		}
	}
}

// expectText allows for the CLI's wrapping of lines.
func expectText(t *testing.T, output string, texts ...string) {
	t.Helper()
	unwrapped := strings.Join(strings.Fields(output), " ")
	for _, text := range texts {
		if !strings.Contains(unwrapped, text) {
			t.Errorf("%q is missing from:\n%s", text, output)
		}
	}
}
