package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"terraform.local/fabric/connectx/internal/lab"
)

func labCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:   "lab [FILE]",
		Short: "Run simulated hosts to try the provider on",
		Long: `Run simulated hosts with ConnectX adapters, each behind an SSH server on loopback,
until Ctrl-C. Without a file, the lab is two DGX H100, gpu-01 and gpu-02.

A lab file is YAML:

  hosts:
    - name: gpu-[01-02]
      model: dgx-h100
      delays: {reboot: 5s}

Models: ` + strings.Join(lab.Models(), ", "),
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			spec, err := readLabFile(args)
			if err != nil {
				return err
			}
			return runLab(command, spec, dir)
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "directory for ssh_config, known_hosts and the key (default: a temporary one)")
	return command
}

func readLabFile(args []string) (lab.Spec, error) {
	if len(args) == 0 {
		return lab.Spec{Hosts: []lab.HostSpec{{Name: "gpu-01"}, {Name: "gpu-02"}}}, nil
	}
	content, err := os.ReadFile(args[0])
	if err != nil {
		return lab.Spec{}, err
	}
	spec, err := lab.Parse(content)
	if err != nil {
		return spec, fmt.Errorf("%s: %w", args[0], err)
	}
	return spec, nil
}

func runLab(command *cobra.Command, spec lab.Spec, dir string) error {
	if dir == "" {
		var err error
		if dir, err = os.MkdirTemp("", "connectx-lab-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	events := log.New(command.OutOrStdout(), "", log.Ltime)
	spec.Log = func(host, event string) { events.Println(host, event) }
	fleet, err := lab.Start(spec, dir)
	if err != nil {
		return err
	}
	defer os.Remove(fleet.SSHConfigFile) // its presence tells a script that the lab is up
	defer fleet.Close()

	describeLab(command.OutOrStdout(), fleet)
	<-command.Context().Done()
	return nil
}

func describeLab(out io.Writer, fleet *lab.Fleet) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tMODEL\tSSH")
	for _, host := range fleet.Hosts() {
		fmt.Fprintf(table, "%s\t%s\t%s\n", host.Name(), host.Model(), host.Endpoint())
	}
	_ = table.Flush()
	config := shellWord(fleet.SSHConfigFile)
	fmt.Fprintf(out, `
Point the provider at the lab:

%s
or leave the block empty and set:

export CONNECTX_SSH_CONFIG_FILE=%s

Look around with:

ssh -F %[2]s %s ip addr show

The password of %s, for a host whose sudo asks for it, is in %s.
The lab runs until Ctrl-C.
`, fleet.ProviderBlock(), config, fleet.Hosts()[0].Name(), fleet.User, fleet.PasswordFile)
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
