package emit

import (
	"errors"
	"testing"
)

func TestOnlyAnUneditedEarlierMacroIsUpgraded(t *testing.T) {
	const earlier = "{% materialization sliced, adapter='redshift' %}{% endmaterialization %}\n"
	if got, err := Upgraded(stamped(earlier, 0)); got != Macro() || err != nil {
		t.Errorf("an earlier one: %v", err)
	}
	for file, want := range map[string]error{earlier: ErrEdited, stamped(earlier, 0) + "{# ours #}": ErrEdited, stamped(earlier, macroVersion+1): ErrNewer} {
		if _, err := Upgraded(file); !errors.Is(err, want) {
			t.Errorf("%q: %v", file, err)
		}
	}
}
