package proof

import (
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// auditName matches the name of a column that records when, or by which run, a row was written.
var auditName = regexp.MustCompile(`load|updat|insert|creat|modif|process|refresh|buil[dt]|generat|sync|dbt|etl|elt|audit|invocation|batch|(^|_)run($|_)|_(at|ts|time|timestamp)$`)

// isAudit is the rule for audit columns: a clock or run value that is selected, and that no model uses for
// anything else. It is left out of the claim, and will hold the time of its row's last write.
func (p *Prover) isAudit(m *sqlbind.Model, column *sqlbind.Column) bool {
	return p.columnOf(column).isRunValue && auditName.MatchString(column.Name) && !p.isUsedBelow(m.Node.ID, column.Name, map[source.NodeID]bool{})
}

// isUsedBelow reports whether a model that follows from another may do more with a column than pass it on under its name.
func (p *Prover) isUsedBelow(id source.NodeID, name string, seen map[source.NodeID]bool) bool {
	for _, child := range p.graph.Children(id) {
		if seen[child.ID] {
			continue
		}
		seen[child.ID] = true
		query, err := sqlbind.Find(p.graph, child.ID).Syntax()
		if err != nil || usesName(query, name) || p.isUsedBelow(child.ID, name, seen) {
			return true
		}
	}
	return false
}

func usesName(query *sqlast.Query, name string) bool {
	uses := 0
	for node := range sqlast.Own[sqlast.Node](query) {
		switch node := node.(type) {
		case *sqlast.Name:
			if node.Last() == name {
				uses++
			}
		case *sqlast.Item:
			if column, isBare := node.Expr.(*sqlast.Name); isBare && column.Last() == name && node.OutputName() == name {
				uses--
			}
		}
	}
	return uses > 0
}

// convertsRunValue reports whether an expression only gives a clock another type or zone. A date is no audit value.
func convertsRunValue(e *sqlbind.Expr, operands []*valueFacts) bool {
	isOther := func(operand *valueFacts) bool { return !operand.isRunValue && !operand.constant }
	if slices.ContainsFunc(operands, isOther) || !slices.ContainsFunc(operands, func(operand *valueFacts) bool { return operand.isRunValue }) {
		return false
	}
	switch syntax := e.Syntax.(type) {
	case *sqlast.Cast:
		return true
	case *sqlast.Call:
		return syntax.Name == "convert_timezone" || syntax.Name == "timezone"
	}
	return e.Kind == sqlbind.Branches || e.Operator() == sqlast.AtTimeZone
}

// runItem matches an entry of a select list that is one quoted Jinja value, perhaps cast, with a name.
var runItem = regexp.MustCompile(`(?i)^\}\}'(?:\s*::\s*\w+|\s+as\s+[\w ]+(?:\(\d+\))?\s*\))?(?:\(\d+\))?\s+as\s+"?(\w+)`)

// withoutRunItems takes out of some code the run values that are selected as they are, such as
// '{{ run_started_at }}' as loaded_at. It returns their columns too.
func withoutRunItems(code string) (rest string, columns []string) {
	tags, _ := jinja.Tags(code) // the caller reports code that cannot be read
	for _, tag := range slices.Backward(tags) {
		names, _ := jinja.Names(tag.Text)
		isRunValue := len(names) > 0 && jinjaCodeOf(names[0]) == "jinja_clock" && !strings.Contains(tag.Text, "timedelta")
		item := runItem.FindStringSubmatch(code[tag.End-len("}}"):])
		if isRunValue && item != nil && strings.HasSuffix(code[:tag.Start], "'") && !slices.ContainsFunc(names[1:], isOtherJinjaHazard) {
			code = code[:tag.Start] + code[tag.End:]
			columns = append(columns, strings.ToLower(item[1]))
		}
	}
	return code, columns
}

func isOtherJinjaHazard(name string) bool {
	code := jinjaCodeOf(name)
	return code != "" && code != "jinja_clock"
}

// asRunValue marks a column that the Jinja fills with a run value, which the compiled SQL shows as a literal.
func asRunValue(value *valueFacts, c *sqlbind.Column) *valueFacts {
	marked := *value
	marked.isRunValue, marked.constant, marked.literal = value.constant || value.isRunValue, false, ""
	marked.fail(failure{code: "jinja_clock", site: site{c.Of.Model, c.Value.Pos}, detail: "It is in the column " + c.Name + "."})
	return &marked
}
