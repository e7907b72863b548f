package main

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

//go:embed config
var configs embed.FS

// The shapes of the configuration, which are directories of config.
const (
	shapeModules = "modules"
	shapeFlat    = "flat"
)

// hostsPerApply keeps each state small: an apply writes all of it after every resource.
const hostsPerApply = 8

var planArguments = []string{"plan", "-input=false", "-no-color", "-detailed-exitcode", fmt.Sprint("-parallelism=", parallelism)}

// workspace is a Terraform directory for some of a cluster's hosts.
type workspace struct {
	cli, dir string
	cluster  *cluster
}

// newWorkspace takes the hosts' part of the state, which may be empty.
func (b *bench) newWorkspace(ctx context.Context, name, shape string, hosts []string) (workspace, error) {
	w := workspace{b.cli, filepath.Join(b.dir, name), b.cluster}
	files, err := fs.Sub(configs, "config/"+shape)
	if err != nil {
		return w, err
	}
	if err := os.CopyFS(w.dir, files); err != nil {
		return w, err
	}
	if err := os.WriteFile(filepath.Join(w.dir, "provider.tf"), providerConfig, 0o600); err != nil {
		return w, err
	}
	nodes := map[string]int{}
	for _, host := range hosts {
		nodes[host] = slices.Index(b.cluster.names, host)
	}
	if err := writeJSON(filepath.Join(w.dir, "terraform.tfvars.json"), map[string]any{"nodes": nodes, "ssh_config": b.cluster.SSHConfigFile}); err != nil {
		return w, err
	}
	if prior := b.state.only(hosts); len(prior.Resources) > 0 {
		if shape == shapeFlat {
			if prior, err = prior.flat(); err != nil {
				return w, err
			}
		}
		if err := writeJSON(w.stateFile(), prior); err != nil {
			return w, err
		}
	}
	_, err = w.run(ctx, b.real, "get", "-no-color")
	return w, err
}

//go:embed config/provider.tf
var providerConfig []byte

func writeJSON(file string, value any) error {
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(file, content, 0o600)
}

func (w workspace) stateFile() string { return filepath.Join(w.dir, "terraform.tfstate") }

func (w workspace) run(ctx context.Context, p plugin, args ...string) (cpu time.Duration, err error) {
	_, cpu, err = output(command(ctx, w.dir, []string{"CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=" + p.configFile()}, w.cli, args...))
	return cpu, err
}

// plan fails unless it finds no changes.
func (w workspace) plan(ctx context.Context, p plugin, args ...string) (*timing, error) {
	if err := os.WriteFile(p.timesFile(), nil, 0o600); err != nil {
		return nil, err
	}
	return w.cluster.measure(func() (client, provider time.Duration, err error) {
		both, err := w.run(ctx, p, slices.Concat(planArguments, args)...)
		if err != nil {
			return 0, 0, err
		}
		provider, err = p.cpu()
		return both - provider, provider, err
	})
}

// converge converts the hosts to RoCE, a few in each apply, and joins the states.
func (b *bench) converge(ctx context.Context) error {
	batches := slices.Collect(slices.Chunk(b.cluster.names, hostsPerApply))
	states := make([]state, len(batches))
	group, groupContext := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU() + 1)
	for i, hosts := range batches {
		group.Go(func() error {
			w, err := b.newWorkspace(groupContext, filepath.Join("apply", hosts[0]), shapeModules, hosts)
			if err != nil {
				return err
			}
			// The refresh brings in what is known only once an interface is live.
			for _, mode := range []string{"-refresh=false", "-refresh-only"} {
				if _, err := w.run(groupContext, b.real, "apply", "-input=false", "-no-color", "-auto-approve", mode); err != nil {
					return err
				}
			}
			states[i], err = readState(w.stateFile())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	b.state = states[0]
	for _, other := range states[1:] {
		b.state.Resources = append(b.state.Resources, other.Resources...)
	}
	return nil
}
