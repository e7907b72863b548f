package hostnet

import (
	"embed"
	"regexp"
	"strings"

	"terraform.local/fabric/connectx/internal/remote"
)

//go:embed scripts
var scripts embed.FS

var shellcheckDirective = regexp.MustCompile(`(?m)^\s*# shellcheck .*\n`)

func embedded(name string) string {
	text, err := scripts.ReadFile("scripts/" + name)
	if err != nil {
		panic(err)
	}
	// A checkout on Windows may have changed the line ends.
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// library joins the named files of shell functions.
func library(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(shellcheckDirective.ReplaceAllString(embedded(name+".sh"), "") + "\n")
	}
	return text.String()
}

// call is one line of shell that runs a function with the arguments as text.
func call(function string, arguments ...string) string {
	words := []string{function}
	for _, argument := range arguments {
		words = append(words, remote.Quote(argument))
	}
	return strings.Join(words, " ") + "\n"
}

func (v value) argument() string { return strings.Join(v, " ") }
