package workspace

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	systemPlaces = `/tmp /var/tmp /dev/shm /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx /dev/pts`
	// The variables that move a temporary folder or a cache.
	namedPlaces = `TMPDIR GOTMPDIR GOCACHE GOMODCACHE npm_config_cache NPM_CONFIG_CACHE YARN_CACHE_FOLDER
		PIP_CACHE_DIR UV_CACHE_DIR CARGO_TARGET_DIR CCACHE_DIR`
)

// cache is where a program keeps what it downloads. The folders around it often
// hold programs and settings, which a command may not change.
type cache struct {
	program string
	// The variable, if set, stands for base, which is in the user's home.
	variable, base string
	// A part that ends in a slash is a folder.
	parts string
}

func caches() []cache {
	return []cache{
		{"bash", "XDG_CACHE_HOME", ".cache", "./"},
		{"go", "GOPATH", "go", "pkg/"},
		{"npm", "", ".npm", "./"},
		{"pnpm", "XDG_DATA_HOME", ".local/share", "pnpm/store/"},
		{"yarn", "", ".yarn/berry", "./"},
		{"bun", "BUN_INSTALL", ".bun", "install/cache/"},
		{"cargo", "CARGO_HOME", ".cargo", "registry/ git/ .package-cache .package-cache-mutate .global-cache"},
		{"mvn", "", ".m2", "repository/ wrapper/"},
		{"gradle", "GRADLE_USER_HOME", ".gradle", "caches/ daemon/ native/ wrapper/ notifications/ .tmp/"},
		{"dotnet", "", ".nuget", "packages/"},
	}
}

// changeable lists all that a command may change.
func changeable(ws *Workspace) []string {
	paths := append(strings.Fields(systemPlaces), ws.Dir, ws.Own)
	paths = append(paths, ws.Getenv("SSH_AUTH_SOCK")) // to connect to a socket is to write to it
	for name := range strings.FieldsSeq(namedPlaces) {
		if path := ws.Getenv(name); filepath.IsAbs(path) {
			_ = os.MkdirAll(path, 0o700) // a command could not make it
			paths = append(paths, path)
		}
	}
	for _, c := range caches() {
		paths = append(paths, c.prepare(ws)...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

// prepare makes an installed program's folders, since the program itself could not.
func (c cache) prepare(ws *Workspace) (paths []string) {
	moved, _, _ := strings.Cut(ws.Getenv(c.variable), ":")
	base := cmp.Or(moved, filepath.Join(ws.Getenv("HOME"), c.base))
	create := filepath.IsAbs(base) && installed(c.program, ws.Getenv("PATH"))
	for part := range strings.FieldsSeq(c.parts) {
		path := filepath.Join(base, part)
		if create && strings.HasSuffix(part, "/") {
			_ = os.MkdirAll(path, 0o700) // the program will say what is wrong
		}
		paths = append(paths, path)
	}
	return paths
}

func installed(program, searchPath string) bool {
	return slices.ContainsFunc(filepath.SplitList(searchPath), func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, program))
		return err == nil
	})
}
