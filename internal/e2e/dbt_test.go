package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/nikolalohinski/gonja/v2"
	"github.com/nikolalohinski/gonja/v2/exec"

	"github.com/matadvisor/matadvisor/source"
)

// run is one dbt run of one model, on PostgreSQL.
type run struct {
	*warehouse
	model *source.Node
	// code is the model's file.
	code        string
	fullRefresh bool
	// diesAt is the statement, from 1, before which the run is killed. With noTransaction, what it did before that stays.
	diesAt        int
	noTransaction bool

	config object
	sent   []string
	logged []string
}

type killed struct{}

var (
	transactional = regexp.MustCompile(`^(begin|commit|lock)\b`)
	distribution  = regexp.MustCompile(`diststyle key distkey \(\w+\)`)
)

// send splits statements as dbt-redshift does, and returns the rows of the last.
func (r *run) send(script string) (rows []any) {
	for statement := range strings.SplitSeq(script, ";") {
		statement = strings.TrimSpace(distribution.ReplaceAllString(statement, ""))
		if statement == "" || r.noTransaction && transactional.MatchString(statement) {
			continue
		}
		if r.sent = append(r.sent, statement); len(r.sent) == r.diesAt {
			panic(killed{})
		}
		rows = r.query(statement)
	}
	return rows
}

// relation has the parts of dbt's Relation that the macro uses.
type relation map[string]any

func (r relation) String() string { return r["text"].(string) }

func newRelation(schema, name, kind string) relation {
	r := relation{"identifier": name, "type": kind, "text": `"` + schema + `"."` + name + `"`}
	if schema == "" {
		r["text"] = `"` + name + `"`
	}
	r["include"] = function(func([]any, object) any { return r })
	r["incorporate"] = function(func(_ []any, named object) any {
		path, _ := named["path"].(object)
		renamed, _ := path["identifier"].(string)
		return newRelation(schema, cmp.Or(renamed, name), "table")
	})
	return r
}

func (r *run) this() relation { return newRelation(r.model.Relation.Schema, r.model.Relation.Name, "") }

func (r *run) find(wanted relation) any {
	rows := r.query(fmt.Sprintf("select relkind::text from pg_class where oid = to_regclass('%s')", wanted))
	if len(rows) == 0 {
		return nil
	}
	kinds := map[any]string{"r": "table", "v": "view"}
	return newRelation(r.model.Relation.Schema, wanted["identifier"].(string), kinds[rows[0].([]any)[0]])
}

// compile renders the model's code, and keeps its config.
func (r *run) compile(isIncremental bool) string {
	r.config = object{}
	named := function(func(args []any, _ object) any { return r.node(args[len(args)-1].(string)).RelationSQL })
	return must(render(must(gonja.FromString(r.code)), object{
		"ref": named, "source": named, "this": r.this(), "run_started_at": r.now().Format("2006-01-02 15:04:05"),
		"is_incremental": function(func([]any, object) any { return isIncremental }),
		"config": function(func(_ []any, named object) any {
			maps.Copy(r.config, named)
			return ""
		}),
	}))
}

// start runs the model by its materialization, and reports whether the run came to its end.
func (r *run) start() (hasEnded bool) {
	defer func() {
		signal := recover()
		if _, wasKilled := signal.(killed); signal != nil && !wasKilled {
			panic(signal)
		}
		r.db.Exec("rollback")
		r.db.Exec("discard temp")
	}()
	sql := r.compile(false)
	r.configs[r.model.ID] = r.config
	switch kind := r.config["materialized"]; {
	case kind == "sliced":
		must(render(shipped(), r.context(sql)))
	case kind == "incremental" && !r.fullRefresh && r.find(r.this()) != nil:
		r.deleteAndInsert(r.compile(true))
	default:
		r.send(fmt.Sprintf("create temporary table built as (%s\n); drop table if exists %s; create table %[2]s as table built", sql, r.this()))
	}
	return true
}

func (r *run) deleteAndInsert(sql string) {
	r.send("create temporary table batch as (" + sql + "\n)")
	if key := r.config["unique_key"]; key != nil {
		list := strings.Join(strings.Fields(strings.Trim(fmt.Sprint(key), "[]")), ", ")
		r.send(fmt.Sprintf("delete from %s where (%s) in (select %[2]s from batch)", r.this(), list))
	}
	r.send(fmt.Sprintf("insert into %s table batch", r.this()))
}

func (r *run) hooks(name string) (hooks []any) {
	if sql, ok := r.config[name].(string); ok {
		hooks = append(hooks, object{"sql": sql})
	}
	return hooks
}

// context holds what dbt gives a materialization.
func (r *run) context(sql string) object {
	nodes := object{}
	for _, n := range r.DBT.Nodes {
		config := r.configs[n.ID]
		if config == nil {
			config = object{"materialized": string(n.Materialized)}
		}
		nodes[string(n.ID)] = object{
			"relation_name": n.RelationSQL, "database": "dw", "schema": n.Relation.Schema, "alias": n.Relation.Name, "config": config, "raw_code": n.Template,
		}
	}
	maps.Copy(nodes, r.tests)
	beside := func(suffix string) any {
		return function(func([]any, object) any {
			return newRelation(r.model.Relation.Schema, r.model.Relation.Name+suffix, "table")
		})
	}
	nothing := function(func([]any, object) any { return "" })
	names := object{
		"sql": sql, "this": r.this(), "config": r.config, "model": object{}, "graph": object{"nodes": nodes, "sources": object{}},
		"pre_hooks": r.hooks("pre_hook"), "post_hooks": r.hooks("post_hook"),
		"apply_grants": nothing, "should_revoke": nothing, "persist_docs": nothing, "store_raw_result": nothing,
		"make_intermediate_relation": beside("__dbt_tmp"), "make_backup_relation": beside("__dbt_backup"),
		"make_temp_relation":   function(func([]any, object) any { return newRelation("", "batch", "table") }),
		"should_full_refresh":  function(func([]any, object) any { return r.fullRefresh }),
		"load_cached_relation": function(func(args []any, _ object) any { return r.find(args[0].(relation)) }),
		"log": function(func(args []any, _ object) any {
			r.logged = append(r.logged, args[0].(string))
			return ""
		}),
		"get_create_table_as_sql": function(func(args []any, _ object) any { return fmt.Sprintf("create table %s as (\n%s\n)", args[1], args[2]) }),
	}
	maps.Copy(names, builtins())
	maps.Copy(names, r.statements())
	return names
}

// statements holds the names that send SQL.
func (r *run) statements() object {
	return object{
		"run_query": function(func(args []any, _ object) any { return object{"rows": r.send(args[0].(string))} }),
		"statement": func(e *exec.Evaluator, _ *exec.VarArgs) *exec.Value {
			body, _ := e.Environment.Context.Get("__gonja_caller__")
			text := body.(func(*exec.VarArgs) *exec.Value)(exec.NewVarArgs())
			if text.IsError() {
				return text
			}
			r.send(text.String())
			return exec.AsValue("")
		},
		"run_hooks": function(func(args []any, named object) any {
			for _, hook := range args[0].([]any) {
				if named["inside_transaction"] == true {
					r.send(must(render(must(gonja.FromString(hook.(object)["sql"].(string))), object{"this": r.this()})))
				}
			}
			return ""
		}),
		"drop_relation_if_exists": function(func(args []any, _ object) any {
			if dropped, ok := args[0].(relation); ok {
				if found, exists := r.find(dropped).(relation); exists {
					r.send(fmt.Sprintf("drop %s %s cascade", found["type"], found))
				}
			}
			return ""
		}),
		"adapter": object{
			"cache_added": function(func([]any, object) any { return "" }),
			"commit":      function(func([]any, object) any { return "" }),
			"rename_relation": function(func(args []any, _ object) any {
				return r.send(fmt.Sprintf(`alter table %s rename to "%s"`, args[0], args[1].(relation)["identifier"]))
			}),
		},
	}
}

// work says what a sliced run did: it built the model "whole", replaced "slices", or did "none" of that.
func (r *run) work() string {
	for _, statement := range r.sent {
		switch {
		case strings.HasPrefix(statement, "create table "+strings.TrimSuffix(r.this().String(), `"`)+`__dbt_tmp"`):
			return "whole"
		case strings.HasPrefix(statement, `create temporary table "batch"`):
			return "slices"
		}
	}
	return "none"
}
