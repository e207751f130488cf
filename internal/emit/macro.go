// Package emit writes what a patch adds to a dbt project: the sliced materialization, a model's config for
// it, and the filter of dbt's own incremental.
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

//go:embed sliced.sql
var macroBody string

// macroVersion rises whenever sliced.sql changes.
const macroVersion = 1

// MacroName is the name of the macro's file.
const MacroName = "sliced.sql"

// Macro returns the file of the sliced materialization. Its first line lets a later patch tell whether it was edited.
func Macro() string { return stamped(macroBody, macroVersion) }

func stamped(body string, version int) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(body)))
	return fmt.Sprintf("{# Written by matadvisor: version %d, checksum %x. A patch upgrades this file unless it was edited. #}\n%s", version, sum[:8], body)
}

var (
	macroStamp = regexp.MustCompile(`^\{# Written by matadvisor: version (\d+), `)
	// DefinesMacro matches a file that holds a materialization of our name.
	DefinesMacro = regexp.MustCompile(`\{%-?\s*materialization\s+sliced\b`)
)

// The reasons why a project's own copy of the macro is left alone.
var (
	ErrEdited = errors.New("it was edited, or matadvisor did not write it")
	ErrNewer  = errors.New("a later matadvisor wrote it")
)

// Upgraded returns what should stand in place of a project's copy of the macro. That is the copy itself if it is up to date.
func Upgraded(file string) (string, error) {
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
	case version > macroVersion:
		return "", ErrNewer
	case strings.TrimSpace(body) == strings.TrimSpace(macroBody):
		return file, nil
	}
	return dbtfile.Native(file, Macro()), nil
}
