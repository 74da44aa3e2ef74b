package egress

import (
	"fmt"
	"net/url"
)

// Rule names a reason to refuse.
type Rule string

// The rules, in the order in which they are applied.
const (
	RuleURL      Rule = "url"
	RuleHTTPS    Rule = "https"
	RuleDeny     Rule = "egress_deny"
	RuleAllow    Rule = "egress_allow"
	RuleMetadata Rule = "metadata"
	RuleLoopback Rule = "loopback"
	RulePrivate  Rule = "egress_private"
)

// RefusedError reports that nothing was sent to Host.
type RefusedError struct {
	Host string
	Rule Rule
	// Reason names the setting to change, and may name a private address: it is
	// for the deployment's own people and agents, where Rule is for anyone.
	Reason string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("the egress rules refuse %q: %s", e.Host, e.Reason)
}

func refuse(host string, rule Rule, format string, args ...any) error {
	return &RefusedError{Host: host, Rule: rule, Reason: fmt.Sprintf(format, args...)}
}

// RedirectError reports a redirect that the policy does not follow.
type RedirectError struct{ To *url.URL }

func (e *RedirectError) Error() string {
	return fmt.Sprintf("the server redirects to %q, which is not followed", e.To.Redacted())
}

// TooLargeError comes from a body once Limit bytes are read and there are more.
type TooLargeError struct{ Limit int64 }

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the response is over the limit of %d bytes", e.Limit)
}
