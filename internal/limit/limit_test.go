package limit

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

func TestASmallFileMayExpandFreelyAndALargeOneByItsRatio(t *testing.T) {
	const stored = 1 << 20
	most := int64(freeOfCharge + Deflate*stored)
	if Check(freeOfCharge, 0, Deflate) != nil || Check(most, stored, Deflate) != nil || Check(most+1, stored, Deflate) == nil {
		t.Error("the limit is elsewhere")
	}
}

func TestOnlyAnEndlessRunOfBlanksIsRefused(t *testing.T) {
	half := strings.Repeat(" ", maxBlankRun/2)
	for text, isRefused := range map[string]bool{half + "a" + half + "b" + half: false, half + half + half: true} {
		if _, err := new(bytes.Buffer).ReadFrom(io.LimitReader(Blanks(strings.NewReader(text)), 1<<30)); (err != nil) != isRefused {
			t.Errorf("refused %t: %v", isRefused, err)
		}
	}
}
