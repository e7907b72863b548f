//go:build !unix

package main

import (
	"errors"
	"time"
)

// The lab refuses to start here, so nothing is ever measured.

func ownCPU() time.Duration { return 0 }

func peakMemory() (int64, error) { return 0, errors.ErrUnsupported }
