package main

import (
	"errors"
	"flag"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dataapi"
	"github.com/matadvisor/matadvisor/source/export"
	"github.com/matadvisor/matadvisor/source/history"
	"github.com/matadvisor/matadvisor/source/redshift"
)

// call is one run of a verb.
type call struct {
	verb           string
	stdout, stderr io.Writer

	manifest, export, dsn, history string
	format, out, project, table    string
	models, only                   []string
	failOn                         []source.Code
	record, detail                 bool
	sample, explained              string
	base, settings                 string
	variables                      []string
	// given holds the flags that bear on the advice, as words for a shell.
	given    []string
	maxAdded *float64

	config      matadvisor.Config
	exported    export.Options
	liveOptions redshift.Options
	api         dataapi.Options
	region      string
	unload      redshift.Unload
	collection  history.Options

	live warehouse
	bar  *bar
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}

func (c *call) flags() *flag.FlagSet {
	f := flag.NewFlagSet("", flag.ContinueOnError)
	f.StringVar(&c.manifest, "manifest", "", "dbt's manifest.json `FILE`; without it the lineage is inferred from the log")
	f.StringVar(&c.export, "export", "", "`DIR` or zip of exported system views")
	f.StringVar(&c.exported.Null, "null", "", "the `TEXT` of UNLOAD's NULL AS, if it is unusual")
	f.StringVar(&c.exported.Warehouse, "warehouse", "", "`NAME` of the warehouse that an export is from")
	f.StringVar(&c.dsn, "dsn", "", "`URL` of the warehouse; MATADVISOR_DSN stands in for it")
	f.StringVar(&c.api.Workgroup, "workgroup", "", "`NAME` of a Serverless workgroup, to read through the Data API")
	f.StringVar(&c.api.Cluster, "cluster", "", "`ID` of a provisioned cluster, to read through the Data API")
	f.StringVar(&c.api.SecretARN, "secret-arn", "", "`ARN` of the Data API's login; without it the login is your IAM identity")
	f.StringVar(&c.api.User, "db-user", "", "`NAME` of the cluster's database user for the Data API")
	f.StringVar(&c.region, "region", "", "AWS `REGION` for the Data API, if not that of your AWS settings")
	f.StringVar(&c.unload.To, "unload", "", "print UNLOAD statements that write to this `S3_FOLDER`")
	f.StringVar(&c.unload.Role, "iam-role", "", "`ARN` of the role that UNLOAD writes as, if not the default one")
	f.StringVar(&c.liveOptions.Schema, "schema", "", "`SCHEMA` of archived copies of the system views")
	f.Func("database", "another database `NAME` whose catalog to read (repeatable); the Data API connects to the first", appendTo(&c.liveOptions.Databases))
	f.DurationVar(&c.liveOptions.Timeout, "timeout", 30*time.Minute, "the longest that a statement, probe or rehearsal may take")
	f.StringVar(&c.history, "history", "", "`DIR` of a history")
	f.BoolVar(&c.record, "record", false, "save today's report in the history")
	f.IntVar(&c.collection.KeepDays, "keep-days", 0, "prune days that are more than `N` before the newest")
	f.BoolVar(&c.collection.KeepText, "keep-text", false, "store statements with their literals and comments")
	f.Func("as-of", "end every window at this `TIME` (UTC unless it says otherwise)", c.setAsOf)
	f.Func("var", "set a variable, as `NAME=VALUE` (repeatable)", func(setting string) error {
		c.variables = append(c.variables, setting)
		return c.setVariable(setting)
	})
	f.StringVar(&c.settings, "config", "", "the settings `FILE`, if not the project's matadvisor.yml")
	f.StringVar(&c.base, "base", "", "production's manifest.json `FILE`")
	f.Func("max-added-seconds", "exit 1 if the branch adds more than `N` seconds a day", c.setMaxAdded)
	f.BoolVar(&c.config.Probe, "probe", false, "count keys in the warehouse, which costs compute")
	f.BoolVar(&c.config.Rehearse, "rehearse", false, "probe, and rehearse each config, at up to two builds a model")
	f.Float64Var(&c.config.Price.RPU, "rpu-price", 0, "`USD` for an RPU-hour of Serverless")
	f.Float64Var(&c.config.Price.Cluster, "cluster-price", 0, "`USD` for an hour of a provisioned cluster")
	f.StringVar(&c.format, "format", "text", "text or json; for a report also csv, markdown or html")
	f.BoolVar(&c.detail, "detail", false, "print the long text report, with each action's evidence and the tables")
	f.StringVar(&c.sample, "sample", "", "read the embedded project with this `NAME`: saas, which is the demo's own, or shop")
	f.StringVar(&c.out, "out", "", "write to this `PATH`, a folder for csv")
	f.Func("fail-on", "exit 1 on a warning or finding with this `CODE` (repeatable)", c.addFailOn)
	f.StringVar(&c.project, "project", "", "`DIR` of the dbt project")
	f.Func("model", "a model's `NAME`", appendTo(&c.models))
	f.Func("only", "patch only the model with this `NAME` (repeatable)", appendTo(&c.only))
	f.StringVar(&c.table, "table", "", "a table's `SCHEMA.NAME`")
	return f
}

func (c *call) setVariable(setting string) error {
	name, value, ok := strings.Cut(setting, "=")
	if !ok {
		return errors.New("write it as NAME=VALUE")
	}
	return c.config.Set(strings.TrimSpace(name), value)
}

func (c *call) setMaxAdded(value string) error {
	seconds, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsNaN(seconds) {
		return errors.New("it is not a number")
	}
	c.maxAdded = &seconds
	return nil
}

func (c *call) addFailOn(value string) error {
	code := source.Code(value)
	isFinding := slices.ContainsFunc(c.config.Checks.Rules, func(r check.Rule) bool { return r.Code == code })
	isHazard := c.verb == "compare" && slices.ContainsFunc(incremental.HazardKinds(), func(h incremental.Hazard) bool { return h.Code == code })
	if !isFinding && !isHazard && !slices.Contains(source.WarningCodes(), code) {
		return errors.New("no warning or finding has that code")
	}
	c.failOn = append(c.failOn, code)
	return nil
}

func (c *call) setAsOf(value string) (err error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		c.config.AsOf, err = time.Parse(layout, value)
		if err == nil {
			return nil
		}
	}
	return errors.New("write it as 2026-01-31 or 2026-01-31T23:59:59Z")
}

func formatsOf(verb string) []string {
	switch verb {
	case "probe", "rehearse":
		return []string{"text", "json"}
	case "compare":
		return []string{"text", "json", "markdown"}
	}
	return []string{"text", "json", "markdown", "html", "csv"}
}

func parse(name string, args []string, stdout, stderr io.Writer) (*call, error) {
	c := &call{verb: name, stdout: stdout, stderr: stderr, config: matadvisor.DefaultConfig()}
	set, taken := flag.NewFlagSet(name, flag.ContinueOnError), strings.Fields(verbs[name].flags)
	help := flag.NewFlagSet(name, flag.ContinueOnError)
	c.flags().VisitAll(func(f *flag.Flag) {
		if slices.Contains(taken, f.Name) {
			set.Var(noted{f.Value, f.Name, c}, f.Name, f.Usage)
			help.Var(f.Value, f.Name, f.Usage)
		}
	})
	set.SetOutput(io.Discard)
	err := set.Parse(args)
	if takesModel := name == "explain" || name == "demo"; takesModel && err == nil && set.NArg() > 0 {
		c.explained = set.Arg(0)
		err = set.Parse(set.Args()[1:])
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		help.SetOutput(stdout)
		help.PrintDefaults()
		return nil, err
	case err != nil:
		return nil, wrongCall("%v (see matadvisor %s -h)", err, name)
	case name == "explain" && (c.explained == "" || set.NArg() > 0):
		return nil, wrongCall("explain takes one model's name, and flags (see matadvisor explain -h)")
	case set.NArg() > 0: // not quoted: it may be a DSN
		return nil, wrongCall("%s takes only flags (see matadvisor %[1]s -h)", name)
	}
	if name == "demo" && c.sample == "" {
		c.sample, c.given = "saas", append(c.given, "--sample saas")
	}
	if slices.Contains(taken, "config") {
		if err := c.readSettings(); err != nil {
			return nil, err
		}
		c.useProjectFolder()
	}
	switch {
	case !slices.Contains(formatsOf(name), c.format):
		return nil, wrongCall("%s has no format %q", name, c.format)
	case c.format == "csv" && c.out == "":
		return nil, wrongCall("csv is one file a table: name a folder with --out")
	case c.usesDataAPI() && c.dsn != "":
		return nil, wrongCall("give --dsn, or --workgroup or --cluster, but not both")
	case !c.usesDataAPI() && c.api.SecretARN+c.api.User+c.region != "":
		return nil, wrongCall("--secret-arn, --db-user and --region need --workgroup or --cluster")
	case c.sample != "" && c.export+c.history != "":
		return nil, wrongCall("--sample has its own log, so give no other")
	case c.sample != "" && (c.config.Probe || c.config.Rehearse):
		return nil, wrongCall("a sample has no warehouse to probe or rehearse on")
	case c.record && c.history == "":
		return nil, wrongCall("--record needs --history")
	case c.liveOptions.Timeout <= 0 || c.collection.KeepDays < 0:
		return nil, wrongCall("--timeout must be positive, and --keep-days not negative")
	}
	if err := c.config.Validate(); err != nil {
		return nil, usageError{err}
	}
	// The variable is not a reason to wake the warehouse when files are named.
	if needed := c.config.Probe || c.config.Rehearse || name == "rehearse" || c.export == "" && (c.history == "" || name == "collect"); !c.namesWarehouse() && needed {
		c.dsn = os.Getenv("MATADVISOR_DSN")
	}
	c.bar = newBar(stderr)
	c.config.Probes.Timeout = c.liveOptions.Timeout
	c.config.Progress, c.exported.Progress, c.collection.Progress = c.bar.show, c.bar.show, c.bar.show
	return c, nil
}
