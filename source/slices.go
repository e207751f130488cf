package source

// Slices is the config of a sliced model, as it stands in its meta.sliced.
type Slices struct {
	// Key holds the columns by which a run replaces rows. With none, a run builds the model whole or skips it.
	Key []string `json:"key"`
	// Proven is a digest of the SQL and the hooks that the rest was proven for.
	Proven string       `json:"proven"`
	Inputs []SliceInput `json:"inputs"`
	// Dates holds the SQL of each date that the model takes from the clock.
	Dates []string `json:"dates,omitzero"`
	// Audit names the columns that Jinja fills with the time or the id of the run.
	Audit []string `json:"audit,omitzero"`
	// HooksOnce says that the post-hooks define the table, and so run only when it is built whole.
	HooksOnce bool `json:"hooks_once,omitzero"`
	// SliceRows is about how many of the table's rows are put into one slice, or 0 if each key is a slice.
	SliceRows int `json:"slice_rows,omitzero"`
	// Tests holds the dbt tests that a run checks on the rows that it writes, so that they need not read the table.
	Tests []NodeID `json:"tests,omitzero"`
}

// SliceInput is one role of an input. It is keyed if it has a Key, looked up if it has a Match, and else whole.
type SliceInput struct {
	// Name is the input's unique id or, where the SQL names it without ref() or source(), that name.
	Name string `json:"name"`
	// Key holds the SQL that gives a row's slice.
	Key []string `json:"key,omitzero"`
	// Told holds the Key as columns of the input. If that is sliced by them, it says which slices it has written, and is not fingerprinted.
	Told []string `json:"told,omitzero"`
	// Recent limits the fingerprint to the input's latest rows, or is nil.
	Recent *Recent `json:"recent,omitzero"`
	// Narrow counts from 1 the places where the SQL names the input that read only the changed slices. Nil means all of them.
	Narrow []int `json:"narrow,omitzero"`
	// Match equals On in the input whose place in the list, from 1, is From.
	Match string `json:"match,omitzero"`
	From  int    `json:"from,omitzero"`
	On    string `json:"on,omitzero"`
	// Columns holds those that the model uses. Nil means all that the input has at the time.
	Columns []string `json:"columns,omitzero"`
	// Unwatched says that it is not fingerprinted, as it is frozen or the result does not depend on it.
	Unwatched bool `json:"unwatched,omitzero"`
}

// Recent says that every change of an input moves a column of time, and that no row leaves it or its slice.
type Recent struct {
	Column string `json:"column"`
	// Days is how far a run looks back from the newest value that the last run saw.
	Days int `json:"days"`
	// HasNulls says that the rows with no time are looked at too.
	HasNulls bool `json:"nulls,omitzero"`
	// Through holds the models that the column comes through. An edit of one means a whole build.
	Through []NodeID `json:"through,omitzero"`
}
