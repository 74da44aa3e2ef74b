// Package delivery keeps net/http from sending a POST twice, and knows whether
// the server can have seen it at all.
package delivery

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

var (
	errWithdrawn = errors.New("the request was withdrawn")
	errNoRepeat  = errors.New("the server reset the request without answering it")
)

// What has become of a body.
const (
	untouched int32 = iota
	touched
	withdrawn
)

// Delivery stands between a POST's body and net/http. A server cannot act on a
// body that was never read, and a body is read again only after an answer,
// such as a redirect or a 401. Left alone, net/http would repeat a request
// whose HTTP/2 stream the peer reset with PROTOCOL_ERROR. The zero value is
// ready for one request.
type Delivery struct {
	state    atomic.Int32
	answered atomic.Bool
}

// Track returns req, which must have a GetBody, with its body watched.
func (d *Delivery) Track(req *http.Request) *http.Request {
	trace := &httptrace.ClientTrace{
		GetConn:              func(string) { d.answered.Store(false) },
		GotFirstResponseByte: func() { d.answered.Store(true) },
	}
	req = req.WithContext(httptrace.WithClientTrace(req.Context(), trace))
	getBody := req.GetBody
	req.Body = trackedBody{req.Body, d}
	req.GetBody = func() (io.ReadCloser, error) {
		if d.state.Load() == touched && !d.answered.Load() {
			return nil, errNoRepeat
		}
		body, err := getBody()
		return trackedBody{body, d}, err
	}
	return req
}

// Withdraw reports whether the body is unread, in which case it stays so.
func (d *Delivery) Withdraw() bool {
	d.state.CompareAndSwap(untouched, withdrawn)
	return d.state.Load() == withdrawn
}

type trackedBody struct {
	io.ReadCloser
	of *Delivery
}

func (b trackedBody) Read(p []byte) (int, error) {
	if b.of.state.CompareAndSwap(untouched, touched); b.of.state.Load() == withdrawn {
		return 0, errWithdrawn
	}
	return b.ReadCloser.Read(p)
}
