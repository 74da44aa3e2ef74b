// Package files is the tools that read, write, edit and list a workspace's files.
//
// A read takes constant memory and never waits on a pipe or a device. A write
// is atomic, and an edit changes nothing but the text that it names.
package files

import (
	"github.com/parley-agents/parley/pkg/builtin"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

const pathProperty = `"path":{"type":"string","description":"Relative to the workspace"}`

// Tools returns read_file, write_file, edit_file and list_dir.
func Tools() []builtin.Tool {
	return []builtin.Tool{{
		Name: "read_file", Effect: toolv1.Effect_EFFECT_READ, Run: builtin.Typed(newReader().read),
		Description: "Read a text file or an image in the workspace. Each line of text comes after its number and a tab, " +
			"which are not part of the file. A long file ends with the offset to go on from.",
		Schema: `{"type":"object","properties":{` + pathProperty + `,` +
			`"offset":{"type":"integer","minimum":0,"description":"The first line to read, counting from 1"},` +
			`"limit":{"type":"integer","minimum":0,"description":"How many lines to read; 2000 by default"}` +
			`},"required":["path"],"additionalProperties":false}`,
	}, {
		Name: "write_file", Effect: toolv1.Effect_EFFECT_LOCAL_WRITE, Run: builtin.Typed(write),
		Description: "Create a file in the workspace, with any missing folders, or replace all of one. To change part of a file, use edit_file.",
		Schema: `{"type":"object","properties":{` + pathProperty + `,"content":{"type":"string"}` +
			`},"required":["path","content"],"additionalProperties":false}`,
	}, {
		Name: "edit_file", Effect: toolv1.Effect_EFFECT_LOCAL_WRITE, Run: builtin.Typed(edit),
		Description: "Replace text in a file in the workspace. old_string must match exactly, indentation included, and in one place only, " +
			"unless replace_all is set. The file keeps its line ends and encoding.",
		Schema: `{"type":"object","properties":{` + pathProperty + `,` +
			`"old_string":{"type":"string","description":"The text as it stands, without read_file's line numbers"},` +
			`"new_string":{"type":"string"},"replace_all":{"type":"boolean"}` +
			`},"required":["path","old_string","new_string"],"additionalProperties":false}`,
	}, {
		Name: "list_dir", Effect: toolv1.Effect_EFFECT_READ, Run: builtin.Typed(list),
		Description: "List a folder in the workspace by name: folders end in a slash, and files show their size. With no path, lists the workspace itself.",
		Schema: `{"type":"object","properties":{` + pathProperty + `,` +
			`"offset":{"type":"integer","minimum":0,"description":"The first entry to list, counting from 1"},` +
			`"limit":{"type":"integer","minimum":0,"description":"How many entries to list; 1000 at most"}` +
			`},"additionalProperties":false}`,
	}}
}
