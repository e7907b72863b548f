//go:build unix

package main

import (
	"syscall"
	"time"
)

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
