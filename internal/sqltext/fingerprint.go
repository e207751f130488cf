package sqltext

import (
	"hash/fnv"
	"strings"
)

// Fingerprinter reads statements one after another, reusing its memory. The zero value is ready.
type Fingerprinter struct {
	tokens Tokens
	text   []byte
}

// Fingerprint is the same for two runs of one model's SQL. It leaves out comments, spacing, the digits of dbt's
// working names, and strings that hold a date or an id, which Jinja may write anew at each run.
func (f *Fingerprinter) Fingerprint(sql string) uint64 {
	const fewestDigitsOfADate = 8
	f.tokens = lex(f.tokens[:0], sql, false)
	f.text = f.text[:0]
	for _, t := range f.tokens {
		switch {
		case t.IsName():
			name, _, _ := strings.Cut(t.Text, "__dbt_tmp")
			f.text = append(f.text, name...)
		case t.Kind != String || digitsIn(t.Text) < fewestDigitsOfADate:
			f.text = append(f.text, t.Text...)
		}
		f.text = append(f.text, ' ')
	}
	hash := fnv.New64a()
	hash.Write(f.text)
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
