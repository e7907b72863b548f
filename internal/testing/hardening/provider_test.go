package hardening

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/labtest"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

// providerWith makes a provider block that has one string, and whatever that cannot do without.
func providerWith(path, text string) values {
	// This is the only map of strings.
	switch path {
	case "accept_machines.KEY":
		return values{"accept_machines": values{text: "dmi-0123456789ab"}}
	case "accept_machines.*":
		return values{"accept_machines": values{node: text}}
	}
	var value any = text
	steps := strings.Split(path, ".")
	for i, step := range slices.Backward(steps) {
		switch step {
		case "KEY":
			value = values{text: values{}}
		case "*":
			if value = (values{node: value}); i == len(steps)-1 {
				value = list{text}
			}
		default:
			fields := values{step: value}
			if i > 0 && (steps[i-1] == "bmc" || steps[i-1] == "ufm") && step != "endpoint" {
				fields["endpoint"] = "127.0.0.1:1"
			}
			value = fields
		}
	}
	block, _ := value.(values)
	return block
}

// Configure connects to nothing, so no text here is ever dialled.
func TestAwkwardTextInTheProviderBlock(t *testing.T) {
	t.Parallel()
	attributes := inputs(t, schemas(t).Provider)
	t.Logf("%d strings", len(attributes))
	b := &bench{t: t}
	for path := range attributes {
		isAddress := strings.HasSuffix(path, "endpoint") || strings.HasSuffix(path, "bastion")
		texts := []string{strings.Join(joinable, "")}
		if isAddress || *every {
			texts = joinable
		}
		for _, text := range texts {
			_, err := configure(t, providerWith(path, "127.0.0.1:1"+text))
			if err != nil {
				b.checkMessage(err.Error())
			} else if isAddress && !strings.HasPrefix(text, "/") {
				// What starts with a slash is the path of a reverse proxy, on the same server.
				b.problem("the address is accepted")
			}
			for _, problem := range b.problems {
				t.Errorf("%s with %.80q: %s", path, text, problem)
			}
			b.problems = nil
		}
	}
}

// These are the provider's strings that go to a device.
func TestAwkwardTextInLogins(t *testing.T) {
	t.Parallel()
	for _, s := range []scenario{
		{address: "data.connectx_host", spec: oneHost(lab.HostSpec{Sudo: lab.SudoPassword}), config: onHost},
		{address: "data.connectx_host", spec: ethernet, config: onHost},
		{address: "data.connectx_switch", spec: oneSwitch("QM8700"), config: values{"switch": leaf}},
		powerCycled,
	} {
		b := newBench(t, s.spec, s.prepare)
		base := b.provider
		for _, path := range []string{
			"ssh.user", "ssh.password", "ssh.sudo_password", "switches.leaf.auth.username", "switches.leaf.auth.password", "hosts.node.bmc.system",
		} {
			if !strings.HasPrefix(path, "ssh.") && base[strings.Split(path, ".")[0]] == nil || strings.HasPrefix(path, "ssh.") && s.address != "data.connectx_host" {
				continue
			}
			for _, text := range sample(forShells, forPaths) {
				b.provider = set(base, path, text)
				_, err := b.run(s, nil, with(s.config, "", nil))
				for _, problem := range b.verdict(text, err) {
					t.Errorf("%s = %.80q: %s", path, text, problem)
				}
			}
		}
	}
}

func set(config values, path string, value any) values {
	name, rest, nested := strings.Cut(path, ".")
	if inner, _ := config[name].(values); nested {
		value = set(inner, rest, value)
	}
	return merged(config, values{name: value})
}

func TestNoSecretInTheWrongPlaceIsQuoted(t *testing.T) {
	t.Parallel()
	fleet := labtest.Start(t, oneSwitch("SN3700"))
	var tracked secrets
	sshKey, tlsKey := tracked.add("an SSH key", readFile(t, fleet.KeyFile)), tracked.add("a TLS key", readFile(t, fleet.ClientKeyFile))
	password := tracked.password("a password")
	keys := []string{sshKey, tlsKey, sshKey[:len(sshKey)-60], strings.ReplaceAll(tlsKey, "\n", " "), strings.ReplaceAll(sshKey, "\n", `\n`), password + "\n" + password}
	addresses := []string{
		"ops:" + password + "@127.0.0.1:1", "ssh://ops:" + password + "@127.0.0.1:1", "https://" + url.UserPassword("ops", password).String() + "@127.0.0.1:1",
		"127.0.0.1:1,ops:" + password + "@127.0.0.1:1",
	}
	queries := []string{"https://127.0.0.1:1/?token=" + tracked.token("a token"), "http://127.0.0.1:1/?token=" + tracked.token("a token")}
	refused := 0
	check := func(place string, err error) {
		if err != nil {
			refused++
			tracked.expectNone(t, map[string]string{"the error for " + place: err.Error()})
		}
	}
	for path, attribute := range inputs(t, schemas(t).Provider) {
		var texts []string
		switch name := attribute.Name; {
		case name == "bastion", path == "hosts.*.endpoint":
			texts = addresses
		case name == "endpoint":
			texts = slices.Concat(addresses, queries)
		case attribute.Sensitive:
			texts = keys
		case strings.Contains(name, "key") || strings.Contains(name, "certificate") || name == "ca_file":
			texts = keys[:len(keys)-1]
		}
		for _, text := range texts {
			_, err := configure(t, providerWith(path, text))
			check(path, err)
		}
	}
	for _, s := range scenarios(t) {
		for path := range stringsOf(s.config) {
			name := path[strings.LastIndex(path, ".")+1:]
			if slices.Contains([]string{"host", "endpoint", "switch", "run_on", "url", "url_wo", "path"}, name) {
				for _, text := range addresses {
					check(s.address+"."+path, validate(t, s.address, with(s.config, path, text)))
				}
			}
		}
	}
	if refused < 100 {
		t.Errorf("only %d were refused", refused)
	}
}

// Functions reach no device, so it is enough that they answer or refuse in plain text.
func TestAwkwardTextInFunctions(t *testing.T) {
	t.Parallel()
	custom := values{"kind": "adapter", "name": "OWN", "like": "MCX75310AAS-NEAT", "psids": list{"ACM0000000001"}}
	calls := map[string]values{
		"platform_rails": {"0": "dgx-h100"},
		"lookup_part":    {"0": "OWN", "1": custom},
		"parse_cabling":  {"0": "host,rail,switch,port\ngpu-01,0,leaf-01,swp1s0"},
		"rail_address":   {"0": values{"host": "1", "rail": "1", "plane": "1", "su": "1", "pod": "1", "multiplane": "swplb", "range": "10.0.0.0/8"}},
		"check_link": {"0": values{
			"adapter": values{
				"part": "OWN", "link_type": "ethernet", "pcie_generation": "5", "pcie_width": "x16", "speed": "400G", "fec": "rs", "lanes": "4", "mtu": "9000", "auto_negotiate": "true",
			},
			"switch": values{"model": "SN5600", "breakout": "2x"}, "media": list{"MCP7Y00-N002"}, "branch": "1", "fibre_grade": "OM4", "custom_parts": list{custom},
		}},
	}
	b := &bench{t: t}
	for name := range schemas(t).Functions {
		call := func(arguments values) *tfprotov6.FunctionError {
			request := &tfprotov6.CallFunctionRequest{Name: name}
			for i, position := range slices.Sorted(maps.Keys(arguments)) {
				value := literal(arguments[position])
				kind := tftypes.Type(tftypes.DynamicPseudoType)
				if parameters := schemas(t).Functions[name].Parameters; i < len(parameters) {
					kind = parameters[i].Type
				}
				argument, err := tfprotov6.NewDynamicValue(kind, value)
				testkit.Must(t, err)
				request.Arguments = append(request.Arguments, &argument)
			}
			reply, err := unconfigured().CallFunction(t.Context(), request)
			testkit.Must(t, err)
			return reply.Error
		}
		if refusal := call(calls[name]); refusal != nil {
			t.Fatalf("%s has no valid call: %s", name, refusal.Text)
		}
		for path, valid := range stringsOf(calls[name]) {
			for _, text := range trials(valid, func(string) bool { return true }) {
				if refusal := call(with(calls[name], path, text)); refusal != nil {
					b.checkMessage(name + " " + path + ": " + refusal.Text)
				}
			}
		}
	}
	for _, problem := range b.problems {
		t.Error(problem)
	}
}

// literal gives a value the type that it has when it is written out in HCL.
func literal(value any) tftypes.Value {
	switch value := value.(type) {
	case list:
		element := literal(value[0])
		return tftypes.NewValue(tftypes.Tuple{ElementTypes: []tftypes.Type{element.Type()}}, []tftypes.Value{element})
	case values:
		kinds, fields := map[string]tftypes.Type{}, map[string]tftypes.Value{}
		for name, each := range value {
			fields[name] = literal(each)
			kinds[name] = fields[name].Type()
		}
		return tftypes.NewValue(tftypes.Object{AttributeTypes: kinds}, fields)
	}
	return tftypes.NewValue(tftypes.String, value)
}
