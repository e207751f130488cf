{#
  Spares a dbt test its scan when its result is known. The test stays in the project, runs, and passes on no rows.
  That is so in two cases, and in any other the test reads all the rows, as it always has:

    - Its meta.proven says that the model's SQL proves it. The code of those models must still have the digests
      that are listed there, and the tests that the proof counts on must still be in the project.
    - Its model is sliced, and the model's last run has checked that the whole table passes it.

  dbt calls get_where_subquery for the relation that a generic test reads.
#}
{% macro redshift__get_where_subquery(relation) %}
  {% if execute and flags.WHICH in ['build', 'test', 'retry'] %}
    {% if cheaper_tests_is_proven() or cheaper_tests_has_passed(relation) %}
      {{ return('(select * from ' ~ relation ~ ' where false limit 0) dbt_subquery') }}
    {% endif %}
  {% endif %}
  {{ return(default__get_where_subquery(relation)) }}
{% endmacro %}

{% macro cheaper_tests_is_proven() %}
  {% set proof = model.config.get('meta', {}).get('proven') %}
  {% if proof is not mapping or not proof.get('code') %}
    {{ return(false) }}
  {% endif %}
  {% for id in proof.code %}
    {% if id not in graph.nodes or not cheaper_tests_is_plain(graph.nodes[id]) or cheaper_tests_digest(graph.nodes[id]) != proof.code[id] %}
      {{ return(false) }}
    {% endif %}
  {% endfor %}
  {% for id in proof.get('tests', []) %}
    {% if id not in graph.nodes or not cheaper_tests_is_strict(graph.nodes[id].config) %}
      {{ return(false) }}
    {% endif %}
  {% endfor %}
  {{ return(true) }}
{% endmacro %}

{# Whether a model holds just the rows of its SQL. #}
{% macro cheaper_tests_is_plain(node) %}
  {% set has_hooks = node.config.get('pre-hook') or node.config.get('post-hook') or node.config.get('sql_header') %}
  {{ return(node.config.materialized in ['table', 'view', 'ephemeral', 'sliced'] and not has_hooks) }}
{% endmacro %}

{# Whether a test fails on any row that breaks it. #}
{% macro cheaper_tests_is_strict(own) %}
  {% set limits = (own.get('fail_calc', 'count(*)') ~ own.get('error_if', '!=0')) | replace(' ', '') | lower %}
  {{ return(not own.get('where') and (own.get('severity', 'error') | lower) == 'error' and limits == 'count(*)!=0') }}
{% endmacro %}

{# A digest of a model's code, without its config() and the width of its blanks. #}
{% macro cheaper_tests_digest(node) %}
  {% set pattern %}(?s)[{][{]-?[ \t\r\n]*config[ \t\r\n]*[(].*?[)][ \t\r\n]*-?[}][}]{% endset %}
  {% set code = modules.re.sub(pattern, '', node.raw_code) %}
  {{ return(local_md5(modules.re.sub('^ | $', '', modules.re.sub('[ \t\r\n]+', ' ', code)))[:16]) }}
{% endmacro %}

{% macro cheaper_tests_has_passed(relation) %}
  {% set node = graph.nodes.get(model.get('attached_node'), {}) %}
  {% set own = node.get('config', {}) %}
  {% if own.get('materialized') != 'sliced' or own.get('post-hook') or (relation | string) != node.relation_name %}
    {{ return(false) }}
  {% endif %}
  {% if model.unique_id not in own.get('meta', {}).get('sliced', {}).get('tests', []) %}
    {{ return(false) }}
  {% endif %}
  {{ return(local_md5(model.unique_id)[:12] in sliced_seal(relation).get('passed', [])) }}
{% endmacro %}
