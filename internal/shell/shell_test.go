package shell_test

import (
	"os/exec"
	"testing"

	"github.com/matadvisor/matadvisor/internal/shell"
)

func TestAShellReadsAWordAsOneArgument(t *testing.T) {
	for _, name := range []string{"shop.orders_v2", "", "two words", "it's", "$HOME", "`id`", "a;b", "*", "line\n", `back\slash`} {
		script := "printf '[%s]' first " + shell.Word(name)
		printed, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output()
		if want := "[first][" + name + "]"; err != nil || string(printed) != want {
			t.Errorf("%s printed %q, %v", script, printed, err)
		}
	}
}
