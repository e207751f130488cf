package main

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/matadvisor/matadvisor/source"
)

// bar shows progress on a terminal, and nothing elsewhere.
type bar struct {
	mu    sync.Mutex
	out   io.Writer
	stage string
	shown *progressbar.ProgressBar
}

func newBar(w io.Writer) *bar {
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		return &bar{out: w}
	}
	return &bar{}
}

func (b *bar) show(p source.Progress) {
	if b.out == nil || p.Total == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stage != p.Stage {
		b.clear()
		b.stage, b.shown = p.Stage, progressbar.NewOptions64(p.Total, progressbar.OptionSetWriter(b.out),
			progressbar.OptionSetDescription(p.Stage), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	_ = b.shown.Set64(min(p.Done, b.shown.GetMax64())) // a bar that cannot be drawn is no reason to stop
}

func (b *bar) clear() {
	if b.shown != nil {
		_ = b.shown.Finish()
		b.stage, b.shown = "", nil
	}
}
