package secret

import (
	"regexp"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var validName = regexp.MustCompile(`^\w[\w./-]{0,127}$`)

// CheckName refuses a name that the vault would. The error does not repeat the
// name, which may be a mistyped NAME=value.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return status.Error(codes.InvalidArgument, "a secret's name is up to 128 letters, digits and _ . / -, such as GITHUB_TOKEN")
	}
	return nil
}
