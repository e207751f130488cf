// Package redshiftquirks holds what is peculiar to Redshift, and to dbt on Redshift, as small pure
// functions: units, stored text, dbt's working names and query comment, quoting, the kinds of
// system view, the materialization policy and known errors.
//
// The author of a source uses it to turn raw system-view rows into the records of package source.
// It imports no other package of this module.
package redshiftquirks
