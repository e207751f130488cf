// Package browsertest drives Chromium for tests, over the pipe of its DevTools protocol.
package browsertest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// Browser is a headless Chromium with one tab. Any error, in it or in a page's script, fails the test.
type Browser struct {
	t        testing.TB
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
}

// Params is the arguments of a command, as the protocol names them.
type Params map[string]any

// Start skips the test if Chromium is not installed, except in CI.
func Start(t testing.TB) *Browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("Chromium is not installed: apt-get install chromium")
	}
	theirCommands, commands, commandsErr := os.Pipe()
	replies, theirReplies, repliesErr := os.Pipe()
	profile, profileErr := os.MkdirTemp("", "chromium") // not TempDir: the browser's helpers may still be writing when the test ends
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--hide-scrollbars", "--remote-debugging-pipe", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	chromium := exec.CommandContext(t.Context(), program, args...)
	chromium.ExtraFiles = []*os.File{theirCommands, theirReplies}
	if err := errors.Join(err, commandsErr, repliesErr, profileErr, chromium.Start(), theirCommands.Close(), theirReplies.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(chromium.Wait(), commands.Close(), replies.Close(), os.RemoveAll(profile)) }) // it is killed
	b := &Browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	tab := Ask[struct{ TargetID string }](b, "Target.createTarget", Params{"url": "about:blank"})
	b.session = Ask[struct{ SessionID string }](b, "Target.attachToTarget", Params{"targetId": tab.TargetID, "flatten": true}).SessionID
	b.Do("Page.enable", nil)
	b.Do("Runtime.enable", nil)
	b.Do("Emulation.setFocusEmulationEnabled", Params{"enabled": true})
	return b
}

// In returns the browser for a subtest, which must not run beside another.
func (b *Browser) In(t testing.TB) *Browser {
	outer := b.t
	t.Cleanup(func() { b.t = outer })
	b.t = t
	return b
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func (b *Browser) send(method string, params Params) {
	b.t.Helper()
	b.lastID++
	data, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  Params `json:"params,omitempty"`
	}{b.lastID, b.session, method, params})
	if err == nil {
		_, err = b.commands.Write(append(data, 0))
	}
	if err != nil {
		b.t.Fatal(method, ": ", err)
	}
}

func (b *Browser) await(isWanted func(message) bool) message {
	b.t.Helper()
	for {
		var m message
		data, err := b.replies.ReadBytes(0)
		if err == nil {
			err = json.Unmarshal(data[:len(data)-1], &m)
		}
		switch {
		case err != nil:
			b.t.Fatal(err)
		case m.Error != nil || m.Method == "Runtime.exceptionThrown":
			b.t.Fatalf("%s%s", m.Error, m.Params)
		case isWanted(m):
			return m
		}
	}
}

// Ask sends a command, and returns its result.
func Ask[T any](b *Browser, method string, params Params) (result T) {
	b.t.Helper()
	b.send(method, params)
	reply := b.await(func(m message) bool { return m.ID == b.lastID })
	if err := json.Unmarshal(reply.Result, &result); err != nil {
		b.t.Fatal(method, ": ", err)
	}
	return result
}

// Do sends a command.
func (b *Browser) Do(method string, params Params) {
	b.t.Helper()
	Ask[struct{}](b, method, params)
}

// Eval returns the value of an expression, or of the promise that it gives.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	reply := Ask[struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}](b, "Runtime.evaluate", Params{"expression": expression, "returnByValue": true, "awaitPromise": true, "userGesture": true})
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

func (b *Browser) load(method string, params Params) {
	b.t.Helper()
	b.send(method, params)
	b.await(func(m message) bool { return m.Method == "Page.loadEventFired" })
}

// Open loads a file afresh. The name may end in a fragment.
func (b *Browser) Open(file string) {
	b.t.Helper()
	b.load("Page.navigate", Params{"url": "about:blank"})
	b.load("Page.navigate", Params{"url": "file://" + file})
}

// Reload loads the page again.
func (b *Browser) Reload() {
	b.t.Helper()
	b.load("Page.reload", nil)
}

// Resize sets the size of the window, in CSS pixels.
func (b *Browser) Resize(width, height int) {
	b.t.Helper()
	b.Do("Emulation.setDeviceMetricsOverride", Params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

var (
	keyCodes      = map[string]int{"Tab": 9, "Enter": 13}
	namedKeyTexts = map[string]string{"Tab": "", "Enter": "\r"}
)

// Press presses Tab, Enter, or the key of one character.
func (b *Browser) Press(key string) {
	b.t.Helper()
	text, isNamed := namedKeyTexts[key]
	if !isNamed {
		text = key
	}
	b.Do("Input.dispatchKeyEvent", Params{"type": "keyDown", "key": key, "text": text, "windowsVirtualKeyCode": keyCodes[key]})
	b.Do("Input.dispatchKeyEvent", Params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": keyCodes[key]})
}

// Until waits for a condition in the page. It gives up only long after any machine would be done.
func (b *Browser) Until(condition string) {
	b.t.Helper()
	const poll = `(async () => {
		const holds = () => Boolean(%s);
		const pause = () => new Promise(wake => setTimeout(wake, 10));
		for (let tries = 0; tries < 3000; tries++) {
			if (holds()) return true;
			await pause();
		}
		return holds();
	})()`
	if !Eval[bool](b, fmt.Sprintf(poll, condition)) {
		b.t.Fatalf("never true: %s", condition)
	}
}
