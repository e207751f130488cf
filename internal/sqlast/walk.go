package sqlast

// Inspect calls visit for a node and, while visit returns true, for the nodes in it, in the order of the text.
func Inspect(n Node, visit func(Node) bool) { inspector(visit).node(n) }

type inspector func(Node) bool

func each[T Node](v inspector, nodes []T) {
	for _, n := range nodes {
		v.node(n)
	}
}

func (v inspector) orderings(list []Ordering) {
	for _, o := range list {
		v.node(o.Expr)
	}
}

func (v inspector) node(n Node) {
	if n == nil || !v(n) {
		return
	}
	switch n := n.(type) {
	case Expr:
		v.expr(n)
	case Source:
		v.source(n)
	case Body:
		v.body(n)
	case *CTE:
		v.node(n.Query)
	case *Item:
		v.node(n.Expr)
	case *Limit:
		each(v, n.Counts)
	case *GroupBy:
		each(v, n.Keys)
	case *Hierarchy:
		v.node(n.StartWith)
		v.node(n.ConnectBy)
	case *Window:
		each(v, n.PartitionBy)
		v.orderings(n.OrderBy)
		each(v, n.Bounds)
	}
}

func (v inspector) body(n Body) {
	switch n := n.(type) {
	case *Query:
		each(v, n.With)
		v.node(n.Body)
		v.orderings(n.OrderBy)
		if n.Limit != nil {
			v.node(n.Limit)
		}
	case *SetOperation:
		each(v, n.Operands)
	case *Values:
		for _, row := range n.Rows {
			each(v, row)
		}
	case *Select:
		v.clauses(n)
	}
}

func (v inspector) clauses(s *Select) {
	if s.Top != nil {
		v.node(s.Top)
	}
	each(v, s.DistinctOn)
	each(v, s.Items)
	each(v, s.From)
	v.node(s.Where)
	if s.Hierarchy != nil {
		v.node(s.Hierarchy)
	}
	if s.GroupBy != nil {
		v.node(s.GroupBy)
	}
	v.node(s.Having)
	each(v, s.Windows)
	v.node(s.Qualify)
}

func (v inspector) source(n Source) {
	switch n := n.(type) {
	case *Derived:
		v.node(n.Query)
	case *Unnest:
		v.node(n.Value)
	case *TableFunction:
		v.node(n.Call)
	case *Join:
		v.node(n.Left)
		v.node(n.Right)
		v.node(n.On)
	case *Renamed:
		v.node(n.Source)
	case *Pivot:
		v.node(n.Source)
		each(v, n.Aggregates)
		v.node(n.For)
		each(v, n.In)
	case *Unpivot:
		v.node(n.Source)
		each(v, n.In)
	}
}

func (v inspector) expr(n Expr) {
	switch n := n.(type) {
	case *Call:
		each(v, n.Args)
		v.orderings(n.OrderBy)
		v.node(n.Filter)
		if n.Over != nil {
			v.node(n.Over)
		}
	case *Operation:
		each(v, n.Operands)
	case *Case:
		v.node(n.Subject)
		for _, when := range n.Whens {
			v.node(when.Condition)
			v.node(when.Result)
		}
		v.node(n.Else)
	case *Cast:
		v.node(n.Operand)
	case *Subquery:
		v.node(n.Query)
	}
}
