package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/machineid"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/environ"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

func (*connectx) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Configures NVIDIA ConnectX adapters over SSH, and their Spectrum and Quantum switch ports and UFM partitions over HTTPS, " +
			"and rolls changes through a fleet. " +
			"The plan says what a change will disturb, and apply never disturbs more.",
		Attributes: map[string]schema.Attribute{
			"ssh": sshAttribute("How to reach every host. What is left out comes from `CONNECTX_SSH_<NAME>`, such as `CONNECTX_SSH_USER`, and then from `~/.ssh/config`."),
			"hosts": schema.MapNestedAttribute{
				Optional:            true,
				MarkdownDescription: "Overrides for some hosts, by the name that resources give as `host`. Other hosts need no entry.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"endpoint": textAttribute("Where to connect: `address`, `address:port` or `user@address:port`. It overrides the resources' `endpoint`.",
						tfx.Check(ssh.ValidateEndpoint)...),
					"ssh": sshAttribute("Settings that differ from the provider's `ssh`."),
					"offline": tfx.OptionalFlag("The host is known to be down, and is never dialled. Its resources keep their state and show " +
						"`reachable = false`, whatever `on_unreachable` says. A write to it fails."),
					"bmc": bmcAttribute(),
				}},
			},
			"accept_machines": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Consent to replaced servers: by host, the `machine_id` of the new one, as the plan's error gives it. " +
					"An entry accepts only that machine, and is not needed after one apply. " +
					"It adds to `CONNECTX_ACCEPT_MACHINES`, which takes `HOST=MACHINE_ID` pairs with commas between them.",
				Validators: []validator.Map{mapvalidator.NoNullValues(), mapvalidator.ValueStringsAre(tfx.Check(machineid.CheckID)...)},
			},
			"bmc_auth": authAttribute("How to log in to every BMC, and which certificate to trust. " +
				"What is left out comes from `CONNECTX_BMC_<NAME>`, such as `CONNECTX_BMC_PASSWORD`."),
			"on_unreachable": textAttribute("What a host that cannot be reached, or a card that is missing, does to a plan. `error` fails it. With `keep_state`, its resources "+
				"keep their state and show `reachable = false`, and only writes to it fail. A refused login or an untrusted host key is always an error. "+
				"The default is `CONNECTX_ON_UNREACHABLE`, or `error`.", tfx.Parses(parseKeepState)...),
			"backup_dir": textAttribute("Where the machine that runs Terraform keeps a copy of each chip's backups, the mark of a `command` drain " +
				"and the time of the last activation, in a directory for each host. It also has the owner marks of switches and partitions, a copy of the hosts', " +
				"a copy of a pool's original values, and the nodes that a new pool's last plan skipped. In CI, choose one that outlives the job. " +
				"The default is `CONNECTX_BACKUP_DIR`, or `connectx` in `XDG_STATE_HOME`, or `~/.local/state/connectx`."),
			"read_only": tfx.OptionalFlag("Refuses every write to a host, switch, BMC or UFM, and every traffic test. Plans work as usual. " +
				"It is on if either this or `CONNECTX_READ_ONLY` is true, so that a configuration cannot undo what its job has set."),
			"read_ahead": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Hosts that a refresh reads together with its first, 64 at a time, instead of when Terraform reaches them. " +
					"List all the configuration's hosts, by the name that resources give as `host`. They are dialled under `-target` too, " +
					"and by that name or their `endpoint` in `hosts`: leave out one that only its resources' `endpoint` reaches. " +
					"A failure counts only once a resource needs the host.",
				Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(tfx.Check(tfx.CheckHost)...)},
			},
			"switch_auth": authAttribute("How to log in to every switch, and which certificate to trust. " +
				"What is left out comes from `CONNECTX_SWITCH_<NAME>`, such as `CONNECTX_SWITCH_PASSWORD`."),
			"switches": switchesAttribute(),
			"ufm":      ufmAttribute(),
			"max_unavailable": schema.Int64Attribute{
				Optional: true,
				MarkdownDescription: "How many hosts may be in activation at once. The default is `CONNECTX_MAX_UNAVAILABLE`, or 1. " +
					"Terraform's `-parallelism` is a limit too. It is a limit for each run: runs at the same time share it only through a Slurm or Kubernetes `drain`.",
				Validators: []validator.Int64{int64validator.AtLeast(1)},
			},
			"max_impact": textAttribute("Fails any plan or write that disturbs more than this: `none`, `link_flap`, `vf_reset`, `reboot` or `power_cycle`. "+
				"The default is `CONNECTX_MAX_IMPACT`, or no limit.", tfx.Parses(impact.Parse)...),
		},
	}
}

func textAttribute(description string, validators ...validator.String) schema.Attribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: validators}
}

func secretAttribute(description string) schema.Attribute {
	return schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: description}
}

func sshAttribute(description string) schema.Attribute {
	duration := func(description string) schema.Attribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: tfx.Parses(environ.ParseDuration)}
	}
	return schema.SingleNestedAttribute{Optional: true, MarkdownDescription: description, Attributes: map[string]schema.Attribute{
		"user": textAttribute("The login. The default is the local user's name."),
		"port": schema.Int64Attribute{
			Optional: true, MarkdownDescription: "The default is 22.", Validators: []validator.Int64{int64validator.Between(1, 65535)},
		},
		"private_key":      secretAttribute("A private key's text."),
		"private_key_file": textAttribute("A private key's path."),
		"passphrase":       secretAttribute("The private key's passphrase."),
		"certificate":      textAttribute("The text of the key's OpenSSH certificate."),
		"password":         secretAttribute("The login password."),
		"agent":            tfx.OptionalFlag("Whether to use the agent at `SSH_AUTH_SOCK`. The default is true."),
		"config_file":      textAttribute("The default is `~/.ssh/config`; `none` reads no file."),
		"known_hosts_file": textAttribute("The default is `~/.ssh/known_hosts`."),
		"accept_new":       tfx.OptionalFlag("Trust and record the key of a host that is not known yet. A changed key is always an error."),
		"bastion":          textAttribute("Jump hosts, as in `ProxyJump`: `user@host:port`, separated by commas. `none` overrides the config file."),
		"sudo":             tfx.OptionalFlag("Whether a user other than root runs commands through sudo. The default is true."),
		"sudo_password":    secretAttribute("The default is `password`."),
		"connect_timeout":  duration("How long one attempt to connect and log in may take. The default is `30s`."),
		"wait_timeout":     duration("How long to keep trying a host's first connection, for hosts made in the same run. The default is not to wait."),
	}}
}
