// Package capacity holds when dbt's runs end, who waits for whom, and what leaves the bill, today and under a plan. Read it in Report.Capacity.
package capacity

// Config says what the log cannot of a Serverless workgroup.
type Config struct {
	// BaseRPUs is what a second is billed on. With 0, it is worked out from the bill.
	BaseRPUs float64
	// ReservedRPUs are paid for each hour, used or not. What is saved below them is not cash.
	ReservedRPUs float64
}

// Deployment is the kind of warehouse.
type Deployment string

// The deployments. It is unknown when the log has no WLM column, and there is no price and no bill.
const (
	Serverless  Deployment = "serverless"
	Provisioned Deployment = "provisioned"
	Unknown     Deployment = "unknown"
)

// Report is who waits, when dbt finishes, and what wakes the warehouse. Each list has the largest first.
type Report struct {
	Deployment   Deployment `json:"deployment"`
	CriticalPath []Job      `json:"critical_path"`
	Queues       []Queue    `json:"queues"`
	LockWaits    []LockWait `json:"lock_waits"`
	Spills       []Spill    `json:"spills"`
	// Scaling is nil when no statement ran on a scaling cluster.
	Scaling *Scaling `json:"concurrency_scaling"`
	// Wakeups and Cash are for Serverless alone.
	Wakeups []Wakeup `json:"wakeups"`
	Cash    *Cash    `json:"cash"`
	// Missing says in one line what the log does not show, or is nil.
	Missing *string `json:"missing"`
}

// Cash is the log replayed with a plan's shorter statements, on Serverless. All figures are for a day.
// Of the work that is saved, only what leaves the workgroup idle leaves the bill:
// WorkSeconds = OverlappedSeconds + MinimumSeconds + BilledSeconds − BilledSecondsAfterPlan.
type Cash struct {
	// RPUs is what a second is billed on, or nil when neither the bill nor a setting says.
	RPUs                   *float64 `json:"rpus"`
	BilledSeconds          float64  `json:"billed_seconds_per_day"`
	BilledSecondsAfterPlan float64  `json:"billed_seconds_per_day_after_plan"`
	WorkSeconds            float64  `json:"work_saved_seconds_per_day"`
	// OverlappedSeconds stay on the bill because something else runs then, and MinimumSeconds because a burst is billed for a minute.
	OverlappedSeconds float64 `json:"overlapped_seconds_per_day"`
	MinimumSeconds    float64 `json:"under_minimum_seconds_per_day"`
	// USD leaves the bill. ReservedUSD would too, but for the reserved RPUs. Both are nil without a price.
	USD         *float64 `json:"cash_saved_usd_per_day"`
	ReservedUSD *float64 `json:"under_reservation_usd_per_day"`
}

// DaysInMonth turns a figure a day into one a month.
const DaysInMonth = 30

// Wakeup is the small bursts that one user and application start, on Serverless.
type Wakeup struct {
	User        string `json:"user"`
	Application string `json:"application"`
	// WakesPerDay counts the bursts with under five seconds of work, and WorkSeconds sums that work.
	WakesPerDay float64 `json:"wakes_per_day"`
	WorkSeconds float64 `json:"work_seconds_per_day"`
	// EverySeconds is the time between them, if they keep to a schedule.
	EverySeconds *float64 `json:"every_seconds"`
	// BilledSeconds and USDPerMonth would leave the bill if it sent no statement of under five seconds. USDPerMonth is nil without a price.
	BilledSeconds float64  `json:"billed_seconds_per_day"`
	USDPerMonth   *float64 `json:"usd_per_month"`
}
