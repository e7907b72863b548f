package httpx

import (
	"testing"

	"terraform.local/fabric/connectx/internal/capped"
	"terraform.local/fabric/connectx/internal/inputtest"
	"terraform.local/fabric/connectx/internal/testkit"
)

func TestCertificateFileIsLimited(t *testing.T) {
	path := inputtest.Oversize(t, capped.Key.MiB)
	testkit.FailsWith(t, Options{CAFile: path}.Validate(), "ca_file", path, "4 MiB, the limit for a key or certificate")
}
