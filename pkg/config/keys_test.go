package config

import "testing"

func TestOnlyReferencesAreShared(t *testing.T) {
	for written, want := range map[string]string{
		"":                    "",
		"${vault:KEY}":        "${vault:KEY}",
		"${KEY}":              "${KEY}",
		"sk-1":                withheld,
		"${KEY:-sk-1}":        withheld + "${KEY}",
		"sk-1${vault:REST}-2": withheld + "${vault:REST}",
	} {
		cfg := Default()
		cfg.Deployment.Models.Providers = map[string]Provider{"p": {APIKey: written}}
		shared, taken := cfg.WithoutKeys()
		if got := shared.Deployment.Models.Providers["p"].APIKey; got != want {
			t.Errorf("%q is shared as %q, want %q", written, got, want)
		}
		if cfg.Deployment.Models.Providers["p"].APIKey != written || want != written && taken["p"].APIKey != written {
			t.Errorf("%q was lost", written)
		}
	}
}
