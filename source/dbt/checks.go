package dbt

import (
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// checkOf returns nil unless a test is one of dbt's own, and fails on any row of a plain column that breaks it.
func (m *manifest) checkOf(test *node) *source.Check {
	kind, arguments := source.CheckKind(test.Test.Name), test.Test.Kwargs
	isOwn := test.Test.Namespace == "" && !m.macros.overrides("test_"+test.Test.Name) && !m.macros.overrides("get_where_subquery")
	failsOnAnyRow := test.strict() && isStandard(test.Config.ErrorIf, "!=0")
	if !isOwn || !failsOnAnyRow || test.Attached == "" || !isOneName(arguments.Column) {
		return nil
	}
	check := &source.Check{
		Kind: kind, Name: test.Name, FQN: test.FQN, Tested: test.Attached, Column: redshiftquirks.FoldName(arguments.Column[0]),
		OnlyWarns: strings.EqualFold(test.Config.Severity, "warn"), Proof: test.Config.Meta.proof(),
	}
	switch kind {
	case source.Unique, source.NotNull:
		return check
	case source.AcceptedValues:
		check.Values = literalsOf(arguments.Values, arguments.Quote != "false")
		if check.Values != nil {
			return check
		}
	case source.Relationships:
		others := slices.DeleteFunc(test.parents(), func(id source.NodeID) bool { return id == test.Attached })
		if len(others) == 1 && isOneName(arguments.Field) {
			check.To, check.Field = others[0], redshiftquirks.FoldName(arguments.Field[0])
			return check
		}
	}
	return nil
}

func isOneName(list names) bool {
	if len(list) != 1 {
		return false
	}
	tokens := sqltext.Lex(list[0])
	return len(tokens) == 1 && tokens[0].IsName()
}

// literalsOf returns nil if Jinja or SQL could read any of some values as more than a constant.
func literalsOf(written json.RawMessage, areQuoted bool) (literals []string) {
	var values []scalar
	if json.Unmarshal(written, &values) != nil {
		return nil
	}
	for _, value := range values {
		text := string(value)
		isWholeNumber := text != "" && strings.Trim(text, "0123456789") == ""
		switch {
		case text == "" || strings.ContainsAny(text, `'\{[(`):
			return nil
		case areQuoted:
			literals = append(literals, "'"+text+"'")
		case isWholeNumber:
			literals = append(literals, text)
		default:
			return nil
		}
	}
	return literals
}

// ownHook is in the get_where_subquery that a patch adds, which changes no test's result.
const ownHook = "cheaper_tests_is_proven()"

// overrides reports whether the project, or a package, has a macro that takes the place of one of dbt's.
func (ms *macros) overrides(name string) bool {
	return slices.ContainsFunc(ms.byName[name], func(id string) bool { return !strings.Contains(ms.byID[id].Code, ownHook) })
}

func (m meta) proof() *source.TestProof {
	var proof source.TestProof
	if json.Unmarshal(m.Proven, &proof) != nil || len(proof.Code) == 0 {
		return nil
	}
	return &proof
}
