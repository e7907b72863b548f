//go:build !unix

package remote

import "os/exec"

// detach has no session to make here.
func detach(*exec.Cmd) {}
