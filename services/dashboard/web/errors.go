package web

import (
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/services/dashboard/ui"
)

// Refuse is the error for bad input. Like any gRPC status, its message is shown
// as it is; other errors are logged, and the person is told only that.
func Refuse(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func (rs *Routes) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil {
		return
	}
	s := status.Convert(err)
	code, title := describe(s.Code())
	message := s.Message()
	if s.Code() == codes.Unknown {
		// A path may hold a link's secret, so the pattern is logged.
		rs.deps.Log.Error("a page failed", "route", r.Pattern, "error", err)
		message = "The dashboard failed. Its log has the details."
	}
	if IsHTMX(r) || RenderStatus(w, r, code, ui.ErrorPage(title, message)) != nil {
		http.Error(w, ui.Plain(message), code)
	}
}

func describe(code codes.Code) (int, string) {
	switch code {
	case codes.InvalidArgument, codes.OutOfRange:
		return http.StatusBadRequest, "That was not accepted"
	case codes.Unauthenticated:
		return http.StatusUnauthorized, "Not signed in"
	case codes.PermissionDenied:
		return http.StatusForbidden, "Not allowed"
	case codes.NotFound:
		return http.StatusNotFound, "Not found"
	case codes.AlreadyExists, codes.Aborted, codes.FailedPrecondition:
		return http.StatusConflict, "That cannot be done now"
	case codes.ResourceExhausted:
		return http.StatusTooManyRequests, "Too much at once"
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled:
		return http.StatusServiceUnavailable, "A service is not answering"
	default:
		return http.StatusInternalServerError, "Something went wrong"
	}
}
