package source

import (
	"errors"
	"testing"
)

func TestAModelIsFoundByAnyOfItsNames(t *testing.T) {
	orders := &Node{ID: "model.shop.orders", Name: "orders", Relation: ParseRelation("dw.marts.orders"), Path: "models/orders.sql"}
	nodes := []*Node{orders, {ID: "model.shop.users", Name: "users"}, {ID: "model.crm.users", Name: "users"}}
	for _, name := range []string{"orders", "model.shop.orders", "dw.marts.orders", "models/orders.sql"} {
		if n, err := FindModel(nodes, name); n != orders {
			t.Errorf("%s: %v, %v", name, n, err)
		}
	}
	_, err := FindModel(nodes, "ordres")
	if unknown, ok := errors.AsType[*ModelError](err); !ok || unknown.Nearest != "orders" {
		t.Errorf("a slip: %v", err)
	}
	_, err = FindModel(nodes, "users")
	if several, ok := errors.AsType[*ModelError](err); !ok || len(several.Matches) != 2 {
		t.Errorf("a shared name: %v", err)
	}
}
