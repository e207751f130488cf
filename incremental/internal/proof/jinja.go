package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/source"
)

// jinjaCodes holds the names that make Jinja write other SQL at another run, by any part of a dotted name.
var jinjaCodes = map[string]source.Code{
	"run_started_at": "jinja_clock", "invocation_id": "jinja_clock", "datetime": "jinja_clock",
	"py_current_timestring": "jinja_clock", "thread_id": "jinja_clock", "random": "jinja_clock",

	"run_query": "jinja_query", "statement": "jinja_query", "load_result": "jinja_query", "adapter.execute": "jinja_query",
	"get_single_value": "jinja_query", "get_query_results_as_dict": "jinja_query",
	"get_relation": "jinja_query", "load_relation": "jinja_query", "load_cached_relation": "jinja_query",
	"list_relations_without_caching": "jinja_query", "get_relations_by_pattern": "jinja_query", "get_relations_by_prefix": "jinja_query",

	"get_column_values": "jinja_columns", "get_columns_in_relation": "jinja_columns", "get_columns_in_query": "jinja_columns",
	"get_filtered_columns_in_relation": "jinja_columns", "dbt_utils.star": "jinja_columns", "union_relations": "jinja_columns",
}

// modeNames tell an incremental run from a full one, and settingNames take a value from outside the code.
var (
	modeNames    = []string{"is_incremental", "should_full_refresh", "flags.FULL_REFRESH"}
	settingNames = []string{"var", "env_var", "invocation_args_dict"}
)

func isAboutJinja(code source.Code) bool { return strings.HasPrefix(string(code), "jinja_") }

// variable is a model whose SQL only the log can show to be the same at each run.
type variable struct {
	model *sqlbind.Model
	// cause is a clause, such as "it calls var".
	cause string
}

// file is the code of a model or a macro.
type file struct {
	code string
	// subject names it in a sentence.
	subject string
	// isUtility marks a macro of dbt_utils, whose variables are fixed options of the project.
	isUtility bool
}

func filesOf(n *source.Node) (files []file) {
	if n.Template != "" {
		files = append(files, file{code: n.Template, subject: "The code of " + n.Name})
	}
	for _, m := range n.Macros {
		files = append(files, file{m.Code, "The macro " + m.Name, m.Package == "dbt_utils"})
	}
	return files
}

// codeFacts is what a model's Jinja tells.
type codeFacts struct {
	debts
	// runColumns names the columns that it fills with a value of the run.
	runColumns []string
}

// codeOf reads the Jinja that writes a model's compiled SQL, that of its ephemerals included.
func (p *Prover) codeOf(m *sqlbind.Model) codeFacts {
	d, known := p.code[m]
	if known {
		return d
	}
	for _, part := range m.WithEphemerals() {
		for _, f := range filesOf(part.Node) {
			d.readFile(f, m, site{part, nowhere})
		}
	}
	p.code[m] = d
	return d
}

func (d *codeFacts) readFile(f file, compiled *sqlbind.Model, at site) {
	vary := func(cause string) {
		if len(d.variables) == 0 && !f.isUtility {
			d.variables = []variable{{compiled, f.subject + " " + cause}}
		}
	}
	code, runColumns := withoutRunItems(f.code)
	d.runColumns = append(d.runColumns, runColumns...)
	names, err := jinja.Names(code)
	// Some releases of dbt Fusion write a placeholder for the code.
	if err != nil || f.code == "" || f.code == "--placeholder--" {
		vary("could not be read from the manifest")
	}
	for _, name := range names {
		if code := jinjaCodeOf(name); code != "" {
			d.fail(failure{code: code, site: at, detail: fmt.Sprintf("%s uses %s.", f.subject, name)})
		}
		if first, _, _ := strings.Cut(name, "."); slices.Contains(settingNames, first) {
			vary("uses " + first)
		}
	}
}

func jinjaCodeOf(name string) source.Code {
	for part := range strings.SplitSeq(name, ".") {
		if code, ok := jinjaCodes[part]; ok {
			return code
		}
	}
	return jinjaCodes[name]
}

// dormantBranch finds code that would come alive if the model were incremental.
func dormantBranch(n *source.Node) (detail string) {
	for _, f := range filesOf(n) {
		names, _ := jinja.Names(f.code) // codeOf reports code that cannot be read
		for _, name := range names {
			if slices.Contains(modeNames, strings.TrimPrefix(name, "dbt.")) {
				return fmt.Sprintf("%s uses %s.", f.subject, name)
			}
		}
	}
	return ""
}

// sameSQL is the premise that the compiled SQL speaks for every run.
func (a *argument) sameSQL() Premise {
	premise := Premise{
		Statement: "dbt compiles the same SQL at every run.",
		Evidence:  "No model or macro on the way uses the run's time, a query's result or a variable.",
	}
	for _, f := range a.rows.failures {
		if isAboutJinja(f.code) {
			premise.Failures = append(premise.Failures, f.public())
		}
	}
	if detail := dormantBranch(a.Model.Node); detail != "" && !a.IsInUse {
		premise.fail("dormant_branch", site{a.Model, nowhere}, "%s", detail)
	}
	for _, v := range a.rows.variables {
		const fewestRuns = 2
		at, seen := site{v.model, nowhere}, a.prover.usage.Node(v.model.Node.ID)
		if seen.OtherSQL > 0 || seen.SameSQL < fewestRuns {
			premise.fail("jinja_variable", at, "%s, and the log does not show the manifest's SQL, whole and unmasked, at every run.", v.cause)
		} else {
			premise.Evidence = fmt.Sprintf("%s, but all %d of its runs in the log had the manifest's SQL. Refresh fully when you change a variable.", v.cause, seen.SameSQL)
		}
	}
	return premise
}

func (p *Premise) fail(code source.Code, at site, format string, args ...any) {
	p.Failures = append(p.Failures, failure{code: code, site: at, detail: fmt.Sprintf(format, args...)}.public())
}

// HooksOnlyGrant reports whether a model has no hook or sql_header but those that grant or revoke, which touch no row.
func HooksOnlyGrant(c source.ModelConfig) bool {
	if len(c.HookCode) == 0 {
		return !c.Hooks
	}
	for _, code := range c.HookCode {
		names, err := jinja.Names(code)
		callsMacro := slices.ContainsFunc(names, func(name string) bool {
			first, _, _ := strings.Cut(name, ".")
			return first != "this" && first != "target"
		})
		isOther := func(statement sqltext.Tokens) bool { return !statement.At(0).IsAny("grant", "revoke") }
		if err != nil || callsMacro || slices.ContainsFunc(sqltext.Lex(code).Split(";"), isOther) {
			return false
		}
	}
	return true
}
