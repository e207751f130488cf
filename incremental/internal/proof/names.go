package proof

import (
	"regexp"

	"github.com/matadvisor/matadvisor/internal/evidence"
)

// Role and Names are those of the evidence.
type (
	Role  = evidence.Role
	Names = evidence.Names
)

// The roles.
const (
	LoaderStamp  = evidence.LoaderStamp
	LoadTime     = evidence.LoadTime
	DeclaredTime = evidence.DeclaredTime
	UpdateTime   = evidence.UpdateTime
	EventTime    = evidence.EventTime
	OtherTime    = evidence.OtherTime
)

var (
	loaders   = evidence.Loaders
	isNeutral = evidence.IsNeutral
)

var (
	mutableName    = regexp.MustCompile(`(^|_)(deleted|active|archived|cancell?ed|current|status|state|stage|valid_to)($|_)`)
	identifierName = regexp.MustCompile(`(^|_)(id|key|sk|pk|uuid|guid|number|no|num)$`)
	writeName      = regexp.MustCompile(`load|receiv|sync|extract|ingest|batch|updat|modif|chang|etl`)
	pastName       = regexp.MustCompile(`ed_(at|on|date|time|ts|timestamp)(_utc)?$|event|occur|creat|tstamp|^(timestamp|ts|sent_at)$`)
	futureName     = regexp.MustCompile(`schedul|expect|plann|estimat|promis|forecast|expir|renew|(^|_)(due|next|until|valid|ends?)($|_)`)
	birthName      = regexp.MustCompile(`^(\w+_)?(created|ordered|placed|issued|occurred|registered|signed_up)_(at|on|date)$|^(order|event|signup)_(date|time|at)$`)
	lastingOwner   = regexp.MustCompile(`^(customer|user|account|order|invoice|session|tenant|organization|org|merchant|subscription)$`)
	firstWriteName = regexp.MustCompile(`insert|creat|first`)
)

// soundsMutable reports whether a name is that of a flag or a state.
func soundsMutable(column string) bool { return mutableName.MatchString(column) }
