// Package acceptance has no code. Its tests use the library as a whole, from sources to written reports and the page.
package acceptance
