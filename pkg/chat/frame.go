package chat

import (
	"os"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/parley-agents/parley/pkg/chat/editor"
)

const (
	tickEvery = 100 * time.Millisecond
	// A question takes no answer until the keyboard has been still for this long.
	stillFor  = 500 * time.Millisecond
	maxQueued = 16
)

// The messages that a frame is sent, beside activity, *prompt and []entry.
type (
	title    string
	listener chan string
	tick     struct{}
	closing  struct{}
)

// prompt is a question on show.
type prompt struct {
	question
	answer chan string
	typed  editor.Editor
	// armed is set once stillFor has passed since disturbed.
	armed     bool
	disturbed time.Time
}

// frame is the bottom of the screen: what is going on, and what is being typed.
type frame struct {
	color, chatting bool
	interrupts      chan<- os.Signal
	leave           func()
	findPrompts     tea.Cmd
	history         *editor.History

	width, height   int
	title, hint     string
	now             activity
	since           time.Time
	ticking, closed bool

	draft    editor.Editor
	commands []entry
	queued   []string
	listener listener
	prompt   *prompt
}

func (*frame) Init() tea.Cmd { return nil }

func (f *frame) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if msg.Width > 0 && msg.Height > 0 {
			f.width, f.height = msg.Width, msg.Height
		}
	case tea.KeyPressMsg:
		cmd = f.press(msg)
	case tea.PasteMsg:
		f.paste(msg.Content)
	case closing:
		f.closed = true
		return f, tea.Quit
	default:
		f.receive(msg)
	}
	if f.listener != nil && len(f.queued) > 0 {
		f.listener <- f.queued[0]
		f.listener, f.queued = nil, f.queued[1:]
	}
	return f, tea.Batch(cmd, f.animate())
}

func (f *frame) receive(msg tea.Msg) {
	switch msg := msg.(type) {
	case activity:
		if f.now.status == "" {
			f.since = time.Now()
		}
		f.now = msg
	case title:
		f.title = string(msg)
	case listener:
		f.listener = msg
	case []entry:
		f.commands = append(builtinEntries(), msg...)
	case *prompt:
		if f.prompt = msg; msg != nil {
			msg.disturbed = time.Now()
		}
	case tick:
		if f.ticking = false; f.prompt != nil && time.Since(f.prompt.disturbed) >= stillFor {
			f.prompt.armed = true
		}
	}
}

// animate keeps one tick on its way while anything changes with time.
func (f *frame) animate() tea.Cmd {
	if f.ticking || f.prompt == nil && f.now.status == "" || f.prompt != nil && f.prompt.armed {
		return nil
	}
	f.ticking = true
	return tea.Tick(tickEvery, func(time.Time) tea.Msg { return tick{} })
}
