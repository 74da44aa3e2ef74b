package audit_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
)

// signedTrail holds alpha, bravo and charlie as messages 1 to 3, then a checkpoint.
func signedTrail(t *testing.T) rig {
	r := start(t, home.Dir(t.TempDir()))
	r.call("alpha", "bravo", "charlie")
	r.expectIntact()
	r.list(nil, 10)
	return r
}

// staysBroken checks that neither new checkpoints nor a new index hide a problem.
func (r rig) staysBroken(sequence uint64, cause string) {
	r.t.Helper()
	r.expectProblem(sequence, cause)
	for range 5 {
		r.call("later")
	}
	if got := targets(r.list(filterBy("tool"), 2)); got != "[later later]" {
		r.t.Errorf("the newest records are %s", got)
	}
	r.verify()
	r.Stop()
	must(0, os.RemoveAll(r.dir.Data("index")))
	r = start(r.t, r.dir)
	r.call("last")
	if got := targets(r.list(filterBy("tool"), 2)); got != "[later last]" {
		r.t.Errorf("with a new index the newest records are %s", got)
	}
	r.expectProblem(sequence, cause)
}

func streamFile(dir home.Dir, stream string, elem ...string) string {
	return dir.Data(append([]string{"jetstream", "PARLEY", "streams", stream}, elem...)...)
}

// editBlock stops the stack, changes the stream's file around a word, and starts
// it again. A crash leaves NATS without its own index, so that it scans the file.
func (r rig) editBlock(word string, crash bool, edit func(block []byte, from, to int) []byte) rig {
	r.Stop()
	path := streamFile(r.dir, bus.AuditStream, "msgs", "1.blk")
	block := must(os.ReadFile(path))
	from, to := 0, 0
	for to <= bytes.Index(block, []byte(word)) {
		from, to = to, to+int(binary.LittleEndian.Uint32(block[to:])&^(1<<31))
	}
	must(0, os.WriteFile(path, edit(block, from, to), 0o600))
	if crash {
		must(0, os.Remove(streamFile(r.dir, bus.AuditStream, "msgs", "index.db")))
	}
	return start(r.t, r.dir)
}

func alter(block []byte, _, _ int) []byte {
	return bytes.Replace(block, []byte("bravo"), []byte("BRAVO"), 1)
}

// A stored record is: length 4, sequence 8, time 8, subject length 2, subject, header length 4, header and body, checksum 8.
func alterAndRepair(block []byte, from, to int) []byte {
	block = alter(block, from, to)
	record, key := block[from:to], sha256.Sum256([]byte(bus.AuditStream+"-1"))
	subjectEnd := 22 + int(binary.LittleEndian.Uint16(record[20:]))
	sum := highwayhash.Sum64(slices.Concat(record[4:20], record[22:subjectEnd], record[subjectEnd+4:len(record)-8]), key[:])
	binary.LittleEndian.PutUint64(record[len(record)-8:], sum)
	return block
}

func TestVerifyFindsEditsOnDisk(t *testing.T) {
	remove := slices.Delete[[]byte]
	cut := func(block []byte, from, _ int) []byte { return block[:from] }
	for name, c := range map[string]struct {
		crash bool
		edit  func([]byte, int, int) []byte
		cause string
	}{
		"altered":                       {false, alter, "damaged on disk"},
		"altered after a crash":         {true, alter, "cut off"},
		"checksum repaired":             {false, alterAndRepair, "altered"},
		"checksum repaired after crash": {true, alterAndRepair, "altered"},
		"removed":                       {true, remove, "removed"},
		"cut":                           {true, cut, "cut off"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			signedTrail(t).editBlock("bravo", c.crash, c.edit).staysBroken(2, c.cause)
		})
	}
}

// rebuild makes the stream anew from what change returns, with every writer's chain recomputed.
func (r rig) rebuild(change func([]*jetstream.RawStreamMsg) []*jetstream.RawStreamMsg) rig {
	r.Stop()
	other := startWithoutAudit(r.t, r.dir)
	conn, ctx := other.Deps[rpc.Gateway].Bus, r.t.Context()
	var all []*jetstream.RawStreamMsg
	for msg, err := range conn.Read(ctx, bus.AuditStream, ">", 1) {
		all = append(all, must(msg, err))
	}
	cfg := must(conn.JS.Stream(ctx, bus.AuditStream)).CachedInfo().Config
	must(0, conn.JS.DeleteStream(ctx, bus.AuditStream))
	must(conn.JS.CreateStream(ctx, cfg))
	chains := map[string]auditlog.Link{}
	for _, msg := range change(all) {
		writer := auditlog.LinkOf(msg.Header).Writer
		link := auditlog.Link{Writer: writer, Number: chains[writer].Number + 1, Prev: chains[writer].Hash}
		link.Hash = link.Sum(msg.Subject, msg.Data)
		chains[writer] = link
		must(conn.Publish(ctx, &nats.Msg{Subject: msg.Subject, Data: msg.Data, Header: nats.Header{
			"Parley-Writer": {writer}, "Parley-Number": {strconv.FormatUint(link.Number, 10)}, "Parley-Prev": {link.Prev}, "Parley-Hash": {link.Hash},
		}}))
	}
	other.Stop()
	return start(r.t, r.dir)
}

func TestVerifyFindsARebuiltStream(t *testing.T) {
	type msgs = []*jetstream.RawStreamMsg
	altered := func(all msgs) msgs {
		for _, msg := range all {
			msg.Data = alter(msg.Data, 0, 0)
		}
		return all
	}
	unsigned := func(all msgs) msgs {
		for _, msg := range all {
			msg.Data = []byte(strings.ReplaceAll(string(msg.Data), "audit.checkpoint", "audit.nothing"))
		}
		return altered(all)
	}
	for name, change := range map[string]func(msgs) msgs{
		"altered":             altered,
		"without checkpoints": unsigned,
		"removed":             func(all msgs) msgs { return slices.Delete(all, 1, 2) },
		"inserted":            func(all msgs) msgs { return slices.Insert(all, 1, all[0]) },
		"swapped":             func(all msgs) msgs { return append(msgs{all[0], all[2], all[1]}, all[3:]...) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			signedTrail(t).rebuild(change).staysBroken(2, "not what was signed")
		})
	}
	t.Run("unchanged", func(t *testing.T) { signedTrail(t).rebuild(slices.Clone).expectIntact() })
}

func TestEitherKeptHeadShowsACut(t *testing.T) {
	for name, lose := range map[string]func(home.Dir) string{
		"file":  func(dir home.Dir) string { return dir.Data("audit") },
		"table": func(dir home.Dir) string { return streamFile(dir, bus.TableStream("audit")) },
	} {
		t.Run("without the "+name, func(t *testing.T) {
			r := signedTrail(t)
			r.Stop()
			must(0, os.RemoveAll(lose(r.dir)))
			must(0, os.RemoveAll(streamFile(r.dir, bus.AuditStream)))
			r = start(t, r.dir)
			r.call("first")
			r.staysBroken(3, "cut off")
		})
	}
}

func TestForgedHeadsAreNamed(t *testing.T) {
	r := signedTrail(t)
	must(0, r.Deps[rpc.Audit].Audit.Write(t.Context(), auditlog.Record{Action: "audit.checkpoint", Arguments: []byte(`{"sequence":3}`)}))
	r.expectProblem(must(r.bus.Last(t.Context(), bus.AuditStream, bus.AuditSubject(rpc.Audit))).Sequence, "a checkpoint that is altered, forged")
	r.Stop()
	must(0, os.WriteFile(r.dir.Data("audit", "head.json"), []byte(`{"sequence":2}`), 0o600))
	start(t, r.dir).staysBroken(2, "head.json is damaged")
}
