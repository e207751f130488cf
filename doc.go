// Package matadvisor tells teams that run dbt on Amazon Redshift which views should be tables, which
// tables should be incremental, with what config, and what each change saves.
//
// [Analyze] does it all. It is [Load], which reads the sources, then [Advise], which is pure; call
// them apart to try several configs on one reading. The sources are in the packages below
// [github.com/matadvisor/matadvisor/source]. This package is wiring, and holds no formula.
//
// The library does not print, exit or read the environment, and the same input gives the same bytes out.
package matadvisor
