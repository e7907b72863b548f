package activation

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform.local/fabric/connectx/internal/firmware"
	"terraform.local/fabric/connectx/internal/inventory"
	"terraform.local/fabric/connectx/internal/remote"
)

const bootIDFile = "/proc/sys/kernel/random/boot_id"

// CheckNotSelf refuses to reboot the machine that this process runs on.
func CheckNotSelf(host *inventory.Host) error {
	own, _ := os.ReadFile(bootIDFile) // Absent on other systems, which are never the host.
	if strings.TrimSpace(string(own)) == host.BootID {
		return errors.New("this is the machine that Terraform runs on, and rebooting it would lose the run's state; apply from another machine")
	}
	return nil
}

// rebootScript ends only the boot that was observed, and holds every chip's lock so that no write is cut short.
func rebootScript(seen *inventory.Host) string {
	var locks []string
	for _, chip := range seen.Chips {
		locks = append(locks, firmware.LockName(chip))
	}
	return remote.LockedAll(locks, fmt.Sprintf(`[ "$(cat %s)" = %s ] || exit 0
if command -v systemctl >/dev/null 2>&1; then systemctl reboot; else shutdown -r now; fi
`, bootIDFile, remote.Quote(seen.BootID)))
}

// reboot sends the command once, and then only watches: a lost reply may mean that it worked.
func reboot(ctx context.Context, host Host, seen *inventory.Host) error {
	tflog.Info(ctx, "Rebooting", map[string]any{"boot_id": seen.BootID})
	result, err := host.Run(ctx, remote.Script{Name: "reboot", Body: rebootScript(seen), Timeout: remote.LockWait + time.Minute, Writes: true})
	const killedBySignal = 128
	switch {
	case errors.Is(err, remote.ErrInterrupted), err == nil && result.ExitCode > killedBySignal:
	case err != nil:
		return err
	case result.ExitCode == remote.ExitLocked:
		return fmt.Errorf("another run has held a chip's lock for %s, so the host was not rebooted", remote.LockWait)
	case result.ExitCode != 0:
		return fmt.Errorf("the host refused to reboot: %w", result.Err())
	}

	err = poll(ctx, func() (final bool, err error) {
		host.Disconnect()
		result, err := host.Run(ctx, remote.Script{Name: "read the boot id", Body: "cat " + bootIDFile, Timeout: 30 * time.Second})
		if err != nil {
			// sshd can answer before logins are allowed, so only a wrong key is final.
			return errors.Is(err, remote.ErrHostKey), err
		}
		bootID, err := inventory.ParseBootID(result.Stdout)
		if bootID == seen.BootID {
			err = errors.New("it still has its old boot id, so it has not gone down")
		}
		return false, err
	})
	if errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("stopped waiting while the host reboots (%w); apply again once it is up, which will not reboot it for these targets", ctx.Err())
	}
	if err != nil {
		return fmt.Errorf("the host was told to reboot and has not come back: %w", err)
	}
	return nil
}
