package untrusted

import "strings"

// Inside returns what the first frame of text holds, or "" if it has none.
func Inside(text string) string {
	match := opening.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	_, rest, _ := strings.Cut(text, match[0]+"\n")
	inside, _, _ := strings.Cut(rest, "\n</"+match[2]+">")
	return inside
}
