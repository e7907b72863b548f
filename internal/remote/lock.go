package remote

import (
	"fmt"
	"time"
)

// ExitLocked is the exit status of a Locked script that never got its lock.
const ExitLocked = 75

// LockWait is how long a Locked script waits for another run to let go.
const LockWait = 2 * time.Minute

// Locked wraps body so that it runs while holding the host's lock of that name.
// Two runs can share a host, so a lock in this process would not do.
func Locked(name, body string) string {
	return fmt.Sprintf("mkdir -p -m 700 /run/connectx && flock -w %d -E %d %s /bin/sh -c %s\n",
		int(LockWait.Seconds()), ExitLocked, Quote("/run/connectx/"+name+".lock"), Quote(Prelude+body))
}
