package settings

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/matadvisor/matadvisor/source"
)

func readNode(t *testing.T, text string) (into source.NodeSettings, err error) {
	t.Helper()
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	err = Node(&into)(Joined(document.Content[0]))
	return into, err
}

func TestAMistakeNamesItsLineAndItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"frozen: true\nacept: {}":           "accept",
		"frozen: true\nmax_stale_hours: -1": "number",
		"frozen: true\nfrozen: false":       "frozen",
	} {
		_, err := readNode(t, text)
		if err == nil || !strings.Contains(err.Error(), "line 2") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestBlocksThatAgreeAreJoined(t *testing.T) {
	got, err := readNode(t, "accept: {join: a}\nunique_key: [id]\naccept: {hooks: b, join: a}\nunique_key: [id]")
	if err != nil || len(got.Accept) != 2 || len(got.UniqueKey) != 1 {
		t.Errorf("%+v, %v", got, err)
	}
}
