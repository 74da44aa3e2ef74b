package configfile

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/document"
	"github.com/parley-agents/parley/pkg/egress"
)

const (
	offlineModel = "offline"
	maxTokens    = 1_000_000_000
	maxDays      = 36_500
)

var (
	providerName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	hostName     = regexp.MustCompile(`^([\w.-]+|\[[[:xdigit:]:.]+\])(:\d+)?$`)
)

func builtInProviders() []string {
	return []string{"anthropic", "openai", "gemini", "ollama", offlineModel}
}

// Deployment reads config.yaml. For a broken file it returns what is safe to
// run with, when there is no earlier state.
func Deployment(data []byte) (config.Deployment, Problems) {
	dep, d := config.DefaultDeployment(), newDecoder()
	doc, err := document.Parse(document.YAML, data)
	if err != nil {
		return CautiousDeployment(), ProblemsOf(err)
	}
	decode(d, "", doc.Root, &dep)
	for _, key := range []string{"threads_days", "audit_days"} {
		d.check(join("retention", key), checkUngrouped(doc.Root.Get("retention", key)))
	}
	d.checkDeployment(&dep)
	if d.problems.Broken() {
		return salvage(dep, d.problems), d.problems
	}
	return dep, d.problems
}

// CautiousDeployment stands in for a file that cannot be read. The file may
// have meant a local model, so no provider is chosen by the keys at hand; and
// it may have limited egress, so only a domain that cannot exist is allowed.
func CautiousDeployment() config.Deployment {
	dep := config.DefaultDeployment()
	dep.Models.Default, dep.EgressAllow = offlineModel, []string{"invalid"}
	dep.AgentAutonomy = config.Autonomy{}
	return dep
}

// salvage keeps a loopback address, and models with nothing wrong in them.
func salvage(broken config.Deployment, problems Problems) config.Deployment {
	sound := func(path string) bool {
		return !slices.ContainsFunc(problems, func(p Problem) bool { return strings.HasPrefix(p.Path, path) })
	}
	dep := CautiousDeployment()
	if host, _, _ := net.SplitHostPort(broken.Listen); sound("listen") && isLoopback(host) {
		dep.Listen = broken.Listen
	}
	if sound("models") && broken.Models.Default != "" {
		dep.Models = broken.Models
	}
	return dep
}

func (d *decoder) checkDeployment(dep *config.Deployment) {
	dep.PublicURL = strings.TrimRight(dep.PublicURL, "/")
	d.check("listen", checkListen(dep.Listen))
	d.check("dashboard.listen", optional(dep.Dashboard.Listen, checkListen(dep.Dashboard.Listen)))
	d.check("retention.threads_days", between(dep.Retention.ThreadsDays, 0, maxDays))
	d.check("retention.audit_days", between(dep.Retention.AuditDays, 0, maxDays))
	d.check("public_url", optional(dep.PublicURL, checkPublicURL(dep.PublicURL)))
	d.checkModels(dep.Models)
	if (dep.TLS.Cert == "") != (dep.TLS.Key == "") {
		d.check("tls", errors.New("needs both cert and key"))
	}
	d.checkEach("trusted_proxies", dep.TrustedProxies, egress.CheckRange)
	d.checkDoors(dep.ExternalAccess)
	d.check("approvals.expire_hours", between(dep.Approvals.ExpireHours, 0.0001, 24*maxDays))
	d.check("approvals.webhook.url", optional(dep.Approvals.Webhook.URL, checkURL(dep.Approvals.Webhook.URL)))
	d.check("turns.concurrent", between(dep.Turns.Concurrent, 1, 100_000))
	d.checkRemoteRules(dep.RemoteAgents)
	d.checkEgress(dep.EgressAllow, dep.EgressDeny)
	d.checkEach("egress_private", dep.EgressPrivate, egress.CheckRange)
	d.checkLanguageServers(dep.LanguageServers)
}

// checkUngrouped refuses 1.095, which is a day in some countries and three years in others.
func checkUngrouped(days *document.Node) error {
	if days == nil {
		return nil
	}
	if whole, rest, _ := strings.Cut(days.Text, "."); len(rest) == 3 && strings.Trim(whole, "0") != "" {
		return fmt.Errorf("%s could mean about %s or %[2]s%s; write the days without a point", days.Text, whole, rest)
	}
	return nil
}

func (d *decoder) checkDoors(doors config.ExternalAccess) {
	d.check("external_access.token_ttl_days", between(doors.TokenTTLDays, 1, maxDays))
	d.checkEach("external_access.allowed_hosts", doors.AllowedHosts, checkHost)
	d.checkSecurity("external_access.security", doors.Security)
	d.check("external_access.hold_seconds", between(doors.HoldSeconds, 0.1, 24*60*60))
	d.check("external_access.rate_limit.per_minute", between(doors.RateLimit.PerMinute, 0, maxTokens))
	d.check("external_access.rate_limit.concurrent", between(doors.RateLimit.Concurrent, 0, maxTokens))
	d.check("external_access.oauth.access_token_minutes", between(doors.OAuth.AccessTokenMinutes, 0.001, 24*60))
	d.check("external_access.oauth.refresh_token_days", between(doors.OAuth.RefreshTokenDays, 0.00001, maxDays))
	d.checkIdentityProvider(doors.JWT)
}

func (d *decoder) checkIdentityProvider(jwt config.JWT) {
	if jwt == (config.JWT{}) {
		return
	}
	if jwt.Issuer == "" || jwt.JWKSURL == "" {
		d.check("external_access.jwt", errors.New("needs both issuer and jwks_url"))
	}
	d.check("external_access.jwt.issuer", optional(jwt.Issuer, checkProviderURL(jwt.Issuer)))
	d.check("external_access.jwt.jwks_url", optional(jwt.JWKSURL, checkProviderURL(jwt.JWKSURL)))
}

func checkProviderURL(address string) error {
	u, err := parseURL(address)
	if err == nil && u.Scheme != "https" && !isLoopback(u.Hostname()) {
		return errors.New("must start with https://, since whoever answers there decides who gets in; plain http is only for loopback")
	}
	return err
}

func checkPublicURL(address string) error {
	u, err := parseURL(address)
	switch {
	case err != nil:
		return err
	case u.Scheme != "https" && !isLoopback(u.Hostname()):
		return errors.New("must start with https://, since tokens are sent to it; plain http is only for loopback")
	case u.User != nil || u.Path != "" || strings.ContainsAny(address, "?#"):
		return errors.New("must be a scheme and a host alone, such as https://agents.example.com")
	}
	return nil
}

func checkHost(host string) error {
	if !hostName.MatchString(host) && net.ParseIP(host) == nil {
		return errors.New("must be a host, such as agents.example.com, with no scheme, path or wildcard")
	}
	return nil
}

func (d *decoder) checkModels(models config.Models) {
	names := slices.Sorted(maps.Keys(models.Providers))
	for _, name := range names {
		d.checkProvider(name, models.Providers[name])
	}
	known := append(builtInProviders(), names...)
	d.check("models.default", checkModel(models.Default))
	if provider, _, _ := strings.Cut(models.Default, ":"); provider != "" && !slices.Contains(known, provider) {
		d.check("models.default", unknown("provider", provider, known))
	}
}

func (d *decoder) checkProvider(name string, p config.Provider) {
	path := join("models.providers", name)
	if !providerName.MatchString(name) {
		d.check(path, errors.New("a provider's name is made of letters, digits, '.', '-' and '_'"))
	}
	if !slices.Contains(builtInProviders(), name) && (p.API == "" || p.BaseURL == "") {
		d.check(path, errors.New("a provider that is not built in needs api and base_url"))
	}
	d.check(path+".api", optional(p.API, oneOf(p.API, "openai-chat", "openai-responses", "anthropic", "gemini")))
	d.check(path+".base_url", optional(p.BaseURL, checkURL(p.BaseURL)))
	d.check(path+".context_tokens", between(p.ContextTokens, 0, maxTokens))
	d.check(path+".max_output_tokens", between(p.MaxOutputTokens, 0, maxTokens))
}

// checkModel admits provider:model, a built-in provider alone, and nothing.
func checkModel(model string) error {
	provider, name, _ := strings.Cut(model, ":")
	if model == "" || slices.Contains(builtInProviders(), model) ||
		providerName.MatchString(provider) && name != "" && name == strings.TrimSpace(name) {
		return nil
	}
	return fmt.Errorf("%q is not provider:model, such as anthropic:claude-sonnet-5-5", shorten(model))
}
