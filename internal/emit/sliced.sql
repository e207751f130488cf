{#
  The sliced materialization: a table that is only written where its inputs have changed.

  A run takes a fingerprint of its inputs for each value of the model's key, compares those with the
  last run's, and computes the slices that differ again. Unless an input has 'recent', it assumes
  nothing of how that is loaded.
  The model's SQL stays as it is, and its meta.sliced says what matadvisor has proven of that SQL:

    key         the columns that name a slice. With none, the model is built whole or skipped
    proven      a digest of the SQL and the hooks. A model that no longer has it is built whole
    inputs      each with the columns that the model uses, and its role:
                  key              SQL for the slice of a row; narrow picks among the places that name it
                  told             the key of a sliced parent, which says what it has written in place of a fingerprint
                  recent           every change moves this column and no row leaves, so only the latest rows are fingerprinted
                  match, from, on  it is looked up: its match equals the on of that entry of the list
                  neither          any change can touch every slice
    slice_rows  keys are put together into slices of about so many rows, which keeps the state small
    tests       dbt tests that a run checks on the rows that it writes. cheaper_tests.sql spares those that pass
    dates       what the SQL takes from the clock. A new date means a whole build
    audit       columns that Jinja fills with the run's time or id, which are no change of the SQL
    hooks_once  the post-hooks define the table, so they run only after a whole build

  The table MODEL__slices holds the fingerprints, and no value of any row but the newest load times. Dropping it costs one whole build.
  Its part is 0 for the slices, an entry's number for a lookup, -1 for all else, -2 for the seal, and -3 for
  the number of the write that last replaced each slice.
#}
{% materialization sliced, adapter='redshift' %}
  {% set plan = config.get('meta', {}).get('sliced', {}) %}
  {% set table = this.incorporate(type='table') %}
  {% set existing = load_cached_relation(this) %}
  {% set state = sliced_state(table) %}
  {% set built = make_intermediate_relation(table) %}
  {% set old_type = existing.type if existing else 'table' %}
  {% set backup = make_backup_relation(table, old_type) %}
  {% do drop_relation_if_exists(load_cached_relation(built)) %}
  {% do drop_relation_if_exists(load_cached_relation(backup)) %}
  {% do run_query('create table if not exists ' ~ state ~ ' (part smallint, slice bigint, print numeric(38, 0), seal varchar(8192))'
      ~ ' diststyle key distkey (slice)') %}
  {% do adapter.cache_added(state) %}
  {% do run_hooks(pre_hooks, inside_transaction=false) %}
  {% do run_hooks(pre_hooks, inside_transaction=true) %}

  {# One transaction, even where dbt sends none: the fingerprints and the rows come from one moment, and a second run waits. #}
  {% call statement('lock') %}begin; lock {{ state }}{% endcall %}

  {# The seal ties the fingerprints to this very table. It goes first and comes back last, so a run that dies leaves none. #}
  {% set is_table = existing and existing.type == 'table' %}
  {% set rows = sliced_number('select count(*) from ' ~ table) if is_table else 0 %}
  {% set last = sliced_seal(table) if is_table and not should_full_refresh() else {} %}
  {% set is_sealed = last.get('rows') == rows %}
  {% do run_query('delete from ' ~ state ~ ' where part = -2') %}

  {% set is_proven = sliced_digest(plan) == plan.get('proven') and not config.get('sql_header') %}
  {% if is_proven %}
    {% set mask = sliced_mask(plan, rows, last) %}
    {% set parents = sliced_parents(plan) %}
    {% set layout = sliced_layout(plan, parents, mask) %}
    {% set code = sliced_code(plan, layout) %}
    {% set stamp = sliced_stamp(plan, parents, code) %}
    {% set is_idle = is_sealed and stamp != '' and stamp == last.get('stamp') %}
    {% set seen = last.get('cutoffs', []) if is_sealed and code == last.get('code') else [] %}
    {% set cutoffs = seen if is_idle else sliced_cutoffs(plan, seen) %}
    {% set changed = [] if is_idle else sliced_compare(plan, layout, code, state, seen or cutoffs) %}
    {% set slices = sliced_count(plan, parents, layout, state, rows) if changed else last.get('slices', 0) %}
    {% set work = sliced_work(layout, slices, changed) if is_sealed else 'whole' %}
  {% else %}
    {% do log(this ~ ' is built whole, as this is not the SQL that its meta.sliced was proven for. Run matadvisor patch to renew that.', info=true) %}
    {% set work = 'whole' %}
  {% endif %}

  {% set batch = make_temp_relation(table) %}
  {% if work == 'whole' %}
    {% call statement('main') %}{{ get_create_table_as_sql(false, built, sql) }}{% endcall %}
    {% if existing and old_type in ['table', 'view'] %}
      {% do adapter.rename_relation(existing, backup) %}
    {% else %}
      {% do drop_relation_if_exists(existing) %}
    {% endif %}
    {% do adapter.rename_relation(built, table) %}
  {% elif work == 'slices' %}
    {% call statement('main') %}
      create temporary table {{ batch }} as (
        select * from (
          {{ sliced_narrowed(layout.inputs) }}
        ) as recomputed where {{ sliced_is_changed(layout.slice, 0) }}
      );
      delete from {{ table }} where {{ sliced_is_changed(layout.slice, 0) }};
      insert into {{ table }} ({{ layout.columns }}) select {{ layout.columns }} from {{ batch }}
    {% endcall %}
  {% else %}
    {% do store_raw_result('main', message='UNCHANGED', code='UNCHANGED', rows_affected=0) %}
  {% endif %}

  {% if is_proven %}
    {% if work != 'none' %}
      {% set rows = sliced_number('select count(*) from ' ~ table) %}
    {% endif %}
    {% set seal = {
        'oid': sliced_oid(table),
        'rows': rows,
        'writes': sliced_tell(state, work, last.get('writes', 0)),
        'passed': sliced_check(plan, table, batch, work, last.get('passed', [])),
        'own_mask': mask, 'mask': layout.mask, 'key': layout.key, 'slices': slices, 'stamp': stamp, 'code': code, 'cutoffs': cutoffs} %}
    {% do run_query('insert into ' ~ state ~ " (part, slice, seal) values (-2, 0, '" ~ tojson(seal) ~ "')") %}
    {% if not is_idle %}
      {% do run_query('drop table dbt_sliced_changes') %}
    {% endif %}
  {% endif %}
  {% if work == 'slices' %}
    {% do run_query('drop table ' ~ batch) %}
  {% endif %}
  {% set hooks = post_hooks if work == 'whole' or not plan.get('hooks_once') else [] %}
  {% do run_hooks(hooks, inside_transaction=true) %}
  {% do apply_grants(table, config.get('grants'), should_revoke=should_revoke(existing, full_refresh_mode=(work == 'whole'))) %}
  {% do persist_docs(table, model) %}
  {% do run_query('commit') %}
  {% do adapter.commit() %}
  {% if work == 'whole' %}
    {% do drop_relation_if_exists(backup) %}
  {% endif %}
  {% do run_hooks(hooks, inside_transaction=false) %}
  {{ return({'relations': [table]}) }}
{% endmaterialization %}


{% macro sliced_state(table) %}
  {{ return(table.incorporate(path={'identifier': table.identifier ~ '__slices'}, type='table')) }}
{% endmacro %}

{# What the last run of a sliced model has noted. It is empty unless that run ended, and wrote this very table. #}
{% macro sliced_seal(table) %}
  {% set state = sliced_state(table) %}
  {% if not load_cached_relation(state) or not load_cached_relation(table) %}
    {{ return({}) }}
  {% endif %}
  {% if not run_query('select has_table_privilege(' ~ sliced_name(state) ~ ", 'select')").rows[0][0] %}
    {{ return({}) }}
  {% endif %}
  {% for row in run_query('select seal from ' ~ state ~ ' where part = -2').rows %}
    {% set seal = fromjson(row[0]) %}
    {% if seal.oid == sliced_oid(table) %}
      {{ return(seal) }}
    {% endif %}
  {% endfor %}
  {{ return({}) }}
{% endmacro %}

{# For each input its seal and its state, if it is a sliced model of this target that no hook can have changed. #}
{% macro sliced_parents(plan) %}
  {% set found = namespace(parents=[]) %}
  {% for input in plan.inputs %}
    {% set node = graph.nodes.get(input.name, {}) %}
    {% set own = node.get('config', {}) %}
    {% set parent = {'seal': {}} %}
    {% if own.get('materialized') == 'sliced' and not own.get('post-hook') and sliced_relation(input) == node.relation_name %}
      {% set table = this.incorporate(path={'database': node.database, 'schema': node.schema, 'identifier': node.alias}) %}
      {% set parent = {'seal': sliced_seal(table), 'state': sliced_state(table) | string} %}
    {% endif %}
    {% set found.parents = found.parents + [parent] %}
  {% endfor %}
  {{ return(found.parents) }}
{% endmacro %}

{# If all inputs are sliced, their seals tell that none has been written, with no scan. Otherwise the stamp is empty. #}
{% macro sliced_stamp(plan, parents, code) %}
  {% if plan.get('dates') %}
    {{ return('') }}
  {% endif %}
  {% set found = namespace(text=code) %}
  {% for input in plan.inputs %}
    {% set seal = parents[loop.index0].seal %}
    {% if seal %}
      {% set found.text = found.text ~ ' ' ~ seal.oid ~ ' ' ~ seal.writes %}
    {% elif not input.get('unwatched') %}
      {{ return('') }}
    {% endif %}
  {% endfor %}
  {{ return(local_md5(found.text)) }}
{% endmacro %}

{# The bits of a key's hash that name its slice, or -1 for all. Other bits mean a whole build, so they stay while they are near. #}
{% macro sliced_mask(plan, rows, last) %}
  {% if not plan.get('slice_rows') or rows == 0 %}
    {{ return(-1) }}
  {% endif %}
  {% set wanted = rows // plan.slice_rows %}
  {% set kept = last.get('own_mask', -1) %}
  {% if kept > 0 and wanted <= 2 * kept and kept <= 4 * wanted + 1024 %}
    {{ return(kept) }}
  {% endif %}
  {% set found = namespace(slices=1024) %}
  {% for doubling in range(50) %}
    {% set found.slices = 2 * found.slices if found.slices < wanted else found.slices %}
  {% endfor %}
  {{ return(found.slices - 1) }}
{% endmacro %}

{# A digest of all but the inputs' rows and the date. #}
{% macro sliced_code(plan, layout) %}
  {% set settings = [config.get('sort'), config.get('sort_type'), config.get('dist'), config.get('backup'), model.get('constraints')] %}
  {% set contract = model.get('columns') if model.get('contract', {}).get('enforced') else [] %}
  {% set found = namespace(text=sliced_words(plan) ~ tojson([plan, layout, settings, contract])) %}
  {% for input in plan.inputs %}
    {% for id in input.get('recent', {}).get('through', []) %}
      {% set found.text = found.text ~ graph.nodes.get(id, {}).get('raw_code', '') %}
    {% endfor %}
  {% endfor %}
  {{ return(local_md5(found.text)) }}
{% endmacro %}

{# For each input the time from which the next run will look at it, or ''. A row that is dated ahead does not count until its time comes. #}
{% macro sliced_cutoffs(plan, seen) %}
  {% set found = namespace(cutoffs=[]) %}
  {% for input in plan.inputs %}
    {% set cutoff = '' %}
    {% if 'recent' in input %}
      {% set time = sliced_quoted([input.recent.column])[0] %}
      {% set earliest = seen[loop.index0] if seen else '1900-01-01' %}
      {% set cutoff = run_query('select cast(max(' ~ time ~ ") - interval '" ~ (input.recent.days | int) ~ " days' as varchar) from " ~ sliced_relation(input)
          ~ ' where ' ~ time ~ " >= '" ~ earliest ~ "' and " ~ time ~ ' <= (select getdate())').rows[0][0] or earliest %}
    {% endif %}
    {% set found.cutoffs = found.cutoffs + [cutoff | string] %}
  {% endfor %}
  {{ return(found.cutoffs) }}
{% endmacro %}


{# Fills the temporary table of changes, brings the state up to date, and returns the parts that changed. #}
{% macro sliced_compare(plan, layout, code, state, cutoffs) %}
  {% call statement('compare') %}
    create temporary table dbt_sliced_changes as (
      select coalesce(found.part, seen.part) as part, coalesce(found.slice, seen.slice) as slice, found.print
      from (
        select part, slice, sum(cast(print as numeric(38, 0))) as print
        from (
          select -1 as part, cast(0 as bigint) as slice, farmfingerprint64(cast('{{ code }}' as varchar)
            {%- for date in plan.get('dates', []) %} || cast({{ date }} as varchar){% endfor %}) as print
          {%- for input in layout.inputs %}
            {%- set recent = plan.inputs[loop.index0].get('recent') %}
            {%- if input.is_watched %}
          union all select {{ input.part }}, {{ input.printed }}
            {%- endif %}
            {%- if input.is_watched and recent and not input.teller %}
              {%- set time = sliced_quoted([recent.column])[0] %}
          where {{ time }} >= '{{ cutoffs[loop.index0] }}'{% if recent.get('nulls') %} or {{ time }} is null{% endif %}
            {%- endif %}
          {%- endfor %}
        ) as printed
        group by 1, 2
      ) as found
      full join (select * from {{ state }} where part >= -1) as seen on seen.part = found.part and seen.slice = found.slice
      where found.print is null or seen.print is null or found.print <> seen.print
    )
  {% endcall %}
  {% set parts = run_query('select distinct part from dbt_sliced_changes').rows | map('first') | map('int') | list %}
  {% if parts %}
    {% call statement('remember') %}
      delete from {{ state }} using dbt_sliced_changes as changes where changes.part = {{ state }}.part and changes.slice = {{ state }}.slice;
      insert into {{ state }} (part, slice, print) select part, slice, print from dbt_sliced_changes where print is not null
    {% endcall %}
  {% endif %}
  {{ return(parts) }}
{% endmacro %}


{# How many slices there are. The state lacks some if a parent tells what it has written, or only recent rows are looked at. #}
{% macro sliced_count(plan, parents, layout, state, rows) %}
  {% set found = namespace(slices=sliced_number('select count(*) from ' ~ state ~ ' where part = 0')) %}
  {% for input in layout.inputs %}
    {% if input.teller or 'recent' in plan.inputs[loop.index0] %}
      {% set most = parents[loop.index0].seal.slices if input.teller else rows %}
      {% if 0 <= layout.mask and layout.mask < most %}
        {% set most = layout.mask + 1 %}
      {% endif %}
      {% if most > found.slices %}
        {% set found.slices = most %}
      {% endif %}
    {% endif %}
  {% endfor %}
  {{ return(found.slices) }}
{% endmacro %}

{# Returns 'whole', 'slices' or 'none'. A changed lookup marks the rows that hold its values, and so on up to the slices. #}
{% macro sliced_work(layout, slices, changed) %}
  {% if not changed %}
    {{ return('none') }}
  {% elif -1 in changed %}
    {{ return('whole') }}
  {% endif %}
  {% set marked = namespace(parts=changed) %}
  {% for input in layout.inputs | reverse %}
    {% if input.part > 0 and input.part in marked.parts %}
      {% set holder = layout.inputs[input.holder - 1] %}
      {% do run_query('insert into dbt_sliced_changes (part, slice) select distinct ' ~ holder.part ~ ', ' ~ holder.slice
          ~ ' from ' ~ holder.relation ~ ' where ' ~ sliced_is_changed(input.held, input.part)) %}
      {% set marked.parts = marked.parts + [holder.part] %}
    {% endif %}
  {% endfor %}
  {% set stale = sliced_number('select count(distinct slice) from dbt_sliced_changes where part = 0') %}
  {% if stale == 0 %}
    {{ return('none') }}
  {% elif 2 * stale > slices %}
    {# Deleting and inserting most of a table costs more than building it. #}
    {{ return('whole') }}
  {% endif %}
  {{ return('slices') }}
{% endmacro %}


{# Notes for the model's children which slices a run has replaced. It returns how many runs have done so since the whole build. #}
{% macro sliced_tell(state, work, writes) %}
  {% if work == 'none' %}
    {{ return(writes) }}
  {% elif work == 'whole' %}
    {% do run_query('delete from ' ~ state ~ ' where part = -3') %}
    {{ return(0) }}
  {% endif %}
  {% call statement('tell') %}
    delete from {{ state }} where part = -3 and {{ sliced_is_changed(state ~ '.slice', 0) }};
    insert into {{ state }} (part, slice, print) select distinct -3, slice, {{ writes + 1 }} from dbt_sliced_changes where part = 0
  {% endcall %}
  {{ return(writes + 1) }}
{% endmacro %}


{# Returns digests of the tests that the whole table passes. One that it passed before can only be broken by the batch. #}
{% macro sliced_check(plan, table, batch, work, before) %}
  {% if work == 'none' %}
    {{ return(before) }}
  {% endif %}
  {% set found = namespace(passed=[]) %}
  {% for id in plan.get('tests', []) if id in graph.nodes %}
    {% set name = local_md5(id)[:12] %}
    {% set written = batch if work == 'slices' and name in before else table %}
    {% if sliced_number('select count(*) from (' ~ sliced_failures(plan, graph.nodes[id].test_metadata, table, written) ~ ') as failures') == 0 %}
      {% set found.passed = found.passed + [name] %}
    {% endif %}
  {% endfor %}
  {{ return(found.passed) }}
{% endmacro %}

{% macro sliced_failures(plan, test, table, written) %}
  {%- set column = test.kwargs.column_name %}
  {%- if test.name == 'not_null' %}
    select 1 as failure from {{ written }} where {{ column }} is null
  {%- elif test.name == 'accepted_values' %}
    {%- set quote = "'" if test.kwargs.get('quote', true) else '' %}
    select 1 as failure from {{ written }} where {{ column }} not in ({{ quote ~ (test.kwargs['values'] | join(quote ~ ', ' ~ quote)) ~ quote }})
  {%- elif test.name != 'unique' %}
    select 1 as failure
  {%- elif (written | string) == (table | string) or plan.key == [column] %}
    select 1 as failure from {{ written }} where {{ column }} is not null group by {{ column }} having count(*) > 1
  {%- else %}
    select 1 as failure from {{ table }} where {{ column }} in (select {{ column }} from {{ written }}) group by {{ column }} having count(*) > 1
  {%- endif %}
{% endmacro %}


{# Writes the SQL for each slice and each fingerprint, by the types that the columns have now. #}
{% macro sliced_layout(plan, parents, mask) %}
  {% set found = namespace(shapes=[], forms=[], inputs=[], types=[], tellers=[], mask=mask) %}
  {% for input in plan.inputs %}
    {% set place = loop.index %}
    {% set query %}
      select *
      {%- for value in input.get('key', []) %}, {{ value }} as dbt_key_{{ loop.index }}{% endfor %}
      {%- if 'match' in input %}, {{ input.match }} as dbt_match{% endif %}
      {%- for other in plan.inputs %}{% if other.get('from') == place %}, {{ other.on }} as dbt_on_{{ loop.index }}{% endif %}{% endfor %}
      from {{ sliced_relation(input) }}
    {% endset %}
    {% set found.shapes = found.shapes + [sliced_shape(query)] %}
  {% endfor %}

  {% set result = sliced_shape(sql) if plan.key else [] %}
  {% for column in plan.key %}
    {% set name = 'dbt_key_' ~ loop.index %}
    {% set found.types = sliced_types(result, column) %}
    {% for shape in found.shapes %}
      {% set found.types = found.types + sliced_types(shape, name) %}
    {% endfor %}
    {% set found.forms = found.forms + [sliced_form(found.types)] %}
  {% endfor %}

  {# A parent can tell what it has written if it hashes the same key in the same way. No slice may then be finer than its own. #}
  {% for input in plan.inputs %}
    {% set seal = parents[loop.index0].seal %}
    {% set tells = 'told' in input and seal.get('key') == local_md5(sliced_hash(sliced_quoted(input.told), found.forms)) %}
    {% set teller = seal.oid if tells else 0 %}
    {% set found.tellers = found.tellers + [teller] %}
    {% if tells and seal.mask >= 0 and (found.mask < 0 or seal.mask < found.mask) %}
      {% set found.mask = seal.mask %}
    {% endif %}
  {% endfor %}

  {% for input in plan.inputs %}
    {% set shape = found.shapes[loop.index0] %}
    {% set role = {'part': -1, 'slice': '0'} %}
    {% if 'key' in input %}
      {% set role = {'part': 0, 'slice': sliced_masked(sliced_hash(input.key, found.forms), found.mask)} %}
    {% elif 'match' in input %}
      {% set form = sliced_form(sliced_types(shape, 'dbt_match') + sliced_types(found.shapes[input.from - 1], 'dbt_on_' ~ loop.index)) %}
      {% set role = {'part': loop.index, 'slice': sliced_hash([input.match], [form]), 'held': sliced_hash([input.on], [form])} %}
    {% endif %}
    {% set used = sliced_used(shape, input) %}
    {% set printed = role.slice ~ ', ' ~ sliced_print(used, loop.index) ~ ' from ' ~ sliced_relation(input) %}
    {% if found.tellers[loop.index0] %}
      {% set printed = sliced_masked('slice', found.mask) ~ ", farmfingerprint64(cast(slice as varchar) || ' ' || cast(print as varchar))"
          ~ ' from ' ~ parents[loop.index0].state ~ ' where part = -3' %}
    {% endif %}
    {% set found.inputs = found.inputs + [{
        'relation': sliced_relation(input), 'narrow': input.get('narrow'), 'is_watched': not input.get('unwatched'),
        'part': role.part, 'slice': role.slice, 'holder': input.get('from'), 'held': role.get('held'),
        'columns': used, 'printed': printed, 'teller': found.tellers[loop.index0]}] %}
  {% endfor %}
  {% set hash = sliced_hash(sliced_quoted(plan.key), found.forms) %}
  {{ return({
      'inputs': found.inputs, 'slice': sliced_masked(hash, found.mask), 'key': local_md5(hash), 'mask': found.mask,
      'columns': sliced_quoted(result | map(attribute='name') | list) | join(', ')}) }}
{% endmacro %}


{# The names and types of a query's columns. #}
{% macro sliced_shape(query) %}
  {% do run_query('create temporary table dbt_sliced_shape as (select * from (\n' ~ query ~ '\n) as shape where false limit 0)') %}
  {% set found = namespace(columns=[]) %}
  {% for row in run_query("select cast(attname as text), format_type(atttypid, null) as type, format_type(atttypid, atttypmod) as full_type
      from pg_attribute where attrelid = 'dbt_sliced_shape'::regclass and attnum > 0 order by attnum").rows %}
    {% set found.columns = found.columns + [{'name': row[0], 'type': row[1], 'full_type': row[2]}] %}
  {% endfor %}
  {% do run_query('drop table dbt_sliced_shape') %}
  {{ return(found.columns) }}
{% endmacro %}

{% macro sliced_types(shape, name) %}
  {{ return(shape | selectattr('name', 'eq', name) | map(attribute='type') | list) }}
{% endmacro %}

{# The columns of an input that the model uses, without those that sliced_layout has added. #}
{% macro sliced_used(shape, input) %}
  {% set found = namespace(columns=[]) %}
  {% for column in shape if not modules.re.match('dbt_(key_\\d+|match|on_\\d+)$', column.name) %}
    {% if 'columns' not in input or (column.name | lower) in input.columns %}
      {% set found.columns = found.columns + [column] %}
    {% endif %}
  {% endfor %}
  {{ return(found.columns) }}
{% endmacro %}


{# Values that SQL holds equal must hash alike, whatever their width, case or trailing blanks. Any other types make one slice. #}
{% macro sliced_form(types) %}
  {% set integers = ['smallint', 'integer', 'bigint'] %}
  {% set texts = ['character', 'character varying', 'text'] %}
  {% for family, form in [
      [integers, 'cast(VALUE as bigint)'],
      [texts, 'lower(rtrim(VALUE))'],
      [['date', 'timestamp without time zone', 'timestamp with time zone'], 'cast(VALUE as timestamptz)'],
      [integers + texts + ['numeric'], "btrim(lower(cast(VALUE as varchar)), ' 0.+-')"]] %}
    {% if not (types | reject('in', family) | list) %}
      {{ return(form) }}
    {% endif %}
  {% endfor %}
  {{ return('0') }}
{% endmacro %}

{% macro sliced_hash(values, forms) %}
  {% set hash = namespace(sql='0') %}
  {% for value in values %}
    {% set own = 'coalesce(fnv_hash(' ~ (forms[loop.index0] | replace('VALUE', value)) ~ '), 1)' %}
    {% set hash.sql = own if loop.first else 'fnv_hash(' ~ own ~ ', ' ~ hash.sql ~ ')' %}
  {% endfor %}
  {{ return(hash.sql) }}
{% endmacro %}

{% macro sliced_masked(hash, mask) %}
  {% if mask < 0 %}
    {{ return(hash) }}
  {% endif %}
  {{ return('(' ~ hash ~ ' & ' ~ mask ~ ')') }}
{% endmacro %}

{# Each value is hashed alone, so that none runs into the next. FNV mixes too little for a sum, so the last step is another hash. #}
{% macro sliced_print(columns, seed) %}
  {% set hash = namespace(sql='cast(' ~ seed ~ ' as bigint)') %}
  {% for column in columns %}
    {% set form = 'fnv_hash(VALUE)' %}
    {% if not modules.re.match('smallint|integer|bigint|numeric|real|double|boolean|character|text|date|timestamp', column.type) or '[' in column.type %}
      {% set forms = {
          'super': 'farmfingerprint64(json_serialize_to_varbyte(VALUE))',
          'binary varying': 'farmfingerprint64(VALUE)',
          'geometry': 'farmfingerprint64(st_asewkb(VALUE))',
          'geography': 'farmfingerprint64(st_asewkb(VALUE))'} %}
      {% set form = forms.get(column.type, 'fnv_hash(cast(VALUE as varchar(65535)))') %}
    {% endif %}
    {% set hash.sql = 'fnv_hash(coalesce(' ~ (form | replace('VALUE', sliced_quoted([column.name])[0])) ~ ', 1), ' ~ hash.sql ~ ')' %}
  {% endfor %}
  {{ return('farmfingerprint64(cast(' ~ hash.sql ~ ' as varchar))') }}
{% endmacro %}

{% macro sliced_is_changed(slice, part) %}
  {{ return(slice ~ ' in (select changes.slice from dbt_sliced_changes as changes where changes.part = ' ~ part ~ ')') }}
{% endmacro %}


{# The model's SQL, with each keyed input cut down to the changed slices. A name in a comment or a string stays. #}
{% macro sliced_narrowed(inputs) %}
  {%- set follows_bare_name = ['', ')', ',', 'where', 'join', 'inner', 'left', 'right', 'full', 'cross', 'natural', 'on', 'using',
      'group', 'having', 'qualify', 'window', 'order', 'limit', 'offset', 'union', 'intersect', 'except', 'minus'] %}
  {%- set tokens = sliced_tokens(sql) + [['', '']] %}
  {%- set found = namespace(names=[], text='') %}
  {%- for token in tokens %}
    {%- set name = token[1] %}
    {%- set next = loop.index %}
    {%- set found.text = name %}
    {%- for input in inputs if input.part == 0 and input.relation == name %}
      {%- if loop.first %}{% set found.names = found.names + [name] %}{% endif %}
      {%- if input.narrow is none or (found.names | select('eq', name) | list | length) in input.narrow %}
        {%- set alias = ' as ' ~ (name.split('.') | last) if (tokens[next][1] | lower) in follows_bare_name else '' %}
        {%- set found.text = '(select * from ' ~ name ~ ' where ' ~ sliced_is_changed(input.slice, 0) ~ ')' ~ alias %}
      {%- endif %}
    {%- endfor %}
    {{- token[0] ~ found.text }}
  {%- endfor %}
{%- endmacro %}

{# Cuts SQL into pairs: any blanks and comments, and then a string, a dotted name or a sign. #}
{% macro sliced_tokens(text) %}
  {% set pattern %}(?s)((?:[ \t\r\n]|--[^\n]*|/\*.*?\*/)*)('(?:[^'\\]|\\.)*'|(?:"[^"]*"|[A-Za-z0-9_$]+)(?:\.(?:"[^"]*"|[A-Za-z0-9_$]+))*|.|$){% endset %}
  {{ return(modules.re.findall(pattern, text)) }}
{% endmacro %}

{# The model's SQL without its comments, its spacing, the target's names and the values of its audit columns. #}
{% macro sliced_words(plan) %}
  {% set found = namespace(text=sql) %}
  {% for input in plan.get('inputs', []) %}
    {% set found.text = found.text | replace(sliced_relation(input), input.name) %}
  {% endfor %}
  {% set found.text = sliced_tokens(found.text) | map('last') | reject('eq', '') | join(' ') %}
  {% for column in plan.get('audit', []) %}
    {% set found.text = modules.re.sub("(?i)'[0-9a-f-]{8}[^']*'[^,']* as \"?" ~ column ~ '\\b', column, found.text) %}
  {% endfor %}
  {{ return(found.text) }}
{% endmacro %}

{# The proof holds for any date in a string, so Jinja may move one. #}
{% macro sliced_digest(plan) %}
  {% set words = modules.re.sub("'[0-9]{4}-[0-9]{2}-[0-9]{2}[^']*'", "''", sliced_words(plan)) %}
  {{ return(local_md5(words ~ ((pre_hooks + post_hooks) | map(attribute='sql') | join('')))[:16]) }}
{% endmacro %}

{# How the model's SQL names an input. Under --defer that may be another target's relation. #}
{% macro sliced_relation(input) %}
  {% set node = graph.nodes.get(input.name) or graph.sources.get(input.name) or {'relation_name': input.name} %}
  {% if node.get('defer_relation') and node.relation_name not in sql %}
    {{ return(node.defer_relation.relation_name) }}
  {% endif %}
  {{ return(node.relation_name or input.name) }}
{% endmacro %}

{% macro sliced_quoted(names) %}
  {% set found = namespace(names=[]) %}
  {% for name in names %}
    {% set found.names = found.names + ['"' ~ (name | replace('"', '""')) ~ '"'] %}
  {% endfor %}
  {{ return(found.names) }}
{% endmacro %}

{% macro sliced_name(table) %}
  {% set name = table.include(database=false) | string %}
  {{ return("'" ~ (name | replace("'", "''")) ~ "'") }}
{% endmacro %}

{% macro sliced_oid(table) %}
  {{ return(sliced_number('select ' ~ sliced_name(table) ~ '::regclass::oid::bigint')) }}
{% endmacro %}

{% macro sliced_number(query) %}
  {{ return(run_query(query).rows[0][0] | int) }}
{% endmacro %}
