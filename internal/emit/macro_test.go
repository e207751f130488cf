package emit

import (
	"errors"
	"testing"
)

func TestOnlyAnUneditedEarlierMacroIsUpgraded(t *testing.T) {
	const earlier = "{% materialization sliced, adapter='redshift' %}{% endmaterialization %}\n"
	if got, err := SlicedMacro.Upgraded(stamped(earlier, 0)); got != SlicedMacro.Text() || err != nil {
		t.Errorf("an earlier one: %v", err)
	}
	for file, want := range map[string]error{earlier: ErrEdited, stamped(earlier, 0) + "{# ours #}": ErrEdited, stamped(earlier, SlicedMacro.version+1): ErrNewer} {
		if _, err := SlicedMacro.Upgraded(file); !errors.Is(err, want) {
			t.Errorf("%q: %v", file, err)
		}
	}
}
