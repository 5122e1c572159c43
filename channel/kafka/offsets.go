package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/channel/internal/remote"
)

// handOver is how long a rebalance waits for the sinks to commit what they hold of the partitions that it moves.
const handOver = 10 * time.Second

func rangeOf(partition int32) remote.Range {
	return remote.Range{From: positionOf(partition, 0), To: positionOf(partition+1, 0)}
}

// consumed returns the offset before which nothing of the partition is left in the inbox. It needs mu.
func (s *subscription) consumed(partition int32) int64 {
	r := rangeOf(partition)
	return min(int64(s.inbox.First(r)-r.From), s.partitions[partition].fetched)
}

func (s *subscription) Settle(ctx context.Context) (err error) {
	s.settling.Lock()
	defer s.settling.Unlock()
	offsets := map[int32]kgo.EpochOffset{}
	s.mu.Lock()
	for partition, p := range s.partitions {
		if offset := s.consumed(partition); offset != p.committed {
			offsets[partition] = kgo.EpochOffset{Epoch: -1, Offset: offset}
		}
	}
	s.mu.Unlock()
	if len(offsets) == 0 {
		return nil
	}
	s.client.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{s.Topic: offsets},
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
			if err = failure; err == nil {
				err = s.noteCommitted(offsets, response)
			}
		})
	if passes(err) {
		return fmt.Errorf("%w: %w", remote.ErrUnavailable, err)
	} else if err != nil {
		return fmt.Errorf("cannot commit the offsets of the group %s: %w", s.GroupID, err)
	}
	return nil
}

func (s *subscription) noteCommitted(offsets map[int32]kgo.EpochOffset, response *kmsg.OffsetCommitResponse) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, topic := range response.Topics {
		for _, result := range topic.Partitions {
			if p := s.partitions[result.Partition]; p != nil && result.ErrorCode == 0 {
				p.committed = offsets[result.Partition].Offset
			}
			err = cmp.Or(err, kerr.ErrorForCode(result.ErrorCode))
		}
	}
	return err
}

// passes reports whether an error of the group's is an outage or a rebalance.
func passes(err error) bool {
	return errors.Is(classify(err), remote.ErrUnavailable) ||
		errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.UnknownMemberID)
}

// revoked lets the open takes finish and commits them, so that an orderly rebalance repeats nothing.
func (s *subscription) revoked(ctx context.Context, client *kgo.Client, revoked map[string][]int32) {
	s.mu.Lock()
	for _, partition := range revoked[s.Topic] {
		if p, r := s.partitions[partition], rangeOf(partition); p != nil {
			p.fetched = min(p.fetched, int64(s.inbox.Withdraw(r)-r.From))
		}
	}
	s.mu.Unlock()
	patience, cancel := context.WithTimeout(s.closing, handOver)
	defer cancel()
	for _, partition := range revoked[s.Topic] {
		s.inbox.AwaitTakes(patience, rangeOf(partition))
	}
	ctx, cancel = context.WithTimeout(ctx, remote.Timeout)
	defer cancel()
	if err := s.Settle(ctx); err != nil && len(revoked[s.Topic]) > 0 {
		s.Logger.Warn("cannot commit offsets before a rebalance, so events will come again", zap.Error(err))
	}
	s.lost(ctx, client, revoked)
}

func (s *subscription) lost(_ context.Context, _ *kgo.Client, lost map[string][]int32) {
	s.settling.Lock()
	defer s.settling.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	held := 0
	for _, partition := range lost[s.Topic] {
		delete(s.partitions, partition)
		held += s.inbox.Forget(rangeOf(partition))
	}
	if held > 0 && s.closing.Err() == nil {
		s.Logger.Warn("a rebalance took partitions from under a sink, so its events may come twice", zap.Int("events", held))
	}
}
