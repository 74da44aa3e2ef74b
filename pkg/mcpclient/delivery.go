package mcpclient

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

var errNoRepeat = errors.New("the server reset the request without answering it")

// delivery follows how far a POST has got.
type delivery struct {
	dialled, connected atomic.Bool
	// unanswered is set from the writing of a request to its response.
	unanswered atomic.Bool
}

// track also stops net/http from repeating a request that may have been acted
// on, as it does when an HTTP/2 peer resets the stream with PROTOCOL_ERROR. A
// redirect or a 401 is an answer, after which the body can be had again.
func (d *delivery) track(req *http.Request) *http.Request {
	req = req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GetConn:              func(string) { d.dialled.Store(true) },
		GotConn:              func(httptrace.GotConnInfo) { d.connected.Store(true) },
		WroteHeaderField:     func(string, []string) { d.unanswered.Store(true) },
		GotFirstResponseByte: func() { d.unanswered.Store(false) },
	}))
	getBody := req.GetBody
	req.GetBody = func() (io.ReadCloser, error) {
		if d.unanswered.Load() {
			return nil, errNoRepeat
		}
		return getBody()
	}
	return req
}

// neverConnected is false for a transport that reports nothing.
func (d *delivery) neverConnected() bool { return d.dialled.Load() && !d.connected.Load() }
