package settings

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func signInForm() url.Values {
	return url.Values{"name": {"admin"}, "password": {dashboardtest.Password}}
}

func TestCookieBehindAProxy(t *testing.T) {
	const public = "https://parley.example.com"
	for name, c := range map[string]struct {
		config, cookie string
		header         http.Header
		secure         bool
	}{
		"no proxy":           {"", "parley_session", nil, false},
		"trusted":            {"trusted_proxies: [127.0.0.1]", "__Host-parley_session", http.Header{"X-Forwarded-Proto": {"https"}}, true},
		"not trusted":        {"", "parley_session", http.Header{"X-Forwarded-Proto": {"https"}}, false},
		"that replaces Host": {"", "parley_session", http.Header{"Origin": {public}}, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := prepare(t, harness.Single)
			s.Write("config.yaml", "public_url: "+public+"\n"+c.config)
			admin := dashboardtest.Admin(t, s.Start())
			admin.Cookie, admin.Header = nil, c.header
			admin.Post("/signin", signInForm()).Want(http.StatusSeeOther)
			if got := admin.Cookie; got.Name != c.cookie || got.Secure != c.secure || !got.HttpOnly {
				t.Errorf("the cookie is %s", got)
			}
			admin.Get("/account").Want(http.StatusOK)
		})
	}
}

func TestCookieOverTLS(t *testing.T) {
	s, lender := prepare(t, harness.Single), httptest.NewTLSServer(nil) // of a certificate, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	s.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	s.Write("config.yaml", "tls: {cert: cert.pem, key: key.pem}\n")
	link := s.Launch(harness.All).Await(regexp.MustCompile(`Dashboard: (https://127\.0\.0\.1:\S+)\n`))

	client := lender.Client()
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	resp, err := client.PostForm(link, signInForm())
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got := resp.Cookies(); len(got) != 1 || got[0].Name != "__Host-parley_session" || !got[0].Secure {
		t.Errorf("status %d, and the cookies are %v", resp.StatusCode, got)
	}
}

func TestAPersonHasOnlySoManyStreams(t *testing.T) {
	s, admin := start(t)
	for range 32 {
		admin.Events("/events")
	}
	admin.Get("/events").Want(http.StatusTooManyRequests, "32 pages open")
	dashboardtest.Member(t, s, "support-lead").Events("/events")

	admin.Submit("/config/people/admin/signout", nil)
	admin.Cookie = nil
	admin.Post("/signin", signInForm()).Want(http.StatusSeeOther)
	harness.Eventually(t, "the ended streams make room", func() bool {
		return admin.Do(http.MethodHead, "/events", nil, nil).Status == http.StatusOK
	})
}
