// Package emit writes what a patch adds to a dbt project: its macro files, a model's config for the
// sliced materialization, and the filter of dbt's own incremental.
package emit

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/matadvisor/matadvisor/internal/dbtfile"
)

// MacroFile is a file of macros that a patch may add.
type MacroFile struct {
	// Name is the file's, and Holds says what it is for.
	Name, Holds string
	// Defines matches a file that would clash with it.
	Defines *regexp.Regexp

	body string
	// version rises whenever the body changes.
	version int
}

var (
	//go:embed sliced.sql
	slicedBody string
	//go:embed cheaper_tests.sql
	testsBody string
)

// The macro files.
var (
	SlicedMacro = MacroFile{"sliced.sql", "a sliced materialization", regexp.MustCompile(`\{%-?\s*materialization\s+sliced\b`), slicedBody, 2}
	TestsMacro  = MacroFile{"cheaper_tests.sql", "a get_where_subquery", regexp.MustCompile(`\{%-?\s*macro\s+(redshift__)?get_where_subquery\b`), testsBody, 1}
)

// Text returns the file. Its first line lets a later patch tell whether it was edited.
func (m MacroFile) Text() string { return stamped(m.body, m.version) }

func stamped(body string, version int) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(body)))
	return fmt.Sprintf("{# Written by matadvisor: version %d, checksum %x. A patch upgrades this file unless it was edited. #}\n%s", version, sum[:8], body)
}

var macroStamp = regexp.MustCompile(`^\{# Written by matadvisor: version (\d+), `)

// The reasons why a project's own copy of a macro file is left alone.
var (
	ErrEdited = errors.New("it was edited, or matadvisor did not write it")
	ErrNewer  = errors.New("a later matadvisor wrote it")
)

// Upgraded returns what should stand in place of a project's copy of the file. That is the copy itself if it is up to date.
func (m MacroFile) Upgraded(file string) (string, error) {
	text := strings.ReplaceAll(strings.TrimPrefix(file, "\ufeff"), "\r\n", "\n")
	stamp := macroStamp.FindStringSubmatch(text)
	if stamp == nil {
		return "", ErrEdited
	}
	version, _ := strconv.Atoi(stamp[1]) // too many digits fail the checksum
	_, body, _ := strings.Cut(text, "\n")
	switch {
	case stamped(body, version) != text:
		return "", ErrEdited
	case version > m.version:
		return "", ErrNewer
	case strings.TrimSpace(body) == strings.TrimSpace(m.body):
		return file, nil
	}
	return dbtfile.Native(file, m.Text()), nil
}
