package config

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/document"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

// draft is a file that is being edited. After an error it takes no more changes.
type draft struct {
	path     string
	original file
	doc      *document.Document
	changed  bool
	err      error
}

// openDraft reads a file, which may be missing.
func openDraft(path string, syntax document.Syntax) (*draft, error) {
	d := &draft{path: path, original: look(path, file{})}
	err := d.original.err
	if err == nil {
		d.doc, err = document.Parse(syntax, d.original.data)
	}
	if err != nil {
		return nil, brokenFile(path, configfile.ProblemsOf(err))
	}
	return d, nil
}

func (d *draft) set(value *document.Node, path ...string) {
	d.apply(func() (*document.Document, error) { return d.doc.Set(path, value) })
}

func (d *draft) remove(path ...string) {
	d.apply(func() (*document.Document, error) { return d.doc.Remove(path) })
}

func (d *draft) apply(change func() (*document.Document, error)) {
	if d.err != nil {
		return
	}
	switch next, err := change(); {
	case err != nil:
		d.err = status.Errorf(codes.FailedPrecondition, "%s: %v; edit the file by hand", d.path, err)
	case len(next.Text) > configfile.MaxSize:
		d.err = status.Errorf(codes.InvalidArgument, "this would make %s larger than %d MiB", d.path, configfile.MaxSize>>20)
	case next != d.doc:
		d.doc, d.changed = next, true
	}
}

func (d *draft) data() []byte { return []byte(d.doc.Text) }

// check refuses a draft with errors, and blames the file if it had them before.
func (d *draft) check(read func(data []byte) configfile.Problems) error {
	after := read(d.data())
	if !after.Broken() && d.err == nil {
		return nil
	}
	if before := read(d.original.data); before.Broken() {
		return brokenFile(d.path, before)
	}
	if d.err != nil {
		return d.err
	}
	return invalid(after.Errors()[0])
}

func brokenFile(path string, problems configfile.Problems) error {
	return status.Errorf(codes.FailedPrecondition, "%s; fix the file first", strings.Join(problems.Errors().Describe(path), "\n"))
}

func invalid(err error) error { return status.Error(codes.InvalidArgument, err.Error()) }

// save records an edit, and then writes the draft if it changed. The caller holds mu.
func (s *Service) save(ctx context.Context, by *callerv1.Caller, what string, d *draft) error {
	if d.err != nil || !d.changed {
		return d.err
	}
	pending, err := prepare(d)
	if err != nil {
		return unwritable(d.path, err)
	}
	defer func() { _ = pending.Cleanup() }()
	record := auditlog.By(by, "config.edit", d.path)
	record.Detail = what
	if err := s.deps.Audit.Write(ctx, record); err != nil {
		return err
	}
	if !look(d.path, file{}).same(d.original) {
		err = status.Errorf(codes.Aborted, "%s was saved by someone else just now; try again", d.path)
	} else if err = pending.CloseAtomicallyReplace(); err != nil {
		err = unwritable(d.path, err)
	}
	if err != nil {
		record.Outcome = "failed"
		s.deps.Audit.Note(record)
	}
	return err
}

func unwritable(path string, err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return status.Errorf(codes.FailedPrecondition, "cannot write %s: %v; if it or its folder is read-only, make them writable, or make the change where the files come from", path, err)
}

func notFound(kind, name string, known []string, advice string) error {
	if meant := configfile.Suggest(name, known); meant != "" {
		advice = fmt.Sprintf("did you mean %q?", meant)
	}
	return status.Errorf(codes.NotFound, "there is no %s %q; %s", kind, name, advice)
}
