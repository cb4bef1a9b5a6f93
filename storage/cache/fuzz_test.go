package cache

import (
	"bytes"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"time"
)

func FuzzDecode(f *testing.F) {
	c := newCore(directProfile, Config[string]{TTL: time.Second, Logger: slog.New(slog.DiscardHandler)}.WithDefaults(Simple))
	for _, absent := range []bool{false, true} {
		data, _ := c.encode(c.newEntry("key", "value", absent, time.Second))
		f.Add(data)
		f.Add(data[:len(data)-1])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		e := c.decode(data)
		if e == nil {
			return
		}
		// Leases name the entry to replace by its header, so that must survive exactly.
		if !bytes.HasPrefix(data, e.header()) || e.redisTTL(0) <= 0 {
			t.Fatalf("%q became %+v", data, e)
		}
		again, err := c.encode(e)
		if same := c.decode(again); err != nil || same == nil || *same != *e {
			t.Fatalf("%+v came back as %+v, error %v", e, same, err)
		}
	})
}

func FuzzCheckURL(f *testing.F) {
	for _, password := range []string{"", "plain", "a@b/c", "1?a=b", "1#", "%zz", "a,b", "a://b"} {
		f.Add(password)
	}
	f.Fuzz(func(t *testing.T, password string) {
		const secret = "hunter"
		checked, err := checkURL("redis://:" + password + secret + "@localhost:6379")
		if err != nil {
			if strings.Contains(err.Error(), secret) {
				t.Fatalf("the error shows the password: %v", err)
			}
			return
		}
		u, err := url.Parse(checked)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := u.User.Password(); u.Host != "localhost:6379" || !strings.HasSuffix(got, secret) || !u.Query().Has("read_timeout") {
			t.Fatalf("accepted as %q", checked)
		}
	})
}
