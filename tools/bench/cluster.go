package main

import (
	"fmt"
	"path/filepath"
	"time"

	"terraform.local/fabric/connectx/internal/lab"
)

const (
	// parallelism is Terraform's, Ansible's forks, and how many resources are read at once without Terraform.
	parallelism = 10
	platform    = "dgx-h100"
	rails       = 8
	// resourcesPerHost is a port_config and a roce_interface for each rail, and an activation.
	resourcesPerHost = 2*rails + 1
)

// reportedDelays are the times that users have reported for mlxconfig, and a round trip across a country.
var reportedDelays = lab.Delays{RoundTrip: 20 * time.Millisecond, NamedQuery: 1400 * time.Millisecond, FullQuery: 13 * time.Second}

// cluster is a lab of DGX H100, which start on InfiniBand and without delays.
type cluster struct {
	*lab.Fleet
	names []string
}

func hostName(index int) string { return fmt.Sprintf("gpu-%04d", index+1) }

func startCluster(hosts int, dir string) (*cluster, error) {
	c := &cluster{}
	var spec lab.Spec
	for i := range hosts {
		c.names = append(c.names, hostName(i))
		spec.Hosts = append(spec.Hosts, lab.HostSpec{Name: c.names[i], Model: platform})
	}
	var err error
	c.Fleet, err = lab.Start(spec, filepath.Join(dir, "lab"))
	return c, err
}

func (c *cluster) setDelays(delays lab.Delays) {
	for _, host := range c.Hosts() {
		host.SetDelays(delays)
	}
}

// counts has, of each kind, the most that any one host has seen.
type counts struct {
	Connections  int `json:"connections"`
	Commands     int `json:"commands"`
	NamedQueries int `json:"named_queries"`
	FullQueries  int `json:"full_queries"`
	Writes       int `json:"firmware_writes"`
	Reboots      int `json:"reboots"`
	// HostsQueried is how many hosts had at least a query a rail.
	HostsQueried int `json:"hosts_queried"`
	// allQueries is the sum over the hosts.
	allQueries int
}

// takeCounts also starts the counting anew.
func (c *cluster) takeCounts() counts {
	var most counts
	for _, host := range c.Hosts() {
		stats := host.Stats()
		host.ResetStats()
		most.Connections = max(most.Connections, stats.Connections)
		most.Commands = max(most.Commands, stats.Scripts)
		most.NamedQueries = max(most.NamedQueries, stats.NamedQueries)
		most.FullQueries = max(most.FullQueries, stats.FullQueries)
		most.Writes = max(most.Writes, stats.FirmwareWrites)
		most.Reboots = max(most.Reboots, stats.Reboots)
		most.allQueries += stats.NamedQueries + stats.FullQueries
		if stats.NamedQueries+stats.FullQueries >= rails {
			most.HostsQueried++
		}
	}
	return most
}

// timing is what one run of a client cost, in seconds.
type timing struct {
	Wall float64 `json:"wall_s"`
	// ClientCPU is that of Terraform or ansible-playbook, without the provider's.
	ClientCPU   float64 `json:"client_cpu_s"`
	ProviderCPU float64 `json:"provider_cpu_s"`
	LabCPU      float64 `json:"lab_cpu_s"`
	PerHost     counts  `json:"per_host"`
}

// measure adds the lab's side to what run reports. The lab is all that works in this process meanwhile.
func (c *cluster) measure(run func() (client, provider time.Duration, err error)) (*timing, error) {
	c.takeCounts()
	start, labStart := time.Now(), ownCPU()
	client, provider, err := run()
	return &timing{
		Wall: seconds(time.Since(start)), LabCPU: seconds(ownCPU() - labStart),
		ClientCPU: seconds(client), ProviderCPU: seconds(provider), PerHost: c.takeCounts(),
	}, err
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
