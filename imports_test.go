package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const internal = "terraform.local/fabric/connectx/internal/"

// dependencies maps each package to everything that it links, tests aside.
func dependencies(t *testing.T) map[string][]string {
	t.Helper()
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		words := strings.Fields(line)
		packages[words[0]] = words[1:]
	}
	return packages
}

func TestImportsRunOneWay(t *testing.T) {
	packages := dependencies(t)
	links := func(name, prefix string) bool {
		return slices.ContainsFunc(packages[name], func(dependency string) bool { return strings.HasPrefix(dependency, prefix) })
	}
	const binary = "terraform.local/fabric/connectx"
	if !links(binary, internal+"provider") || links(binary, internal+"lab") {
		t.Error("the provider binary must link the provider, and never the lab")
	}
	for name, linked := range packages {
		if !strings.HasPrefix(name, internal) || strings.HasPrefix(name, internal+"provider") {
			continue
		}
		if links(name, "github.com/hashicorp/terraform-plugin-framework") || links(name, internal+"fleet") {
			t.Errorf("%s is below the provider, so it must link neither the framework nor the fleet", name)
		}
		for _, dependency := range linked {
			if strings.HasPrefix(name, internal+"lab") && strings.HasPrefix(dependency, internal) && !strings.HasPrefix(dependency, internal+"lab") {
				t.Errorf("%s links %s, but the lab must share no code with what it tests", name, dependency)
			}
		}
	}
}
