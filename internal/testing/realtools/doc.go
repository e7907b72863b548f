// Package realtools tests the provider through the real CLI and OpenSSH, with the system's own mstconfig and
// mstflint on emulated chips. It also compares those tools with the lab's.
//
// The tests are behind the build tag realtools, and need root. `make test-tools` runs them.
package realtools
