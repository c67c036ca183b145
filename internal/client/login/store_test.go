package login

import (
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"
)

func TestRenewalsAreSpreadBetweenHalfATokensLifeAndItsMargin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for life, want := range map[time.Duration][2]time.Duration{
			10 * time.Minute: {5 * time.Minute, 7 * time.Minute}, 2 * time.Minute: {time.Minute, time.Minute}, -time.Minute: {-time.Minute, -time.Minute},
		} {
			first, last := time.Hour, -time.Hour
			for range 1000 {
				var r record
				r.setToken(&oauth2.Token{Expiry: time.Now().Add(life)})
				minute := time.Until(r.RenewAt).Truncate(time.Minute)
				first, last = min(first, minute), max(last, minute)
			}
			if got := [2]time.Duration{first, last}; got != want {
				t.Errorf("a token of %s is renewed in the minutes %v, want %v", life, got, want)
			}
		}
	})
}
