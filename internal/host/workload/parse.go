package workload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/base/printable"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// daemons watch or serve GPUs and the fabric. They run on idle hosts too, so they are not work.
var daemons = []string{
	"nvidia-persistenced", "nv-hostengine", "dcgm-exporter", "nv-fabricmanager", "nvidia-imex",
	"opensm", "nvlsm", "ibacm", "srp_daemon", "sharp_am", "sharpd", "doca_spcx_cc",
}

// isDaemon also knows a name that the kernel has cut to 15 characters.
func isDaemon(name string) bool {
	const commLength = 15
	return slices.ContainsFunc(daemons, func(daemon string) bool {
		return name == daemon || len(name) == commLength && strings.HasPrefix(daemon, name)
	})
}

type parser struct {
	Snapshot

	cgroups    string          // lines of /proc/PID/cgroup, each after its file's name
	systemPods map[string]bool // the UIDs of daemon sets' and static pods
}

func parse(result ssh.Result) Snapshot {
	reports := result.Reports()
	if _, ended := reports["end"]; !ended {
		return unknownWork(fmt.Sprintf("the search for work stopped early, with exit status %d: %s", result.ExitCode, printable.LastLine(result.Stderr)))
	}
	s := parser{cgroups: reports["cgroups"].Output, systemPods: map[string]bool{}}
	// With every GPU passed through to a guest, the driver is loaded and has none.
	if strings.TrimSpace(reports["gpu"].Output) == "No devices were found" {
		delete(reports, "gpu")
	}
	for _, source := range []struct {
		report, tool string
		owner        Owner
		add          func(output string) error
	}{
		{"steps", "the list of processes", Slurm, s.addSteps},
		{"jobs", "squeue", Slurm, s.addJobs},
		{"pods", "crictl", Kubernetes, s.addPods},
		{"gpu", "nvidia-smi", User, s.addGPUProcesses},
		{"pairs", "rdma", User, func(output string) error { return s.addQueuePairs(output, reports["devices"].Output) }},
	} {
		report, asked := reports[source.report]
		if !asked {
			continue
		}
		// A tool that fails for one device may still have named the work on the others.
		unreadable := source.add(report.Output)
		if err := cmp.Or(failure(report), unreadable); err != nil {
			s.add(unknown, source.tool+" "+err.Error(), source.owner)
		}
	}
	return s.Snapshot
}

func failure(report ssh.Report) error {
	const killed = 137 // by timeout -k
	switch report.ExitCode {
	case 0:
		return nil
	case ssh.ExitTimedOut, killed:
		return errors.New("did not answer in time")
	case ssh.ExitNotFound:
		return errors.New("is not installed")
	}
	return fmt.Errorf("failed with exit status %d: %s", report.ExitCode, printable.LastLine(report.Output))
}

// eachMatch gives the groups of every line that matches. Any other line with text is an error.
func eachMatch(pattern *regexp.Regexp, output string, use func(groups []string)) (err error) {
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if groups := pattern.FindStringSubmatch(line); groups != nil {
			use(groups)
		} else if line != "" {
			err = fmt.Errorf("printed %q, which was not expected", printable.LastLine(line))
		}
	}
	return err
}

var (
	stepTitle  = regexp.MustCompile(`^slurmstepd: \[(\w+)`)
	jobLine    = regexp.MustCompile(`^\w[\w+]*$`)
	gpuLine    = regexp.MustCompile(`^(\d+), (.+)$`)
	pairLine   = regexp.MustCompile(`^link ([^/ ]+)/.*?(?: pid (\d+)(?: comm (.+))?)?$`)
	deviceLine = regexp.MustCompile(`(?m)^(\S+) .*/([0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])(?:/.*)?$`)
)

func (s *parser) addSteps(output string) error {
	for line := range strings.Lines(output) {
		s.SlurmNode = s.SlurmNode || strings.HasPrefix(line, "slurmd ")
		command, isStep := strings.CutPrefix(strings.TrimSpace(line), "step ")
		switch title := stepTitle.FindStringSubmatch(command); {
		// With cgroup v2, "slurmstepd infinity" holds Slurm's scope open on every node.
		case !isStep, strings.HasSuffix(command, " infinity"):
		case title != nil:
			s.add(job, title[1], Slurm)
		default:
			s.add(job, "one that is starting or ending", Slurm)
		}
	}
	return nil
}

// addJobs skips squeue's own warnings, such as those about old settings in slurm.conf.
func (s *parser) addJobs(output string) error {
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return strings.HasPrefix(line, "squeue: ") })
	return eachMatch(jobLine, strings.Join(lines, "\n"), func(groups []string) { s.add(job, groups[0], Slurm) })
}

// sandbox is a pod as the container runtime knows it, with the pod's labels and annotations but not its owner.
type sandbox struct {
	Metadata            struct{ Name, Namespace, UID string }
	Labels, Annotations map[string]string
}

// isWork is false for the pods that a drain leaves too: those of daemon sets, and static ones.
func (p sandbox) isWork() bool {
	source := p.Annotations["kubernetes.io/config.source"]
	return p.Labels["pod-template-generation"] == "" && source != "file" && source != "http"
}

func (s *parser) addPods(output string) error {
	// Warnings can come before the document and after it.
	_, document, _ := strings.Cut("\n"+output, "\n{")
	var list struct{ Items []sandbox }
	if err := json.NewDecoder(strings.NewReader("{" + document)).Decode(&list); err != nil {
		return fmt.Errorf("did not print a list of pods: %w", err)
	}
	if len(list.Items) == 0 {
		return errors.New("lists no pod although some run; set its runtime-endpoint in /etc/crictl.yaml")
	}
	for _, listed := range list.Items {
		if s.systemPods[listed.Metadata.UID] = !listed.isWork(); listed.isWork() {
			s.add(pod, listed.Metadata.Namespace+"/"+listed.Metadata.Name, Kubernetes)
		}
	}
	return nil
}

func (s *parser) addGPUProcesses(output string) error {
	return eachMatch(gpuLine, output, func(groups []string) {
		if name := path.Base(groups[2]); !isDaemon(name) {
			s.add(gpuProcess, process(name, groups[1]), s.ownerOf(groups[1], User))
		}
	})
}

// addQueuePairs leaves out the kernel's own, which have no pid.
func (s *parser) addQueuePairs(output, devices string) error {
	functions := map[string]*pci.Address{}
	for _, groups := range deviceLine.FindAllStringSubmatch(devices, -1) {
		if address, err := pci.Parse(groups[2]); err == nil {
			functions[groups[1]] = &address
		}
	}
	return eachMatch(pairLine, output, func(groups []string) {
		if device, pid, name := groups[1], groups[2], groups[3]; pid != "" && !isDaemon(name) {
			s.items = append(s.items, item{queuePair, process(name, pid) + " on " + device, s.ownerOf(pid, Machine), functions[device]})
		}
	})
}

var (
	podCgroup     = regexp.MustCompile(`kubepods.*?[-/]pod([0-9a-f_-]{32,})`)
	serviceCgroup = regexp.MustCompile(`:/system\.slice/(?:.*/)?([^/]+)\.service`)
	// launchers are the services whose cgroups can hold what users start.
	launchers = regexp.MustCompile(`^(sshd?|crond?|atd|docker|containerd|run|pbs|lsfd|condor)\b`)
)

// ownerOf goes by a process's cgroup. A system service's gets ifService: its queue pairs may be a storage client's, but its GPU work is a user's.
func (s *parser) ownerOf(pid string, ifService Owner) Owner {
	_, cgroup, _ := strings.Cut(s.cgroups, "/proc/"+pid+"/cgroup:")
	cgroup, _, _ = strings.Cut(cgroup, "\n")
	inPod, service := podCgroup.FindStringSubmatch(cgroup), serviceCgroup.FindStringSubmatch(cgroup)
	switch {
	case inPod != nil && s.systemPods[strings.ReplaceAll(inPod[1], "_", "-")]: // Systemd spells a UID with underscores.
		return Machine
	case inPod != nil:
		return Kubernetes
	case strings.Contains(cgroup, "slurm"):
		return Slurm
	case service != nil && !launchers.MatchString(service[1]):
		return ifService
	}
	return User
}

func process(name, pid string) string { return strings.TrimSpace(name + " (pid " + pid + ")") }
