package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/lineage/cost"
)

// readSettings applies the project's settings file, and then the flags again, as they outrank it.
func (c *call) readSettings() error {
	name, err := c.findSettings()
	if name == "" {
		return err
	}
	file, err := os.Open(name)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	defer func() { _ = file.Close() }() // it is only read
	price := c.config.Price
	paths, err := c.config.ReadSettings(file)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if price != (cost.Price{}) {
		c.config.Price = price
	}
	for _, setting := range c.variables {
		if err := c.setVariable(setting); err != nil {
			return err
		}
	}
	c.usePaths(paths, filepath.Dir(name))
	return nil
}

// findSettings looks in the project's folder, the working folder, and the one that holds the manifest's target/.
func (c *call) findSettings() (string, error) {
	if c.settings != "" {
		return c.settings, nil
	}
	for _, folder := range []string{c.project, ".", c.aboveManifest()} {
		stem := filepath.Join(folder, strings.TrimSuffix(matadvisor.SettingsFile, ".yml"))
		switch found := slices.DeleteFunc([]string{stem + ".yml", stem + ".yaml"}, isAbsent); len(found) {
		case 1:
			return found[0], nil
		case 2:
			return "", fmt.Errorf("there are two settings files, %s and %s: keep one", found[0], found[1])
		}
	}
	return "", nil
}

// aboveManifest returns the folder that holds the manifest's target/, or "" without a manifest.
func (c *call) aboveManifest() string {
	switch info, err := os.Stat(c.manifest); {
	case err != nil:
		return ""
	case info.IsDir():
		return filepath.Join(c.manifest, "..")
	default:
		return filepath.Join(filepath.Dir(c.manifest), "..")
	}
}

func isAbsent(name string) bool {
	_, err := os.Stat(name)
	return errors.Is(err, fs.ErrNotExist)
}

// usePaths takes the file's log only where the flags name none.
func (c *call) usePaths(paths matadvisor.Paths, folder string) {
	use := func(flag *string, path string) {
		if *flag != "" || path == "" {
			return
		}
		*flag = filepath.FromSlash(path)
		if !filepath.IsAbs(path) {
			*flag = filepath.Join(folder, path)
		}
	}
	use(&c.manifest, paths.Manifest)
	use(&c.project, paths.Project)
	asksWarehouse := c.config.Probe || c.config.Rehearse || c.verb == "rehearse"
	namesLog := c.export != "" || c.namesWarehouse() && !asksWarehouse || c.history != "" && c.verb != "collect"
	if c.sample != "" {
		return
	}
	if !namesLog || c.verb == "collect" || c.record {
		use(&c.history, paths.History)
	}
	if !namesLog {
		use(&c.export, paths.Export)
	}
}

// useProjectFolder takes for the project the working folder or the one above the manifest, if it is one, and a project's target/ for the manifest.
func (c *call) useProjectFolder() {
	for _, folder := range []string{".", c.aboveManifest()} {
		if c.project == "" && !isAbsent(filepath.Join(folder, "dbt_project.yml")) {
			c.project = folder
		}
	}
	manifest := filepath.Join(c.project, "target", "manifest.json")
	if c.project != "" && c.manifest == "" && (!isAbsent(manifest) || !isAbsent(manifest+".gz")) {
		c.manifest = filepath.Dir(manifest)
	}
}
