package serve

import (
	"errors"
	"hash/maphash"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// With several channels, a commit that meets a full one may already have reached the others. Rolling it back would
// repeat its events there at each of the clients' retries. So the commit is finished, although its requests got 503,
// and the retry of each is then answered 200 and not stored.

const creditLife = 10 * time.Minute

// credits count the requests, by fingerprint, whose events are committed although their clients were refused.
type credits struct {
	owed    map[uint64]int
	expires time.Time
}

var seed = maphash.MakeSeed()

// fingerprint covers all that the events and their tenant are made from.
func (s *Server) fingerprint(r request) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	labels := sdk.Pairs(nil).AddString(r.Client, string(peerIP(r.Request))).AddString("", r.Headers.Text("content-type"))
	for name, value := range s.copied(r.Request) {
		labels = labels.Add(name, value)
	}
	h.Write(labels)
	h.Write(r.body)
	return h.Sum64()
}

// finish refuses the group and all that come after it, until the open commit is through or fails.
func (s *Server) finish(group []request, full error) {
	fingerprints := make([]uint64, len(group))
	for i, r := range group {
		fingerprints[i] = s.fingerprint(r)
		s.answer(r, full)
	}
	err := full
	for ; errors.Is(err, sdk.ErrFull); err = s.tx.Commit() {
		for range maxGroup {
			r, err := s.Listen.NextRequest()
			if err != nil {
				break
			}
			s.answer(request{Request: r}, full)
		}
	}
	if err != nil {
		return // the clients still have the events
	}
	if s.credits.owed == nil {
		s.credits.owed = map[uint64]int{}
	}
	for _, fingerprint := range fingerprints {
		s.credits.owed[fingerprint]++
	}
	s.credits.expires = time.Now().Add(creditLife)
}

// redeem reports whether r is the retry of a request that finish has committed.
func (s *Server) redeem(r request) bool {
	const most = 1 << 16 // for clients that never come back
	c := &s.credits
	if len(c.owed) == 0 || len(c.owed) > most || time.Now().After(c.expires) {
		c.owed = nil
		return false
	}
	fingerprint := s.fingerprint(r)
	count := c.owed[fingerprint]
	if delete(c.owed, fingerprint); count > 1 {
		c.owed[fingerprint] = count - 1
	}
	return count > 0
}
