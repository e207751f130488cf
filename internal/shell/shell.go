// Package shell writes text for the commands that a report suggests. It imports no other package of this module.
package shell

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w.]+$`)

// Word quotes a name for a POSIX shell, if it needs that.
func Word(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
