package cli

import "github.com/spf13/cobra"

func usersCommand() *cobra.Command { return group("users", "Manage the people who sign in to the dashboard") }
