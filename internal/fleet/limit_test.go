package fleet

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

func TestTheLimitFillsItsSlotsAndClosesAtAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimit(2)
		started, outcomes, results := make(chan string, 5), make(chan error), make(chan error, 5)
		var hosts sync.WaitGroup
		for _, host := range []string{"a", "b", "c", "d", "e"} {
			hosts.Go(func() {
				results <- l.run(t.Context(), host, func() error {
					started <- host
					return <-outcomes
				})
			})
		}
		for i, outcome := range []error{nil, errors.New("stuck"), nil} {
			synctest.Wait()
			if want := []int{2, 3, 3}[i]; len(started) != want {
				t.Fatalf("%d hosts had started after %d had ended, want %d", len(started), i, want)
			}
			outcomes <- outcome
		}
		hosts.Wait()
		close(results)
		spared := 0
		for err := range results {
			if err != nil && strings.Contains(err.Error(), "not started, because the activation of") {
				spared++
			}
		}
		if spared != 2 {
			t.Errorf("%d hosts were spared, want 2", spared)
		}
	})
}

func TestAnInterruptedRunStartsNoHost(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := newLimit(1).run(ctx, "a", func() error {
		t.Error("the host was started")
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
