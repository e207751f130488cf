package incremental

// Stats is all that a table's score depends on.
type Stats struct {
	SizeGB, BuildsPerDay             float64
	AvgBuildSeconds, MaxBuildSeconds float64
	// Days counts those on which its rows are known. RowsAtStart is of the earliest, and RowsAtEnd of the latest.
	Days                   int
	RowsAtStart, RowsAtEnd int64
}

// Rating is a table's score.
type Rating struct {
	// IsListed says that it is costly enough to be a candidate.
	IsListed bool
	Tier     Tier
	// WasteScore is the GB that are rebuilt a day.
	WasteScore float64
	// RedundancyRate is the share of its rows that it had at the start. It is nil if there are too few days, or rows leave.
	RedundancyRate *float64
}

// Score rates a table as dbt-cost-optimization does.
func Score(s Stats, c Config) Rating {
	r := Rating{WasteScore: s.SizeGB * s.BuildsPerDay}
	isSlow := s.MaxBuildSeconds >= c.MinBuildSeconds && s.SizeGB >= c.MinSizeGB
	isWasteful := r.WasteScore >= c.MinWasteScore && s.AvgBuildSeconds >= c.MinWasteAvgBuildSeconds
	r.IsListed = isSlow || isWasteful
	switch {
	case s.Days < c.MinQualifiedDays:
		r.Tier = InsufficientHistory
	case s.RowsAtEnd <= 0 || s.RowsAtEnd < s.RowsAtStart:
		r.Tier = VerifyGrowth
	default:
		r.RedundancyRate = new(float64(s.RowsAtStart) / float64(s.RowsAtEnd))
		r.Tier = c.tierAt(*r.RedundancyRate)
	}
	return r
}

func (c Config) tierAt(rate float64) Tier {
	switch {
	case rate >= c.StrongRate:
		return Strong
	case rate >= c.CandidateRate:
		return Good
	case rate >= c.ModerateRate:
		return Moderate
	}
	return LowROI
}
