package search

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"
	"sort"
)

// mask has a bit for each record of a block.
type mask uint64

// A summary says which of a block's records have each term:
//
//	| oldest time, 8 bytes | newest time, 8 | term, 4 | mask, 8 | term | mask | ...
//
// The times are in Unix microseconds, and the terms ascend.
type summary []byte

const (
	timesSize   = 16
	postingSize = 12
)

// candidates returns the records that may match. Only a clash of hashes, or a
// time at the filter's edge, makes it name one that does not.
func (s summary) candidates(f *Filter) mask {
	if !f.overlaps(int64(binary.BigEndian.Uint64(s)), int64(binary.BigEndian.Uint64(s[8:]))) {
		return 0
	}
	found := mask(math.MaxUint64)
	for i := 0; i < len(f.terms) && found != 0; i++ {
		found &= s.holders(f.terms[i])
	}
	return found
}

func (s summary) holders(term uint32) mask {
	postings := s[timesSize:]
	count := len(postings) / postingSize
	i := sort.Search(count, func(i int) bool { return binary.BigEndian.Uint32(postings[i*postingSize:]) >= term })
	if i == count || binary.BigEndian.Uint32(postings[i*postingSize:]) != term {
		return 0
	}
	return mask(binary.BigEndian.Uint64(postings[i*postingSize+4:]))
}

// summarizer reads each distinct value of a block once: most records repeat
// most of their neighbours' fields.
type summarizer struct {
	seed           maphash.Seed
	oldest, newest int64
	values         []value
	// places finds a value in values by its hash.
	places map[uint64]int
	// Each posting is a term, and then the place in masks of some of its holders.
	postings []uint64
	masks    []mask
	// recent finds, by a term's low bits, a posting that may be that term's. It
	// keeps the repeated words of a long text from being sorted.
	recent [1 << 12]uint32
}

type value struct {
	field   field
	text    []byte
	holders mask
}

func newSummarizer() *summarizer {
	return &summarizer{seed: maphash.MakeSeed(), places: map[uint64]int{}}
}

func (s *summarizer) add(r *record, place int) {
	at := r.time.UnixMicro()
	if place == 0 {
		s.oldest, s.newest, s.values = at, at, s.values[:0]
		clear(s.places)
	}
	s.oldest, s.newest = min(s.oldest, at), max(s.newest, at)
	for f := range when {
		if text := r.values[f]; len(text) > 0 {
			s.valueOf(f, text).holders |= 1 << place
		}
	}
}

func (s *summarizer) valueOf(f field, text []byte) *value {
	hash := maphash.Bytes(s.seed, text) + uint64(f)
	i, known := s.places[hash]
	if !known {
		i = len(s.values)
		s.places[hash], s.values = i, append(s.values, value{field: f, text: text})
	}
	return &s.values[i]
}

func (s *summarizer) summary() summary {
	s.gather()
	out := make(summary, 0, timesSize+len(s.postings)*postingSize)
	out = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, uint64(s.oldest)), uint64(s.newest))
	var holders mask
	for i, posting := range s.postings {
		holders |= s.masks[uint32(posting)]
		if term := posting >> 32; i+1 == len(s.postings) || s.postings[i+1]>>32 != term {
			out, holders = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(out, uint32(term)), uint64(holders)), 0
		}
	}
	return out
}

func (s *summarizer) gather() {
	s.postings, s.masks = s.postings[:0], s.masks[:0]
	for _, v := range s.values {
		if v.field.isExact() {
			s.post(termOf(v.field, v.text).short(), v.holders)
		}
		if v.field.hasWords() {
			for word := range words(v.text) {
				s.post(word.short(), v.holders)
			}
		}
	}
	slices.Sort(s.postings)
}

func (s *summarizer) post(term uint32, holders mask) {
	place := &s.recent[term%uint32(len(s.recent))]
	if int(*place) < len(s.postings) && uint32(s.postings[*place]>>32) == term {
		s.masks[*place] |= holders
		return
	}
	*place = uint32(len(s.postings))
	s.postings, s.masks = append(s.postings, uint64(term)<<32|uint64(*place)), append(s.masks, holders)
}
