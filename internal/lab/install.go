package lab

import (
	"context"
	"errors"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/lab/nic/nvconfig"
	"terraform.local/fabric/connectx/internal/lab/os/coreutils"
	"terraform.local/fabric/connectx/internal/lab/os/networkmanager"
	"terraform.local/fabric/connectx/internal/lab/os/shell"
	"terraform.local/fabric/connectx/internal/lab/os/systemd"
	"terraform.local/fabric/connectx/internal/lab/os/vfs"
)

const kernelRelease = "6.8.0-lab"

// adminPrograms are in /usr/sbin, which only root has on PATH.
var adminPrograms = []string{"dcb", "ethtool", "modprobe", "reboot", "poweroff", "shutdown", "lldpctl"}

func (h *Host) programs() map[string]shell.Program {
	units := func(command func(*systemd.Manager, context.Context, *shell.Process) int) shell.Program {
		return func(ctx context.Context, p *shell.Process) int { return command(h.kernel.Load().units, ctx, p) }
	}
	programs := coreutils.Programs()
	programs["systemctl"] = units((*systemd.Manager).Systemctl)
	programs["systemd-run"] = units((*systemd.Manager).Run)
	programs["reboot"] = units((*systemd.Manager).Reboot)
	programs["poweroff"], programs["shutdown"] = units((*systemd.Manager).Poweroff), units((*systemd.Manager).Shutdown)
	programs["lldpctl"] = h.lldpctl
	h.addSchedulerPrograms(programs)
	programs["udevadm"] = systemd.Udevadm
	programs["id"], programs["uname"], programs["modprobe"] = id, h.uname, h.modprobe
	programs["ip"], programs["dcb"] = h.networkCommand, h.networkCommand
	programs["ethtool"], programs["setpci"] = h.networkCommand, h.setpci
	h.addProcessPrograms(programs)
	if h.spec.NetworkManager == ManagerNetworkManager {
		programs["nmcli"] = h.nmcli
	}
	if h.spec.Driver == driverOFED {
		programs["mlnx_qos"] = h.networkCommand
	}
	h.addFactPrograms(programs)
	h.addTrafficPrograms(programs)
	if h.spec.Sudo != SudoAbsent {
		programs["sudo"] = h.sudo
	}
	if h.spec.Tool != toolNone {
		for _, name := range nvconfig.Programs(h.spec.Tool) {
			programs[name] = h.firmwareTool
		}
		programs[linkTools[h.spec.Tool]] = h.linkTool
	}
	programs["lab-image"], programs["lab-repair"] = labImage, h.labRepair
	return programs
}

// install makes the host's disk.
func (h *Host) install() error {
	disk, programs := vfs.New(), map[string]shell.Program{}
	h.console = &shell.System{FS: disk, Programs: programs}
	h.system = &shell.System{FS: disk, Programs: programs, Hooks: fileHooks{h}, Around: h.supervise}

	root := disk.AsRoot()
	var errs []error
	for _, dir := range []string{
		"/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin", "/var/lib", "/var/tmp", "/home", "/run", "/tmp",
		"/etc/systemd/system/multi-user.target.wants", "/etc/udev/rules.d",
	} {
		errs = append(errs, root.MkdirAll(dir, 0o755))
	}
	if h.spec.NetworkManager == ManagerNetworkManager {
		errs = append(errs, root.MkdirAll(networkmanager.ProfileDirectory, 0o755), root.MkdirAll("/etc/NetworkManager/conf.d", 0o755))
	}
	user := root
	user.User = userID
	errs = append(errs,
		root.Mkdir("/root", 0o700), root.Chmod("/tmp", 0o777), root.Chmod("/var/tmp", 0o777),
		root.Chmod("/home", 0o777), user.Mkdir("/home/"+User, 0o755), root.Chmod("/home", 0o755),
		root.Symlink("usr/bin", "/bin"), root.Symlink("usr/sbin", "/sbin"),
		root.WriteFile("/etc/hostname", h.Name()+"\n", 0o644),
	)
	for name, program := range h.programs() {
		dir := "/usr/bin/"
		if slices.Contains(adminPrograms, name) {
			dir = "/usr/sbin/"
		}
		if !slices.Contains(h.spec.Without, name) {
			errs = append(errs, h.system.Install(dir+name, program))
		}
	}
	return errors.Join(append(errs, h.installSpectrumXDaemon())...)
}

// mountVolatile replaces the file systems that a reboot does not keep.
func (h *Host) mountVolatile(k *kernel) error {
	disk := h.system.FS
	root := disk.AsRoot()
	var errs []error
	for _, entry := range append(root.Glob("/run/*"), root.Glob("/tmp/*")...) {
		errs = append(errs, root.RemoveAll(entry))
	}
	proc := vfs.Entries{}
	proc.Put("sys/kernel/random/boot_id", vfs.Line(k.bootID))
	proc.Put("sys/net/ipv4/conf", mounted(k.net.IPv4Conf(), false))
	proc.Put("net/vlan", mounted(k.net.VLANConfig(), false))
	proc.Put("cpuinfo", vfs.Line(h.cpuInfo()))
	proc.Put("cmdline", vfs.Line("BOOT_IMAGE=/vmlinuz ro "+h.spec.KernelOptions))
	proc.Put("sys/kernel/hostname", vfs.Line(h.Name()))
	proc.Put("sys/kernel/osrelease", vfs.Line(kernelRelease))
	errs = append(errs,
		root.MkdirAll("/run/systemd/system", 0o755),
		disk.Mount("/proc", vfs.Union(vfs.Dir(proc), k.processDirs())),
		disk.Mount("/sys", vfs.Generated(func() vfs.Entries { return *k.sysfs.Load() })),
	)
	if h.spec.Fwctl {
		errs = append(errs, disk.Mount("/dev/fwctl", vfs.Generated(k.fwctlNodes)))
	}
	return errors.Join(errs...)
}

// cpuInfo has only what tells a guest from a physical machine.
func (h *Host) cpuInfo() string {
	text := "processor\t: 0\nflags\t\t: fpu sse2"
	if h.spec.VirtualMachine {
		text += " hypervisor"
	}
	return text + "\n"
}

func (h *Host) networkCommand(_ context.Context, p *shell.Process) int {
	command := h.Network().Commands()[p.Name()]
	if command == nil {
		return p.Fail(shell.ExitNotFound, "not found")
	}
	return command(p.Args[1:], p.User == vfs.Root, p.Stdout, p.Stderr)
}

func id(_ context.Context, p *shell.Process) int {
	flags := p.Flags()
	user, named := flags.Switch("u", "user"), flags.Switch("n", "name")
	operands, ok := flags.Operands(0)
	name, number := "root", "0"
	if p.User != vfs.Root {
		name, number = User, "1000"
	}
	switch {
	case !ok:
		return 1
	case len(operands) > 0:
		return p.Fail(1, "other users are not modelled by the lab")
	case *user && *named:
		return p.Print(name + "\n")
	case *user:
		return p.Print(number + "\n")
	}
	identity := number + "(" + name + ")"
	return p.Print("uid=" + identity + " gid=" + identity + " groups=" + identity + "\n")
}

func (h *Host) uname(_ context.Context, p *shell.Process) int {
	flags := p.Flags()
	wanted := []*bool{
		flags.Switch("s", "kernel-name"), flags.Switch("n", "nodename"), flags.Switch("r", "kernel-release"), flags.Switch("m", "machine"),
	}
	if _, ok := flags.Operands(0); !ok {
		return 1
	}
	*wanted[0] = *wanted[0] || flags.NFlag() == 0
	var words []string
	for i, word := range []string{"Linux", h.Name(), kernelRelease, "x86_64"} {
		if *wanted[i] {
			words = append(words, word)
		}
	}
	return p.Print(strings.Join(words, " ") + "\n")
}

func (h *Host) modprobe(_ context.Context, p *shell.Process) int {
	flags := p.Flags()
	quiet := flags.Switch("q", "quiet")
	operands, ok := flags.Operands(1)
	if !ok {
		return 1
	}
	switch module := strings.ReplaceAll(operands[0], "-", "_"); {
	case slices.Contains([]string{"mlx5_core", "mlx5_ib", "ib_core", "ib_ipoib", "ib_uverbs", "configfs", "8021q", "bonding", "rdma_rxe"}, module):
		return 0 // loaded at boot, or by the kernel when it is needed
	case module != "rdma_cm" && module != "rdma_ucm":
		if *quiet {
			return 1
		}
		return p.Fail(1, "FATAL: Module %s not found in directory /lib/modules/%s", module, kernelRelease)
	case p.User != vfs.Root && !h.Network().RDMACMLoaded():
		return p.Fail(1, "ERROR: could not insert '%s': Operation not permitted", module)
	}
	h.Network().LoadRDMACM()
	return 0
}
