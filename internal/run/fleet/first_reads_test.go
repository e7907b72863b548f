package fleet

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestYieldingEndsWithTheLastFirstReadOrItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f Fleet
		expect := func(ctx context.Context, what string, want time.Duration) {
			t.Helper()
			start := time.Now()
			if f.YieldToFirstReads(ctx); time.Since(start) != want {
				t.Errorf("%s: waited %s, want %s", what, time.Since(start), want)
			}
		}
		expect(t.Context(), "before any read", 0)
		time.AfterFunc(10*time.Millisecond, f.firstReads.begin())
		time.AfterFunc(30*time.Millisecond, f.firstReads.begin())
		expect(t.Context(), "two reads", 30*time.Millisecond)
		expect(t.Context(), "after those", 0)

		defer f.firstReads.begin()()
		expect(t.Context(), "a host that hangs", longestYield)
		queried, cancel := context.WithCancel(t.Context())
		cancel()
		expect(queried, "a query that has ended", 0)
	})
}
