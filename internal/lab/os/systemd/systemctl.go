package systemd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"syscall"

	"terraform.local/fabric/connectx/internal/lab/os/shell"
	"terraform.local/fabric/connectx/internal/lab/os/vfs"
)

// Exit statuses of systemctl.
const (
	exitNotActive = 3
	exitNoUnit    = 5
)

const notRoot = "Interactive authentication required."

// Systemctl is systemctl.
func (m *Manager) Systemctl(ctx context.Context, p *shell.Process) int {
	flags := p.Flags()
	quiet, now, noBlock := flags.Switch("q", "quiet"), flags.Switch("", "now"), flags.Switch("", "no-block")
	flags.Switch("", "no-reload")
	flags.Switch("i", "ignore-inhibitors")
	operands, ok := flags.Operands(1)
	if !ok {
		return 1
	}
	if *quiet {
		p = p.Child(p.Args...)
		p.Stdout = io.Discard
	}
	verb, names := operands[0], operands[1:]
	start := func(name string) int { return m.startCommand(ctx, p, name, !*noBlock) }
	var act func(name string) int
	switch verb {
	case "is-active":
		return m.report(p, names, active, exitNotActive)
	case "is-failed":
		return m.report(p, names, failed, 1)
	case "is-enabled":
		return forUnits(p, names, func(name string) int { return m.isEnabled(p, name) })
	case "reboot", "poweroff", "daemon-reload":
	case "start":
		act = start
	case "stop":
		act = func(name string) int { m.stop(name); return 0 }
	case "restart":
		act = func(name string) int { m.stop(name); return start(name) }
	case "reset-failed":
		act = func(name string) int { m.resetFailed(name); return 0 }
	case "disable":
		act = func(name string) int { return m.disable(p, name) }
	case "enable":
		act = func(name string) int {
			if status := m.enable(p, name); status != 0 || !*now {
				return status
			}
			return start(name)
		}
	default:
		return p.Fail(1, "the verb %s is not modelled by the lab", verb)
	}
	switch {
	case p.User != vfs.Root:
		return refuse(p, 1, "Failed to %s: %s", verb, notRoot)
	case act != nil:
		return forUnits(p, names, act)
	case len(names) > 0:
		return refuse(p, 1, "Too many arguments.")
	case verb == "reboot":
		m.power.Reboot(ctx)
	case verb == "poweroff":
		m.power.Off(ctx)
	}
	return 0 // units are read afresh at each start, so there is nothing to reload
}

func refuse(p *shell.Process, status int, format string, args ...any) int {
	fmt.Fprintf(p.Stderr, format+"\n", args...)
	return status
}

func forUnits(p *shell.Process, names []string, act func(name string) int) int {
	if len(names) == 0 {
		return refuse(p, 1, "Too few arguments.")
	}
	status := 0
	for _, name := range names {
		status = max(status, act(serviceName(name)))
	}
	return status
}

// report prints each unit's state, and succeeds if any is the wanted one.
func (m *Manager) report(p *shell.Process, names []string, wanted string, otherwise int) int {
	status := otherwise
	forUnits(p, names, func(name string) int {
		state := m.state(name)
		if state == wanted {
			status = 0
		}
		return p.Print(state + "\n")
	})
	return status
}

func (m *Manager) startCommand(ctx context.Context, p *shell.Process, name string, wait bool) int {
	j, err := m.start(name)
	if err != nil {
		return refuse(p, exitNoUnit, "Failed to start %s: Unit %[1]s not found.", name)
	}
	if !wait {
		return 0
	}
	select {
	case <-j.done:
	case <-ctx.Done():
		return shell.ExitKilled
	}
	if state := m.state(name); state == failed || state == activating && j.stop != nil {
		return refuse(p, 1, "Job for %s failed because the control process exited with error code.", name)
	}
	return 0
}

func (m *Manager) enablingLinks(name string) []string {
	var links []string
	for _, link := range m.files().Glob(unitDirectory + "/*.wants/*") {
		if path.Base(link) == name {
			links = append(links, link)
		}
	}
	return links
}

func (m *Manager) isEnabled(p *shell.Process, name string) int {
	u, err := loadUnit(m.files(), name)
	switch {
	case err != nil:
		return refuse(p, 1, "Failed to get unit file state for %s: No such file or directory", name)
	case len(m.enablingLinks(name)) > 0:
		return p.Print("enabled\n")
	case len(u.links(name)) == 0:
		return p.Print("static\n")
	}
	p.Print("disabled\n")
	return 1
}

func (m *Manager) enable(p *shell.Process, name string) int {
	u, err := loadUnit(m.files(), name)
	if err != nil {
		return refuse(p, 1, "Failed to enable unit: Unit file %s does not exist.", name)
	}
	for _, link := range u.links(name) {
		if err = p.Files().MkdirAll(path.Dir(link), 0o755); err == nil {
			err = p.Files().Symlink(u.file, link)
		}
		if err != nil && !errors.Is(err, syscall.EEXIST) {
			return refuse(p, 1, "Failed to enable unit: %s", vfs.Reason(err))
		}
	}
	return 0
}

func (m *Manager) disable(p *shell.Process, name string) int {
	links := m.enablingLinks(name)
	if _, err := loadUnit(m.files(), name); err != nil && len(links) == 0 {
		return refuse(p, 1, "Failed to disable unit: Unit file %s does not exist.", name)
	}
	for _, link := range links {
		if err := p.Files().Remove(link); err != nil {
			return refuse(p, 1, "Failed to disable unit: %s", vfs.Reason(err))
		}
	}
	return 0
}

// Reboot is the reboot command.
func (m *Manager) Reboot(ctx context.Context, p *shell.Process) int {
	return m.Systemctl(ctx, p.Child(append([]string{p.Args[0], "reboot"}, p.Args[1:]...)...))
}

// Run is systemd-run, which starts a command apart from the caller's session.
func (m *Manager) Run(_ context.Context, p *shell.Process) int {
	flags := p.Flags()
	flags.SetInterspersed(false)
	after := flags.String("on-active", "0", "")
	flags.StringArray("timer-property", nil, "")
	flags.Switch("q", "quiet")
	flags.Switch("", "no-block")
	command, ok := flags.Operands(1)
	if !ok {
		return 1
	}
	delay, ok := timeSpan(*after)
	if !ok {
		return refuse(p, 1, "Failed to parse timer value: %s", *after)
	}
	if p.User != vfs.Root {
		return refuse(p, 1, "Failed to start transient service unit: %s", notRoot)
	}
	if _, err := p.LookPath(command[0]); err != nil {
		return refuse(p, 1, "Failed to find executable %s: %s", command[0], vfs.Reason(err))
	}
	go func() {
		if shell.Sleep(m.boot, delay) {
			m.process(command).Run(m.boot)
		}
	}()
	return 0
}
