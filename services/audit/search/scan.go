package search

import (
	"go.etcd.io/bbolt"

	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
)

// Query asks for the newest records that match.
type Query struct {
	Filter Filter
	Limit  int
	// Before, unless 0, admits only lower ids.
	Before uint64
	// ByConversation admits only the newest match of each conversation.
	ByConversation bool
	// end is the id at which the trail ended when the query began.
	end uint64
}

// scan is one query's pass over the blocks, from the newest back.
type scan struct {
	Query
	// seen has the conversations that this page or an earlier one lists.
	seen  map[uint64]bool
	found []*auditv1.Entry
}

func (q Query) run(tx *bbolt.Tx) []*auditv1.Entry {
	s, blocks := &scan{Query: q, seen: map[uint64]bool{}}, storeIn(tx)
	cursor := blocks.summaries.Cursor()
	for key, data := s.start(cursor); key != nil && len(s.found) < s.Limit; key, data = cursor.Prev() {
		if candidates := summary(data).candidates(&s.Filter); candidates != 0 {
			s.visit(blocks.block(key), candidates)
		}
	}
	return s.found
}

// start passes over the earlier pages' blocks, unless it must learn their conversations.
func (s *scan) start(cursor *bbolt.Cursor) (key, data []byte) {
	if key, _ = cursor.Seek(keyOf(s.Before)); key == nil || s.ByConversation {
		return cursor.Last()
	}
	return cursor.Prev()
}

func (s *scan) visit(b *block, candidates mask) {
	for i := b.size() - 1; i >= 0 && len(s.found) < s.Limit; i-- {
		switch conversation := b.conversation(i); {
		case candidates&(1<<i) == 0 || b.id(i) >= s.end:
		case !s.ByConversation && b.id(i) < s.Before:
			s.take(b, i)
		case s.ByConversation && conversation != 0 && !s.seen[conversation]:
			s.seen[conversation] = b.id(i) >= s.Before || s.take(b, i)
		}
	}
}

// take adds a candidate to what is found, if it does match.
func (s *scan) take(b *block, i int) bool {
	var r record
	b.read(i, &r)
	matches := s.Filter.admits(&r)
	if matches {
		s.found = append(s.found, r.entry())
	}
	return matches
}
