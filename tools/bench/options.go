package main

import (
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/lab"
)

const (
	partPlan    = "plan"
	partFloor   = "floor"
	partGrowth  = "growth"
	partAnsible = "ansible"
	partMemory  = "memory"
	partShapes  = "shapes"
)

var allParts = []string{partPlan, partFloor, partGrowth, partAnsible, partMemory, partShapes}

type options struct {
	cli, provider      string
	hosts, memoryHosts int
	parts              []string
	delays             lab.Delays
	holdDir            string
}

func (o options) wants(parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(o.parts, part) })
}

func parseOptions(args []string) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.cli, "cli", "terraform", "Terraform or OpenTofu, by name or path")
	flags.StringVar(&o.provider, "provider", "", "the built provider")
	flags.IntVar(&o.hosts, "hosts", 128, "how many hosts to plan")
	flags.IntVar(&o.memoryHosts, "memory-hosts", 1024, "how many hosts to refresh without Terraform; past -hosts, the lab's hosts answer to several names")
	flags.StringVar(&o.holdDir, "hold", "", "measure nothing: set up in this new `directory`, and keep the lab running for plans by hand")
	parts := flags.String("parts", strings.Join(allParts, ","), "what to measure")
	delays := flags.Bool("delays", true, "give the hosts the reported tool times and a round trip")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if *delays {
		o.delays = reportedDelays
	}
	o.parts = strings.Fields(strings.ReplaceAll(strings.ToLower(*parts), ",", " "))
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("%q is not a flag; see -help", flags.Arg(0))
	case len(o.parts) == 0 || slices.ContainsFunc(o.parts, func(part string) bool { return !slices.Contains(allParts, part) }):
		return o, fmt.Errorf("-parts is %q, but takes some of %s", *parts, strings.Join(allParts, ", "))
	case min(o.hosts, o.memoryHosts) < 1 || max(o.hosts, o.memoryHosts) > 1024:
		return o, errors.New("-hosts and -memory-hosts must be from 1 to 1024, which is the most that a lab has")
	case o.provider == "":
		return o, errors.New(`-provider must name the built provider; "make bench" builds it and does so`)
	}
	for _, program := range []*string{&o.cli, &o.provider} {
		found, err := exec.LookPath(*program)
		if err != nil {
			return o, err
		}
		if *program, err = filepath.Abs(found); err != nil {
			return o, err
		}
	}
	return o, nil
}
