package pipeline

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

const (
	failuresUnderOnce = 5
	// interruptAfter is how long past its deadline a guest may take to notice that its calls fail.
	interruptAfter = time.Second
)

// runner supervises the guest of a source or sink.
type runner struct {
	env       *Env
	component *config.Component
	account   *plugin.Account
	spec      *plugin.Spec
	role      role
	cursor    cursorHome
	backoff   backoff

	stopping, deadline context.Context
	askToStop, cutOff  context.CancelFunc
	launched           bool
	done               chan struct{}

	instance *plugin.Instance
	disarm   func() bool // of the instance's interruption; nil before the first instance

	committed, waited bool  // during this step
	narrowing         bool  // this step's failure brought a bad event closer, and needs no pause
	wasHeldBack       bool  // by a full channel, since the last commit
	fatal             error // ends the runner
}

// role is what differs between a source and a sink.
type role interface {
	plugin.Port
	beforeStep() error
	crashed()
	setResting(bool)
	// hasStandIn reports whether another can do its work.
	hasStandIn() bool
	ended()
}

func newRunner(env *Env, c *config.Component, pauses config.Backoff, role role) runner {
	r := runner{env: env, component: c, role: role, backoff: backoff{Backoff: pauses}, done: make(chan struct{})}
	r.account = plugin.NewAccount(c.Logger(env.Logger), env.Stats.Component(c.Identity), plugin.NewAllowance(c.Limits))
	r.stopping, r.askToStop = context.WithCancel(context.Background())
	r.deadline, r.cutOff = context.WithCancel(context.Background())
	return r
}

func (r *runner) Stopping() context.Context { return r.stopping }
func (r *runner) Deadline() context.Context { return r.deadline }
func (r *runner) Cursor() map[string][]byte { return r.cursor.keys() }

// Done is closed when the component has stopped, given up or reached the end of its input.
func (r *runner) Done() <-chan struct{} { return r.done }

// Prepare opens the component's resources and starts its guest. Without it, Launch keeps trying to.
func (r *runner) Prepare() error {
	if err := r.revive(); err != nil {
		return fmt.Errorf("%s: %w", r.component.ID, err)
	}
	return nil
}

// Launch sets the component to work.
func (r *runner) Launch() {
	r.launched = true
	r.account.Stats.SetProblem(nil)
	go func() {
		defer close(r.done)
		r.work()
		r.finish()
	}()
}

// AskToStop returns at once. What the guest has not finished by the deadline fails.
func (r *runner) AskToStop(deadline time.Time) {
	r.askToStop()
	timer := time.AfterFunc(time.Until(deadline), r.cutOff)
	context.AfterFunc(r.deadline, func() { timer.Stop() })
}

// Hurry moves the deadline to now.
func (r *runner) Hurry() { r.cutOff() }

// wait follows AskToStop.
func (r *runner) wait() error {
	if r.launched {
		<-r.done
	} else {
		r.finish()
	}
	r.cutOff()
	return r.cursor.close()
}

func (r *runner) work() {
	for r.stopping.Err() == nil {
		began := time.Now()
		result, err := r.step()
		switch {
		case r.fatal != nil:
			r.giveUp(r.fatal)
			return
		case err != nil:
			if !r.recover(err) {
				return
			}
			continue
		case r.committed || r.seemsWell(result):
			r.recovered()
		}
		if result == abi.ProcessDone {
			return
		}
		if result == abi.ProcessIdle && !r.committed && !r.waited {
			r.pause(r.backoff.First-time.Since(began), r.instance.Woken())
		}
	}
}

// seemsWell reports whether a step that committed nothing ends a run of failures. Under Once an idle source has shown
// nothing: it may be waiting for its next timeout, and would never give up.
func (r *runner) seemsWell(result int32) bool {
	if result == abi.ProcessAgain || result == abi.ProcessIdle && r.env.Once && r.component.Kind == string(abi.Source) {
		return false
	}
	return time.Since(r.backoff.failed) > 2*r.backoff.Max
}

func (r *runner) step() (result int32, err error) {
	r.committed, r.waited, r.narrowing = false, false, false
	if err := r.role.beforeStep(); err != nil {
		return 0, plugin.Failure(err.Error())
	}
	if err := r.revive(); err != nil {
		return 0, err
	}
	if result, err = r.instance.Step(); plugin.Dead(err) {
		r.discard()
		r.role.crashed()
	}
	return result, err
}

func (r *runner) revive() error {
	if r.instance != nil {
		return nil
	}
	if err := r.component.Activate(); err != nil {
		return plugin.Failure(err.Error())
	}
	instance, err := r.spec.New(r.role)
	if err != nil {
		return err
	}
	if r.disarm != nil {
		r.account.Stats.Update(func(s *stats.Snapshot) { s.Restarts++ })
	}
	r.instance = instance
	r.disarm = context.AfterFunc(r.deadline, func() { time.AfterFunc(interruptAfter, instance.Interrupt) })
	if err = instance.Start(); err != nil {
		r.discard()
	}
	return err
}

func (r *runner) discard() {
	r.disarm()
	r.instance.Close()
	r.instance = nil
}

// recover pauses after a failure, and reports whether to go on.
func (r *runner) recover(err error) bool {
	r.account.Stats.SetProblem(err)
	if r.committed {
		r.backoff.reset()
	}
	pause := time.Duration(0)
	if !r.narrowing {
		pause = r.backoff.next()
	}
	r.backoff.failed = time.Now()
	switch {
	case r.env.Once && r.backoff.failures >= failuresUnderOnce:
		r.giveUp(err)
		return false
	case plugin.Dead(err):
		r.account.Log(zap.ErrorLevel, "the plugin crashed; its transaction is rolled back and a fresh instance will start", zap.Error(err), zap.Duration("retry_in", pause))
	default:
		r.account.Log(zap.WarnLevel, "the "+r.component.Kind+" failed and will try again", zap.Error(err), zap.Duration("retry_in", pause))
	}
	r.role.setResting(true)
	r.pause(pause, nil)
	r.role.setResting(false)
	return true
}

func (r *runner) recovered() {
	if !r.backoff.failed.IsZero() {
		r.account.Logger.Info("the " + r.component.Kind + " works again")
		r.account.Stats.SetProblem(nil)
		r.backoff.reset()
	}
}

func (r *runner) giveUp(cause error) {
	r.account.Stats.SetProblem(cause)
	level := zap.ErrorLevel
	if r.role.hasStandIn() {
		level = zap.WarnLevel
	}
	r.account.Logger.Log(level, "the "+r.component.Kind+" gives up", zap.Error(cause))
}

func (r *runner) pause(d time.Duration, woken <-chan struct{}) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-woken:
		case <-r.stopping.Done():
		}
	}
}

func (r *runner) finish() {
	r.askToStop() // also when it ends by itself, so that the guest's last call does not wait
	if r.instance != nil {
		if err := r.instance.Stop(); err != nil {
			r.account.Logger.Error("the "+r.component.Kind+" did not stop cleanly", zap.Error(err))
		}
		r.discard()
	}
	r.role.ended()
}

func (r *runner) countCommit() {
	r.account.Stats.Update(func(s *stats.Snapshot) {
		if s.Commits++; r.wasHeldBack {
			s.Problem = ""
		}
	})
	r.committed, r.wasHeldBack = true, false
}
