package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/bus/embedded"
	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/masterkey"
	"github.com/parley-agents/parley/pkg/rpc"
)

type text = wrapperspb.StringValue

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func services() []string { return []string{rpc.Audit, rpc.Vault, rpc.Config, rpc.MCPHost} }

func connect(t *testing.T, dir home.Dir) map[string]*bus.Conn {
	server := must(embedded.Start(dir.Data(), hclog.NewNullLogger()))
	t.Cleanup(server.Stop)
	conns := map[string]*bus.Conn{}
	for _, service := range services() {
		conns[service] = must(server.Connect(service, hclog.NewNullLogger()))
		t.Cleanup(conns[service].Close)
	}
	return conns
}

// rig is a deployment's data without its services.
type rig struct {
	job   Job
	conns map[string]*bus.Conn
	notes *bus.Table[text, *text]
	// heard is called with each answer that the backup gets.
	heard func(*backupv1.ExportResponse)
}

func newRig(t *testing.T) *rig {
	ctx, dir := t.Context(), home.Dir(t.TempDir())
	r := &rig{conns: connect(t, dir), heard: func(*backupv1.ExportResponse) {}}
	r.notes = bus.NewTable[text](r.conns[rpc.Config], "notes")
	key, ring := must(masterkey.Parse("key", bytes.Repeat([]byte("ab"), 32))), bus.NewTable[vaultv1.Keyring](r.conns[rpc.Vault], "vault")
	must(0, r.notes.Ensure(ctx))
	must(0, ring.Ensure(ctx))
	must(ring.Put(ctx, "keyring", &vaultv1.Keyring{WrappedKeys: [][]byte{masterkey.Wrap(key.Cipher, []byte("key"), 1)}}, 0))
	must(0, r.conns[rpc.Audit].EnsureStream(ctx, jetstream.StreamConfig{Name: bus.AuditStream, Subjects: []string{bus.AuditSubject(">")}}))
	r.job = Job{Services: services(), Key: key, Source: func(ctx context.Context, req *backupv1.ExportRequest, send Sink) error {
		return Store{Service: req.GetService(), Bus: r.conns[req.GetService()], Home: dir}.Export(ctx, req, func(resp *backupv1.ExportResponse) error {
			r.heard(resp)
			return send(resp)
		})
	}}
	return r
}

func (r *rig) backUp(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "backup.zip")
	must(0, r.job.Create(t.Context(), file))
	return file
}

func restore(t *testing.T, file, keyFile string) (home.Dir, error) {
	dir := home.Dir(t.TempDir())
	archive, err := Open(file)
	if err != nil {
		return dir, err
	}
	defer archive.Close()
	_, err = archive.Restore(t.Context(), Target{Services: services(), Home: func(string) home.Dir { return dir }, KeyFile: keyFile})
	return dir, err
}

func TestARowThatIsRewrittenMeanwhileIsKeptWithItsBlob(t *testing.T) {
	r, ctx, large := newRig(t), t.Context(), strings.Repeat("x", 1<<20)
	var revision uint64
	for i := range 600 { // more than one read returns
		revision = must(r.notes.Put(ctx, strconv.Itoa(i), wrapperspb.String(large[:1<<10]), 0))
	}
	r.heard = func(resp *backupv1.ExportResponse) {
		if resp.GetStream() == "KV_notes" && revision == 600 {
			revision = must(r.notes.Put(ctx, "599", wrapperspb.String(large), revision))
		}
	}
	conn := connect(t, must(restore(t, r.backUp(t), "")))[rpc.Config]
	if row := must(bus.NewTable[text](conn, "notes").Get(ctx, "599")); row.Revision != 601 || row.Value.GetValue() != large {
		t.Errorf("the row is at revision %d, with %d bytes", row.Revision, len(row.Value.GetValue()))
	}
	was, is := must(r.conns[rpc.Config].Message(ctx, "KV_notes", 7)), must(conn.Message(ctx, "KV_notes", 7))
	if !is.Time.Equal(was.Time) || is.Subject != was.Subject {
		t.Errorf("message 7 was %s at %s, and is %s at %s", was.Subject, was.Time, is.Subject, is.Time)
	}
	if through := must(RestoredThrough(ctx, conn, "KV_notes")); through != 601 {
		t.Errorf("restored through %d", through)
	}
}

// with copies a backup, and adds entries under a checksum that is right.
func with(t *testing.T, file string, modes map[string]fs.FileMode) []byte {
	t.Helper()
	archive := must(Open(file))
	defer archive.Close()
	var copied bytes.Buffer
	w := newWriter(&copied)
	for _, f := range archive.zip.File {
		must(0, w.add(f.Name, must(archive.small(f.Name))))
	}
	for name, mode := range modes {
		must(0, w.begin(name, mode, time.Now()))
	}
	must(0, w.close())
	return copied.Bytes()
}

func TestABackupThatCannotBeRestoredTouchesNothing(t *testing.T) {
	r := newRig(t)
	file := r.backUp(t)
	good := must(os.ReadFile(file))
	flipped := bytes.Clone(good)
	flipped[must(must(zip.NewReader(bytes.NewReader(good), int64(len(good)))).File[0].DataOffset())+1] ^= 0x55
	r.job.Key = nil
	keyless, wrongKey := must(os.ReadFile(r.backUp(t))), filepath.Join(t.TempDir(), "key")
	must(0, os.WriteFile(wrongKey, bytes.Repeat([]byte("cd"), 32), private))
	later := must(r.conns[rpc.Config].JS.Stream(t.Context(), "KV_notes")).CachedInfo().Config
	later.Metadata["parley.format"] = strconv.Itoa(bus.Format + 1)
	must(r.conns[rpc.Config].JS.UpdateStream(t.Context(), later))

	for name, c := range map[string]struct {
		content   []byte
		key, want string
	}{
		"empty":           {want: "cut short"},
		"truncated":       {content: good[:len(good)-200], want: "cut short"},
		"a byte changed":  {content: flipped, want: "is damaged"},
		"a name changed":  {content: bytes.ReplaceAll(good, []byte(keyEntry), []byte("master.kez")), want: "checksum does not match"},
		"a newer backup":  {content: bytes.Replace(good, []byte("format 1,"), []byte("format 2;"), 1), want: "format 2, and this Parley reads up to 1: upgrade Parley"},
		"a newer stream":  {content: must(os.ReadFile(r.backUp(t))), want: "KV_notes is in format 2, and this Parley reads up to 1: upgrade Parley"},
		"a path up":       {content: with(t, file, map[string]fs.FileMode{"home/agents/../../x": private}), want: "has a path that leaves"},
		"a path to data":  {content: with(t, file, map[string]fs.FileMode{"home/data/owner.token": private}), want: "has a path that leaves"},
		"a path via link": {content: with(t, file, map[string]fs.FileMode{"home/agents/a": fs.ModeSymlink, "home/agents/a/x": private}), want: "has a path that leaves"},
		"no key":          {content: keyless, want: "leaves the master key out"},
		"a wrong key":     {content: keyless, key: wrongKey, want: "is not the master key"},
	} {
		t.Run(name, func(t *testing.T) {
			bad := filepath.Join(t.TempDir(), "bad.zip")
			must(0, os.WriteFile(bad, c.content, private))
			dir, err := restore(t, bad, c.key)
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if left := must(os.ReadDir(string(dir))); len(left) > 0 {
				t.Errorf("it left %v", left)
			}
		})
	}
}
