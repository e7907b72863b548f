package lab

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"terraform.local/fabric/connectx/internal/lab/os/shell"
	"terraform.local/fabric/connectx/internal/lab/os/vfs"
	"terraform.local/fabric/connectx/internal/lab/services/scheduling"
)

// Process runs outside any scheduler, until EndProcesses or the end of the boot.
type Process struct {
	Name string `yaml:"name"`
	// Args follow the name in its command line.
	Args []string `yaml:"-"`
	// GPU gives it a compute context.
	GPU bool `yaml:"gpu"`
	// QueuePair is the PCI address of a function on whose RDMA device it has a queue pair.
	QueuePair string `yaml:"queue_pair"`
	// Cgroup is its path. The default is that of a login session.
	Cgroup string `yaml:"cgroup"`
}

// processTable has the processes of one boot that no scheduler started.
type processTable struct {
	mu      sync.Mutex
	running []Process
}

// The first pid of a host's own processes, and that of its schedulers'.
const firstProcess, firstScheduled = 2000, 100_000

func (t *processTable) list() []Process {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.running)
}

// StartProcess starts a process in the present boot.
func (h *Host) StartProcess(process Process) {
	table := &h.kernel.Load().processes
	table.mu.Lock()
	defer table.mu.Unlock()
	table.running = append(table.running, process)
}

// EndProcesses lets the processes of StartProcess and of the host's spec finish.
func (h *Host) EndProcesses() {
	table := &h.kernel.Load().processes
	table.mu.Lock()
	defer table.mu.Unlock()
	table.running = nil
}

func (s HostSpec) checkProcesses(p platform) error {
	for _, process := range s.Processes {
		switch {
		case !hostName.MatchString(process.Name):
			return badSetting("processes", "each need a name of letters, digits, dots, dashes and underscores, not %q", process.Name)
		case process.QueuePair != "" && p.slotAt(process.QueuePair) < 0:
			return badSetting("queue_pair", "names %q, which is not a port of this host", process.QueuePair)
		}
	}
	return nil
}

// processDirs is the part of /proc that has a directory for each process.
func (k *kernel) processDirs() *vfs.Node {
	return vfs.Generated(func() vfs.Entries {
		dirs := vfs.Entries{"1": processDir(scheduling.Process{Name: "systemd", Argv: []string{"/sbin/init"}})}
		for i, process := range k.processes.list() {
			cgroup := cmp.Or(process.Cgroup, "/user.slice/user-1000.slice/session-1.scope")
			dirs[strconv.Itoa(firstProcess+i)] = processDir(scheduling.Process{Name: process.Name, Argv: append([]string{process.Name}, process.Args...), Cgroup: cgroup})
		}
		var scheduled []scheduling.Process
		for _, scheduler := range k.host.fleet.schedulers() {
			scheduled = append(scheduled, scheduler.Processes(k.host.Name())...)
		}
		for i, process := range scheduled {
			dirs[strconv.Itoa(firstScheduled+i)] = processDir(process)
		}
		return dirs
	})
}

func processDir(process scheduling.Process) *vfs.Node {
	return vfs.Dir(vfs.Entries{
		"comm":    vfs.Line(comm(process.Name)),
		"cgroup":  vfs.Line("0::" + cmp.Or(process.Cgroup, "/system.slice")),
		"cmdline": vfs.Attribute(0o444, func() (string, error) { return strings.Join(process.Argv, "\x00") + "\x00", nil }, nil),
	})
}

// comm is as much of a process's name as the kernel keeps.
func comm(name string) string { return name[:min(len(name), 15)] }

func (h *Host) addProcessPrograms(programs map[string]shell.Program) {
	if h.fleet == nil || slices.ContainsFunc(h.platform.devices, func(d pciDevice) bool { return d.class == classGPU }) {
		programs["nvidia-smi"] = h.nvidiaSMI
	}
	programs["rdma"] = func(ctx context.Context, p *shell.Process) int {
		if len(p.Args) > 1 && strings.HasPrefix(p.Args[1], "res") {
			return h.rdmaResource(p)
		}
		return h.networkCommand(ctx, p)
	}
}

// nvidiaSMI models the list of compute processes.
func (h *Host) nvidiaSMI(_ context.Context, p *shell.Process) int {
	const exitNoDriver = 9
	if !slices.Equal(p.Args[1:], []string{"--query-compute-apps=pid,process_name", "--format=csv,noheader"}) {
		return p.Fail(2, "the lab models only --query-compute-apps=pid,process_name --format=csv,noheader")
	}
	if h.spec.GPUs.NoDriver {
		p.Print("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n")
		return exitNoDriver
	}
	var text strings.Builder
	for i, process := range h.kernel.Load().processes.list() {
		if process.GPU {
			fmt.Fprintf(&text, "%d, /usr/bin/%s\n", firstProcess+i, process.Name)
		}
	}
	return p.Print(text.String())
}

// rdmaResource is `rdma resource show qp`. Every device has a queue pair of the kernel's, for management datagrams.
func (h *Host) rdmaResource(p *shell.Process) int {
	if !slices.Equal(p.Args[2:], []string{"show", "qp"}) {
		return p.Fail(1, "of the resources, the lab models only `show qp`")
	}
	var text strings.Builder
	for _, device := range p.Files().Glob("/sys/class/infiniband/*") {
		fmt.Fprintf(&text, "link %s/1 lqpn 1 type GSI state RTS sq-psn 0 comm [ib_core] \n", path.Base(device))
	}
	for i, process := range h.kernel.Load().processes.list() {
		if process.QueuePair == "" {
			continue
		}
		for _, device := range p.Files().Glob("/sys/bus/pci/devices/" + canonical(process.QueuePair) + "/infiniband/*") {
			fmt.Fprintf(&text, "link %s/1 lqpn %d rqpn 300 type RC state RTS rq-psn 0 sq-psn 0 path-mig-state MIGRATED pdn 4 pid %d comm %s \n",
				path.Base(device), 200+i, firstProcess+i, comm(process.Name))
		}
	}
	return p.Print(text.String())
}
