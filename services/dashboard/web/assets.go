package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
)

// assets holds files by name. Each is read and compressed when first needed.
type assets map[string]func() asset

type asset struct {
	version       string
	plain, zipped []byte
}

// Assets serves each of files under /assets/, by its name without the folder.
// A page loads one by naming it in ui.Page.
func (rs *Routes) Assets(files embed.FS) {
	// An embedded file system cannot fail to be read.
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			rs.assets.add(files, name)
		}
		return nil
	})
}

func (as assets) add(files embed.FS, name string) {
	if as[path.Base(name)] != nil {
		panic("two assets are named " + path.Base(name))
	}
	as[path.Base(name)] = sync.OnceValue(func() asset {
		plain, _ := files.ReadFile(name)
		var zipped bytes.Buffer
		zipper := gzip.NewWriter(&zipped)
		_, _ = zipper.Write(plain)
		_ = zipper.Close()
		sum := sha256.Sum256(plain)
		return asset{hex.EncodeToString(sum[:6]), plain, zipped.Bytes()}
	})
}

func (as assets) address(name string) string {
	if as[name] == nil {
		panic("no asset is named " + name)
	}
	return "/assets/" + name + "?v=" + as[name]().version
}

func (as assets) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if as[name] == nil {
		http.NotFound(w, r)
		return
	}
	a, h := as[name](), w.Header()
	h.Set("Content-Type", contentType(name))
	h.Set("Vary", "Accept-Encoding")
	// During an upgrade, an old replica must not answer for ever for a new version.
	if r.URL.Query().Get("v") == a.version {
		h.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	body := a.plain
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		h.Set("Content-Encoding", "gzip")
		body = a.zipped
	}
	_, _ = w.Write(body)
}

// contentType does not ask the system's tables, which differ between machines.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".css":
		return "text/css; charset=utf-8"
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	default:
		return "text/plain; charset=utf-8"
	}
}
