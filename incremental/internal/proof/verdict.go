package proof

import (
	"fmt"

	"github.com/matadvisor/matadvisor/source"
)

// verdict is the evidence for something or, if it has a code, the reason against.
type verdict struct {
	code   source.Code
	reason string
}

func (v verdict) holds() bool { return v.code == "" }

func shown(format string, args ...any) verdict { return verdict{reason: fmt.Sprintf(format, args...)} }

func refused(code source.Code, format string, args ...any) verdict {
	return verdict{code, fmt.Sprintf(format, args...)}
}

func (v verdict) premise(at site, format string, args ...any) Premise {
	premise := Premise{Statement: fmt.Sprintf(format, args...), Evidence: v.reason}
	if !v.holds() {
		premise.fail(v.code, at, "%s", v.reason)
	}
	return premise
}

// and returns the first verdict that does not hold, or else the evidence of both.
func (v verdict) and(other verdict) verdict {
	switch {
	case !v.holds():
		return v
	case !other.holds():
		return other
	}
	return shown("%s %s", v.reason, other.reason)
}
