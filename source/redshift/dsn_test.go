package redshift

import (
	"fmt"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/internal/pgtest"
)

func TestTheURLsOfOtherClientsWork(t *testing.T) {
	for dsn, want := range map[string]string{
		"jdbc:redshift://h.example:5440/dw?user=ann&password=a%26b+c&tcpKeepAlive=true": "h.example 5440 dw ann a&b+c",
		"jdbc:redshift://h.example/dw;UID=ann;PWD=a&b%;ssl=true":                        "h.example 5439 dw ann a&b%",
		"redshift+psycopg2://ann:pw@h.example:5439/dw":                                  "h.example 5439 dw ann pw",
		"postgres://password_rotator:pw@h.example:1/a%40b":                              "h.example 1 a@b password_rotator pw",
		"postgres://IAM%3Aann%40example.com:pw@h.example:1/dw?application_name=x":       "h.example 1 dw IAM:ann@example.com pw",
	} {
		s, err := Open(dsn, Options{})
		if err != nil {
			t.Errorf("%s: %v", dsn, err)
			continue
		}
		if got := fmt.Sprintf("%s %d %s %s %s", s.config.Host, s.config.Port, s.config.Database, s.config.User, s.config.Password); got != want {
			t.Errorf("%s: %s", dsn, got)
		}
	}
}

func TestAPasswordIsNotEchoedWhereverItWasPut(t *testing.T) {
	config := pgtest.New(t, "").Conn.Config()
	address := fmt.Sprintf("%s:%d", config.Host, config.Port)
	pairs := fmt.Sprintf("host=%s port=%d ", config.Host, config.Port)
	for _, dsn := range []string{
		"postgres://nobody:hunter2@" + address + "/hunter2",
		"postgres://" + address + "/dw;user=nobody;password=hunter2",
		"postgres://" + address + "/dw?user=nobody;password=hunter2",
		"postgres://" + address + "/dw&password=hunter2",
		"postgres://" + address + "/dw?user=postgres&PWD=hunter2",
		"postgres://" + address + "/hunter2@host/dw",
		"jdbc:redshift://" + address + "/dw;UID=nobody;PWD=hunter2",
		"jdbc:redshift:iam://" + address + "/dw?SecretAccessKey=hunter2",
		pairs + "user=nobody;password=hunter2",
		pairs + "user=postgres password=a hunter2 dbname=postgres",
	} {
		s, err := Open(dsn, Options{})
		if err == nil {
			_, err = s.Dialect(t.Context())
		}
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", dsn, err)
		}
	}
}

func TestUnloadStatementsQuoteTheirQuery(t *testing.T) {
	queries, err := UnloadQueries(Unload{To: "s3://bucket/logs/", Role: "arn:aws:iam::1:role/r"})
	if err != nil {
		t.Fatal(err)
	}
	const want = `where trim(application_name) <> ''''')` + "\nto 's3://bucket/logs/sys_connection_log/'\niam_role 'arn:aws:iam::1:role/r' parquet parallel off manifest verbose allowoverwrite;"
	if !strings.HasSuffix(queries[4].SQL, want) || !strings.Contains(queries[1].SQL, "order by query_id')") || queries[5] != ExportQueries("")[5] {
		t.Errorf("%q", queries)
	}
	for _, wrong := range []Unload{{To: "bucket"}, {To: "s3://b/x' --"}, {To: "s3://b", Role: "x'"}} {
		if _, err := UnloadQueries(wrong); err == nil {
			t.Errorf("%+v was taken", wrong)
		}
	}
}
