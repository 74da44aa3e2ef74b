package mcphost_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/confine"
)

func TestSecretsAreResolvedMaskedAndFollowed(t *testing.T) {
	r := newRig(t)
	dir, other := r.add("s"), r.add("other")
	r.edit("s", func(s *config.Server) { s.Env = map[string]string{"KEY": "${vault:KEY}"} })
	r.start()
	r.contains(r.await("s", failed).GetError(), "parley vault set KEY")

	for _, value := range []string{"first-hidden-value", "second-hidden-value"} {
		r.vault.set("KEY", value)
		r.until("the server has "+value, func() bool { return r.sh("s", "printf $KEY > "+dir.path("got")) == "" && dir.read("got") == value })
		r.ended(r.call("s", "noise", `{"text":"65530"}`), codes.OK, "done")
		r.until("its stderr is read", func() bool { return strings.HasSuffix(r.log("s"), "the end") })
		for _, text := range []string{r.sh("s", "env"), r.call("s", "unknown", `{}`).text(), r.set("s").String(), r.log("s")} {
			r.contains(text, "[secret]")
			r.lacks(text, "hidden")
		}
	}
	r.await("other", ready)
	equal(r, other.count("start"), 1)
	r.stack.Stop()
	r.lacks(string(must(os.ReadFile(r.home.Logs("mcp-s.log")))), "hidden")
}

func TestStderrIsDrainedIntoABoundedLogWhateverTheName(t *testing.T) {
	r := newRig(t)
	names := []string{"../a b", "../a/b", "A", "a"}
	for _, name := range names {
		r.cfg.Servers[name], _ = r.fake("s")
	}
	r.start()
	for _, name := range names {
		r.ended(r.call(name, "noise", `{"text":"700000"}`), codes.OK, "done")
	}
	r.ended(r.call("a", "noise", fmt.Sprintf(`{"text":"%d"}`, 12<<20)), codes.OK, "done")
	r.until("its stderr is read", func() bool { return strings.HasSuffix(r.log("a"), "xthe end") })
	r.stack.Stop()
	logs := must(filepath.Glob(r.home.Logs("mcp-*")))
	equal(r, len(logs), len(names)+1)
	for _, log := range logs {
		if size := must(os.Stat(log)).Size(); size < 700_000 || size > 10<<20 {
			t.Errorf("%s holds %d bytes", log, size)
		}
	}
}

func TestAServerSeesNeitherParleysEnvironmentNorItsFiles(t *testing.T) {
	key := folder(t.TempDir())
	key.put("master", "hidden key")
	t.Setenv("PARLEY_MASTER_KEY_FILE", key.path("master"))
	t.Setenv("ANTHROPIC_API_KEY", "hidden")
	t.Setenv("SSL_CERT_DIR", "/certificates")
	t.Run("confined", func(t *testing.T) {
		r := newRig(t)
		folder(r.home).put("server.sh", "echo hidden")
		r.add("s")
		r.edit("script", func(s *config.Server) { s.Command, s.Args = "sh", []string{r.home.Path("server.sh")} })
		r.start()
		r.contains(r.sh("s", "env"), "SSL_CERT_DIR=/certificates")
		r.lacks(r.sh("s", "env"), "hidden")
		if must(confine.Probe(t.Context())) == confine.None {
			t.Skip("this system cannot confine")
		}
		r.lacks(r.sh("s", "cat "+key.path("master")+" "+r.home.Path("server.sh")), "hidden")
		r.contains(r.await("script", failed).GetError(), "which Parley hides")
	})
}

func TestASandboxIsEnforcedOrRefused(t *testing.T) {
	r := newRig(t)
	dir, outside := r.add("s"), folder(t.TempDir())
	outside.put("file", "hidden")
	r.edit("s", func(s *config.Server) { s.Cwd, s.Sandbox = string(dir), &config.Sandbox{Write: []string{"."}} })
	r.start()
	out := r.sh("s", "cat events "+outside.path("file"))
	if !strings.Contains(out, "the sandbox cannot be enforced") {
		r.contains(out, "start\n", "ermission denied")
	}
	r.lacks(out, "hidden")
}
