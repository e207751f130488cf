package matadvisor

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/matadvisor/matadvisor/internal/settings"
	"github.com/matadvisor/matadvisor/source"
)

// SettingsFile is the name under which a project keeps its settings.
const SettingsFile = "matadvisor.yml"

// Paths is where a settings file says that the inputs are. They are as written, and so relative to that file.
type Paths struct{ Manifest, Export, History, Project string }

// Dismissal sets aside the advice on some models.
type Dismissal struct {
	// Models holds names, unique ids or file paths, each of which may be a pattern of path.Match. A model is also picked by any of the Tags.
	Models, Tags []string
	// Codes lists the findings that are dismissed. With none, it is the plan's actions and suggestions.
	Codes  []source.Code
	Reason string
}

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
	})(document.Content[0])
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
	var own source.NodeSettings
	err := settings.Node(&own)(value)
	c.Nodes[name.Value] = own
	return err
}

func (c *Config) readDismissal(value *yaml.Node) error {
	var d Dismissal
	err := settings.Fields(map[string]settings.Reader{
		"models": settings.Names(&d.Models), "tags": settings.Names(&d.Tags), "codes": settings.Names(&d.Codes), "reason": settings.Reason(&d.Reason),
	})(value)
	if err != nil {
		return err
	}
	if err := d.validate(); err != nil {
		return settings.Errorf(value, "%w", err)
	}
	c.Dismissals = append(c.Dismissals, d)
	return nil
}

func (d Dismissal) validate() error {
	for _, pattern := range d.Models {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
	}
	switch {
	case len(d.Models)+len(d.Tags) == 0:
		return errors.New("a dismissal needs models or tags")
	case d.Reason == "":
		return errors.New("a dismissal needs a reason")
	}
	return nil
}

func (d Dismissal) picks(n *source.Node) bool {
	for _, pattern := range d.Models {
		for _, name := range []string{n.Name, string(n.ID), n.Path} {
			if matches, _ := path.Match(pattern, name); matches { // validate has checked the pattern
				return true
			}
		}
	}
	return slices.ContainsFunc(d.Tags, func(tag string) bool { return slices.Contains(n.Tags, tag) })
}
