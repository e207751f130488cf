package live

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStalledCallEndsWithItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stall := func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
		if err := WithDeadline(t.Context(), time.Minute, stall); !errors.Is(err, stalledError{time.Minute}) {
			t.Error(err)
		}
	})
}

func TestACleanUpOutlastsItsContextByTheGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		longer, release := Outlast(ctx, time.Minute)
		defer release()
		cancel()
		start := time.Now()
		<-longer.Done()
		if waited := time.Since(start); waited != time.Minute {
			t.Error(waited)
		}
	})
}
