//go:build interop

package interop

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestPostgresServer(t *testing.T) {
	db, fact := startPostgres(t), rand.Text()
	db.run("psql", db.url, "-c", fmt.Sprintf("create table notes (id bigint, body text); insert into notes values (9007199254740993, '%s')", fact))

	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		s := harness.New(t, mode).Start()
		s.Pipe(db.password, "vault", "set", "DB_PASSWORD")
		useServer(t, s, "postgres", server{
			Command: installed(t, "mcp-server-postgres"), ReadOnly: []string{"query"},
			Args: []string{strings.Replace(db.url, db.password, "${vault:DB_PASSWORD}", 1)},
		})
		awaitServer(t, s)

		bothCommands(t, s, "mcp__postgres_query", `{"sql": "select * from notes"}`, "9007199254740993", fact)
		schema := strings.Replace(strings.TrimSuffix(db.url, "postgres"), ":"+db.password, "", 1) + "notes/schema"
		bothCommands(t, s, "mcp_list_resources", "{}", schema)
		bothCommands(t, s, "mcp_read_resource", `{"uri": "`+schema+`"}`, "bigint")

		const write, refusal = `{"sql": "delete from notes"}`, "read-only transaction"
		expect(t, s.Run("tools", "call", "mcp__postgres_query", write).Stderr, refusal)
		expect(t, s.Must("ask", "mcp__postgres_query "+write), "failed", refusal)
	})
}

// nobody runs PostgreSQL, which refuses root, when root runs the test.
const nobody = 65534

type postgres struct {
	t                  *testing.T
	dir, url, password string
}

func startPostgres(t *testing.T) *postgres {
	dir, err := os.MkdirTemp("", "postgres") //nolint:usetesting // another user cannot enter t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		if err := os.Chown(dir, nobody, nobody); err != nil {
			t.Fatal(err)
		}
	}
	address, port := freePort(t)
	db := &postgres{t: t, dir: dir, password: rand.Text()}
	db.url = "postgres://parley:" + db.password + "@" + address + "/postgres"
	if err := os.WriteFile(filepath.Join(dir, "password"), []byte(db.password), 0o644); err != nil {
		t.Fatal(err)
	}
	db.run("initdb", "--pgdata", "data", "--username", "parley", "--pwfile", "password", "--auth", "scram-sha-256", "--no-sync", "--no-locale")
	db.run("pg_ctl", "start", "--pgdata", "data", "--log", "log", "--options", "-h 127.0.0.1 -k '' -p "+port)
	t.Cleanup(func() { db.run("pg_ctl", "stop", "--pgdata", "data", "--mode", "immediate") })
	return db
}

func (db *postgres) run(program string, args ...string) {
	db.t.Helper()
	// Debian keeps the server's programs off the path.
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + program); len(found) > 0 {
		program = found[len(found)-1]
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = db.dir
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		db.t.Fatalf("%s, which comes with PostgreSQL: %v\n%s", program, err, output)
	}
}
