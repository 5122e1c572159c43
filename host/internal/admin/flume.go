package admin

import (
	"strconv"
	"strings"
	"time"

	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// flumeCounters has the shape of Flume's HTTP monitoring, where every value is a string.
// A counter that nothing here measures is left out, so that no dashboard shows a made-up zero.
func flumeCounters(status stats.Status) map[string]map[string]string {
	all := map[string]map[string]string{}
	add := func(kind, name string, started time.Time, counts map[string]int64) map[string]string {
		values := map[string]string{"Type": kind, "StartTime": strconv.FormatInt(max(started.UnixMilli(), 0), 10), "StopTime": "0"}
		for key, count := range counts {
			values[key] = strconv.FormatInt(count, 10)
		}
		all[kind+"."+name] = values
		return values
	}
	for _, c := range status.Channels {
		unhealthy, percentage := int64(0), 0.0
		if c.Fault != nil {
			unhealthy = 1
		}
		if c.Capacity > 0 {
			percentage = 100 * float64(c.Events) / float64(c.Capacity)
		}
		values := add("CHANNEL", c.Name, c.Opened, map[string]int64{
			"ChannelSize": c.Events, "ChannelCapacity": c.Capacity, "Unhealthy": unhealthy,
			"EventPutAttemptCount": c.Puts.Attempted, "EventPutSuccessCount": c.Put, "EventPutErrorCount": c.Puts.Errors,
			"EventTakeAttemptCount": c.Takes.Attempted, "EventTakeSuccessCount": c.Taken, "EventTakeErrorCount": c.Takes.Errors,
		})
		open := !c.Opened.IsZero() && c.Fault == nil
		values["Open"], values["Closed"], values["ChannelFillPercentage"] = strconv.FormatBool(open), strconv.FormatBool(!open), javaDouble(percentage)
	}
	for _, s := range status.Sources {
		add("SOURCE", strings.TrimPrefix(s.ID, "source."), status.Started, map[string]int64{
			"EventReceivedCount": s.Batches.Events, "EventAcceptedCount": s.In,
			"AppendReceivedCount": 0, "AppendAcceptedCount": 0, // every append here is of a batch
			"AppendBatchReceivedCount": s.Batches.Begun, "AppendBatchAcceptedCount": s.Batches.Complete + s.Batches.Underflow,
			"EventReadFail": s.Failures - s.Traps, "GenericProcessingFail": s.Traps, "ChannelWriteFail": s.Batches.ChannelErrors,
		})
	}
	for _, s := range status.Sinks {
		add("SINK", strings.TrimPrefix(s.ID, "sink."), status.Started, map[string]int64{
			"EventDrainAttemptCount": s.Batches.Events, "EventDrainSuccessCount": s.Out,
			"BatchCompleteCount": s.Batches.Complete, "BatchUnderflowCount": s.Batches.Underflow, "BatchEmptyCount": s.Batches.Empty,
			"EventWriteFail": s.Failures, "ChannelReadFail": s.Batches.ChannelErrors,
		})
	}
	return all
}

// javaDouble always has a point, by which some collectors choose a column's type.
func javaDouble(value float64) string {
	text := strconv.FormatFloat(value, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
