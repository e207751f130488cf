package redshiftquirks

import (
	"encoding/json"
	"strings"
)

// Comment is what dbt's query comment says about a statement.
type Comment struct {
	// NodeID is the same in dev, CI and production, and hooks and look-ups carry it too: it does not prove a build.
	NodeID string
	Target string
}

// ParseComment finds dbt's comment among the block comments that lead or end a statement. It reads
// a comment that the log cut off as far as it goes. It reports false when there is none, or when a
// project has replaced it with something that is not JSON.
func ParseComment(text string) (Comment, bool) {
	if !strings.Contains(text, "/*") {
		return Comment{}, false
	}
	rest := strings.TrimSpace(text)
	for strings.HasPrefix(rest, "/*") {
		body, after, _ := strings.Cut(rest[2:], "*/")
		if c, ok := decodeComment(body); ok {
			return c, true
		}
		rest = strings.TrimSpace(after)
	}
	for {
		open := strings.LastIndex(rest, "/*")
		if open < 0 {
			return Comment{}, false
		}
		body, after, _ := strings.Cut(rest[open+2:], "*/")
		if strings.Trim(after, "; \t\r\n") != "" {
			return Comment{}, false
		}
		if c, ok := decodeComment(body); ok {
			return c, true
		}
		rest = rest[:open]
	}
}

// String writes the comment as dbt would, with the node and the target alone.
func (c Comment) String() string {
	body, _ := json.Marshal(struct { // strings always marshal
		App    string `json:"app"`
		Target string `json:"target_name,omitempty"`
		NodeID string `json:"node_id,omitempty"`
	}{"dbt", c.Target, c.NodeID})
	return "/* " + strings.ReplaceAll(string(body), "*", `\u002a`) + " */"
}

func decodeComment(body string) (c Comment, ok bool) {
	if !strings.HasPrefix(strings.TrimSpace(body), "{") {
		return c, false
	}
	dec := json.NewDecoder(strings.NewReader(body))
	if _, err := dec.Token(); err != nil {
		return c, false
	}
	for dec.More() {
		key, err := dec.Token()
		var value json.RawMessage
		if err != nil || dec.Decode(&value) != nil {
			break
		}
		switch key {
		case "app":
			ok = ok || string(value) == `"dbt"`
		case "node_id":
			ok = json.Unmarshal(value, &c.NodeID) == nil || ok
		case "target_name":
			_ = json.Unmarshal(value, &c.Target) // a target that is not a string stays unknown
		}
	}
	return c, ok
}
