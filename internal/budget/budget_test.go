package budget

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

func TestOneTenantsQueueIsNotAnothers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(4, 2, 0)
		served := make(chan string, 20)
		done := make(chan struct{})
		work := func(tenant string, amount int64) {
			go func() {
				hold := b.For(tenant)
				defer hold.Release()
				_ = hold.Need(t.Context(), amount)
				served <- tenant
				<-done
			}()
			synctest.Wait()
		}
		for range 10 {
			work("a", 100)
		}
		work("b", 1)
		work("c", 2)
		work("d", 0)
		done <- struct{}{}
		synctest.Wait()
		if got := <-served + <-served + <-served + <-served; got != "abdc" || len(served) > 0 {
			t.Errorf("served %s, and %d more", got, len(served))
		}
		close(done)
	})
}

func TestHoldThatGivesUpKeepsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(2, 2, 0)
		request, end := context.WithCancel(t.Context())
		_ = b.Until(request, "a", 2)
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if b.For("b").Need(impatient, 1) == nil {
			t.Error("it was given more than there is")
		}
		end()
		if err := b.For("b").Need(t.Context(), 2); err != nil {
			t.Error(err)
		}
	})
}

func TestOnlyALargeFileWaitsForTransit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		Transit = New(10, 10, 4)
		_ = Transit.For("a").Need(t.Context(), 10)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for text, waits := range map[string]bool{"abc": false, "abcdefgh": true} {
			_, err := io.ReadAll(Meter(ctx, "b", iotest.OneByteReader(strings.NewReader(text)), 10))
			if errors.Is(err, context.DeadlineExceeded) != waits {
				t.Errorf("%s: %v", text, err)
			}
		}
	})
}
