package main

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dataapi"
	"github.com/matadvisor/matadvisor/source/redshift"
)

// warehouse is a direct connection or the Data API.
type warehouse interface {
	source.Warehouse
	Sources() source.Sources
	Diagnosis(context.Context) (source.Diagnosis, error)
}

func (c *call) usesDataAPI() bool { return c.api.Workgroup != "" || c.api.Cluster != "" }

func (c *call) namesWarehouse() bool { return c.dsn != "" || c.usesDataAPI() }

func (c *call) connect(ctx context.Context) error {
	if c.usesDataAPI() {
		return c.connectByAPI(ctx)
	}
	if c.dsn == "" {
		return wrongCall("this needs the warehouse: give --dsn, or set MATADVISOR_DSN, or name a --workgroup or a --cluster")
	}
	direct, err := redshift.Open(c.dsn, c.liveOptions)
	if err != nil {
		return err
	}
	c.live = direct
	return nil
}

// connectByAPI connects to the first --database, and also reads the catalogs of the rest.
func (c *call) connectByAPI(ctx context.Context) error {
	options, databases := c.api, c.liveOptions.Databases
	if len(databases) == 0 {
		return wrongCall("the Data API needs a --database to connect to")
	}
	options.Database, options.Databases = databases[0], databases[1:]
	options.Schema, options.Timeout = c.liveOptions.Schema, c.liveOptions.Timeout
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(c.region))
	if err != nil {
		return fmt.Errorf("AWS settings: %w", err)
	}
	api, err := dataapi.New(settings, options)
	if err != nil {
		return usageError{err}
	}
	c.live = api
	return nil
}

func (c *call) close() {
	c.bar.clear()
	if direct, ok := c.live.(*redshift.Source); ok {
		direct.Close()
	}
}
