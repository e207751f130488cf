package slicing

// Obstacle is a part of the SQL that stands in the way of an exact form, or of a key.
type Obstacle struct {
	Cause Cause
	// Pos is the place in the compiled SQL.
	Pos int32
	// Name is the function, column or construct that it is about, or empty.
	Name string
}

// Cause is a kind of Obstacle.
type Cause string

// These leave a model with no exact form.
const (
	Clock           Cause = "clock"
	Random          Cause = "random"
	Session         Cause = "current_user"
	UnknownFunction Cause = "unknown_function"
)

// These stop a key, or keep a cursor from seeing that a row has left.
const (
	Aggregate    Cause = "aggregate"
	Window       Cause = "window"
	OptionalSide Cause = "optional_side"
	Computed     Cause = "computed"
	NoRule       Cause = "no_rule"
	ManyInputs   Cause = "many_inputs"
	LateFilter   Cause = "late_filter"
)
