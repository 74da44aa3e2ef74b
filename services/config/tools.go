package config

import toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"

// tools lets an administrator publish an agent from a chat.
type tools struct {
	toolv1.UnimplementedToolProviderServiceServer
	service *Service
}

func newTools(s *Service) *tools { return &tools{service: s} }
