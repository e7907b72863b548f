package switches_test

import (
	"testing"
	"time"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/provider/switches"
	"terraform.local/fabric/connectx/internal/testing/acctest"
)

func TestMain(m *testing.M) {
	// Nearly every step would wait this long for more changes. testing/promise tests the default.
	fabric.BatchPause = 50 * time.Millisecond
	*switches.SessionTimeout = 2 * time.Second
	acctest.Main(m)
}
