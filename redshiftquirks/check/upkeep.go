package check

import (
	"fmt"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/source"
)

func upkeepRules() []Rule {
	return []Rule{
		upkeepRule(codes.VacuumSort, "Much of a large table is unsorted.", vacuumSort),
		upkeepRule(codes.DeepCopy, "Most of a large table is unsorted, so that copying it is quicker than a VACUUM.", deepCopy),
		upkeepRule(codes.VacuumDelete, "A large table holds many deleted rows.", vacuumDelete),
		upkeepRule(codes.VacuumReindex, "An interleaved sort key has grown skewed.", vacuumReindex),
		upkeepRule(codes.Analyze, "A table's statistics are stale.", analyze),
		tableRule(codes.SmallInserts, Warning, "A table is loaded by many small INSERTs.", smallInserts),
	}
}

// upkeepRule passes over the tables that dbt rebuilds anyway.
func upkeepRule(code source.Code, doc string, test func(Config, stored) verdict) Rule {
	return tableRule(code, Warning, doc, func(in *Input, s stored) verdict {
		if s.model != nil && (s.model.Is(source.AsTable) || s.model.Kind == source.Seed) {
			return verdict{}
		}
		return test(in.Config, s)
	})
}

// run writes a maintenance command, as a hook for a model. VACUUM cannot run in a transaction.
func (s stored) run(command string) string {
	if s.model != nil {
		return fmt.Sprintf(`Add post_hook={"sql": "%s {{ this }}", "transaction": false} to its config.`, command)
	}
	return command + " " + s.quoted() + ";"
}

func (s stored) unsorted(c Config) float64 {
	if s.Unsorted == nil || s.rows <= c.LargeRows || s.isInterleaved() {
		return 0
	}
	return *s.Unsorted
}

func vacuumSort(c Config, s stored) verdict {
	if u := s.unsorted(c); u > c.MaxUnsorted && u <= c.DeepCopyUnsorted {
		return found(s.run("VACUUM SORT ONLY"), "%.0f%% of its %s rows are unsorted, which keeps scans from skipping blocks.", u, figure.Grouped(s.rows))
	}
	return verdict{}
}

func deepCopy(c Config, s stored) verdict {
	if s.unsorted(c) <= c.DeepCopyUnsorted {
		return verdict{}
	}
	fix := "Deep copy it while nothing writes to it: CREATE TABLE (LIKE), INSERT, then rename. Grant access to the copy again. Do not use TRUNCATE for this: it commits at once, and cannot be rolled back."
	if s.model != nil && s.model.Kind == source.Model && !s.model.Config.NoFullRefresh {
		fix = "Run it with --full-refresh if its sources still hold every row. Otherwise: " + fix
	}
	return found(fix, "%.0f%% of its %s rows are unsorted, too many for VACUUM to sort quickly.", *s.Unsorted, figure.Grouped(s.rows))
}

func vacuumDelete(c Config, s stored) verdict {
	if s.Rows == nil || s.StoredRows == nil || *s.StoredRows <= c.LargeRows {
		return verdict{}
	}
	if deleted := 100 * float64(*s.StoredRows-*s.Rows) / float64(*s.StoredRows); deleted > c.MaxDeleted {
		return found(s.run("VACUUM DELETE ONLY"), "%.0f%% of its %s stored rows are deleted, and still scanned.", deleted, figure.Grouped(*s.StoredRows))
	}
	return verdict{}
}

func vacuumReindex(c Config, s stored) verdict {
	if s.InterleavedSkew != nil && *s.InterleavedSkew > c.MaxInterleavedSkew {
		return found(s.run("VACUUM REINDEX"), "Its interleaved sort key has a skew of %.2f.", *s.InterleavedSkew)
	}
	return verdict{}
}

func analyze(c Config, s stored) verdict {
	if s.StatsOff != nil && *s.StatsOff > c.MaxStatsOff {
		return found(s.run("ANALYZE"), "Its statistics are %.1f%% out of date, which misleads the planner.", *s.StatsOff)
	}
	return verdict{}
}

func smallInserts(in *Input, s stored) verdict {
	if perDay := float64(s.use.SmallInserts) / in.Usage.TableDays; perDay > 0 && perDay >= in.Config.MinSmallInserts {
		return found("Gather the rows in files on S3, and load them with COPY.", "It gets %s a day, each of which writes a block for every column.",
			plural.Count(perDay, "INSERT ... VALUES statement"))
	}
	return verdict{}
}
