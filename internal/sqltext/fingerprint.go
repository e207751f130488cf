package sqltext

import (
	"hash/fnv"
	"strings"
)

// Fingerprint is the same for two runs of one model's SQL. It leaves out comments, spacing, the digits of dbt's
// working names, and strings that hold a date or an id, which Jinja may write anew at each run.
func Fingerprint(sql string) uint64 {
	const fewestDigitsOfADate = 8
	text := make([]byte, 0, len(sql))
	for _, t := range Lex(sql) {
		switch {
		case t.IsName():
			name, _, _ := strings.Cut(t.Text, "__dbt_tmp")
			text = append(text, name...)
		case t.Kind != String || digitsIn(t.Text) < fewestDigitsOfADate:
			text = append(text, t.Text...)
		}
		text = append(text, ' ')
	}
	hash := fnv.New64a()
	hash.Write(text)
	return hash.Sum64()
}

func digitsIn(text string) (count int) {
	for _, c := range []byte(text) {
		if '0' <= c && c <= '9' {
			count++
		}
	}
	return count
}
