//go:build !unix

package main

import "time"

// The lab refuses to start here, so nothing is ever measured.

func ownCPU() time.Duration { return 0 }
