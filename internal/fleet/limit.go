package fleet

import (
	"context"
	"fmt"
	"sync"
)

// limit is max_unavailable. It closes at the first failure: with a plain
// semaphore, a change that breaks every host would go on to break them all.
type limit struct {
	slots chan struct{}

	once       sync.Once
	closed     chan struct{}
	failedHost string
}

func newLimit(size int) *limit {
	return &limit{slots: make(chan struct{}, max(size, 1)), closed: make(chan struct{})}
}

// run calls work while holding a slot.
func (l *limit) run(ctx context.Context, host string, work func() error) error {
	select {
	case l.slots <- struct{}{}:
		defer func() { <-l.slots }()
	case <-l.closed:
	case <-ctx.Done():
	}
	select {
	case <-l.closed:
		return fmt.Errorf("not started, because the activation of %s failed; this host was not disturbed. "+
			"Repair %[1]s, then apply again", l.failedHost)
	case <-ctx.Done():
		return fmt.Errorf("not started: %w", context.Cause(ctx))
	default:
	}
	return l.watch(host, work())
}

// watch closes the limit if a host's activation ended in an error.
func (l *limit) watch(host string, err error) error {
	if err != nil {
		l.once.Do(func() {
			l.failedHost = host
			close(l.closed)
		})
	}
	return err
}
