package confine

import (
	"maps"
	"os"
	"strings"
)

// inherited is all that a child sees of Parley's environment.
const inherited = `
	HOME LOGNAME PATH SHELL TERM TMPDIR TZ USER LANG LANGUAGE LC_ALL LC_CTYPE
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE`

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

func (c Command) environment() map[string]string {
	env := map[string]string{"PATH": defaultPath}
	for name := range strings.FieldsSeq(inherited) {
		if value := os.Getenv(name); value != "" && !c.OnlyEnv {
			env[name] = value
		}
	}
	maps.Copy(env, c.Env)
	return env
}
