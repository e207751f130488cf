package jinja

import (
	"fmt"
	"slices"
	"testing"
)

func TestTagsKnowTheirDepthAndTheirRefs(t *testing.T) {
	tags, err := Tags(`select {{ f("}}") }} {% if x %}from {{ source('raw', "orders") }}{% endif %} {# {{ ref('a') }} #}`)
	var got []string
	for _, tag := range tags {
		got = append(got, fmt.Sprint(tag.Ref(), tag.IsComment()))
	}
	want := []string{"[] false", "[] false", "[source raw orders] false", "[] false", "[] true"}
	if err != nil || !slices.Equal(got, want) || tags[0].Depth != 0 || tags[2].Depth != 1 {
		t.Errorf("%q, %v: %+v", got, err, tags)
	}
	if _, err := Tags("select {{ ref('a') "); err == nil {
		t.Error("an open tag was read")
	}
}

func TestNamesLeaveOutWhatDoesNotShapeTheSQL(t *testing.T) {
	got, err := Names(`{{ config(alias=var('a')) }} {# hidden() #} {% raw %}{{ kept }}{% endraw %} {{ dbt_utils.star('quoted.name') }}`)
	if err != nil || !slices.Equal(got, []string{"dbt_utils.star"}) {
		t.Errorf("%q, %v", got, err)
	}
}
