package systemd

import (
	"context"
	"fmt"
	"sync"

	"terraform.local/fabric/connectx/internal/lab/os/shell"
)

// autoRestart is the state between a daemon's end and its next start. is-active prints it as activating,
// but Wait does not wait for it, since a daemon may fail for ever.
const autoRestart = "auto-restart"

func (u unit) isDaemon() bool { return u.last("Service.Type") != "oneshot" }

// startDaemon supervises a service of Type=simple. The job is done once its first start has succeeded or failed. The caller holds the lock.
func (m *Manager) startDaemon(name string, u unit, j *job) {
	ctx, stop := context.WithCancel(m.boot)
	ended := make(chan struct{})
	j.stop = func() { stop(); <-ended }
	started := sync.OnceFunc(func() { close(j.done) })
	enter := func(state string) {
		m.mu.Lock()
		j.state = state
		m.mu.Unlock()
		if state != activating {
			started()
		}
	}
	go func() {
		defer close(ended)
		defer stop()
		for {
			err := m.runDaemon(ctx, u, func() { enter(active) })
			if ctx.Err() != nil {
				break
			}
			fmt.Fprintf(m.log(), "%s: failed: %v\n", name, err)
			if u.last("Service.Restart") != "always" || u.check() != nil {
				enter(failed)
				return
			}
			enter(autoRestart)
			if delay, _ := timeSpan(u.last("Service.RestartSec")); !shell.Sleep(ctx, delay) {
				break
			}
		}
		enter(inactive)
	}()
}

// runDaemon returns when the main process has ended. A failed ExecStartPost ends it.
func (m *Manager) runDaemon(ctx context.Context, u unit, ready func()) error {
	if err := u.check(); err != nil {
		return err
	}
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	exited := make(chan error, 1)
	go func() { exited <- m.execute(ctx, u, "Service.ExecStart") }()
	if err := m.execute(ctx, u, "Service.ExecStartPost"); err != nil {
		kill()
		<-exited
		return err
	}
	if len(exited) == 0 {
		ready()
	}
	return <-exited
}

// stop ends a daemon, and returns once it has ended.
func (m *Manager) stop(name string) {
	m.mu.Lock()
	j := m.jobs[name]
	m.mu.Unlock()
	if j != nil && j.stop != nil {
		j.stop()
	}
}
