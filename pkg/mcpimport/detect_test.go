package mcpimport

import (
	"strings"
	"testing"
)

// Each text has its secrets between « and ».
func TestFindSecrets(t *testing.T) {
	detector := newDetector()
	for _, c := range [][2]string{
		{"GITHUB_PERSONAL_ACCESS_TOKEN", "«plain words; and more»"},
		{"PGPASSWORD", "«1234»"},
		{"MYSQL_PWD", "«/a.b»"},
		{"clientSecret", "«x»"},
		{"--api-key", "«abc»"},
		{"X-Auth", "«abc»"},
		{"Authorization", "Bearer «abc»"},
		{"X-Custom", "Bearer «abc»"},
		{"Cookie", "«a=b; c=d»"},
		{"ODD", "«ghp_" + strings.Repeat("x", 36) + "»"},
		{"ODD", "«0123456789abcdef0123456789abcdef»"},
		{"", "--password=«a&b c»"},
		{"-e", "API_KEY=«abc»"},
		{"--header", "Authorization:Bearer «abc»"},
		{"--config", `{"apiKey":"«a b»","region":"eu"}`},
		{"-c", "cd /x && TOKEN='«a b»' run --secret «c» --port 1"},
		{"", "Server=db;User Id=me;Password=«abc»;Pooling=true"},
		{"", "postgresql://me:«p@ss/w%40rd»@db:5432/app?sslmode=require"},
		{"MYSQL_DSN", "root:«p@ss:w»@tcp(db:3306)/app"},
		{"", "--dsn=root:«abc»@unix(/run/db.sock)/app"},
		{"", "mysql://root:«abc»@tcp(db:3306)/app"},
		{"SENTRY_DSN", "https://«abcdef12»@ingest.example/1"},
		{"", "git+ssh://git@a.example/repo"},
		{"", "redis://:«1234»@cache"},
		{"OPENAPI_MCP_HEADERS", `{"Authorization": "Bearer «abc»", "Notion-Version": "2022-06-28"}`},
		{"url", "https://a.example/mcp?profile=x&apiKey=«a%2Bb»&sig=«c»"},
		{"url", "https://a.example/s/«ZjQ5OTk3YjUtMjQ2Zi00YWFh»/mcp"},
		{"url", "https://a.example/«123e4567-e89b-12d3-a456-426614174000»/sse"},
		{"url", "https://me:«abc»@${HOST}/mcp"},

		{"API_KEY", "${API_KEY}"},
		{"Authorization", "Bearer ${vault:A}"},
		{"MAX_TOKENS", "4096"},
		{"USE_AUTH", "true"},
		{"TOKEN_FILE", "token"},
		{"PWD", "/srv"},
		{"GIT_AUTHOR", "me"},
		{"GOOGLE_APPLICATION_CREDENTIALS", "/home/me/key.json"},
		{"tokenUrl", "https://auth.example:8443/token"},
		{"url", "http://localhost:8080/users/me@example.com"},
		{"-y", "@modelcontextprotocol/server-sequential-thinking@2025.1.14"},
		{"", "mcp/keycloak:latest"},
		{"", "image@sha256:" + strings.Repeat("a1", 32)},
		{"", "/nix/store/0123456789abcdefghij0123456789ab-node/bin"},
	} {
		text := strings.NewReplacer("«", "", "»", "").Replace(c[1])
		got, at := "", 0
		for _, s := range detector.find(c[0], text) {
			got, at = got+text[at:s.from]+"«"+text[s.from:s.to]+"»", s.to
		}
		if got += text[at:]; got != c[1] {
			t.Errorf("%s: %s, want %s", c[0], got, c[1])
		}
	}
}
