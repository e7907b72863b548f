package traffic

import (
	"context"
	"slices"

	"terraform.local/fabric/connectx/internal/lab/shell"
)

// groupKey holds what kills a process's group.
type groupKey struct{}

// Setsid runs a command in a new process group, which outlives the command.
func Setsid(ctx context.Context, p *shell.Process) int {
	flags := p.Flags()
	flags.SetInterspersed(false)
	command, ok := flags.Operands(1)
	if !ok {
		return 1
	}
	group, kill := context.WithCancel(ctx)
	return p.Child(command...).Run(context.WithValue(group, groupKey{}, kill))
}

// Kill ends the caller's own process group, which is all that the lab models of signals.
func Kill(ctx context.Context, p *shell.Process) int {
	kill, grouped := ctx.Value(groupKey{}).(context.CancelFunc)
	if !grouped || !slices.Equal(p.Args[1:], []string{"-s", "KILL", "0"}) {
		return p.Fail(shell.ExitUsage, "only `kill -s KILL 0` under setsid is modelled by the lab")
	}
	kill()
	return shell.ExitKilled
}
