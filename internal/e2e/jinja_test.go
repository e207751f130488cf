package e2e

import (
	"bytes"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/nikolalohinski/gonja/v2"
	"github.com/nikolalohinski/gonja/v2/exec"
	"go.yaml.in/yaml/v3"

	"github.com/matadvisor/matadvisor/internal/emit"
)

// This file adds to gonja what dbt adds to Jinja.

type object = map[string]any

// function takes the positional arguments, and then those with a name.
func function(f func(args []any, named object) any) func(*exec.VarArgs) *exec.Value {
	return func(call *exec.VarArgs) *exec.Value {
		var args []any
		named := object{}
		for _, arg := range call.Args {
			args = append(args, plain(arg))
		}
		for name, arg := range call.KwArgs {
			named[name] = plain(arg)
		}
		return exec.AsValue(f(args, named))
	}
}

// plain turns gonja's own lists and dictionaries into Go's.
func plain(v *exec.Value) any {
	switch value := v.Interface().(type) {
	case *exec.Value:
		return plain(value)
	case *exec.Dict:
		all := object{}
		for _, pair := range value.Pairs {
			all[pair.Key.String()] = plain(pair.Value)
		}
		return all
	case exec.ValuesList:
		all := []any{}
		for _, item := range value {
			all = append(all, plain(item))
		}
		return all
	case []any:
		all := []any{}
		for _, item := range value {
			all = append(all, plain(exec.AsValue(item)))
		}
		return all
	default:
		return value
	}
}

var macroHead = regexp.MustCompile(`\{% macro (\w+)\(`)

// The macro files, as a template that runs the materialization, and as one that gives what a test reads.
var (
	shipped     = sync.OnceValue(func() *exec.Template { return withMacros("{{ materialization() }}") })
	shippedHook = sync.OnceValue(func() *exec.Template { return withMacros("{{ redshift__get_where_subquery(this) }}") })
)

// withMacros gives each macro a wrapper that catches its return().
func withMacros(call string) *exec.Template {
	text := strings.NewReplacer(
		"{% materialization sliced, adapter='redshift' %}", "{% macro materialization() %}",
		"{% endmaterialization %}", "{% endmacro %}",
	).Replace(emit.SlicedMacro.Text() + emit.TestsMacro.Text())
	for _, head := range macroHead.FindAllStringSubmatch(text, -1) {
		text += fmt.Sprintf("{%% set %s = returning(%[1]s) %%}", head[1])
	}
	return must(gonja.FromString(text + call))
}

type returned struct{ value any }

func returning(call *exec.VarArgs) *exec.Value {
	macro := call.Args[0].Interface().(exec.Macro)
	return exec.AsValue(func(call *exec.VarArgs) (result *exec.Value) {
		defer func() {
			switch signal := recover().(type) {
			case nil:
			case returned:
				result = exec.AsValue(signal.value)
			default:
				panic(signal)
			}
		}()
		return macro(call)
	})
}

var patterns sync.Map

func pattern(text any) *regexp.Regexp {
	known, ok := patterns.Load(text)
	if !ok {
		known, _ = patterns.LoadOrStore(text, regexp.MustCompile(text.(string)))
	}
	return known.(*regexp.Regexp)
}

func builtins() object {
	return object{
		"returning": returning,
		"return":    function(func(args []any, _ object) any { panic(returned{args[0]}) }),
		"local_md5": function(func(args []any, _ object) any { return fmt.Sprintf("%x", md5.Sum([]byte(args[0].(string)))) }),
		"tojson":    function(func(args []any, _ object) any { return string(must(json.Marshal(args[0]))) }),
		"fromjson": function(func(args []any, _ object) any {
			var value object
			must(0, yaml.Unmarshal([]byte(args[0].(string)), &value)) // JSON's own reader would make each number a float
			return value
		}),
		"modules": object{"re": object{
			"match": function(func(args []any, _ object) any {
				return pattern("^(?:" + args[0].(string) + ")").MatchString(args[1].(string))
			}),
			"sub": function(func(args []any, _ object) any {
				return pattern(args[0]).ReplaceAllLiteralString(args[2].(string), args[1].(string))
			}),
			"findall": function(func(args []any, _ object) any {
				var all []any
				for _, match := range pattern(args[0]).FindAllStringSubmatch(args[1].(string), -1) {
					all = append(all, []any{match[1], match[2]})
				}
				return all
			}),
		}},
	}
}

func render(template *exec.Template, names object) (string, error) {
	var out bytes.Buffer
	err := template.Execute(&out, exec.NewContext(names))
	return out.String(), err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
