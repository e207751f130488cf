// Package loan lets a query log reuse the memory of the segments that it has yielded, when its reader
// is known not to keep them. It imports no other package of this module.
package loan

import "context"

// Statements is how many of the latest statements a borrower may still be using.
const Statements = 2048

type key struct{}

// Ask promises one log, which gets the returned context, that only its latest Statements are in use.
func Ask[Log any](ctx context.Context, log Log) context.Context {
	return context.WithValue(ctx, key{}, log)
}

// Asked reports whether this very log was made that promise. One that another log wraps was not, as
// the wrapper may keep what it is given.
func Asked[Log any](ctx context.Context, log *Log) bool {
	asked, _ := ctx.Value(key{}).(*Log)
	return asked == log
}
