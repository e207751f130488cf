// Package pgtest starts a real PostgreSQL for a package's tests, from the installed binaries.
package pgtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
)

var (
	dir       string
	databases atomic.Int64
	server    = sync.OnceValues(start)
)

// Main runs a package's tests, and stops the server if one of them started it.
func Main(m *testing.M) int {
	defer func() {
		if dir != "" {
			_ = run("pg_ctl", "stop", "-D", filepath.Join(dir, "data"), "-m", "immediate")
			_ = os.RemoveAll(dir)
		}
	}()
	return m.Run()
}

// Require skips a test that lacks a program, and fails it under CI=true.
func Require(t testing.TB, found bool, how string) {
	t.Helper()
	if !found && os.Getenv("CI") == "true" {
		t.Fatal(how)
	} else if !found {
		t.Skip(how)
	}
}

func binary(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	return append([]string{""}, paths...)[len(paths)]
}

func run(name string, args ...string) error {
	args = append([]string{binary(name)}, args...)
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		args = append([]string{"runuser", "-u", "nobody", "--"}, args...)
	}
	cmd := exec.CommandContext(context.Background(), args[0], args[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, out)
	}
	return nil
}

func start() (address string, err error) {
	if dir, err = os.MkdirTemp("", "pgtest"); err != nil {
		return "", err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	address, data := listener.Addr().String(), filepath.Join(dir, "data")
	_, port, _ := net.SplitHostPort(address)
	_ = listener.Close()
	if err := os.Chmod(dir, 0o777); err != nil {
		return "", err
	}
	if err := run("initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"); err != nil {
		return "", err
	}
	return address, run("pg_ctl", "start", "-w", "-D", data, "-l", filepath.Join(dir, "log"),
		"-o", "-p "+port+" -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c timezone=UTC -c jit=off -c work_mem=64MB")
}

// DB is a database of one test's own.
type DB struct {
	DSN  string
	Conn *pgx.Conn
	t    testing.TB
}

// New makes an empty database. An empty name gets a fresh one.
func New(t testing.TB, name string) *DB {
	t.Helper()
	Require(t, binary("initdb") != "", "PostgreSQL is not installed: apt-get install postgresql, or put initdb and pg_ctl on PATH")
	address, err := server()
	if err != nil {
		t.Fatal(err)
	}
	if name == "" {
		name = fmt.Sprint("test", databases.Add(1))
	}
	open := func(name string) *DB {
		db := &DB{DSN: "postgres://postgres@" + address + "/" + name + "?sslmode=disable", t: t}
		if db.Conn, err = pgx.Connect(t.Context(), db.DSN); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Conn.Close(context.Background()) })
		return db
	}
	admin := open("postgres")
	admin.Exec("drop database if exists " + name + " with (force)")
	admin.Exec("create database " + name)
	return open(name)
}

// Context returns that of the test.
func (db *DB) Context() context.Context { return db.t.Context() }

// Exec runs statements, or ends the test.
func (db *DB) Exec(sql string) {
	db.t.Helper()
	if _, err := db.Conn.Exec(db.t.Context(), sql); err != nil {
		db.t.Fatalf("%v\n%s", err, sql)
	}
}

// Int returns the one number of a query.
func (db *DB) Int(sql string) (n int64) {
	db.t.Helper()
	if err := db.Conn.QueryRow(db.t.Context(), sql).Scan(&n); err != nil {
		db.t.Fatalf("%v\n%s", err, sql)
	}
	return n
}
