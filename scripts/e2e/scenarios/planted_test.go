package scenarios

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
)

// planted is the secrets of a test, by name, and all that Parley said meanwhile, by place.
type planted struct {
	*world
	secrets, said map[string]string
}

// plant returns a new secret, with the punctuation that encoders spell in several ways.
func (p *planted) plant(name string) string { return p.plantPlain(name) + "+/=" }

// plantPlain also looks out for the secret's start alone, which an excerpt may keep.
func (p *planted) plantPlain(name string) string {
	secret := p.keep(name, "k"+rand.Text())
	p.secrets["the start of "+name] = secret[:10]
	return secret
}

// keep returns a secret that somebody else made.
func (p *planted) keep(name, secret string) string {
	p.t.Helper()
	if len(secret) < 16 {
		p.t.Fatalf("%s is %q", name, secret)
	}
	p.secrets[name] = secret
	return secret
}

func (p *planted) hear(place, text string) string {
	p.said[place] += text + "\n"
	return text
}

// run returns all that a command printed, whether or not it failed.
func (p *planted) run(args ...string) string {
	p.t.Helper()
	result := p.Run(args...)
	return p.hear("parley "+strings.Join(args[:min(len(args), 2)], " "), result.Stdout+result.Stderr)
}

// crawl opens every page to which a link leads from the overview, and one of each kind of record.
func (p *planted) crawl(c *dashboardtest.Client) {
	link, seen, queue := regexp.MustCompile(`(?:href|hx-get)="(/[^"#]*)`), map[string]bool{}, []string{"/", "/audit/export"}
	for ; len(queue) > 0; queue = queue[1:] {
		path, query, _ := strings.Cut(queue[0], "?")
		kind := path + "?" + strings.Split(query, "=")[0]
		if seen[kind] || strings.HasPrefix(path, "/assets/") || strings.HasSuffix(path, "/events") {
			continue
		}
		seen[kind] = true
		for _, match := range link.FindAllStringSubmatch(p.hear("the page "+path, c.Get(queue[0]).Body), -1) {
			queue = append(queue, html.UnescapeString(match[1]))
		}
	}
}

// readHome takes in the logs, streams, indexes and settings, and what the processes printed.
func (p *planted) readHome() {
	for name, process := range p.Processes {
		p.hear("the process "+name, process.Stdout.String()+process.Stderr.String())
	}
	equal(p.t, filepath.WalkDir(p.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || entry.Name() == "owner.token" {
			return err
		}
		data, err := os.ReadFile(path)
		p.hear(strings.TrimPrefix(path, p.Home), string(data))
		return err
	}), nil)
}

// spellings finds the end of a secret as it is, in hex, and at any offset in base64.
func spellings(secret string) (all []string) {
	end := []byte(secret[max(0, len(secret)-20):])
	for skip := range 3 {
		whole := end[skip:][:(len(end)-skip)/3*3]
		all = append(all, base64.StdEncoding.EncodeToString(whole), base64.URLEncoding.EncodeToString(whole))
	}
	return append(all, string(end), string(bytes.ToLower(end)), hex.EncodeToString(end))
}

// leaks lists each secret that was said, with the first few places.
func (p *planted) leaks() (found []string) {
	for name, secret := range p.secrets {
		var places []string
		for _, place := range slices.Sorted(maps.Keys(p.said)) {
			for _, spelling := range spellings(secret) {
				if i := strings.Index(p.said[place], spelling); i >= 0 {
					places = append(places, fmt.Sprintf("%s is in %s, after %q", name, place, p.said[place][max(0, i-100):i]))
					break
				}
			}
		}
		found = append(found, places[:min(len(places), 3)]...)
	}
	return found
}
