package matadvisor

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/matadvisor/matadvisor/internal/choices"
	"github.com/matadvisor/matadvisor/internal/settings"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// SettingsFile is the name under which a project keeps its settings.
const SettingsFile = "matadvisor.yml"

// Paths is where a settings file says that the inputs are. They are as written, and so relative to that file.
type Paths struct{ Manifest, Export, History, Project string }

// ReadSettings applies a matadvisor.yml to the config. An unknown key is an error that suggests the nearest, and leaves the config as it was.
func (c *Config) ReadSettings(r io.Reader) (Paths, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(r)
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return Paths{}, nil
	}
	if err != nil {
		return Paths{}, fmt.Errorf("%w. YAML is indented with plain spaces, never tabs", err)
	}
	if !errors.Is(decoder.Decode(&second), io.EOF) && (len(second.Content) == 0 || second.Content[0].ShortTag() != "!!null") {
		return Paths{}, errors.New("there is more after the first YAML document: remove the ---")
	}
	var paths Paths
	changed := *c
	changed.Nodes, changed.Dismissals = maps.Clone(c.Nodes), slices.Clone(c.Dismissals)
	err = settings.Fields(map[string]settings.Reader{
		"vars":    settings.Entries(changed.readVariable),
		"models":  settings.Entries(changed.readNode),
		"sources": settings.Entries(changed.readNode),
		"dismiss": settings.Each(changed.readDismissal),
		"price":   settings.Fields(map[string]settings.Reader{"rpu": settings.Number(&changed.Price.RPU), "cluster": settings.Number(&changed.Price.Cluster)}),
		"paths": settings.Fields(map[string]settings.Reader{
			"manifest": settings.Text(&paths.Manifest), "export": settings.Text(&paths.Export),
			"history": settings.Text(&paths.History), "project": settings.Text(&paths.Project),
		}),
	})(settings.Joined(document.Content[0]))
	if err != nil {
		return Paths{}, err
	}
	*c = changed
	return paths, nil
}

func (c *Config) readVariable(name, value *yaml.Node) error {
	var items []string
	if err := settings.Names(&items)(value); err != nil {
		return err
	}
	if err := c.Set(name.Value, strings.Join(items, ",")); err != nil {
		return settings.Errorf(name, "%w", err)
	}
	return nil
}

func (c *Config) readNode(name, value *yaml.Node) error {
	if c.Nodes == nil {
		c.Nodes = map[string]source.NodeSettings{}
	}
	own := c.Nodes[name.Value] // a variable may have set its max_stale_hours
	err := settings.Node(&own)(value)
	c.Nodes[name.Value] = own
	return err
}

func (c *Config) readDismissal(value *yaml.Node) error {
	var d check.Dismissal
	err := settings.Fields(map[string]settings.Reader{
		"models": settings.Names(&d.Models), "tags": settings.Names(&d.Tags), "codes": settings.Names(&d.Codes), "reason": settings.Reason(&d.Reason),
	})(value)
	if err != nil {
		return err
	}
	if err := choices.Validate(d); err != nil {
		return settings.Errorf(value, "%w", err)
	}
	c.Dismissals = append(c.Dismissals, d)
	return nil
}
