package mcpimport

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// span is where a secret stands in a text, and what it is called there.
type span struct {
	name     string
	from, to int
}

// detector recognises credentials by the name that they go by, by their place
// in a URL, or by their shape. Putting a harmless value in the vault costs
// little, so doubt counts as yes.
type detector struct {
	secretName, password, harmless *regexp.Regexp
	reference, scheme              *regexp.Regexp
	wholePair, pair, option        *regexp.Regexp
	userinfo, address, uuid        *regexp.Regexp
	token, dsn, loneUser           *regexp.Regexp
}

// newDetector is not run at start-up, since most commands import nothing.
func newDetector() *detector {
	return &detector{
		secretName: regexp.MustCompile(`(?i)(keys?|tokens?|secrets?|pass(wd|word|phrase)?|credentials?|authorization|cookies?|signature)([^a-z]|$)` +
			`|(^|[^a-z])(pat|pw|auth|sig|bearer|jwt|session)$|[^a-z]pwd$|^(?-i:[Pp]wd)$`),
		password:  regexp.MustCompile(`(?i)pass|pwd?$|secret`),
		harmless:  regexp.MustCompile(`(?i)[^a-z](file|path|dir|url|uri|endpoint|type|mode|name|header)$|(?-i:[a-z](File|Path|Url))$|^--?(no|disable|enable|use)-`),
		reference: regexp.MustCompile(`\$\{[^}]*\}|` + bareVariable.String()),
		scheme:    regexp.MustCompile(`(?i)^(bearer|basic|token) +`),
		wholePair: regexp.MustCompile(`(?s)^([\w-]+)(?:=|: *)(.+)$`),
		pair:      regexp.MustCompile(`([\w.-]+)(?:=|["'] *: *|: +)`),
		option:    regexp.MustCompile(`(?:^| )(--?[\w-]+) +`),
		userinfo:  regexp.MustCompile(`://[^/\s:@]*:((?:\d*[^\s/\d]\S*?|\d+)(?:@[^\s@?]*)*)@`),
		dsn:       regexp.MustCompile(`[\w.-]:([^\s/]\S*)@(?:tcp|unix)\(`),
		loneUser:  regexp.MustCompile(`https?://([\w.-]{8,}):?@`),
		address:   regexp.MustCompile(`https?://[^\s/]*(/\S*)`),
		uuid:      regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`),
		token: regexp.MustCompile(`\b((?:sk|pk|rk)[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|AKIA|AIza|hf_|ntn_|eyJ)[\w.-]{16,}` +
			`|[\w-]*[A-Za-z0-9]{20}[\w-]*`),
	}
}

// find returns the secrets in a text that goes by a name, in order and apart.
func (p *detector) find(name, text string) (spans []span) {
	references := p.reference.FindAllStringIndex(text, -1)
	found := slices.Concat(p.byName(name, text), p.inURLs(text), p.byShape(name, text))
	slices.SortStableFunc(found, func(a, b span) int { return a.from - b.from })
	for _, s := range found {
		switch last := len(spans) - 1; {
		case slices.ContainsFunc(references, func(r []int) bool { return r[0] < s.to && s.from < r[1] }):
		case last >= 0 && s.from < spans[last].to:
			spans[last].to = max(spans[last].to, s.to)
		default:
			spans = append(spans, s)
		}
	}
	return spans
}

func (p *detector) byName(name, text string) []span {
	spans := p.named(nil, text, span{name, 0, len(text)})
	if m := p.wholePair.FindStringSubmatchIndex(text); m != nil {
		spans = p.named(spans, text, span{text[m[2]:m[3]], m[4], m[5]})
	}
	for _, m := range slices.Concat(p.pair.FindAllStringSubmatchIndex(text, -1), p.option.FindAllStringSubmatchIndex(text, -1)) {
		spans = p.named(spans, text, p.valueAt(text, text[m[2]:m[3]], m[1]))
	}
	return spans
}

// valueAt is the value that starts at an offset: up to its closing quote, or a separator.
func (p *detector) valueAt(text, name string, from int) span {
	enders, skip := " \t\r\n\"'&;,}", len(p.scheme.FindString(text[from:]))
	if from < len(text) && (text[from] == '"' || text[from] == '\'') {
		enders, from = text[from:from+1], from+1
	}
	if length := strings.IndexAny(text[from+skip:], enders); length >= 0 {
		return span{name, from, from + skip + length}
	}
	return span{name, from, len(text)}
}

// named adds s to spans if its name, or a scheme such as Bearer, marks it as a secret.
func (p *detector) named(spans []span, text string, s span) []span {
	scheme := p.scheme.FindString(text[s.from:s.to])
	s.from += len(scheme)
	switch value := text[s.from:s.to]; {
	case value == "", slices.Contains([]string{"true", "false", "none", "null"}, strings.ToLower(value)), strings.HasPrefix(value, "--"):
	case scheme == "" && (!p.secretName.MatchString(s.name) || p.harmless.MatchString(s.name)):
	case !p.password.MatchString(s.name) && (isPath(value) && strings.Contains(value, ".") || len(value) < 10 && strings.Trim(value, "0123456789") == ""):
	default:
		s.name = cmp.Or(s.name, "token")
		return append(spans, s)
	}
	return spans
}

func isPath(text string) bool {
	return slices.ContainsFunc([]string{"/", "~/", "./", "../"}, func(start string) bool { return strings.HasPrefix(text, start) })
}

func (p *detector) inURLs(text string) (spans []span) {
	for _, m := range slices.Concat(p.userinfo.FindAllStringSubmatchIndex(text, -1), p.dsn.FindAllStringSubmatchIndex(text, -1)) {
		spans = append(spans, span{"password", m[2], m[3]})
	}
	for _, m := range p.loneUser.FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, span{"token", m[2], m[3]})
	}
	for _, m := range p.address.FindAllStringSubmatchIndex(text, -1) {
		for _, id := range p.uuid.FindAllStringIndex(text[m[2]:m[3]], -1) {
			spans = append(spans, span{"url", m[2] + id[0], m[2] + id[1]})
		}
	}
	return spans
}

// byShape finds tokens with a known prefix, and long runs of letters and digits.
func (p *detector) byShape(name, text string) (spans []span) {
	if isPath(text) {
		return nil
	}
	for _, m := range p.token.FindAllStringSubmatchIndex(text, -1) {
		word, before := text[m[0]:m[1]], text[:m[0]]
		pinsVersion := strings.HasSuffix(before, "@") || strings.HasSuffix(before, "#") || strings.HasSuffix(before, "sha256:")
		if prefixed := m[2] >= 0; prefixed || strings.ContainsAny(word, "0123456789") && !pinsVersion {
			spans = append(spans, span{cmp.Or(name, "token"), m[0], m[1]})
		}
	}
	return spans
}
