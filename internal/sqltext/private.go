package sqltext

import (
	"fmt"
	"regexp"
	"strings"
)

// This file finds the words that look like names in a statement, and that are a user's text.

var (
	endsInPath = regexp.MustCompile(`\\|(^|\W)[A-Za-z]:$`)
	plainName  = regexp.MustCompile(`^"?[a-z0-9_]+"?$`)
)

// mostPathParts bounds how often a statement is read again for its comments.
const mostPathParts = 20

// lexWholeComments mends the line comments that hold a path such as C:\new\reports. The log writes a line's end
// as \n or \r, so such a comment seems to end early. It returns the mended text with its tokens.
func lexWholeComments(sql string) (string, Tokens) {
	ts := lex(nil, sql, true)
	for range mostPathParts {
		at := falseLineEnd(sql, ts)
		if at < 0 {
			break
		}
		sql = sql[:at] + `\` + sql[at+1:]
		ts = lex(ts[:0], sql, true)
	}
	return sql, ts
}

func falseLineEnd(sql string, ts Tokens) int {
	for i, t := range ts {
		next := ts.At(i + 1)
		goesOn := isLineComment(t) && next.Pos == t.End+1 && next.Kind != Comment && !next.IsKeyword() && !next.IsAny(verbs...)
		if goesOn && (sql[t.End] == '\r' || endsInPath.MatchString(t.Text)) {
			return int(t.End)
		}
	}
	return -1
}

// startOfLastComment returns the place of the last line comment before a token, or that of the token's own run.
func startOfLastComment(ts Tokens, i int) int {
	for at := i; at >= 0; at-- {
		if isLineComment(ts[at]) {
			return at
		}
	}
	return startOfRun(ts, i)
}

// settingEnd returns how many tokens of a SET statement come before its value. For any other statement that is all of them.
func settingEnd(ts Tokens) int {
	first := 0
	for ts.At(first).Kind == Comment {
		first++
	}
	if !ts.At(first).Is("set") {
		return len(ts)
	}
	for i := first; i < len(ts) && !ts[i].Is("search_path"); i++ {
		if ts[i].IsAny("to", "=", "authorization") {
			return i + 1
		}
	}
	return len(ts)
}

// pseudonyms gives another name, by token, to each label that a statement makes up: an alias that it never uses, or one that is no plain word.
// The aliases in dbt's own statements are a model's columns, and stay.
func pseudonyms(sql string, ts Tokens) map[int]string {
	if strings.Contains(sql, "__dbt_") || strings.Contains(sql, `"node_id"`) {
		return nil
	}
	places := map[string][]int{}
	for i, t := range ts {
		if t.IsName() {
			places[t.Text] = append(places[t.Text], i)
		}
	}
	renamed := map[int]string{}
	for i, t := range ts {
		if !t.IsName() || places[t.Text][0] != i || t.IsAny(verbs...) {
			continue
		}
		before, after := ts.At(i-1), ts.At(i+1)
		isOdd := t.Kind == Quoted && !plainName.MatchString(sql[t.Pos:t.End])
		endsItem := i == len(ts)-1 || after.Kind == Comment || after.IsAny(",", "from", ";")
		followsValue := before.IsName() || before.Kind == Number || before.Kind == String || before.IsAny(")", "end")
		isLabel := before.Is("as") && (isOdd || endsItem && len(places[t.Text]) == 1) || isOdd && followsValue && endsItem && !before.IsAny(beforeTables...)
		if !isLabel {
			continue
		}
		name := fmt.Sprint("c", len(renamed))
		for _, at := range places[t.Text] {
			if !ts.At(at-1).IsAny("from", "join") && (isOdd || at == i) {
				renamed[at] = name
			}
		}
	}
	return renamed
}

var beforeTables = append(strings.Fields("table view exists schema"), verbs...)
