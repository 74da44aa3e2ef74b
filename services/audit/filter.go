package audit

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/parley-agents/parley/pkg/auditlog"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
)

// terms holds the values that records are found by. An empty one is not set.
type terms [6]string

func termsOf(r auditlog.Summary) terms {
	noun, _, _ := strings.Cut(r.Action, ".")
	return terms{noun, r.Action, r.Agent, r.Principal, r.Target, r.Thread}
}

// appendHashes adds a short hash of each term that is set.
func (t terms) appendHashes(hashes []uint32) []uint32 {
	for field, value := range t {
		if value != "" {
			hashes = append(hashes, crc32.ChecksumIEEE([]byte(value))+uint32(field))
		}
	}
	return hashes
}

type filter struct {
	terms  terms
	hashes []uint32
	since  time.Time
}

func newFilter(f *auditv1.Filter) filter {
	t := termsOf(auditlog.Summary{Action: f.GetAction(), Agent: f.GetAgent(), Principal: f.GetPrincipal(), Target: f.GetTarget(), Thread: f.GetThread()})
	if !strings.Contains(f.GetAction(), ".") {
		t[1] = "" // the noun alone
	}
	made := filter{terms: t, hashes: t.appendHashes(nil)}
	if f.GetSince() != nil {
		made.since = f.GetSince().AsTime()
	}
	return made
}

// records returns the records of a message's body that the filter admits.
func (f filter) records(body []byte) (lines [][]byte) {
	for line, r := range auditlog.Records(body) {
		if f.admits(r) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (f filter) admits(r auditlog.Summary) bool {
	for field, value := range termsOf(r) {
		if want := f.terms[field]; want != "" && want != value {
			return false
		}
	}
	return !r.Time.Before(f.since)
}

// A message's entry in the index tells which filters cannot match it:
//
//	| its newest record's time in Unix seconds, 8 bytes | each term's hash, 4 bytes | ...
func entryOf(body []byte) []byte {
	var newest time.Time
	var hashes []uint32
	for _, r := range auditlog.Records(body) {
		if hashes = termsOf(r).appendHashes(hashes); r.Time.After(newest) {
			newest = r.Time
		}
	}
	slices.Sort(hashes)
	entry := binary.BigEndian.AppendUint64(nil, uint64(newest.Unix()))
	for _, hash := range slices.Compact(hashes) {
		entry = binary.BigEndian.AppendUint32(entry, hash)
	}
	return entry
}

func (f filter) mayMatch(entry []byte) bool {
	found := 0
	for rest := entry[8:]; len(rest) > 0 && found < len(f.hashes); rest = rest[4:] {
		if slices.Contains(f.hashes, binary.BigEndian.Uint32(rest)) {
			found++
		}
	}
	return found == len(f.hashes) && int64(binary.BigEndian.Uint64(entry)) >= f.since.Unix()
}
