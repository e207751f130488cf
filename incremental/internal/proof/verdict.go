package proof

import (
	"fmt"

	"github.com/matadvisor/matadvisor/source"
)

// verdict is the evidence for something or, if it has a code, the reason against.
type verdict struct {
	code   source.Code
	reason string
	// isShown says that evidence speaks against it, and is not merely missing.
	isShown bool
}

func (v verdict) holds() bool { return v.code == "" }

func shown(format string, args ...any) verdict { return verdict{reason: fmt.Sprintf(format, args...)} }

func refused(code source.Code, format string, args ...any) verdict {
	return verdict{code: code, reason: fmt.Sprintf(format, args...)}
}

func disproved(code source.Code, format string, args ...any) verdict {
	return verdict{code: code, reason: fmt.Sprintf(format, args...), isShown: true}
}

// failOn adds a verdict to the premise's failures, unless it holds.
func (p *Premise) failOn(v verdict, at site) {
	if !v.holds() {
		p.Failures = append(p.Failures, failure{code: v.code, site: at, detail: v.reason, isShown: v.isShown}.public())
	}
}

func (v verdict) premise(at site, format string, args ...any) Premise {
	premise := Premise{Statement: fmt.Sprintf(format, args...), Evidence: v.reason}
	premise.failOn(v, at)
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
