package provider

import (
	"os"
	"runtime/debug"
)

// The framework makes megabytes of garbage for each resource, so with a small live heap the collector would hardly
// rest, and with a large fleet's the default would double it. With the ballast, it runs after 60 MB plus 15% of
// the live heap. Nothing touches the ballast's pages, so they take no memory themselves.
const (
	ballastSize = 400 << 20
	gcPercent   = 15
)

var ballast []byte

// TuneCollector is for a process that holds only the provider. GOGC and GOMEMLIMIT take precedence.
func TuneCollector() {
	if ballast == nil && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, ballastSize)
		debug.SetGCPercent(gcPercent)
	}
}
