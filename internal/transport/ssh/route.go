package ssh

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"terraform.local/fabric/connectx/internal/transport/ssh/hostkeys"
	"terraform.local/fabric/connectx/internal/transport/ssh/sshconfig"
)

const maxBastions = 8

// hop is one SSH server on the way to a host, or the host itself.
type hop struct {
	sshconfig.Settings
	alias   string
	options Options
	keys    []identity
	// via is the bastion before this hop, if any.
	via *hop
}

func resolve(target string, options Options) (*hop, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	e, err := parseEndpoint(target)
	if err != nil {
		return nil, err
	}
	keys, err := options.explicitKeys()
	if err != nil {
		return nil, err
	}
	r := resolver{options: options, keys: keys}
	return r.hop(sshconfig.Query{
		Host: e.host, User: cmp.Or(e.user, options.User), Port: cmp.Or(e.port, options.Port), ProxyJump: options.Bastion,
	}, 0)
}

type resolver struct {
	options Options
	keys    []identity
}

func (r resolver) hop(query sshconfig.Query, depth int) (*hop, error) {
	if depth > maxBastions {
		return nil, errors.New(`the bastions form a loop: give the first one "ProxyJump none" in ssh_config, above the block that names it`)
	}
	query.KnownHostsFile = r.options.KnownHostsFile
	settings, err := sshconfig.Lookup(r.options.ConfigFile, query)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{settings.HostName, settings.HostKeyAlias} {
		if name != "" && !validHost(name) {
			return nil, fmt.Errorf("ssh_config gives %s the HostName or HostKeyAlias %q, which is not a host name", query.Host, name)
		}
	}
	h := &hop{Settings: settings, alias: query.Host, options: r.options, keys: r.keys}
	if depth > 0 {
		h.options = r.options.forBastion()
	}
	jumps, err := parseJumps(settings.ProxyJump)
	if err != nil {
		return nil, fmt.Errorf("the ProxyJump of %s: %w", query.Host, err)
	}
	for i, jump := range jumps {
		next := sshconfig.Query{Host: jump.host, User: jump.user, Port: jump.port}
		if i > 0 {
			next.ProxyJump = "none" // Only the first of a chain follows its own ProxyJump.
		}
		if query.ProxyJump != "" {
			// A bastion from ssh_config keeps the user that ssh would give it.
			next.FallbackUser = r.options.User
		}
		bastion, err := r.hop(next, depth+1)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			bastion.via = h.via
		}
		h.via = bastion
	}
	return h, nil
}

func (h *hop) address() string { return net.JoinHostPort(h.HostName, strconv.Itoa(h.Port)) }

// behind identifies the bastions or the proxy that lead to the server, and is empty for a direct connection.
func (h *hop) behind() string {
	if h.via != nil {
		return h.via.routeKey()
	}
	return h.ProxyCommand.Line
}

// routeKey identifies the server: private addresses repeat behind different bastions and proxies.
func (h *hop) routeKey() string { return h.behind() + ">" + h.address() }

// RouteID stands for the host's address and the bastions or the proxy before it. It never dials, and is empty if the options are at fault.
// It is a digest, since a ProxyCommand can hold a secret.
func (h *Host) RouteID() string {
	if h.prepare() != nil {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(h.connector.hop.routeKey())))
}

// knownAs is the address to look up in known_hosts. An alias takes no port.
func (h *hop) knownAs() string {
	if h.HostKeyAlias != "" {
		return net.JoinHostPort(h.HostKeyAlias, "22")
	}
	return h.address()
}

func (h *hop) trust() hostkeys.Policy {
	return hostkeys.Policy{
		UserFiles:   h.UserKnownHostsFiles,
		GlobalFiles: h.GlobalKnownHostsFiles,
		AcceptNew:   h.AcceptNew || h.options.AcceptNew,
		HashNames:   h.HashKnownHosts,
	}
}

func (h *hop) timeout() time.Duration {
	return cmp.Or(h.options.ConnectTimeout, h.ConnectTimeout, DefaultConnectTimeout)
}
