package nvconfig

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Tool is one installed program of MFT or mstflint.
type Tool struct {
	Program string // one of Programs
	Version string // such as "4.21", "4.26.0" or "4.30.1-113"
}

// Env is the host that a tool runs on.
type Env struct {
	// Open resolves a -d argument to a chip and the number of the PCI function,
	// or fails with ErrNoDevice, ErrDeviceName, ErrNotRoot or ErrLockdown.
	Open func(device string) (chip *Chip, function int, err error)
	// Devices lists what a command without -d acts on. It may be nil.
	Devices func() []string
	// Delay lets the host spend the time that an operation takes. No lock is
	// held meanwhile. An error kills the command. It may be nil.
	Delay func(Operation) error

	// Registers gives those of the function that Open has found. It may be nil.
	Registers func() *Registers

	// The rest is for flint and mlxfwreset, and may be zero.

	// ReadFile gives an image, or an error in the C library's words.
	ReadFile func(name string) (string, error)
	// BurnInterrupted is told of a tool that died in the middle of a burn.
	BurnInterrupted              func()
	Machine                      Machine
	Unprivileged, VirtualMachine bool
}

// Operation is a piece of work that takes time on a real card.
type Operation int

// The operations. mlxconfig's reset is a Set, and Reset is a firmware reset of level 3.
const (
	NamedQuery Operation = iota
	FullQuery
	Set
	Burn
	Reset
)

// The reasons for which Env.Open fails.
var (
	ErrNoDevice   = errors.New("no such device")
	ErrDeviceName = errors.New("not the name of a device")
	ErrNotRoot    = errors.New("not root")
	ErrLockdown   = errors.New("kernel lockdown")
)

const (
	exitOK       = 0
	exitFailure  = 1
	exitDeclined = 2
	exitError    = 3
	exitNotFound = 127
	exitKilled   = 137
)

var (
	errDeclined = refusal("Aborted by user.")
	errHeld     = errors.New("held by another tool")
	errKilled   = errors.New("killed")
	errReported = errors.New("already printed")
)

// release is a tool's version. All of them are 4.x.
type release struct {
	minor, patch int
	build        string
	mft          bool
}

// newest reads the names and values that reach a chip without a tool.
var newest = release{minor: 36}

var versionText = regexp.MustCompile(`^4\.(\d{1,2})(?:\.(\d{1,2}))?(-\d+)?$`)

// Programs lists what is installed together with mlxconfig, or else with mstconfig.
func Programs(config string) []string {
	if config == "mlxconfig" {
		return []string{"mlxconfig", "mlxprivhost", "flint", "mlxfwreset", "mlxreg"}
	}
	return []string{"mstconfig", "mstprivhost", "mstflint", "mstfwreset", "mstreg"}
}

func (t Tool) release() (release, error) {
	if all := slices.Concat(Programs("mlxconfig"), Programs("mstconfig")); !slices.Contains(all, t.Program) {
		return release{}, fmt.Errorf("the program %q is not one of %s", t.Program, strings.Join(all, ", "))
	}
	match := versionText.FindStringSubmatch(t.Version)
	if match == nil {
		return release{}, fmt.Errorf("the version %q of %s is not of the form 4.26 or 4.30.1-113", t.Version, t.Program)
	}
	r := release{build: match[3], mft: !strings.HasPrefix(t.Program, "mst")}
	r.minor, _ = strconv.Atoi(match[1])
	r.patch, _ = strconv.Atoi("0" + match[2])
	return r, nil
}

// Validate says why Run could not simulate the tool, if so.
func (t Tool) Validate() error {
	_, err := t.release()
	return err
}

// Release is the package and its version, as a valid tool prints them.
func (t Tool) Release() string {
	r, _ := t.release()
	return r.String()
}

func (r release) String() string {
	if !r.mft {
		return fmt.Sprintf("mstflint 4.%d.%d", r.minor, r.patch)
	}
	if r.build == "" {
		r.build = "-1"
	}
	return fmt.Sprintf("mft 4.%d.%d%s", r.minor, r.patch, r.build)
}

// prefix starts the names of the release's programs.
func (r release) prefix() string {
	if r.mft {
		return "mlx"
	}
	return "mst"
}

// knows reports whether the release's database has p.
func (r release) knows(p *param) bool {
	return r.minor >= p.since && (r.mft || p.lastOpen == 0 || r.minor <= p.lastOpen)
}

// command is one run of a tool.
type command struct {
	options
	program        string
	release        release
	stdin          io.Reader
	stdout, stderr io.Writer
	env            Env
}

// Run runs the tool with the arguments that follow its name, and returns the
// exit code. What the real tool has and the lab lacks fails, and says so.
func (t Tool) Run(args []string, stdin io.Reader, stdout, stderr io.Writer, env Env) int {
	r, err := t.release()
	if err != nil {
		fmt.Fprintln(stderr, err)
		return exitNotFound
	}
	c := &command{program: t.Program, release: r, stdin: stdin, stdout: stdout, stderr: stderr, env: env}
	switch {
	case strings.HasSuffix(t.Program, "privhost"):
		return c.privhost(args)
	case strings.HasSuffix(t.Program, "flint"):
		return c.flint(args)
	case strings.HasSuffix(t.Program, "fwreset"):
		return c.fwreset(args)
	case strings.HasSuffix(t.Program, "reg"):
		return c.reg(args)
	}
	if c.options, err = parseOptions(t.Program, r, args); err != nil {
		c.report(err)
		c.help()
		return exitError
	}
	err = c.run()
	c.report(err)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errDeclined):
		return exitDeclined
	case errors.Is(err, errKilled):
		return exitKilled
	default:
		return exitError
	}
}

func (c *command) run() error {
	if c.unsimulated != "" {
		return fmt.Errorf("the lab does not simulate %s", c.unsimulated)
	}
	switch c.verb {
	case verbVersion:
		c.printf("%s, %s, Git SHA Hash: N/A\n", c.program, c.release)
	case verbHelp:
		c.help()
	case verbQuery:
		return c.query()
	case verbSet:
		return c.set()
	case verbReset:
		return c.reset()
	case verbBackup:
		return c.backup()
	}
	return nil
}

func (c *command) printf(format string, args ...any) { fmt.Fprintf(c.stdout, format, args...) }

// report prints an error where the real tool does: on stdout.
func (c *command) report(err error) {
	if err != nil && !errors.Is(err, errKilled) && !errors.Is(err, errReported) {
		c.printf("-E- %s\n", err)
	}
}

// failure reports an error of flint or mlxfwreset, and gives the exit code.
func (c *command) failure(err error) int {
	c.report(err)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errKilled):
		return exitKilled
	}
	return exitFailure
}

// say prints, and kills the command if nobody is left to read.
func (c *command) say(text string) error {
	if _, err := io.WriteString(c.stdout, text); errors.Is(err, syscall.EPIPE) {
		return errKilled
	}
	return nil
}

func (c *command) confirm(question string) error {
	c.printf("\n %s (y/n) [n] : ", question)
	return c.answer()
}

func (c *command) answer() error {
	if c.yes {
		c.printf("y\n")
		return nil
	}
	if c.stdin == nil {
		return errDeclined
	}
	answer, _ := bufio.NewReader(oneByte{c.stdin}).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSuffix(answer, "\n")); answer != "y" && answer != "yes" {
		return errDeclined
	}
	return nil
}

// oneByte keeps a read of one line from taking the input that follows it.
type oneByte struct{ io.Reader }

func (r oneByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }

func (c *command) delay(op Operation) error {
	if c.env.Delay != nil && c.env.Delay(op) != nil {
		return errKilled
	}
	return nil
}

// devices is the -d argument or, without one, every device of the host.
func (c *command) devices() ([]string, error) {
	if c.device != "" {
		return []string{c.device}, nil
	}
	if c.env.Devices != nil {
		if all := c.env.Devices(); len(all) > 0 {
			return all, nil
		}
	}
	if c.release.mft {
		return nil, refusal("No devices found, mst might be stopped. You may need to run 'mst start' to load MST modules. ")
	}
	return nil, refusal("No devices found.")
}

// device is a chip as one tool sees it through one PCI function.
type device struct {
	*Chip
	name     string
	function int
	release  release
}

func (c *command) open(name string) (device, error) {
	d, err := c.tryOpen(name)
	if c.release.minor >= 36 && c.verb != verbSet {
		c.report(err) // 4.36 prints it here, and again on the way out
	}
	return d, err
}

// openChip opens the -d argument for a tool that needs no NV access.
func (c *command) openChip() (*Chip, error) {
	if c.env.Open == nil {
		return nil, ErrNoDevice
	}
	chip, _, err := c.env.Open(c.device)
	if err != nil {
		return nil, err
	}
	chip.mu.Lock()
	defer chip.mu.Unlock()
	if spend(&chip.faults.FailedOpens) {
		return nil, ErrNoDevice
	}
	if spend(&chip.faults.HeldOpens) {
		return nil, errHeld
	}
	return chip, nil
}

func (c *command) tryOpen(name string) (device, error) {
	const failed = refusal("Failed to open the device")
	if c.env.Open == nil {
		return device{}, failed
	}
	chip, function, err := c.env.Open(name)
	switch {
	case errors.Is(err, ErrLockdown) && c.release.minor >= 33:
		return device{}, refusal("Failed to identify the device")
	case errors.Is(err, ErrLockdown):
		fmt.Fprintln(c.stderr, "write counter to semaphore: Permission denied")
	case errors.Is(err, ErrDeviceName):
		fmt.Fprintf(c.stderr, "Unable to parse device name %s\n", name)
	}
	if err != nil {
		return device{}, failed
	}
	chip.mu.Lock()
	defer chip.mu.Unlock()
	if spend(&chip.faults.FailedOpens) {
		return device{}, failed
	}
	if chip.faults.NoNVAccess || spend(&chip.faults.HeldOpens) {
		return device{}, refusal("Error when trying to check if NV access registers are supported")
	}
	return device{chip, name, function, c.release}, nil
}
