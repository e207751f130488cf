// Package history keeps a warehouse's log past Redshift's seven days, in a folder, and is itself a source.
//
// The folder holds plain files that can be copied anywhere: history.json with the format version and
// the periods covered, one gzipped JSON Lines file of statements and one of billing for each UTC day,
// the latest catalog and key counts, and saved reports. Each is replaced whole, by a rename, and
// history.json last, so a collection that is killed leaves a history that the next one completes.
package history

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/matadvisor/matadvisor/internal/limit"
	"github.com/matadvisor/matadvisor/source"
)

// formatVersion changes only with a migration from every earlier one.
const formatVersion = 1

const (
	stateFile     = "history.json"
	catalogFile   = "catalog.json.gz"
	keysFile      = "key_counts.jsonl.gz"
	statementsDir = "statements"
	billingDir    = "billing"
	reportsDir    = "reports"
	workDir       = ".work"
	daySuffix     = ".jsonl.gz"
	maxLine       = 1 << 30
)

// History is a folder of collected evidence. It is safe for concurrent use, by several processes too.
type History struct{ dir string }

// Open names a history. The folder is not touched until it is used, and Collect creates it.
func Open(dir string) *History { return &History{dir} }

func (h *History) path(parts ...string) string {
	return filepath.Join(append([]string{h.dir}, parts...)...)
}

// state is history.json.
type state struct {
	Version   int      `json:"format_version"`
	Warehouse string   `json:"warehouse"`
	Databases []string `json:"databases"`
	// Covered holds the stretches, both ends included, of which every statement was collected.
	Covered []source.Window `json:"covered"`
	// Days counts each day file's statements, so that a file lost in copying is noticed.
	Days map[string]int64 `json:"days"`
	// Unfinished is the start of the oldest statement that was running at the last collection.
	Unfinished time.Time        `json:"unfinished,omitzero"`
	Warnings   []source.Warning `json:"warnings"`
	// Missing names the views of the log that the last collection could not read.
	Missing []string `json:"missing_views,omitempty"`
	// OneUserSince is where the statements start that were collected while the log showed one user alone.
	OneUserSince time.Time `json:"one_user_since,omitzero"`
	// Sizes holds the bytes of each day file when it was last found whole, and Lost the days whose file was not.
	Sizes map[string]int64   `json:"sizes,omitempty"`
	Lost  map[string]lostDay `json:"lost,omitempty"`

	// strays counts the stored statements that are dated long after the rest.
	strays int64
}

func (h *History) state() (*state, error) {
	data, err := os.ReadFile(h.path(stateFile))
	if err != nil {
		return nil, fmt.Errorf("%s is not a history (collect starts one): %w", h.dir, err)
	}
	st := &state{}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil {
		err = json.Unmarshal(data, st)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", h.path(stateFile), err)
	}
	if st.Version != formatVersion {
		return nil, fmt.Errorf("%s has format version %d, and this release reads version %d", h.path(stateFile), st.Version, formatVersion)
	}
	if st.Days == nil {
		st.Days = map[string]int64{}
	}
	return st, nil
}

// lock keeps other writers out until release. The system drops the lock of a process that dies.
func (h *History) lock(ctx context.Context, waiting func()) (release func(), err error) {
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(h.path(".lock"), flock.SetPermissions(0o600))
	isOurs, err := lock.TryLock()
	if err == nil && !isOurs {
		if waiting != nil {
			waiting()
		}
		_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
		if err != nil {
			err = fmt.Errorf("another collector holds it: %w", err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", h.dir, err)
	}
	release = func() {
		_ = os.RemoveAll(h.path(workDir)) // the next writer clears it too
		_ = lock.Unlock()
	}
	if err := errors.Join(os.RemoveAll(h.path(workDir)), os.Mkdir(h.path(workDir), 0o700)); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// replace writes a file aside, and renames it into place once it is on disk. The lock must be held.
func (h *History) replace(name string, write func(io.Writer) error) error {
	f, err := os.CreateTemp(h.path(workDir), "new")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(f)
	if strings.HasSuffix(name, ".gz") {
		z := gzip.NewWriter(buffered)
		err = errors.Join(write(z), z.Close())
	} else {
		err = write(buffered)
	}
	target := h.path(name)
	err = errors.Join(err, buffered.Flush(), f.Sync(), f.Close(), os.MkdirAll(filepath.Dir(target), 0o700))
	if err == nil {
		err = os.Rename(f.Name(), target)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", target, err)
	}
	if dir, err := os.Open(filepath.Dir(target)); err == nil {
		_ = dir.Sync() // Windows cannot sync a folder
		_ = dir.Close()
	}
	return nil
}

func replaceLines[T any](h *History, name string, values ...T) error {
	return h.replace(name, func(w io.Writer) error {
		for _, v := range values {
			if err := json.NewEncoder(w).Encode(v); err != nil {
				return err
			}
		}
		return nil
	})
}

var errStopped = errors.New("the caller stopped")

// lines calls fn for each line of a file. An absent file has none.
func (h *History) lines(ctx context.Context, name string, fn func(line []byte) error) error {
	f, err := os.Open(h.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return ctx.Err()
	} else if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	z, err := gzip.NewReader(f)
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", f.Name(), err)
	}
	// Expansion has no limit here. Masked texts can repeat so much that one could refuse a history which we wrote.
	scanner := bufio.NewScanner(limit.Blanks(z))
	scanner.Buffer(nil, maxLine)
	for number := 1; scanner.Scan() && ctx.Err() == nil; number++ {
		if len(bytes.TrimSpace(scanner.Bytes())) == 0 {
			continue
		}
		if err := fn(scanner.Bytes()); err != nil {
			return fmt.Errorf("%s: line %d: %w", f.Name(), number, err)
		}
	}
	if err := scanner.Err(); err != nil {
		return fmt.Errorf("%s is damaged: %w", f.Name(), err)
	}
	return ctx.Err()
}

func readLines[T any](ctx context.Context, h *History, name string) (values []T, err error) {
	err = h.lines(ctx, name, func(line []byte) error {
		values = append(values, *new(T))
		return json.Unmarshal(line, &values[len(values)-1])
	})
	return values, err
}

func dayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func dayFile(dir, day string) string { return filepath.Join(dir, day+daySuffix) }

// days lists, in order, the days for which a folder has a file.
func (h *History) days(dir, suffix string) (days []string, err error) {
	entries, err := os.ReadDir(h.path(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		day, ok := strings.CutSuffix(entry.Name(), suffix)
		if _, err := time.Parse(time.DateOnly, day); ok && err == nil {
			days = append(days, day)
		}
	}
	return days, nil
}

// SaveReport stores the report of a UTC day, replacing that day's alone. The bytes are opaque to the history.
func (h *History) SaveReport(ctx context.Context, day time.Time, report []byte) error {
	if _, err := h.state(); err != nil {
		return err
	}
	release, err := h.lock(ctx, nil)
	if err != nil {
		return err
	}
	defer release()
	name := filepath.Join(reportsDir, dayOf(day)+".json")
	err = h.replace(name+".gz", func(w io.Writer) error {
		_, err := w.Write(report)
		return err
	})
	if err != nil {
		return err
	}
	return os.RemoveAll(h.path(name))
}

// ReportBefore returns the latest saved report of a day before this one, or nil. A saved report may be plain or compressed.
func (h *History) ReportBefore(day time.Time) ([]byte, error) {
	plain, plainErr := h.days(reportsDir, ".json")
	compressed, err := h.days(reportsDir, ".json.gz")
	days := slices.Sorted(slices.Values(slices.Concat(plain, compressed)))
	i, _ := slices.BinarySearch(days, dayOf(day))
	if i == 0 {
		return nil, errors.Join(plainErr, err)
	}
	name := h.path(reportsDir, days[i-1]+".json")
	if !slices.Contains(compressed, days[i-1]) {
		return os.ReadFile(name)
	}
	data, err := os.ReadFile(name + ".gz")
	if err != nil {
		return nil, err
	}
	z, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(z)
	}
	if err != nil {
		return nil, fmt.Errorf("%s.gz is damaged: %w", name, err)
	}
	return data, nil
}
