package fleet

import (
	"context"
	"sync"
)

// first keeps the outcome of a read for the whole run. It keeps a failure too,
// so that a dead host costs one timeout and not one for each of its resources.
type first[T any] struct {
	mu    sync.Mutex
	done  bool
	value T
	err   error
}

func (f *first[T]) get(ctx context.Context, read func() (T, error)) (T, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.done {
		f.value, f.err = read()
		f.done = ctx.Err() == nil
	}
	return f.value, f.err
}
