package bucket

import (
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

// Sleeps here move synctest's clock, and take no real time.

func TestDebtIsPaidOffAtTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(10, 100)
		if left := b.Spend(130); left != -30 || b.Debt() != 3*time.Second {
			t.Fatalf("%v tokens are left, and the debt is %v", left, b.Debt())
		}
		if b.TakeUpTo(1) != 0 || b.TakeAll(1) {
			t.Error("a bucket in debt gave a token")
		}
		time.Sleep(3500 * time.Millisecond)
		if debt, got := b.Debt(), b.TakeUpTo(50); debt != 0 || got != 5 {
			t.Errorf("the debt is %v, and it gave %d tokens", debt, got)
		}
		time.Sleep(time.Hour)
		if got := b.TakeUpTo(1000); got != 100 {
			t.Errorf("after an hour it gave %d tokens", got)
		}
	})
}

func TestOnlyAFullBucketGrantsMoreThanItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(10, 100)
		if !b.TakeAll(1) || b.TakeAll(500) || b.TakeAll(100) || b.Spend(0) != 99 {
			t.Fatalf("%v tokens are left", b.Spend(0))
		}
		time.Sleep(time.Second)
		if !b.TakeAll(500) || b.Debt() != 40*time.Second {
			t.Errorf("the debt is %v", b.Debt())
		}
	})
}

func TestNilIsNeverEmpty(t *testing.T) {
	var b *Bucket
	if b.Spend(1e18) < 0 || b.TakeUpTo(7) != 7 || !b.TakeAll(7) || b.Debt() != 0 {
		t.Error("it ran out")
	}
}

func TestTheRateHoldsHoweverItIsAsked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			const perSecond, size = 50, 200
			b, began, granted := New(perSecond, size), time.Now(), 0
			for range 100 {
				time.Sleep(time.Duration(rapid.IntRange(0, 2000).Draw(t, "pause")) * time.Millisecond)
				if n := rapid.IntRange(0, size).Draw(t, "n"); rapid.Bool().Draw(t, "partly") {
					granted += b.TakeUpTo(n)
				} else if b.TakeAll(n) {
					granted += n
				}
				if most := size + perSecond*time.Since(began).Seconds(); float64(granted) > most+1e-6 {
					t.Fatalf("granted %d, over %v", granted, most)
				}
			}
		})
	})
}
