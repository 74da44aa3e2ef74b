// Package home names the places inside Parley's home folder.
package home

import (
	"fmt"
	"os"
	"path/filepath"
)

// Dir is the absolute path of a home folder.
type Dir string

// Find returns PARLEY_HOME, or ~/.parley. It creates nothing.
func Find() (Dir, error) {
	path := os.Getenv("PARLEY_HOME")
	if path == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; set PARLEY_HOME", err)
		}
		path = filepath.Join(user, ".parley")
	}
	path, err := filepath.Abs(path)
	return Dir(path), err
}

// Create makes the home, its data and its logs, for their owner alone.
func (d Dir) Create() error {
	for _, dir := range []string{d.Data(), d.Logs()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return fmt.Errorf("create Parley's home: %w", err)
		}
	}
	return nil
}

// Path joins elem to the home.
func (d Dir) Path(elem ...string) string {
	return filepath.Join(string(d), filepath.Join(elem...))
}

// Data joins elem to the folder of streams, indexes and keys.
func (d Dir) Data(elem ...string) string { return d.Path("data", filepath.Join(elem...)) }

// Logs joins elem to the folder of logs.
func (d Dir) Logs(elem ...string) string { return d.Path("logs", filepath.Join(elem...)) }

// OwnerToken is the file that holds the local command line's credential.
func (d Dir) OwnerToken() string { return d.Data("owner.token") }
