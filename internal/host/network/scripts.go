package network

import (
	"embed"
	"regexp"
	"strings"
	"sync"

	"terraform.local/fabric/connectx/internal/transport/ssh"
)

//go:embed scripts
var scripts embed.FS

var commentOrBlankLine = regexp.MustCompile(`(?m)^[ \t]*(#.*)?\n`)

func embedded(name string) string {
	text, err := scripts.ReadFile("scripts/" + name)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// library joins the named files of shell functions. It drops their comments, so that editing one changes nothing on a host.
func library(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(commentOrBlankLine.ReplaceAllString(embedded(name+".sh"), ""))
	}
	return text.String()
}

// call is one line of shell that runs a function with the arguments as text.
func call(function string, arguments ...string) string {
	return strings.TrimSpace(function+" "+ssh.QuoteAll(arguments)) + "\n"
}

// engine is every function that reads or writes a setting.
var engine = sync.OnceValue(func() string {
	return library("paths", "settings", "device", "link", "routing", "ethtool", "dcb", "rdma", "vfs", "manager", "names") + registerLibrary()
})

func assign(variable, text string) string { return variable + "=" + ssh.Quote(text) + "\n" }

// preamble sets the variables that tell the engine which Interface to work on.
func (i Interface) preamble() string {
	text := call("use_slot", i.Device.String(), i.slot()) + assign("short_stem", i.shortStem()) +
		assign("force", flag(i.Force)) + assign("profile_uuid", i.profileUUID())
	// A child and a Soft-RoCE device are created with their names.
	if i.Name != "" {
		text += assign("wanted_name", i.Name)
	}
	if i.RDMADevice != "" {
		text += assign("wanted_rdma", i.RDMADevice)
	}
	if i.Persistence == NetworkManager {
		text += assign("profile_head", i.profileHead()) + assign("profile_body", i.profileBody())
	}
	return text
}

func flag(set bool) string {
	if set {
		return "yes"
	}
	return ""
}
