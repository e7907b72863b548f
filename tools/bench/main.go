// Command bench times a plan of a simulated cluster, against Ansible and against a provider that answers at once.
// "make bench" runs it. The last line of its output is JSON.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
)

// The first argument with which the program runs as its own child.
const (
	roleFloor    = "serve-floor"
	roleIdle     = "serve-idle"
	roleProfiled = "serve-profiled"
	roleRefresh  = "refresh"
)

func main() {
	runtime.MemProfileRate = 0 // as in a program that does not link pprof
	if err := dispatch(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	switch {
	case len(args) == 1 && args[0] == roleFloor:
		return serveFloor()
	case len(args) == 1 && args[0] == roleIdle:
		return serveIdle()
	case len(args) == 2 && args[0] == roleProfiled:
		return serveProfiled(args[1])
	case len(args) == 1 && args[0] == roleRefresh:
		return refresh(context.Background(), os.Stdin, os.Stdout)
	}
	chosen, err := parseOptions(args)
	if err != nil {
		return err
	}
	// The lab takes its CPU time from what is measured, so it trades memory for fewer collections.
	debug.SetGCPercent(300)
	debug.SetMemoryLimit(3 << 30)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return run(ctx, chosen, os.Stdout, os.Stderr)
}
