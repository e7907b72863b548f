//go:build unix

package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
)

func ownUsage() (usage syscall.Rusage) {
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return usage
}

func ownCPU() time.Duration {
	usage := ownUsage()
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// peakMemory is the largest resident set that this process has had, in bytes.
func peakMemory() (int64, error) {
	if runtime.GOOS == "darwin" {
		return int64(ownUsage().Maxrss), nil //nolint:unconvert // it has 32 bits on some systems
	}
	// Linux's rusage would start from the parent's peak.
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscan(peak, &kibibytes)
	return kibibytes << 10, err
}
