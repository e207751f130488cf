// Matadvisor is the reference command. It is thin, and uses the public API alone.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"unicode"
)

const usage = `usage: matadvisor VERB [flags]

  demo        [MODEL]: analyse an embedded sample, or explain one of its models
  analyze     [--manifest FILE] [--export DIR] [--dsn URL] [--history DIR] [--detail]
  explain     MODEL and the flags of analyze: one model's cost, readers, advice and diff
  patch       [--project DIR] [--model NAME]... [--only NAME]... and the flags of analyze: a diff for git apply
  compare     --base FILE --manifest FILE and the flags of analyze: price a pull request
  collect     --history DIR (--dsn URL | --export DIR): add new rows to a history
  doctor      --dsn URL: say what this user can and cannot see
  probe       --dsn URL --table SCHEMA.NAME: find one table's key
  rehearse    --dsn URL --manifest FILE --model NAME: try a config, or check an incremental model, read-only
  sql export  [--unload s3://BUCKET/PATH]: print the SQL that yields the export files
  sql probe   --manifest FILE --export DIR: print the SQL that yields key_counts.csv

"matadvisor VERB -h" lists a verb's flags. MATADVISOR_DSN stands in for --dsn.
In a dbt project's folder, --project and --manifest can be left out.
For the Data API, give --workgroup NAME or --cluster ID, and --database NAME, in place of --dsn.
`

// verb is one way to call the command, with the flags that it takes.
type verb struct {
	flags string
	run   func(*call, context.Context) error
}

const (
	liveFlags     = "dsn workgroup cluster secret-arn db-user region schema database timeout "
	evidenceFlags = liveFlags + "manifest export null history as-of var config "
	adviceFlags   = "rpu-price cluster-price fail-on out "
)

var verbs = map[string]verb{
	"demo":       {adviceFlags + "format detail sample as-of var", (*call).demo},
	"analyze":    {evidenceFlags + adviceFlags + "format detail probe rehearse record project sample", (*call).analyze},
	"explain":    {evidenceFlags + adviceFlags + "format detail probe rehearse record project sample", (*call).analyze},
	"patch":      {evidenceFlags + adviceFlags + "format probe rehearse record project sample model only", (*call).patch},
	"compare":    {evidenceFlags + adviceFlags + "format base max-added-seconds", (*call).compare},
	"collect":    {liveFlags + "config export null history keep-days keep-text warehouse", (*call).collect},
	"doctor":     {liveFlags, (*call).doctor},
	"probe":      {liveFlags + "table format out var config", (*call).probeTable},
	"rehearse":   {evidenceFlags + "model format out", (*call).rehearseModel},
	"sql export": {"schema unload iam-role out", (*call).exportSQL},
	"sql probe":  {evidenceFlags + "out", (*call).probeSQL},
}

// usageError is a wrong call, which exits with 2.
type usageError struct{ error }

func wrongCall(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return
	}
	fmt.Fprintln(os.Stderr, "matadvisor:", printable(withoutPasswords(err.Error())))
	if _, wrong := errors.AsType[usageError](err); wrong {
		os.Exit(2)
	}
	os.Exit(1)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	if len(args) > 1 && args[0] == "sql" {
		args = append([]string{"sql " + args[1]}, args[2:]...)
	}
	if len(args) > 0 && (args[0] == "help" || args[0] == "-h" || args[0] == "--help") {
		_, err := io.WriteString(stdout, usage)
		return err
	}
	if len(args) == 0 || verbs[args[0]].run == nil {
		return wrongCall("name one of these verbs.\n\n%s", usage)
	}
	c, err := parse(args[0], args[1:], stdout, stderr)
	if err != nil {
		return err
	}
	defer c.close()
	return verbs[args[0]].run(c, ctx)
}

// A DSN that was given to the wrong flag comes back in that flag's error, perhaps cleaned like a path.
var (
	passwordInURL     = regexp.MustCompile(`(?i)((?:postgres(?:ql)?|redshift[+\w]*):/+[^:/\s]*:)\S*@`)
	passwordInSetting = regexp.MustCompile(`(?i)((?:password|pwd) *= *)('[^']*'|\S+)`)
)

func withoutPasswords(message string) string {
	message = passwordInURL.ReplaceAllString(message, "${1}…@")
	return passwordInSetting.ReplaceAllString(message, "${1}…")
}

// printable keeps names from a file or a server from steering the terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
