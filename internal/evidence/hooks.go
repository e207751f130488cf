package evidence

import (
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/source"
)

// Effect is what some hooks do to their model's table.
type Effect int

// The effects, from the least to the greatest.
const (
	// Harmless hooks, such as GRANT, ANALYZE, VACUUM and COMMENT, change no row anywhere.
	Harmless Effect = iota
	// WritesElsewhere is for hooks that write other tables, such as a log of runs.
	WritesElsewhere
	// Defines is for hooks that give a new table an index, a constraint, a layout or an owner.
	Defines
	// Writes is for hooks that may change the table's rows or columns.
	Writes
)

// relationPattern matches a relation's name, of which any part may be Jinja.
const relationPattern = `((?:\{\{.*?\}\}|[\w".$])*)`

var (
	comments = regexp.MustCompile(`(?s)\{#.*?#\}|/\*.*?\*/|(?m:^\s*--[^\n]*)`)

	definition = regexp.MustCompile(`\b(?:create\s+(?:unique\s+)?index|drop\s+index|alter\s+table\s+` + relationPattern +
		`\s+(?:add\s+(?:constraint|primary\s+key|foreign\s+key|unique)|alter\s+(?:compound\s+)?(?:sortkey|distkey|diststyle)|owner\s+to))\b`)

	write = regexp.MustCompile(`\b(?:insert\s+into|delete\s+from|merge\s+into|truncate(?:\s+table)?|copy|` +
		`(?:alter|drop|create(?:\s+or\s+replace)?(?:\s+temp|\s+temporary)?)\s+(?:table|view)(?:\s+if(?:\s+not)?\s+exists)?)\s+` + relationPattern)
	// Redshift lets DELETE leave out its FROM. Other words follow these two in GRANT and VACUUM.
	bareWrite = regexp.MustCompile(`\b(?:update|delete)\s+` + relationPattern)

	unseenWrite = regexp.MustCompile(`\bcall\s+[\w."{} ]+\(|\b(?:drop|truncate|rename)_relation|create_table_as|alter_column|alter_relation`)
	jinjaCall   = regexp.MustCompile(`\{%-?\s*call\b`)
	otherNode   = regexp.MustCompile(`^\{\{-?\s*(?:ref|source)\s*\([^{}]*\}\}$`)
	lastName    = regexp.MustCompile(`(?:^|\.)"?([\w$]+)"?$`)
)

// EffectOf reads some hooks of a model, with the macros that they call.
func EffectOf(n *source.Node, hooks []string) Effect {
	effect := Harmless
	for _, m := range called(n.Macros, hooks...) {
		if m.Code == "" {
			return Writes
		}
		hooks = append(slices.Clip(hooks), m.Code)
	}
	writesElsewhere := false
	for _, code := range hooks {
		code = jinjaCall.ReplaceAllString(comments.ReplaceAllString(strings.ToLower(code), " "), " ")
		if definition.MatchString(code) {
			effect, code = Defines, definition.ReplaceAllString(code, " ")
		}
		targets := targetsIn(code)
		if unseenWrite.MatchString(code) || slices.ContainsFunc(targets, func(target string) bool { return !isOther(target, n) }) {
			return Writes
		}
		writesElsewhere = writesElsewhere || targets != nil
	}
	switch {
	case writesElsewhere && effect == Defines: // they cannot all be left out of a run, nor all be kept
		return Writes
	case writesElsewhere:
		return WritesElsewhere
	}
	return effect
}

func targetsIn(code string) (targets []string) {
	for _, match := range write.FindAllStringSubmatch(code, -1) {
		targets = append(targets, match[1])
	}
	for _, match := range bareWrite.FindAllStringSubmatch(code, -1) {
		if !slices.Contains([]string{"on", "from", "only"}, match[1]) {
			targets = append(targets, match[1])
		}
	}
	return targets
}

// isOther reports whether a written name is surely not the model's own.
func isOther(target string, n *source.Node) bool {
	if otherNode.MatchString(target) {
		return !strings.Contains(target, "'"+n.Name+"'") && !strings.Contains(target, `"`+n.Name+`"`)
	}
	name := lastName.FindStringSubmatch(target)
	return name != nil && name[1] != n.Relation.Name
}

// Hooks returns a model's pre-hooks and post-hooks, without its sql_header.
func Hooks(c source.ModelConfig) (pre, post []string) {
	hooks := c.HookCode
	if c.Header && len(hooks) > 0 {
		hooks = hooks[:len(hooks)-1]
	}
	split := min(c.PreHooks, len(hooks))
	return hooks[:split], hooks[split:]
}

// DefinesTable reports whether a model's post-hooks must only run on a table that is new.
func DefinesTable(n *source.Node) bool {
	_, post := Hooks(n.Config)
	return EffectOf(n, post) == Defines
}

// SoleWriter judges whether only a model's own SQL gives its table's rows. Foreign counts the log's other writes to it.
func SoleWriter(n *source.Node, foreign int64) Premise {
	p := Premise{Claim: OnlyWriter, Relation: n.Relation}
	pre, post := Hooks(n.Config)
	isUnread := n.Config.Hooks && len(n.Config.HookCode) == 0
	switch {
	case foreign > 0:
		return p.counting(OtherJobs, foreign)
	case isUnread || EffectOf(n, pre) >= Defines || EffectOf(n, post) == Writes:
		return p.on(HookWrites)
	case n.Config.Header:
		return p.on(HasHeader)
	}
	return p.on(NoOtherWriter)
}

// SuitsIncremental judges whether dbt's own incremental would run for a model, and do no more than its filter and key say.
func SuitsIncremental(n *source.Node, code Code, isInstalled bool) Premise {
	p := Premise{Claim: PlainConfig, Relation: n.Relation}
	switch {
	case isInstalled:
		return p.naming(InPackage, n.Package)
	case code.Mode != "":
		return p.naming(DormantBranch, code.Mode)
	case n.Config.PartialMerge:
		return p.on(HasPredicates)
	case n.HasUnitTests:
		return p.on(HasUnitTests)
	case n.Config.ForeignKey:
		return p.on(HasForeignKey)
	case DefinesTable(n):
		return p.on(HookWrites)
	}
	return p.on(NothingInWay)
}

// By names the users whose writes speak against a premise of SoleWriter.
func (p Premise) By(users []string) Premise {
	if p.Ground == OtherJobs {
		p.Name = plural.List(users)
	}
	return p
}
