package ssh

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"strings"
)

// marker frames one script's output. It is random, so no output can imitate it.
type marker string

func newMarker() marker { return marker("connectx-" + rand.Text()) }

func (m marker) login() string  { return string(m) + ":login:" }
func (m marker) prompt() string { return string(m) + ":password:" }
func (m marker) ready() string  { return string(m) + ":ready\n" }
func (m marker) begin() string  { return string(m) + ":begin\n" }
func (m marker) end() string    { return string(m) + ":end:" }

// elevation is what precedes the root shell in the exec command.
type elevation string

const (
	noSudo           elevation = ""
	sudoWithoutInput elevation = "sudo -n -H -- "
	sudoWithPassword elevation = `sudo -S -p "$m:password:" -H -- `
)

// command is parsed by the login shell. Single quotes mean the same to sh, csh
// and fish as long as they hold no backslash, "!" or newline. The tokens are put
// together on the host, so a login that echoes the command shows none of them.
// The read swallows a password that sudo asked for and left unread.
func (m marker) command(e elevation) string {
	return fmt.Sprintf(`/bin/sh -c 'm=%s; echo "$m:login:$SSH_CONNECTION"; export LC_ALL=C; `+
		`%s/bin/sh -c "echo $m:ready; read -r unused; /bin/sh -s"'`, m, e)
}

//go:embed wrapper.sh
var wrapper string

// wrap returns the root shell's input. Nothing runs until its last brace has arrived, so a truncated script does nothing.
// Its first line must be a comment, since the read in command may swallow it.
func (m marker) wrap(script Script, sshConnection string) string {
	run, exit := "(connectx_script) </dev/null", ""
	if script.Input != nil {
		// Input that the script leaves unread must never run as commands.
		run, exit = "(connectx_script)", "exit"
	}
	head, tail, _ := strings.Cut(wrapper, "@BODY@")
	return head + script.Body + strings.NewReplacer("@SSH_CONNECTION@", Quote(sshConnection), "@PRELUDE@", Prelude,
		"@MARKER@", string(m), "@RUN_SCRIPT@", run, "@EXIT@", exit).Replace(tail)
}
