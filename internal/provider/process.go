package provider

import (
	"errors"
	"os"
	"slices"
	"strings"
)

// ballast makes the collector wait for this much more garbage. The framework makes megabytes of it for each
// resource, beside a small live heap. Nothing touches the ballast's pages, so they take no memory themselves.
var ballast []byte

const ballastSize = 64 << 20

// TuneProcess is for a process that only serves the provider.
//
// Unless a TF_LOG variable is set, it turns the SDK's own log off: left alone, the SDK
// traces every attribute of every call, and Terraform parses each line only to drop it.
func TuneProcess() error {
	if ballast == nil {
		ballast = make([]byte, ballastSize)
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
