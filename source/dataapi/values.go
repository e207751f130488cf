package dataapi

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata/types"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sqltext"
)

// named turns $1 into the Data API's :p1. The API refuses a parameter that is empty or unused.
func named(sql string, args []string) (string, []types.SqlParameter) {
	if len(args) == 0 {
		return sql, nil
	}
	var b strings.Builder
	var parameters []types.SqlParameter
	isListed := make([]bool, len(args))
	copied := int32(0)
	for _, token := range sqltext.Lex(sql) {
		digits, isParameter := strings.CutPrefix(token.Text, "$")
		n, _ := strconv.Atoi(digits)
		if token.Kind != sqltext.Symbol || !isParameter || n < 1 || n > len(args) {
			continue
		}
		b.WriteString(sql[copied:token.Pos])
		copied = token.End
		name, value := "p"+digits, args[n-1]
		if value == "" {
			b.WriteString("''")
			continue
		}
		b.WriteString(":" + name)
		if !isListed[n-1] {
			isListed[n-1] = true
			parameters = append(parameters, types.SqlParameter{Name: &name, Value: &value})
		}
	}
	return b.String() + sql[copied:], parameters
}

// rows pages through a result, and checks that none of it is missing.
func (s server) rows(ctx context.Context, id string, use func([][]byte) error) error {
	pages := redshiftdata.NewGetStatementResultPaginator(s.client, &redshiftdata.GetStatementResultInput{Id: &id},
		func(o *redshiftdata.GetStatementResultPaginatorOptions) { o.StopOnDuplicateToken = true })
	var read, total int64
	var row [][]byte
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		total = max(total, page.TotalNumRows)
		for _, record := range page.Records {
			row = row[:0]
			for _, field := range record {
				row = append(row, textOf(field))
			}
			if err := use(row); err != nil {
				return err
			}
			read++
		}
	}
	if total > 0 && read != total {
		return fmt.Errorf("the Data API sent %s of a result that has %d", plural.Count(read, "row"), total)
	}
	return nil
}

// textOf returns a value as the server's own protocol writes it. Decimals and times already come as that text.
func textOf(field types.Field) []byte {
	switch field := field.(type) {
	case *types.FieldMemberStringValue:
		return []byte(field.Value)
	case *types.FieldMemberLongValue:
		return strconv.AppendInt(nil, field.Value, 10)
	case *types.FieldMemberDoubleValue:
		return strconv.AppendFloat(nil, field.Value, 'f', -1, 64)
	case *types.FieldMemberBooleanValue:
		return []byte(strconv.FormatBool(field.Value)[:1])
	case *types.FieldMemberBlobValue:
		return fmt.Appendf(nil, `\x%x`, field.Value)
	}
	return nil
}
