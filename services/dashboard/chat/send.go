package chat

import (
	"context"
	"net/http"

	"github.com/parley-agents/parley/pkg/digest"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/turn"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// send returns once the message is on disk. The form's nonce changes only then,
// so the same words sent again are the same request, and other words are not.
func (p pages) send(w http.ResponseWriter, r *http.Request) error {
	ctx, leave := context.WithCancel(r.Context())
	defer leave()
	text, key := web.Text(r, "text"), ""
	if r.FormValue("nonce") == "" {
		return web.Refuse("The form is incomplete. Load the page again.")
	}
	follower := turn.Follower{
		Runtime: p.runtime,
		Request: &runtimev1.AskRequest{
			Caller: web.Caller(r), Id: digest.Of(r.FormValue("nonce"), text), Again: true,
			Agent: r.FormValue("agent"), Thread: r.FormValue("thread"), Text: text,
		},
		OnUpdate: func(update *runtimev1.AskResponse) {
			if accepted := update.GetAccepted(); accepted != nil {
				key = accepted.GetThreadKey()
				leave()
			}
		},
	}
	if _, err := follower.Run(ctx); !follower.Accepted() {
		return err
	}
	return stay(w, r, key)
}

func (p pages) stop(w http.ResponseWriter, r *http.Request) error {
	if _, err := p.runtime.CancelThread(r.Context(), &runtimev1.CancelThreadRequest{Caller: web.Caller(r), Thread: r.PathValue("key")}); err != nil {
		return err
	}
	return stay(w, r, r.PathValue("key"))
}

// stay leaves the page as it is, since its stream shows what follows.
func stay(w http.ResponseWriter, r *http.Request, key string) error {
	if !web.IsHTMX(r) {
		return web.Redirect(w, r, address(key))
	}
	w.Header().Set("Parley-Thread", address(key))
	w.WriteHeader(http.StatusNoContent)
	return nil
}
