package live

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// Transact runs a query in a read-only transaction. attempt sends the set-up, then the query, and then a rollback.
func Transact(dialect redshiftquirks.Dialect, timeout time.Duration, sql string, attempt func(setup []string) error) error {
	// SET LOCAL leaves a borrowed session as it was.
	settings := []string{fmt.Sprintf("set local statement_timeout to %d", max(timeout.Milliseconds(), 1))}
	if dialect == redshiftquirks.Redshift {
		settings = append(settings, "set local query_group to '"+redshiftquirks.Label+"'")
	}
	err := attempt(append([]string{"begin read only"}, settings...))
	if refusesReadOnly(err) && isQuery(sql) {
		return attempt(append([]string{"begin"}, settings...))
	}
	return err
}

// refusesReadOnly reports whether Redshift would not run a SELECT in a read-only transaction, as it may
// for an external, shared or cross-database table. PostgreSQL words its refusal of a write otherwise.
func refusesReadOnly(err error) bool {
	fromServer, ok := errors.AsType[serverError](err)
	return ok && strings.Contains(fromServer.Error(), "transaction is read-only")
}

// isQuery reports whether a statement is one SELECT, and so writes nothing.
func isQuery(sql string) bool {
	_, err := sqlast.Parse(sql)
	return err == nil
}

// deadlineSlack lets the server's own timeout come first, since its error says more.
const deadlineSlack = time.Second

// WithDeadline bounds a call on our side too. A server that stalls, or a network that drops its answer, enforces no timeout.
func WithDeadline(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, timeout+deadlineSlack)
	defer cancel()
	err := call(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return stalledError{timeout}
	}
	return err
}

// Outlast returns a context that ends a grace period after ctx does, or when release is called.
func Outlast(ctx context.Context, grace time.Duration) (longer context.Context, release func()) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopWatching := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return longer, func() {
		stopWatching()
		cancel()
	}
}

type stalledError struct{ timeout time.Duration }

func (e stalledError) Error() string {
	return fmt.Sprintf("the warehouse did not finish answering within the timeout of %s", e.timeout)
}

func (stalledError) Unwrap() error { return context.DeadlineExceeded }
