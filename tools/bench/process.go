package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// command is interrupted, not killed, when the context ends, so that it stops its own children.
// Its environment has none of the user's settings for the programs that are measured.
func command(ctx context.Context, dir string, env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"TF_", "CONNECTX_", "ANSIBLE_", "SSH_"}, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	}), env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 20 * time.Second
	return cmd
}

// output runs the command. The CPU time includes that of the children which it waited for.
func output(cmd *exec.Cmd) (text string, cpu time.Duration, err error) {
	said, err := cmd.CombinedOutput()
	if err != nil {
		return "", 0, fmt.Errorf("%s: %w\n%s", cmd, err, tail(string(said)))
	}
	return string(said), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}

func tail(said string) string { return said[max(0, len(said)-4000):] }
