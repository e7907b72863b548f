// Package systemd runs a lab host's oneshot units and daemons, at boot and when
// udev rules ask for them.
package systemd

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"terraform.local/fabric/connectx/internal/lab/os/vfs"
)

const (
	unitDirectory    = "/etc/systemd/system"
	runtimeDirectory = "/run/systemd/system"
)

var errNoUnit = errors.New("no such unit")

// unit is a service file with its specifiers filled in.
type unit struct {
	file string
	// settings holds the values of "Section.Key", in order.
	settings map[string][]string
}

var serviceKeys = []string{"Type", "ExecStart", "RemainAfterExit", "Environment", "TimeoutStartSec"}

// daemonKeys are modelled only for Type=simple.
var daemonKeys = []string{"ExecStartPost", "Restart", "RestartSec"}

func serviceName(name string) string {
	if strings.HasSuffix(name, ".service") {
		return name
	}
	return name + ".service"
}

func loadUnit(files vfs.View, name string) (unit, error) {
	u := unit{file: path.Join(unitDirectory, name), settings: map[string][]string{}}
	prefix, instance, templated := strings.Cut(strings.TrimSuffix(name, ".service"), "@")
	text, err := files.ReadFile(u.file)
	if err != nil && templated {
		u.file = path.Join(unitDirectory, prefix+"@.service")
		text, err = files.ReadFile(u.file)
	}
	if err != nil && templated {
		u.file = path.Join(runtimeDirectory, prefix+"@.service")
		text, err = files.ReadFile(u.file)
	}
	if err != nil {
		return u, errNoUnit
	}
	specifiers := strings.NewReplacer("%%", "%", "%i", instance, "%I", strings.ReplaceAll(instance, "-", "/"), "%n", name)
	section := ""
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		line = strings.TrimSpace(line)
		key, value, assigns := strings.Cut(line, "=")
		switch {
		case strings.HasPrefix(line, "#"), strings.HasPrefix(line, ";"):
		case strings.HasPrefix(line, "["):
			section = strings.Trim(line, "[]")
		case assigns:
			key = section + "." + strings.TrimSpace(key)
			u.settings[key] = append(u.settings[key], specifiers.Replace(strings.TrimSpace(value)))
		}
	}
	return u, nil
}

func (u unit) last(key string) string {
	if values := u.settings[key]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// check refuses what would change how the unit runs, and is not modelled.
func (u unit) check() error {
	for setting := range u.settings {
		section, key, _ := strings.Cut(setting, ".")
		condition := strings.HasPrefix(key, "Condition") || strings.HasPrefix(key, "Assert")
		modelled := slices.Contains(serviceKeys, key) || u.isDaemon() && slices.Contains(daemonKeys, key)
		if section == "Service" && !modelled || condition && key != "ConditionPathExists" {
			return fmt.Errorf("%s= is not modelled by the lab", key)
		}
	}
	if !slices.Contains([]string{"oneshot", "simple", ""}, u.last("Service.Type")) || u.last("Service.ExecStart") == "" {
		return errors.New("the lab runs only units with Type=oneshot or Type=simple, and ExecStart=")
	}
	return nil
}

func (u unit) conditionsHold(files vfs.View) bool {
	for _, condition := range u.settings["Unit.ConditionPathExists"] {
		file, negated := strings.CutPrefix(condition, "!")
		if _, err := files.Stat(file); (err == nil) == negated {
			return false
		}
	}
	return true
}

// links names the links that enable the unit.
func (u unit) links(name string) []string {
	var links []string
	for target := range strings.FieldsSeq(strings.Join(u.settings["Install.WantedBy"], " ")) {
		links = append(links, path.Join(unitDirectory, target+".wants", name))
	}
	return links
}

// words splits a setting. systemd's quoting is close enough to the shell's.
func words(line string, env map[string]string) ([]string, error) {
	return shell.Fields(line, func(name string) string { return env[name] })
}
