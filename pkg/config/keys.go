package config

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

// KeysTable holds the providers whose key is written out in config.yaml. Every
// service reads the snapshot, and only the runtime reads this.
const KeysTable = "model_keys"

// withheld stands for such a key in the snapshot.
const withheld = "(withheld)"

// reference captures the part before a default, since that could be a key.
var reference = regexp.MustCompile(`\$\{(?:vault:[^}]*|[A-Za-z_]\w*)\}|(\$\{[A-Za-z_]\w*):-[^}]*\}`)

// Keys is the table named KeysTable. Its one key is SnapshotKey.
func Keys(conn *bus.Conn) *bus.Table[configv1.Snapshot, *configv1.Snapshot] {
	return bus.NewTable[configv1.Snapshot](conn, KeysTable)
}

// WithoutKeys returns what every service may know, and the providers that it
// took a key from. They are whole, so that no key meets another version's address.
// References stay, since the vault and the shell's environment go by them.
func (c *Config) WithoutKeys() (*Config, map[string]Provider) {
	shared, taken := *c, map[string]Provider{}
	shared.Deployment.Models.Providers = maps.Clone(c.Deployment.Models.Providers)
	for name, p := range c.Deployment.Models.Providers {
		if references := referencesIn(p.APIKey); references != p.APIKey {
			taken[name] = p
			p.APIKey = withheld + references
			shared.Deployment.Models.Providers[name] = p
		}
	}
	return &shared, taken
}

// referencesIn leaves out all other text, and the references' defaults.
func referencesIn(value string) string {
	var references strings.Builder
	for _, match := range reference.FindAllStringSubmatch(value, -1) {
		if match[1] != "" {
			match[0] = match[1] + "}"
		}
		references.WriteString(match[0])
	}
	return references.String()
}

// LacksKeys reports whether c came from WithoutKeys, and lost a key there.
func (c *Config) LacksKeys() bool {
	for _, p := range c.Deployment.Models.Providers {
		if strings.HasPrefix(p.APIKey, withheld) {
			return true
		}
	}
	return false
}

// ReadKeys undoes WithoutKeys, in a configuration that is not yet in force.
func (c *Config) ReadKeys(ctx context.Context, conn *bus.Conn) error {
	if !c.LacksKeys() {
		return nil
	}
	row, err := Keys(conn).Get(ctx, SnapshotKey)
	switch {
	case err != nil && !errors.Is(err, jetstream.ErrStreamNotFound):
		return err
	case row.Value == nil: // a backup may predate the table, and the config service then writes it
		return nil
	}
	var taken map[string]Provider
	if err := json.Unmarshal(row.Value.GetJson(), &taken); err != nil {
		return err
	}
	for name, p := range taken {
		if strings.HasPrefix(c.Deployment.Models.Providers[name].APIKey, withheld) {
			c.Deployment.Models.Providers[name] = p
		}
	}
	return nil
}
