// Command terraform-provider-connectx serves the provider to Terraform and OpenTofu.
package main

import (
	"flag"
	"log"

	"terraform.local/fabric/connectx/internal/provider"
)

// version is set by the release build.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "wait for Terraform to attach, for use with a debugger")
	flag.Parse()
	if err := provider.Serve(provider.New(version)(), *debug); err != nil {
		log.Fatal(err)
	}
}
