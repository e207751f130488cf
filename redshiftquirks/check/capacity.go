package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/source"
)

// capacityRules judge waiting and waking.
func capacityRules() []Rule {
	return []Rule{
		{codes.QueueWaits, Warning, "A user's statements wait long in a queue.", queueWaits},
		{codes.LockWaits, Warning, "A user's statements wait long for a lock.", lockWaits},
		{codes.Spills, Warning, "Statements run out of memory, and write much to disk.", spills},
		{codes.ConcurrencyScaling, Warning, "Scaling clusters are on for more than the free hour a day.", concurrencyScaling},
		{codes.Wakeups, Warning, "Small statements often wake a Serverless workgroup, which then bills a minute.", wakeups},
	}
}

var lasting = figure.Lasting

func who(user string, isDBT bool) string {
	user = cmp.Or(user, "an unnamed user")
	if isDBT {
		return "dbt (" + user + ")"
	}
	return user
}

// within adds a queue or an application, which may be empty, to a user's name.
func within(place, name string) string {
	if place == "" {
		return name
	}
	return name + " (" + place + ")"
}

// about gives a finding the model that it concerns, if there is one.
func (in *Input) about(id *source.NodeID, f Finding) Finding {
	if id == nil {
		return f
	}
	if n := in.Graph.Node(*id); n != nil {
		f.Relation, f.Model = n.Relation, n.ID
	}
	return f
}

func (in *Input) describeShare(s capacity.Share) string {
	text := who(s.User, s.IsDBT)
	if n := in.Graph.Node(*cmp.Or(s.Model, new(source.NodeID))); n != nil {
		text += ", above all on " + n.Name
	}
	return text
}

func queueWaits(in *Input) (findings []Finding) {
	const leastMeanWait, leastBlame = 1.0, 0.2
	for _, q := range in.Capacity.Queues {
		if q.Seconds < in.Config.MinWaitSeconds || q.Seconds < leastMeanWait*q.Waits {
			continue
		}
		queue := "the queue"
		if q.Name != "" {
			queue = fmt.Sprintf("the queue %q", q.Name)
		}
		hour := slices.Index(q.ByHour[:], slices.Max(q.ByHour[:]))
		message := fmt.Sprintf("Statements of %s wait %s a day in %s, most from %02d:00 to %02d:00 UTC. The longest wait was %s.",
			who(q.User, q.IsDBT), lasting(q.Seconds), queue, hour, hour+1, lasting(q.LongestSeconds))
		var blocker *capacity.Share
		if len(q.Behind) > 0 && q.Behind[0].Share >= leastBlame {
			blocker = &q.Behind[0]
			message += fmt.Sprintf(" %.0f%% of it is behind %s.", 100*blocker.Share, in.describeShare(*blocker))
		}
		fixes := []string{scheduleFix(q, blocker, hour)}
		if in.Capacity.Deployment == capacity.Provisioned {
			fixes = append(fixes, wlmFixes(q, blocker)...)
		}
		findings = append(findings, Finding{Message: message, Fix: strings.Join(fixes, " "), Subject: within(q.Name, who(q.User, q.IsDBT))})
	}
	return findings
}

func scheduleFix(q capacity.Queue, blocker *capacity.Share, hour int) string {
	switch {
	case blocker == nil:
		return "No one user's statements explain the waits. If the log shows only some users, export it with the role sys:monitor."
	case q.IsDBT && blocker.IsDBT:
		return "dbt waits for itself, so more threads will not end a run sooner. Fewer would leave room for other users."
	case q.IsDBT || blocker.IsDBT:
		return fmt.Sprintf("Move the dbt run away from %02d:00 UTC.", hour)
	}
	return fmt.Sprintf("Spread the schedules that meet at %02d:00 UTC.", hour)
}

func wlmFixes(q capacity.Queue, blocker *capacity.Share) (fixes []string) {
	const ownQueue = "Or set query_group: dbt in its profile, which takes dbt-redshift 1.11, and give that query group a WLM queue of its own"
	switch {
	case blocker == nil || q.IsDBT == blocker.IsDBT:
	case q.IsDBT:
		fixes = append(fixes, ownQueue+".")
	default:
		fixes = append(fixes, ownQueue+", with priority low.")
	}
	if 2*q.ShortSeconds > q.Seconds && q.Name != redshiftquirks.ShortQueryQueue {
		fixes = append(fixes, "Most of the waiting is by queries of under 20 s: turn on short query acceleration, or raise its limit.")
	}
	return fixes
}

func lockWaits(in *Input) (findings []Finding) {
	for _, l := range in.Capacity.LockWaits {
		if l.Seconds < in.Config.MinWaitSeconds {
			continue
		}
		f := Finding{
			Message: fmt.Sprintf("Statements of %s wait %s a day for a lock. The longest wait was %s.", who(l.User, l.IsDBT), lasting(l.Seconds), lasting(l.LongestSeconds)),
			Fix:     "Keep the writer's transactions short, or run the two at different times.",
			Subject: who(l.User, l.IsDBT),
		}
		switch {
		case len(l.Holders) == 0:
			f.Message += " No statement ended as the waits did, so the holder may be a session that is idle in a transaction."
			f.Fix = "Look in svv_transactions during a wait, and have that client commit."
		case l.IsDBT && !l.Holders[0].IsDBT:
			f.Fix = "dbt cannot swap or drop a table that is being read. Move the run or those reads, and have their client use autocommit."
		case l.Holders[0].IsDBT && !l.IsDBT:
			f.Fix = "dbt holds its locks until it commits. Give slow post-hooks transaction: false, or move the run."
		}
		if len(l.Holders) > 0 {
			f.Message += fmt.Sprintf(" The holder seems to be %s: its statements ended as the waits did.", in.describeShare(l.Holders[0]))
		}
		findings = append(findings, in.about(l.Model, f))
	}
	return findings
}

func spills(in *Input) (findings []Finding) {
	fix := "Hold less in memory: filter earlier, leave out unused columns, and narrow wide varchars."
	if in.Capacity.Deployment == capacity.Provisioned {
		fix += " Under manual WLM, a queue with fewer slots gives each statement more memory."
	}
	for _, s := range in.Capacity.Spills {
		if s.GB < in.Config.MinSpilledGB {
			continue
		}
		message := fmt.Sprintf("Statements of %s spill %.0f GB a day to disk, and run for %s a day.", who(s.User, s.IsDBT), s.GB, lasting(s.Seconds))
		findings = append(findings, in.about(s.Model, Finding{Message: message, Fix: fix, Subject: who(s.User, s.IsDBT)}))
	}
	return findings
}

func concurrencyScaling(in *Input) []Finding {
	const freeSeconds = 3600
	s := in.Capacity.Scaling
	if s == nil || s.Seconds <= freeSeconds {
		return nil
	}
	top := s.Users[0]
	f := Finding{
		Message: fmt.Sprintf("A scaling cluster is on for %s a day, of which one hour is free. %.0f%% of its work is for %s.", lasting(s.Seconds), 100*top.Share, in.describeShare(top)),
		Fix:     "Set a usage limit for concurrency scaling, or turn it off for the queues that can wait.",
	}
	if top.IsDBT {
		f.Fix = "Set query_group: dbt in its profile, which takes dbt-redshift 1.11, and give that query group a WLM queue with concurrency scaling off."
	}
	return []Finding{f}
}

func wakeups(in *Input) (findings []Finding) {
	for _, w := range in.Capacity.Wakeups {
		if w.WakesPerDay < in.Config.MinWakeups || w.BilledSeconds <= 0 {
			continue
		}
		name := within(w.Application, who(w.User, false))
		f := Finding{
			Message: fmt.Sprintf("Small statements of %s wake the workgroup %s a day. They run for %s, and add %s a day to the bill",
				name, plural.Count(w.WakesPerDay, "time"), lasting(w.WorkSeconds), lasting(w.BilledSeconds)),
			Fix:     "Cache their results in the client, or send them together.",
			Subject: name,
		}
		if w.USDPerMonth != nil {
			f.Message += fmt.Sprintf(": $%.2f a month", *w.USDPerMonth)
		}
		f.Message += "."
		if w.EverySeconds != nil {
			f.Message += fmt.Sprintf(" They come every %s.", lasting(*w.EverySeconds))
			f.Fix = "Turn off that health check or keep-alive query, or run the schedule less often."
		}
		findings = append(findings, f)
	}
	return findings
}
