package fleet

import (
	"context"
	"sync"
	"time"
)

// firstReads counts the hosts whose first read is under way.
type firstReads struct {
	mu    sync.Mutex
	count int
	// over is closed when the count is back at zero.
	over chan struct{}
}

func (r *firstReads) begin() (end func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.count++; r.count == 1 {
		r.over = make(chan struct{})
	}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.count--; r.count == 0 {
			close(r.over)
		}
	}
}

// longestYield keeps a host that does not answer from holding the others up.
const longestYield = 500 * time.Millisecond

// YieldToFirstReads waits until no host is in its first read, ctx ends, or half a second has passed.
// A host's slow query follows its first read, so work that can as well be done during that query should leave the CPU to those reads.
func (f *Fleet) YieldToFirstReads(ctx context.Context) {
	f.firstReads.mu.Lock()
	over := f.firstReads.over
	f.firstReads.mu.Unlock()
	if over == nil {
		return
	}
	select {
	case <-over:
	case <-ctx.Done():
	case <-time.After(longestYield):
	}
}
