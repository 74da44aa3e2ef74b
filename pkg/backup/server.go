package backup

import (
	"context"
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// Server is one service's BackupService.
type Server struct {
	backupv1.UnimplementedBackupServiceServer
	Store Store
	Audit *auditlog.Writer
	Node  rpc.Node
	// Services names those to which a request may be handed on.
	Services []string
}

// Export implements the contract. No data leaves before the audit trail says so.
func (s *Server) Export(req *backupv1.ExportRequest, out backupv1.BackupService_ExportServer) error {
	ctx := out.Context()
	switch name := req.GetService(); {
	case !slices.Contains(s.Services, name):
		return status.Errorf(codes.NotFound, "there is no service %.50q", name)
	case name != s.Store.Service:
		return Over(s.Node.Conn(name))(ctx, req, out.Send)
	case req.GetFiles() || len(req.GetStreams()) > 0:
		if err := s.Audit.Write(ctx, auditlog.By(req.GetCaller(), "backup.read", name)); err != nil {
			return err
		}
	}
	return s.Store.Export(ctx, req, out.Send)
}

// Over is the source behind a connection.
func Over(conn grpc.ClientConnInterface) Source {
	return func(ctx context.Context, req *backupv1.ExportRequest, send Sink) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		in, err := backupv1.NewBackupServiceClient(conn).Export(ctx, req)
		for err == nil {
			var resp *backupv1.ExportResponse
			if resp, err = in.Recv(); errors.Is(err, io.EOF) {
				return nil
			} else if err == nil {
				err = send(resp)
			}
		}
		return err
	}
}
