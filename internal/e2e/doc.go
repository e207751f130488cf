// Package e2e holds the tests of the whole: advice is made, applied and run on PostgreSQL.
package e2e
