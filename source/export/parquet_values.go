package export

import (
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// formatter appends a value that is not NULL, as a CSV field would have it.
type formatter func(text []byte, value *parquet.Value) []byte

// formatterOf takes every physical type that a value may have, as UNLOAD does not document which it writes.
// It returns nil for strings, which are text already.
func formatterOf(t parquet.Type) formatter {
	if logical := t.LogicalType(); logical != nil {
		if decimal, ok := logical.Value.(*format.DecimalType); ok {
			return decimalFormatter(decimal.Scale)
		}
	}
	switch t.Kind() {
	case parquet.Boolean:
		return func(text []byte, v *parquet.Value) []byte { return append(text, strconv.FormatBool(v.Boolean())[0]) }
	case parquet.Int32: // a whole number becomes text only where a time is wanted
		return func(text []byte, v *parquet.Value) []byte { return appendEpoch(text, int64(v.Int32())) }
	case parquet.Int64:
		return func(text []byte, v *parquet.Value) []byte { return appendEpoch(text, v.Int64()) }
	case parquet.Int96:
		return appendInt96
	case parquet.Float:
		return func(text []byte, v *parquet.Value) []byte {
			return strconv.AppendFloat(text, float64(v.Float()), 'g', -1, 32)
		}
	case parquet.Double:
		return func(text []byte, v *parquet.Value) []byte { return strconv.AppendFloat(text, v.Double(), 'f', -1, 64) }
	case parquet.ByteArray:
		return nil
	}
	return func(text []byte, v *parquet.Value) []byte { return append(text, v.ByteArray()...) }
}

// appendInt96 writes a time that is stored as nanoseconds since midnight, and then the Julian day.
func appendInt96(text []byte, v *parquet.Value) []byte {
	const julianDayOf1970 = 2_440_588
	words := v.Int96()
	nanoseconds := int64(words[1])<<32 | int64(words[0])
	days := int64(words[2]) - julianDayOf1970
	return appendTime(text, time.Unix(days*24*60*60, nanoseconds))
}

func decimalFormatter(scale int32) formatter {
	scale = min(max(scale, 0), 76) // the widest decimal has so many digits
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return func(text []byte, v *parquet.Value) []byte {
		number := new(big.Rat).SetFrac(unscaled(v), unit)
		if number.IsInt() {
			return number.Num().Append(text, 10)
		}
		return append(text, number.FloatString(int(scale))...)
	}
}

func unscaled(v *parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	}
	twosComplement := v.ByteArray()
	n := new(big.Int).SetBytes(twosComplement)
	if isNegative := len(twosComplement) > 0 && twosComplement[0] >= 0x80; isNegative {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(twosComplement))))
	}
	return n
}
