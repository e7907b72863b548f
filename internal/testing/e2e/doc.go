// Package e2e applies the files of examples/complete, each to its own lab,
// with the real CLI and the built provider. Its tests have the build tag e2e,
// and "make test-e2e" runs them. As root, one also loads its fabric into FRR.
package e2e
