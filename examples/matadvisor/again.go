package main

import (
	"flag"
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/materialization/plan"
)

// repeated lists the flags that a report's commands are given again.
var repeated = strings.Fields(evidenceFlags + "sample project rpu-price cluster-price probe rehearse")

// withheld gives a stand-in for each flag whose value does not belong in a report.
var withheld = map[string]string{"dsn": `"${MATADVISOR_DSN:?}"`, "secret-arn": `"${MATADVISOR_SECRET_ARN:?}"`}

// noted is a flag that notes each value that it is given.
type noted struct {
	flag.Value
	name string
	call *call
}

func (n noted) IsBoolFlag() bool {
	b, ok := n.Value.(interface{ IsBoolFlag() bool })
	return ok && b.IsBoolFlag()
}

func (n noted) Set(value string) error {
	words := "--" + n.name + " " + shellWord(value)
	if standIn, isWithheld := withheld[n.name]; isWithheld {
		words = "--" + n.name + " " + standIn
	} else if n.IsBoolFlag() {
		words = strings.TrimSuffix("--"+n.name+"="+shellWord(value), "=true")
	}
	if slices.Contains(repeated, n.name) {
		n.call.given = append(n.call.given, words)
	}
	return n.Value.Set(value)
}

var plainWord = regexp.MustCompile(`^[\w./][\w./=:-]*$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// again says how to call the command for the same advice.
func (c *call) again() *plan.Command {
	command := &plan.Command{Flags: strings.Join(c.given, " "), Project: shellWord(c.project)}
	switch {
	case c.sample != "":
		command.Project = ""
	case c.project == "":
		command.Project = `"${DBT_PROJECT_DIR:?}"`
		command.Flags = strings.TrimSpace(command.Flags + " --project " + command.Project)
	}
	return command
}
