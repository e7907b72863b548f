package provider

import (
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"strings"
)

// The framework makes megabytes of garbage for each resource, so with a small live heap the collector would hardly
// rest, and with a large fleet's the default would double it. With the ballast, it runs after 60 MB plus 30% of
// the live heap. Nothing touches the ballast's pages, so they take no memory themselves.
const (
	ballastSize = 200 << 20
	gcPercent   = 30
)

var ballast []byte

// TuneProcess is for a process that only serves the provider.
//
// Unless a TF_LOG variable is set, it turns the SDK's own log off: left alone, the SDK
// traces every attribute of every call, and Terraform parses each line only to drop it.
func TuneProcess() error {
	if ballast == nil && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, ballastSize)
		debug.SetGCPercent(gcPercent)
	}
	if slices.ContainsFunc(os.Environ(), asksForLogs) {
		return nil
	}
	// A subsystem that only inherits its level still formats each line.
	return errors.Join(os.Setenv("TF_LOG_SDK", "off"), os.Setenv("TF_LOG_SDK_PROTO", "off"), os.Setenv("TF_LOG_SDK_FRAMEWORK", "off"))
}

func asksForLogs(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return strings.HasPrefix(name, "TF_LOG") && value != ""
}
