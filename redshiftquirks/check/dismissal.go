package check

import "github.com/matadvisor/matadvisor/source"

// Dismissal sets aside the advice on some models.
type Dismissal struct {
	// Models holds names, unique ids or file paths, each of which may be a pattern of path.Match. A model is also picked by any of the Tags.
	Models, Tags []string
	// Codes lists the findings that are dismissed. With none, it is the plan's actions and suggestions.
	Codes  []source.Code
	Reason string
}

// Dismissed is advice that a setting has set aside.
type Dismissed struct {
	Model source.NodeID `json:"dbt_model"`
	// Code is that of a finding. It is empty for the plan's advice on the model.
	Code   source.Code `json:"code"`
	Reason string      `json:"reason"`
}
