package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/materialization/outcome"
)

var comparisonWriters = map[string]func(*matadvisor.Comparison, io.Writer) error{
	"text": (*matadvisor.Comparison).WriteText, "json": (*matadvisor.Comparison).WriteJSON, "markdown": (*matadvisor.Comparison).WriteMarkdown,
}

func (c *call) compare(ctx context.Context) error {
	if c.base == "" || c.manifest == "" {
		return wrongCall("compare needs production's manifest as --base, and the branch's as --manifest")
	}
	s, err := c.sources(ctx)
	if err != nil {
		return err
	}
	branch, err := s.Manifest.Project(ctx)
	if err != nil {
		return err
	}
	s.Manifest, err = openManifest("--base", c.base)
	if err != nil {
		return err
	}
	production, err := matadvisor.Load(ctx, s, c.config)
	if err != nil {
		return err
	}
	comparison, err := matadvisor.Compare(production, branch, c.config)
	if err != nil {
		return err
	}
	if err := c.emit(func(w io.Writer) error { return comparisonWriters[c.format](comparison, w) }); err != nil {
		return err
	}
	return c.gate(comparison)
}

// gate decides the exit code.
func (c *call) gate(comparison *matadvisor.Comparison) error {
	for _, code := range c.failOn {
		if comparison.Has(code) {
			return fmt.Errorf("the comparison holds %s", code)
		}
	}
	if unchecked := comparison.Unchecked(); len(c.failOn) > 0 && unchecked != nil {
		return fmt.Errorf("--fail-on cannot be checked, as the runs of %s could not be read: compile the branch where their tables exist", strings.Join(unchecked, ", "))
	}
	switch {
	case c.maxAdded == nil:
	case comparison.Seconds == nil:
		return errors.New("--max-added-seconds cannot be checked, as there is no log to price the branch on")
	case *comparison.Seconds > *c.maxAdded:
		return fmt.Errorf("the branch adds %.0f s a day, and %g are allowed", *comparison.Seconds, *c.maxAdded)
	default:
		if at := slices.IndexFunc(comparison.Models, outcome.Difference.LacksEvidence); at >= 0 {
			d := comparison.Models[at]
			return fmt.Errorf("--max-added-seconds cannot be checked, as %s could not be priced: %s", d.Name, d.Basis)
		}
	}
	return nil
}
