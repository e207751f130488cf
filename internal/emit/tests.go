package emit

import (
	"crypto/md5" //nolint:gosec // dbt's local_md5 is the one digest that Jinja has
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/matadvisor/matadvisor/source"
)

// configCall is taken from the macro, where it stands once.
var configCall = regexp.MustCompile(between(testsBody, "{% set pattern %}", "{% endset %}"))

// CodeDigest returns what the macro's cheaper_tests_digest gives for a model's file.
func CodeDigest(template string) string {
	isBlank := func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }
	words := strings.FieldsFunc(configCall.ReplaceAllLiteralString(template, ""), isBlank)
	sum := md5.Sum([]byte(strings.Join(words, " "))) //nolint:gosec // see the import
	return hex.EncodeToString(sum[:8])
}

// ProofLines returns a test's settings for dbt_project.yml, under a comment that says why it is proven.
func ProofLines(proof *source.TestProof, why string) []string {
	var digests, tests []string
	for _, id := range slices.Sorted(maps.Keys(proof.Code)) {
		digests = append(digests, strconv.Quote(string(id))+": "+strconv.Quote(proof.Code[id]))
	}
	for _, id := range proof.Tests {
		tests = append(tests, strconv.Quote(string(id)))
	}
	return []string{
		"# " + strings.Join(strings.Fields(why), " "),
		`+meta: {"proven": {"code": {` + strings.Join(digests, ", ") + `}, "tests": [` + strings.Join(tests, ", ") + "]}}",
	}
}
