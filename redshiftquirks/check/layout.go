package check

import (
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

func layoutRules() []Rule {
	return []Rule{
		tableRule(codes.MissingSortKey, Warning, "A large table has no sort key, and its scans keep few rows.", missingSortKey),
		tableRule(codes.InterleavedSortKey, Warning, "An interleaved sort key holds a timestamp or an id, which only grows.", interleaved),
		tableRule(codes.DistributionSkew, Warning, "A large table's distribution key fills some slices far more than others.", skewed),
		tableRule(codes.DateDistributionKey, Warning, "A large table is distributed on a date, so a day's work lands on one slice.", dateDistributed),
		tableRule(codes.LargeTableAll, Warning, "A large table is copied whole to every node.", largeAll),
		tableRule(codes.SmallTableBroadcast, Info, "A small table is often broadcast for joins.", smallBroadcast),
		{codes.AdvisorRecommendation, Info, "Redshift Advisor recommends a sort or distribution key.", advisor},
	}
}

func (s stored) quoted() string { return redshiftquirks.QuoteName(s.Relation.Schema, s.Relation.Name) }

// change writes a new layout as dbt config for a model, or else as an ALTER TABLE.
func (s stored) change(setting string, values ...string) string {
	for i, v := range values {
		if setting == "sort" || v != "all" && v != "even" && v != "auto" {
			values[i] = redshiftquirks.QuoteNameIfNeeded(v)
		}
	}
	switch list := strings.Join(values, ", "); {
	case s.model != nil && s.model.Kind == source.Model:
		return s.configure(incremental.NewSetting(setting, values...))
	case setting == "sort":
		return fmt.Sprintf("ALTER TABLE %s ALTER COMPOUND SORTKEY (%s);", s.quoted(), list)
	case list == "all" || list == "even" || list == "auto":
		return fmt.Sprintf("ALTER TABLE %s ALTER DISTSTYLE %s;", s.quoted(), strings.ToUpper(list))
	default:
		return fmt.Sprintf("ALTER TABLE %s ALTER DISTKEY %s;", s.quoted(), list)
	}
}

func evidence(use lineage.ColumnUse, verb string) string {
	statementsDo := plural.Phrase(use.Statements, "statement "+verb+"s", "statements "+verb)
	switch {
	case use.Name == "":
		return fmt.Sprintf(" The evidence is thin: no statement's text shows a column to %s on.", verb)
	case use.Thin():
		return fmt.Sprintf(" The evidence is thin: only %s on %s.", statementsDo, use.Name)
	}
	return fmt.Sprintf(" %s on %s, taking %.0f s.", statementsDo, use.Name, use.Time.Seconds())
}

// distKey returns the column of KEY(col), but not of a key that Redshift chose itself.
func (s stored) distKey() string {
	key, ok := strings.CutPrefix(strings.ToLower(s.DistStyle), "key(")
	if !ok {
		return ""
	}
	return strings.TrimSuffix(key, ")")
}

func (s stored) redistribute() (fix, why string) {
	if s.dist.Firm() == "" || s.dist.Name == s.distKey() {
		return s.change("dist", "even"), ""
	}
	return s.change("dist", s.dist.Name), evidence(s.dist, "join")
}

func missingSortKey(in *Input, s stored) verdict {
	unsorted := s.DistStyle != "" && (s.SortKey == "" || strings.EqualFold(s.SortKey, "AUTO(SORTKEY)"))
	if !unsorted || s.rows <= in.Config.LargeRows || s.use.RowsIn == 0 || float64(s.use.RowsOut) >= in.Config.MaxKeptShare*float64(s.use.RowsIn) {
		return verdict{}
	}
	fix := "Sort it on the column that its readers filter most."
	if s.sort.Name != "" {
		fix = s.change("sort", s.sort.Name)
	}
	return found(fix, "It has %s rows and no sort key, and %s kept %.1f%% of the rows scanned.%s",
		figure.Grouped(s.rows), plural.Count(s.use.Scans, "statement"), 100*float64(s.use.RowsOut)/float64(s.use.RowsIn), evidence(s.sort, "filter"))
}

func (s stored) isInterleaved() bool {
	return strings.Contains(strings.ToLower(s.SortKey), "interleaved") || s.model != nil && strings.EqualFold(s.model.Config.SortType, "interleaved")
}

func interleaved(_ *Input, s stored) verdict {
	if !s.isInterleaved() {
		return verdict{}
	}
	names := []string{}
	for _, c := range sqltext.Lex(s.SortKey) {
		names = append(names, c.Text)
	}
	if s.model != nil {
		names = append(names, s.model.Config.Sort...)
	}
	for _, name := range names {
		if column, ok := source.FindColumn(s.Columns, name); ok && (column.Class().IsTime() || strings.EqualFold(name, "id")) {
			fix := s.change("sort", name)
			if s.model != nil {
				fix = "Set sort_type='compound' in its config."
			}
			return found(fix, "Its interleaved sort key holds %s, whose values only grow, so it needs VACUUM REINDEX again and again.", name)
		}
	}
	return verdict{}
}

func skewed(in *Input, s stored) verdict {
	if s.distKey() == "" || s.rows <= in.Config.LargeRows || s.Skew == nil || *s.Skew < in.Config.MaxSkew {
		return verdict{}
	}
	fix, why := s.redistribute()
	return found(fix, "Distributed on %s, its fullest slice holds %.1f times the rows of its emptiest.%s", s.distKey(), *s.Skew, why)
}

func dateDistributed(in *Input, s stored) verdict {
	if column, _ := source.FindColumn(s.Columns, s.distKey()); !column.Class().IsTime() || s.rows <= in.Config.LargeRows {
		return verdict{}
	}
	fix, why := s.redistribute()
	return found(fix, "Its %s rows are distributed on the date or time %s.%s", figure.Grouped(s.rows), s.distKey(), why)
}

func largeAll(in *Input, s stored) verdict {
	if !strings.EqualFold(s.DistStyle, "ALL") || s.rows <= in.Config.LargeRows {
		return verdict{}
	}
	fix, why := s.redistribute()
	return found(fix, "Its %s rows are stored, and written, once for every node.%s", figure.Grouped(s.rows), why)
}

func smallBroadcast(in *Input, s stored) verdict {
	perDay := float64(s.use.Broadcasts) / in.Usage.ViewDays
	if s.RowCount() == nil || s.rows > in.Config.LargeRows || s.use.Broadcasts == 0 || perDay < in.Config.MinBroadcasts || strings.Contains(strings.ToUpper(s.DistStyle), "ALL") {
		return verdict{}
	}
	rows := plural.Agree(figure.Grouped(s.rows), "row", "rows")
	return found(s.change("dist", "all"), "It has %s, and is broadcast for a join %s a day.", rows, plural.Count(perDay, "time"))
}

func advisor(in *Input) (findings []Finding) {
	for _, row := range in.Advisor {
		ts := sqltext.Lex(row.DDL)
		if row.Relation.Name == "" && ts.At(3).Is(".") {
			row.Relation.Schema, row.Relation.Name = ts.At(2).Text, ts.At(4).Text
		}
		s := in.stored(in.Graph.Table(row.Relation))
		v := found(row.DDL, "Redshift Advisor recommends: %s", row.DDL)
		if settings := advisedSettings(ts); s.model != nil && s.model.Kind == source.Model && settings != nil {
			v.fix = s.configure(settings...)
		}
		altersDistribution := ts.Index("distkey") >= 0 || ts.Index("diststyle") >= 0
		if row.Group >= 0 && altersDistribution {
			v.message += fmt.Sprintf(" Apply it together with the rest of its group, %d.", row.Group)
		}
		f := s.finding(v)
		f.Subject = row.DDL
		findings = append(findings, f)
	}
	return findings
}

// advisedSettings reads Advisor's ALTER TABLE, of which one can change both keys.
func advisedSettings(ts sqltext.Tokens) (settings []incremental.Setting) {
	if at := ts.Index("distkey"); at >= 0 && ts.At(at+1).IsName() {
		settings = append(settings, incremental.NewSetting("dist", redshiftquirks.QuoteNameIfNeeded(ts[at+1].Text)))
	} else if at := ts.Index("diststyle"); at >= 0 && ts.At(at+1).IsName() {
		settings = append(settings, incremental.NewSetting("dist", ts[at+1].Text))
	}
	var columns []string
	for _, t := range ts.Inside(ts.Index("sortkey") + 1) {
		if t.IsName() {
			columns = append(columns, redshiftquirks.QuoteNameIfNeeded(t.Text))
		}
	}
	if columns != nil {
		settings = append(settings, incremental.NewSetting("sort", columns...))
	}
	return settings
}

// configure says how to give a model these settings.
func (s stored) configure(settings ...incremental.Setting) string {
	texts := make([]string, len(settings))
	for i, setting := range settings {
		texts[i] = setting.String()
	}
	fix := "Set " + strings.Join(texts, " and ") + " in its config"
	if s.model.Is(source.AsTable) {
		return fix + "."
	}
	return fix + ", and run it with --full-refresh."
}
