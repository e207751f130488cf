package acceptance_test

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/export"
	"github.com/matadvisor/matadvisor/source/history"
)

func billedAs(change func([]source.BillingPeriod) []source.BillingPeriod) *matadvisor.Report {
	s := shop()
	s.Billing = &source.Memory{Billing: change(must(s.Billing.Bill(context.Background(), source.Window{})).Periods)}
	return analyze(s)
}

func TestRatesAreOfTheDaysThatHaveABill(t *testing.T) {
	whole := shopReport()
	holed := billedAs(func(periods []source.BillingPeriod) []source.BillingPeriod {
		return slices.DeleteFunc(periods, func(p source.BillingPeriod) bool { return p.Start.Day() >= 5 && p.Start.Day() < 11 })
	})
	same(t, "warned", []bool{false, true}, []bool{whole.Has(source.PartialBill), holed.Has(source.PartialBill)})
	within(t, "the bill", *whole.Summary.BillUSD, *holed.Summary.BillUSD, 0.05)
	within(t, "a model's share", *whole.Models[0].USD, *holed.Models[0].USD, 0.15)
}

func TestAWorkgroupThatNeverSleepsSavesNoCash(t *testing.T) {
	for _, capacity := range []float64{8, 0} {
		r := billedAs(func(periods []source.BillingPeriod) (flat []source.BillingPeriod) {
			for at := periods[0].Start; at.Before(periods[len(periods)-1].End); at = at.Add(time.Minute) {
				flat = append(flat, source.BillingPeriod{Start: at, End: at.Add(time.Minute), Used: 480, Charged: 480, Capacity: capacity})
			}
			return flat
		})
		within(t, "RPUs", 8, *r.Capacity.Cash.RPUs, 0.25)
		if *r.Plan.CashUSD > 0.01 || !r.Has(source.UnexplainedBill) {
			t.Errorf("$%.2f of cash, and the warnings %v", *r.Plan.CashUSD, r.Warnings)
		}
	}
}

func TestAnExportThatCannotBeBelievedIsRefused(t *testing.T) {
	const header = "database,schema,table,size\n"
	for want, files := range map[string]fstest.MapFS{
		"not UTF-8": {"svv_table_info.csv": {Data: []byte(header + "dw,raw,lignes_d\xe9tail,5\n")}},
		"svv_table_info (1).csv and svv_table_info.csv differ": {
			"svv_table_info.csv": {Data: []byte(header + "dw,raw,a,5\n")}, "svv_table_info (1).csv": {Data: []byte(header + "dw,raw,a,9\n")},
		},
	} {
		if _, err := export.New(files, export.Options{}).Inventory(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestARecordIsSmallAndTellsWhatAWholeReportDoes(t *testing.T) {
	h, earlier := history.Open(t.TempDir()), shopReport()
	must(h.Collect(t.Context(), new(source.Memory).Sources(), history.Options{}))
	var record bytes.Buffer
	check(t, earlier.WriteRecord(&record))
	check(t, h.SaveReport(t.Context(), earlier.AsOf, record.Bytes()))
	byRecord, byWhole := analyze(shop("key_counts")), analyze(shop("key_counts"))
	check(t, byRecord.Recall(h, earlier.AsOf.Add(oneDay)))
	byWhole.CompareWith(earlier)
	same(t, "changes", byWhole.Changes, byRecord.Changes)
	if whole := len(asJSON(earlier)); 4*record.Len() > whole {
		t.Errorf("the record has %d bytes, and the report %d", record.Len(), whole)
	}
}
