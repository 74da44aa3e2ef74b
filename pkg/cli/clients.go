package cli

import "github.com/spf13/cobra"

func clientsCommand() *cobra.Command { return group("clients", "Manage the applications that sign in with OAuth") }
