package main

import (
	"os"
	"slices"
	"strings"
)

// quietSDK turns the SDK's own log off unless a TF_LOG variable is set. Left alone, the SDK traces every
// attribute of every call, and Terraform parses each line only to drop it.
func quietSDK() error {
	if slices.ContainsFunc(os.Environ(), asksForLogs) {
		return nil
	}
	return os.Setenv("TF_LOG_SDK", "off")
}

func asksForLogs(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return strings.HasPrefix(name, "TF_LOG") && value != ""
}
