package systemd

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"terraform.local/fabric/connectx/internal/lab/os/shell"
	"terraform.local/fabric/connectx/internal/lab/os/vfs"
)

// The states of a unit, as is-active prints them.
const (
	inactive   = "inactive"
	activating = "activating"
	active     = "active"
	failed     = "failed"
)

// Manager is systemd and udev for one boot.
type Manager struct {
	boot   context.Context
	system *shell.System
	power  Power

	mu      sync.Mutex
	jobs    map[string]*job
	journal strings.Builder
}

// job is a unit's latest start. Once done is closed, only a daemon's state can change.
type job struct {
	state string
	done  chan struct{}
	// stop is set for a daemon.
	stop func()
}

// New gives a manager whose units end with the context.
func New(boot context.Context, system *shell.System, power Power) *Manager {
	return &Manager{boot: boot, system: system, power: power, jobs: map[string]*job{}}
}

func (m *Manager) files() vfs.View { return m.system.FS.AsRoot() }

func (m *Manager) log() io.Writer { return shell.Serialized(&m.mu, &m.journal) }

// Journal is what the units have printed, and why any failed.
func (m *Manager) Journal() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.journal.String()
}

// Boot starts the enabled units, and those that the devices want.
func (m *Manager) Boot(devices []Device) {
	names := m.wantedBy(devices)
	for _, link := range m.files().Glob(unitDirectory + "/*.target.wants/*.service") {
		names = append(names, path.Base(link))
	}
	m.startAll(names)
}

// Add starts the units that udev rules want for devices that have appeared.
func (m *Manager) Add(devices []Device) { m.startAll(m.wantedBy(devices)) }

func (m *Manager) startAll(names []string) {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if _, err := m.start(name); err != nil {
			fmt.Fprintf(m.log(), "%s: %v\n", name, err)
		}
	}
}

// Running marks a daemon as active.
func (m *Manager) Running(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	j := &job{state: active, done: make(chan struct{})}
	close(j.done)
	m.jobs[serviceName(name)] = j
}

// Wait returns once no unit is starting, those that others' devices want included.
func (m *Manager) Wait(ctx context.Context) {
	for j := m.starting(); j != nil; j = m.starting() {
		select {
		case <-j.done:
		case <-ctx.Done():
			return
		}
	}
}

func (m *Manager) starting() *job {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, j := range m.jobs {
		if j.state == activating {
			return j
		}
	}
	return nil
}

// start joins a start that is under way, as systemd does.
func (m *Manager) start(name string) (*job, error) {
	u, err := loadUnit(m.files(), name)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if j := m.jobs[name]; j != nil && (j.state == activating || j.state == active || j.state == autoRestart) {
		return j, nil
	}
	j := &job{state: activating, done: make(chan struct{})}
	m.jobs[name] = j
	if u.isDaemon() && u.conditionsHold(m.files()) {
		m.startDaemon(name, u, j)
		return j, nil
	}
	go func() {
		defer close(j.done)
		state := inactive
		if u.conditionsHold(m.files()) {
			if err := m.run(u); err != nil {
				fmt.Fprintf(m.log(), "%s: failed: %v\n", name, err)
				state = failed
			} else if slices.Contains([]string{"yes", "true", "on", "1"}, u.last("Service.RemainAfterExit")) {
				state = active
			}
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		j.state = state
	}()
	return j, nil
}

func (m *Manager) process(args []string) *shell.Process {
	return &shell.Process{
		System: m.system, Args: args, Env: map[string]string{"PATH": shell.DefaultPath},
		User: vfs.Root, Dir: "/", Umask: 0o022, Stdout: m.log(), Stderr: m.log(),
	}
}

func (m *Manager) run(u unit) error {
	if err := u.check(); err != nil {
		return err
	}
	// When a oneshot unit ends, systemd kills whatever it left running.
	ctx, kill := context.WithCancel(m.boot)
	defer kill()
	if limit, ok := timeSpan(u.last("Service.TimeoutStartSec")); ok && limit > 0 {
		defer time.AfterFunc(limit, kill).Stop()
	}
	return m.execute(ctx, u, "Service.ExecStart")
}

// execute runs the command lines of one setting in turn.
func (m *Manager) execute(ctx context.Context, u unit, setting string) error {
	service := m.process(nil)
	assignments, err := words(strings.Join(u.settings["Service.Environment"], " "), nil)
	if err != nil {
		return err
	}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		service.Env[name] = value
	}
	for _, line := range u.settings[setting] {
		line, optional := strings.CutPrefix(line, "-")
		args, err := words(line, service.Env)
		if err != nil || len(args) == 0 {
			return fmt.Errorf("cannot read %s=%s", strings.TrimPrefix(setting, "Service."), line)
		}
		if status := service.Child(args...).Run(ctx); status != 0 && !optional {
			return fmt.Errorf("%s exited with status %d", args[0], status)
		}
	}
	return nil
}

func timeSpan(text string) (time.Duration, bool) {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	span, err := time.ParseDuration(strings.Replace(text, "min", "m", 1))
	return span, err == nil
}

func (m *Manager) state(name string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch j := m.jobs[name]; {
	case j == nil:
		return inactive
	case j.state == autoRestart:
		return activating
	default:
		return j.state
	}
}

func (m *Manager) resetFailed(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if j := m.jobs[name]; j != nil && j.state == failed {
		delete(m.jobs, name)
	}
}
