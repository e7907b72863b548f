package httpx

import (
	"testing"

	"terraform.local/fabric/connectx/internal/capped"
	"terraform.local/fabric/connectx/internal/inputtest"
)

func TestCertificateFileIsLimited(t *testing.T) {
	path := inputtest.Oversize(t, capped.Key.MiB)
	inputtest.Refused(t, Options{CAFile: path}.Validate(), "ca_file", path, "4 MiB, the limit for a key or certificate")
}
