// Package journal stores threads, and says what a thread's stored messages mean.
//
// A thread is two subjects of one stream. Anyone appends inputs to its inbox.
// Only a worker appends entries to its log, fenced by the last sequence of
// both, so two workers never both advance it. The state of a thread is a pure
// function of those messages, and every replica reaches the same one.
package journal

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	"github.com/parley-agents/parley/pkg/turn"
)

const (
	inboxLeaf = "in"
	logLeaf   = "log"
	liveLeaf  = "live"
	callIDLen = 20
)

var validKey = regexp.MustCompile(`^[0-9a-f]{32}$`)

// Key identifies a thread. Its first digit is its partition.
type Key string

// KeyOf is the key of the thread that principal calls name, with agent.
func KeyOf(agent, principal, name string) Key { return Key(turn.ThreadKey(agent, principal, name)) }

// Valid reports whether k could have come from KeyOf.
func (k Key) Valid() bool { return validKey.MatchString(string(k)) }

// CallID names the call at one place in a thread: its turn, the number of the
// model's output in that turn, and its index in that output.
func (k Key) CallID(turn uint64, step, index int) string {
	return digest.Of(string(k), strconv.FormatUint(turn, 10), strconv.Itoa(step), strconv.Itoa(index))[:callIDLen]
}

func (k Key) partition() int { return strings.IndexByte("0123456789abcdef", k[0]) }

func (k Key) stream() string { return bus.ThreadStream(k.partition()) }

func (k Key) subject(leaf string) string { return bus.ThreadSubject(k.partition(), string(k), leaf) }

func (k Key) turnSubject(leaf string) string { return bus.TurnSubject(k.partition(), string(k), leaf) }

// parseSubject splits off the last two parts of a thread's subject.
func parseSubject(subject string) (Key, string) {
	last := strings.LastIndexByte(subject, '.')
	return Key(subject[strings.LastIndexByte(subject[:last], '.')+1 : last]), subject[last+1:]
}
