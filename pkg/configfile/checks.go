package configfile

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// plain drops the case of a word, and the signs between its parts.
func plain(word string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(word, "_", ""), "-", ""))
}

// Suggest returns the choice that word is likely a misspelling of, or "".
func Suggest(word string, choices []string) (best string) {
	word = plain(shorten(word))
	least := max(2, len(word)/3) + 1
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(word, plain(choice))
		if distance < least && distance < len(word) {
			best, least = choice, distance
		}
	}
	return best
}

func unknown(what, word string, choices []string) error {
	if meant := Suggest(word, choices); meant != "" {
		return fmt.Errorf("unknown %s %q; did you mean %q?", what, shorten(word), meant)
	}
	return fmt.Errorf("unknown %s %q; use one of %s", what, shorten(word), strings.Join(choices, ", "))
}

// CheckDoor admits the names of the doors.
func CheckDoor(door string) error {
	if doors := []string{"mcp", "a2a"}; !slices.Contains(doors, door) {
		return unknown("door", door, doors)
	}
	return nil
}

func oneOf[S ~string](value S, choices ...string) error {
	if slices.Contains(choices, string(value)) {
		return nil
	}
	return unknown("value", string(value), choices)
}

// optional lets a value be empty.
func optional(value string, err error) error {
	if value == "" {
		return nil
	}
	return err
}

func required(value string) error {
	if strings.TrimSpace(value) == "" {
		return errors.New("is missing")
	}
	return nil
}

func between[N int | int64 | float64](value, least, most N) error {
	if value < least || value > most {
		digits := func(n N) string { return strconv.FormatFloat(float64(n), 'f', -1, 64) }
		return fmt.Errorf("must be from %s to %s", digits(least), digits(most))
	}
	return nil
}

func checkGlob(glob string) error {
	if _, err := path.Match(glob, ""); err != nil || glob == "" {
		return fmt.Errorf("%q is not a tool's name, nor a pattern such as \"mcp__github_*\"", shorten(glob))
	}
	return nil
}

func (d *decoder) checkEach(path string, values []string, check func(string) error) {
	for i, value := range values {
		d.check(item(path, i), check(value))
	}
}

// checkURL lets a value with a reference pass: only its user sees it whole.
func checkURL(address string) error {
	if strings.Contains(address, "${") {
		return nil
	}
	_, err := parseURL(address)
	return err
}

func parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("must be a URL that starts with https:// or http://")
	}
	return u, optional(u.Port(), checkPort(u.Port()))
}

func checkPort(port string) error {
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("its port must be a number from 0 to 65535")
	}
	return nil
}

func checkListen(address string) error {
	_, port, err := net.SplitHostPort(address)
	if err != nil || strings.ContainsAny(address, "/ ${") {
		return errors.New("must be host:port, such as 127.0.0.1:7420")
	}
	return checkPort(port)
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
