// Package chip emulates ConnectX chips well enough for the system's unmodified mstconfig and
// `mstflint q`. A small C library, preloaded into the tools, plays the card's side.
//
// The parameters, their ranges and their side effects are the tools' own. The chip's side was
// worked out from the tools' source, and has not been compared with hardware.
package chip

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed files
var files embed.FS

// Store is a directory that holds the chips of one host. It can be moved, or copied into a guest.
//
//	bin/                         mstconfig, mstflint and mstreg: they run the system's tools with chip.so preloaded
//	boot, enter, link-type       scripts; each says what it does
//	devices/ADDRESS/             vendor, device and config, which the tools look for in sysfs
//	chips/NAME/mailbox           the mailbox, after its semaphore
//	chips/NAME/registers/        the answers that never change, such as the firmware's version
//	chips/NAME/asked/, written/  the last request for each of those, once a test has called Answer
//	chips/NAME/COLUMN/TYPE       a TLV; one that current or next lacks has its default
type Store struct {
	Dir string

	database *database
}

// Missing says what this machine lacks to build a Store, and is nil if it lacks nothing.
func Missing() error {
	for _, program := range []string{"/usr/bin/mstconfig", "/usr/bin/mstflint", "cc", "sqlite3"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("the emulated chip needs the packages mstflint, gcc, libc6-dev and sqlite3: %w", err)
		}
	}
	return nil
}

// NewStore builds a store without chips in dir.
func NewStore(ctx context.Context, dir string) (*Store, error) {
	if err := Missing(); err != nil {
		return nil, err
	}
	database, err := loadDatabase()
	if err != nil {
		return nil, err
	}
	for name, source := range map[string]string{
		"bin/mstconfig": "tool.sh", "bin/mstflint": "tool.sh", "bin/mstreg": "tool.sh",
		"boot": "boot.sh", "enter": "enter.sh", "link-type": "link-type.sh", "chip.c": "chip.c",
	} {
		text, err := files.ReadFile("files/" + source)
		if err := errors.Join(err, writeFile(filepath.Join(dir, name), text, 0o755)); err != nil {
			return nil, err
		}
	}
	compile := exec.CommandContext(ctx, "cc", "-shared", "-fPIC", "-O1", "-Wall", "-o", "chip.so", "chip.c")
	compile.Dir = dir
	return &Store{Dir: dir, database: database}, run(compile)
}

// Boot makes every chip run its Next Boot values, and frees one that is held.
func (s *Store) Boot(ctx context.Context) error {
	return run(exec.CommandContext(ctx, filepath.Join(s.Dir, "boot")))
}

// Command runs in a mount namespace where mstconfig and mstflint find this store's chips, and no real device.
func (s *Store) Command(ctx context.Context, argv ...string) *exec.Cmd {
	return exec.CommandContext(ctx, filepath.Join(s.Dir, "enter"), argv...)
}

// DeviceDir holds the files that a function's directory in sysfs must have. Link to them or mount them: a copy of config would not do.
func (s *Store) DeviceDir(address string) string {
	return filepath.Join(s.Dir, "devices", address)
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(out))
	}
	return nil
}

func writeFile(path string, data []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, mode)
}
