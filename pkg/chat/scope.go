package chat

import (
	"net/url"
	"strings"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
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

// scopeOf is the narrowest useful rule that covers a call, and its name.
func scopeOf(call *registryv1.Record) (*registryv1.Remember, string) {
	args := argumentsOf(call.GetArguments())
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
