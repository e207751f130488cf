package packed

import (
	"math/rand/v2"
	"testing"
)

func TestNumbersOfEverySizeComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	groups := make([][6]int64, 2000)
	var data []byte
	for i := range groups {
		g := &groups[i]
		for j := range g {
			g[j] = int64(random.Uint64() >> random.IntN(65))
		}
		data = Append(data, g[0], g[1], g[2], g[3], g[4], g[5])
	}
	for _, rest := range [][]byte{data, Clone(data)} {
		for i, want := range groups {
			a, b, c, d, e, f, size := Read(rest)
			if got := [6]int64{a, b, c, d, e, f}; got != want {
				t.Fatalf("group %d is %v, want %v", i, got, want)
			}
			rest = rest[size:]
		}
		if len(rest) > 0 {
			t.Errorf("%d bytes are left over", len(rest))
		}
	}
}

func TestAGroupTakesOnlyTheBytesOfItsNumbers(t *testing.T) {
	if size := len(Append(nil, 0, 255, 256, 0, 1<<32, -1)); size != 3+0+1+2+0+5+8 {
		t.Errorf("it takes %d bytes", size)
	}
}
