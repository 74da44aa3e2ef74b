package approval

import (
	"net/url"
	"strings"

	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/shellcmd"
)

// everyday lists the prefixes that are offered as rules: commands that look,
// build or test. Interpreters, wrappers and whatever deletes or publishes are
// absent on purpose, and for them a rule covers one exact command.
const everyday = "go test,go build,go vet,go fmt,go doc,go list,go version,go mod tidy,gofmt,golangci-lint run," +
	"git status,git diff,git log,git show,git blame,git add,git commit," +
	"cargo test,cargo build,cargo check,cargo clippy,cargo fmt," +
	"npm test,npm run test,npm run build,npm run lint,pnpm test,pnpm build,pnpm lint,yarn test,yarn build,yarn lint,tsc,eslint," +
	"pytest,python -m pytest,python3 -m pytest,uv run pytest,ruff check,ruff format,mypy," +
	"make test,make build,make lint,make check,mvn test,./gradlew test,dotnet test,dotnet build,swift test,swift build,mix test," +
	"ls,pwd,cat,head,tail,wc,grep,diff,stat,which,echo"

// Rememberable reports whether a rule could allow a call. None allows an admin tool.
func Rememberable(call *registryv1.Record) bool {
	return call.GetEffect() != toolv1.Effect_EFFECT_ADMIN
}

// MayRemember reports whether who may save a rule from a call. A member may
// from a call of their own, and that rule covers nobody else.
func MayRemember(who *callerv1.Caller, call *registryv1.Record) bool {
	own := caller.IsPerson(call.GetCaller()) && call.GetCaller().GetPrincipal() == who.GetPrincipal()
	return Rememberable(call) && (own || caller.IsAdmin(who))
}

// Narrowest is the narrowest useful rule that covers a call, and its name.
func Narrowest(call *registryv1.Record) (*registryv1.Remember, string) {
	args := ArgumentsOf(call.GetArguments())
	if args.Command != "" {
		for prefix := range strings.SplitSeq(everyday, ",") {
			if shellcmd.AllStartWith(args.Command, strings.Fields(prefix)) {
				return &registryv1.Remember{CommandPrefix: prefix}, "`" + prefix + " …`"
			}
		}
	}
	if args.Command != "" || call.GetName() == "bash" {
		return &registryv1.Remember{Arguments: []string{"command"}}, "this exact command"
	}
	if u, err := url.Parse(args.URL); err == nil && u.Host != "" {
		return &registryv1.Remember{SameHost: true}, call.GetName() + " for " + u.Scheme + "://" + u.Host
	}
	if call.GetName() == "web_fetch" {
		return &registryv1.Remember{Arguments: []string{"url"}}, "this exact address"
	}
	return &registryv1.Remember{}, "every call of " + call.GetName()
}
