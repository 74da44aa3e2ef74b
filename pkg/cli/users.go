package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

func usersCommand() *cobra.Command {
	return group("users", "The people who sign in to the dashboard",
		usersAddCommand(), usersListCommand(), usersUpdateCommand(), usersRemoveCommand(), usersLoginLinkCommand(), usersSignOutCommand())
}

func rightsFlags(cmd *cobra.Command, role *callerv1.Role, agents *[]string) {
	cmd.Flags().Func("role", "the `ROLE`: admin, or member, who has only the named agents", func(text string) error {
		*role = map[string]callerv1.Role{"admin": callerv1.Role_ROLE_ADMIN, "member": callerv1.Role_ROLE_MEMBER}[text]
		if *role == callerv1.Role_ROLE_UNSPECIFIED {
			return errors.New("the role is admin or member")
		}
		return nil
	})
	cmd.Flags().StringSliceVar(agents, "agent", nil, "an agent that a member may use, by `NAME`; repeat for more")
}

func usersAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add NAME (--role admin | --agent NAME...)", Short: "Add a person, and print the link with which they choose a password", Args: exactly(1),
	}
	req := &authv1.AddUserRequest{Role: callerv1.Role_ROLE_MEMBER}
	rightsFlags(cmd, &req.Role, &req.Agents)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, args []string) error {
		req.Name = args[0]
		resp, err := authv1.NewPeopleServiceClient(s).AddUser(ctx, req)
		if err != nil {
			return err
		}
		noteRights(resp.GetUser())
		return s.printLink(resp.GetLink())
	})
	return cmd
}

func noteRights(user *authv1.User) {
	switch name := user.GetName(); {
	case user.GetRole() == callerv1.Role_ROLE_ADMIN:
		note("%s is an administrator.", name)
	case len(user.GetAgents()) == 0:
		note("%s is a member with no agents; `parley users update %[1]s --agent NAME` gives them one.", name)
	default:
		note("%s is a member, and may use %s.", name, strings.Join(user.GetAgents(), ", "))
	}
}

func (s *stack) printLink(link *authv1.LoginLink) error {
	purpose := "signs in " + link.GetName()
	if link.GetName() == "" {
		purpose = "creates the first administrator"
	}
	note("This link %s. It works once, until %s.", purpose, when(timeOf(link.GetExpires())))
	_, err := fmt.Println(s.status.GetDashboardUrl() + link.GetPath())
	return err
}

type userRow struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	Role       string    `json:"role"`
	Agents     []string  `json:"agents"`
	Created    time.Time `json:"created"`
	LastSignIn time.Time `json:"last_sign_in,omitzero"`
}

func newUserRow(u *authv1.User) userRow {
	role := strings.ToLower(strings.TrimPrefix(u.GetRole().String(), "ROLE_"))
	return userRow{u.GetId(), u.GetName(), role, u.GetAgents(), timeOf(u.GetCreated()), timeOf(u.GetLastSignIn())}
}

func (r userRow) cells() []string {
	agents := cmp.Or(strings.Join(r.Agents, ", "), "-")
	if r.Role == "admin" {
		agents = "all"
	}
	return []string{r.Name, r.Role, agents, when(r.LastSignIn)}
}

func usersListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the people", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		resp, err := authv1.NewPeopleServiceClient(s).ListUsers(ctx, &authv1.ListUsersRequest{})
		if err != nil {
			return err
		}
		var rows []userRow
		for _, user := range resp.GetUsers() {
			rows = append(rows, newUserRow(user))
		}
		return listing[userRow]{
			empty:   "There is nobody yet; `parley users login-link` prints a link that creates the first administrator.",
			columns: []string{"NAME", "ROLE", "AGENTS", "LAST SIGN-IN"},
			cells:   userRow.cells,
		}.print(rows, *asJSON)
	})
	return cmd
}

func usersUpdateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "update NAME [--role ROLE] [--agent NAME...]", Short: `Change a person's role, or replace their agents (--agent "" leaves none)`, Args: exactly(1),
	}
	req := &authv1.UpdateUserRequest{}
	rightsFlags(cmd, &req.Role, &req.Agents)
	cmd.MarkFlagsOneRequired("role", "agent")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, args []string) error {
		req.Name, req.SetAgents = args[0], cmd.Flags().Changed("agent")
		resp, err := authv1.NewPeopleServiceClient(s).UpdateUser(ctx, req)
		if err == nil {
			noteRights(resp.GetUser())
		}
		return err
	})
	return cmd
}

func usersRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Remove a person, and end their sign-ins and turns", Args: exactly(1),
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
			_, err := authv1.NewPeopleServiceClient(s).RemoveUser(ctx, &authv1.RemoveUserRequest{Name: args[0]})
			if err == nil {
				note("Removed %s.", args[0])
			}
			return err
		}),
	}
}

func usersSignOutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "sign-out NAME", Short: "End all of a person's sign-ins and login links", Args: exactly(1),
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
			_, err := authv1.NewPeopleServiceClient(s).RevokeSession(ctx, &authv1.RevokeSessionRequest{Name: args[0], All: true})
			if err == nil {
				note("%s is signed out everywhere. Their password still works.", args[0])
			}
			return err
		}),
	}
}

func usersLoginLinkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "login-link [NAME]", Short: "Print a one-time link that signs a person in, or creates the first administrator", Args: cobra.MaximumNArgs(1),
	}
	req := &authv1.MakeLoginLinkRequest{}
	cmd.Flags().BoolVar(&req.OnlyFirst, "first", false, "once there is an administrator, print only the dashboard's address")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, args []string) error {
		req.Name = strings.Join(args, "")
		resp, err := authv1.NewPeopleServiceClient(s).MakeLoginLink(ctx, req)
		if err != nil {
			return err
		}
		if resp.GetLink() == nil {
			_, err = fmt.Println(s.status.GetDashboardUrl())
			return err
		}
		return s.printLink(resp.GetLink())
	})
	return cmd
}
