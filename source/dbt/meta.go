package dbt

import (
	"cmp"
	"fmt"
	"strings"

	json "github.com/go-json-experiment/json/v1"
	"go.yaml.in/yaml/v3"

	"github.com/matadvisor/matadvisor/internal/settings"
	"github.com/matadvisor/matadvisor/source"
)

// meta is what we read of a node's meta.
type meta struct {
	Owner owner
	// Matadvisor is any JSON until settings has checked it.
	Matadvisor json.RawMessage
	Sliced     json.RawMessage
	Proven     json.RawMessage
}

// slices returns the config of a sliced model. It is nil where the key holds something else.
func (m meta) slices() *source.Slices {
	var config source.Slices
	if json.Unmarshal(m.Sliced, &config) != nil || config.Proven == "" {
		return nil
	}
	return &config
}

// owner is written as a name, a list of names, or an object with a name or an email.
type owner string

func (o *owner) UnmarshalJSON(data []byte) error {
	var list names
	var person struct{ Name, Email names }
	if data[0] == '{' {
		_ = json.Unmarshal(data, &person) // any other shape names no owner
	} else {
		_ = list.UnmarshalJSON(data)
	}
	*o = owner(cmp.Or(strings.Join(list, ", "), strings.Join(person.Name, ", "), strings.Join(person.Email, ", ")))
	return nil
}

// readGroups notes the owner of each group.
func (m *manifest) readGroups(dec *json.Decoder) error {
	return members(dec, func(string) error {
		var group struct {
			Name  string
			Owner owner
		}
		err := lenient(dec.Decode(&group))
		m.owners[group.Name] = group.Owner
		return err
	})
}

// addMeta takes a table's own meta before that of its source.
func (m *manifest) addMeta(record *source.Node, n *node) error {
	record.Group = cmp.Or(n.Group, n.Config.Group)
	record.Owner = string(cmp.Or(n.Config.Meta.Owner, n.Meta.Owner, n.SourceMeta.Owner, m.owners[record.Group]))
	for _, written := range []json.RawMessage{n.Config.Meta.Matadvisor, n.Meta.Matadvisor, n.SourceMeta.Matadvisor} {
		if len(written) == 0 {
			continue
		}
		var value any
		var tree yaml.Node
		err := json.Unmarshal(written, &value)
		if err == nil {
			err = tree.Encode(value)
		}
		if err == nil {
			err = settings.Node(&record.Settings)(withoutLines(&tree))
		}
		if err != nil {
			return fmt.Errorf("meta.matadvisor of %s: %w", n.id, err)
		}
		break
	}
	return nil
}

// withoutLines drops line numbers that would not be those of any file.
func withoutLines(n *yaml.Node) *yaml.Node {
	n.Line = 0
	for _, part := range n.Content {
		withoutLines(part)
	}
	return n
}
