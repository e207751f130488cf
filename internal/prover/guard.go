package prover

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/jinja"
)

var oddInFileName = regexp.MustCompile(`\W+`)

// keyGuard checks a key that the user has declared, and that no test of the project checks.
func (t *Table) keyGuard(s incremental.Spec) incremental.Guard {
	var names []string
	for _, name := range s.Key {
		names = append(names, emit.Name(name))
	}
	list, config := strings.Join(names, ", "), "severity='warn'"
	if t.Node.Group != "" { // only a test of its group may read a private model
		config += ", group=" + jinja.Quote(t.Node.Group)
	}
	query := fmt.Sprintf("select %s from %s\nwhere %s >= (select getdate()) - interval '%d days'\ngroup by %[1]s\nhaving count(*) > 1 or %[5]s is null",
		list, emit.Ref(&t.Node), emit.Name(s.Filter), max(s.OverlapDays, 1), strings.Join(names, " is null or "))
	return incremental.Guard{
		Name: oddInFileName.ReplaceAllString("guard_"+t.Node.Selector()+"_key", "_"), Tested: t.Node.ID,
		Code: "{{ config(" + config + ") }}\n-- Incremental runs are exact only while the key is unique and never NULL.\n" + query + "\n",
	}
}
