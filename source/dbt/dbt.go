// Package dbt reads manifest.json, with the catalog.json and run_results.json beside it.
//
// It takes any schema version: unknown fields are ignored, and a field of an unexpected type counts
// as absent. Each file may be gzipped. Use the artifacts of a production "dbt build": only those hold
// production's relation names, compiled SQL and test results.
package dbt

import (
	"cmp"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/source"
)

// Source is a manifest in a file system.
type Source struct {
	fsys fs.FS
	name string
}

// New reads the manifest with this name in fsys.
func New(fsys fs.FS, name string) *Source { return &Source{fsys: fsys, name: name} }

// manifest is what we keep of the file.
type manifest struct {
	Metadata struct {
		Schema    string `json:"dbt_schema_version"`
		Adapter   string `json:"adapter_type"`
		Project   string `json:"project_name"`
		ProjectID string `json:"project_id"`
	}
	nodes     map[source.NodeID]*node
	exposures map[source.NodeID]*node
	macros    *macros
	owners    map[string]owner // by group
	hasNodes  bool
	// unitTested holds the models that have a unit test.
	unitTested map[source.NodeID]bool
}

// rootPackage names the project itself. Before schema v10 a manifest gives only the MD5 of that name.
func (m *manifest) rootPackage() string {
	if m.Metadata.Project != "" || m.Metadata.ProjectID == "" {
		return m.Metadata.Project
	}
	for _, n := range m.nodes {
		if fmt.Sprintf("%x", md5.Sum([]byte(n.Package))) == m.Metadata.ProjectID {
			return n.Package
		}
	}
	return ""
}

// Project implements source.Manifest.
func (s *Source) Project(ctx context.Context) (*source.Project, error) {
	m, err := s.manifest(ctx)
	if err != nil {
		return nil, err
	}
	p := &source.Project{Name: m.rootPackage(), Adapter: strings.ToLower(strings.TrimSpace(m.Metadata.Adapter))}
	var tests []*node
	var skipped, uncompiled []source.NodeID
	for _, id := range slices.Sorted(maps.Keys(m.nodes)) {
		n := m.nodes[id]
		kind, built := kinds[n.ResourceType]
		switch {
		case n.ResourceType == "" || built && n.Name == "":
			skipped = append(skipped, id)
		case n.Config.Enabled != nil && !*n.Config.Enabled:
		case n.ResourceType == "test":
			tests = append(tests, n)
			p.Tests = append(p.Tests, source.Consumer{ID: id, Parents: n.parents(), Check: m.checkOf(n)})
		case built:
			record := n.record(kind, m.macros)
			record.HasUnitTests = m.unitTested[id]
			if err := m.addMeta(&record, n); err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
			p.Nodes = append(p.Nodes, record)
			if record.Kind == source.Model && record.SQL == "" {
				uncompiled = append(uncompiled, id)
			}
		}
	}
	if len(skipped) > 0 && len(p.Nodes) == 0 {
		return nil, fmt.Errorf("%s: not a dbt manifest: none of its nodes has a resource_type and a name", s.name)
	}
	for _, id := range slices.Sorted(maps.Keys(m.exposures)) {
		p.Exposures = append(p.Exposures, source.Consumer{ID: id, Parents: m.exposures[id].parents()})
	}
	warn := func(code source.Code, format string, args ...any) {
		p.Warnings = append(p.Warnings, source.Warnf(code, format, args...))
	}
	if len(skipped) > 0 {
		warn(source.SkippedNode, "%s of the manifest had no type or name, such as %s. Such a node is left out.", plural.Count(len(skipped), "node"), skipped[0])
	}
	if len(uncompiled) > 0 {
		warn(source.NoCompiledSQL, "%s no compiled SQL, such as %s, and no change to such a model is ready. Use the manifest of a production dbt build.",
			plural.Phrase(len(uncompiled), "model has", "models have"), uncompiled[0])
	}
	if a := p.Adapter; a != "" && a != "redshift" {
		warn(source.OtherAdapter, "the manifest is for the %s adapter, and the advice is for Redshift.", a)
	}
	if err := s.sidecars(ctx, p, tests); err != nil {
		return nil, err
	}
	return p, nil
}

func (s *Source) manifest(ctx context.Context) (*manifest, error) {
	m := &manifest{nodes: map[source.NodeID]*node{}, exposures: map[source.NodeID]*node{}, macros: newMacros(), owners: map[string]owner{}, unitTested: map[source.NodeID]bool{}}
	err := s.read(ctx, s.name, func(dec *json.Decoder) error {
		return members(dec, func(section string) error {
			into := m.nodes
			switch section {
			case "metadata":
				return lenient(dec.Decode(&m.Metadata))
			case "nodes":
				m.hasNodes = true
			case "macros":
				return m.macros.read(dec)
			case "groups":
				return m.readGroups(dec)
			case "unit_tests":
				return m.readUnitTests(dec)
			case "sources":
			case "exposures":
				into = m.exposures
			default:
				return skip(dec)
			}
			return members(dec, func(id string) error {
				n := &node{id: source.NodeID(id)}
				into[n.id] = n
				return lenient(dec.Decode(n))
			})
		})
	})
	if err != nil {
		return nil, err
	}
	if kind := path.Base(path.Dir(m.Metadata.Schema)); !m.hasNodes || kind == "catalog" {
		return nil, fmt.Errorf("%s: not a dbt manifest (its schema is %q): use target/manifest.json", s.name, m.Metadata.Schema)
	}
	return m, nil
}

// readUnitTests notes the model of each, which is the first of its parents.
func (m *manifest) readUnitTests(dec *json.Decoder) error {
	return members(dec, func(string) error {
		var test node
		err := lenient(dec.Decode(&test))
		m.unitTested[cmp.Or(test.DependsOn.Nodes...)] = true
		return err
	})
}

// sidecar decodes a file beside the manifest, and reports whether there is one.
func sidecar[T any](ctx context.Context, s *Source, base string, into *T) (found bool, err error) {
	for _, name := range []string{base, base + ".gz"} {
		err := s.read(ctx, path.Join(path.Dir(s.name), name), func(dec *json.Decoder) error { return lenient(dec.Decode(into)) })
		if !errors.Is(err, fs.ErrNotExist) {
			return true, err
		}
	}
	return false, nil
}

func (s *Source) sidecars(ctx context.Context, p *source.Project, tests []*node) error {
	var c catalog
	if _, err := sidecar(ctx, s, "catalog.json", &c); err != nil {
		return err
	}
	p.Tables = c.tables(p.Nodes)
	var r runResults
	found, err := sidecar(ctx, s, "run_results.json", &r)
	if err != nil {
		return err
	}
	p.TestedAt, _ = time.Parse(time.RFC3339, r.Metadata.GeneratedAt) // without it, no count is known to be newer
	outcomes := r.outcomes()
	declareKeys(p.Nodes, tests, outcomes)
	const cure = "so no dbt test proves a key. Use the artifacts of a production dbt build."
	if !found {
		p.Warnings = append(p.Warnings, source.Warnf(source.NoTestResults, "run_results.json is not beside the manifest, %s", cure))
	} else if len(outcomes) == 0 {
		p.Warnings = append(p.Warnings, source.Warnf(source.NoTestResults, "run_results.json (of dbt %s) holds no test that ran on data, %s", r.Args.Which, cure))
	}
	return nil
}
