package redshiftquirks

import (
	"strconv"
	"time"
)

// MinimumCharge is the least that Serverless bills each time it wakes, and that a scaling cluster bills each time it starts.
const MinimumCharge = time.Minute

// ScalingCompute is the compute_type of a statement that concurrency scaling ran.
const ScalingCompute = "primary-scale"

// ShortQueryQueue is what QueueName calls the service class of short query acceleration.
const ShortQueryQueue = "Short query queue"

const shortQueryClass = 14

// QueueName names a WLM service class. The log may give its number alone.
func QueueName(serviceClassID int32, serviceClassName string) string {
	switch {
	case serviceClassID == shortQueryClass:
		return ShortQueryQueue
	case serviceClassName == "" && serviceClassID > 0:
		return "service class " + strconv.Itoa(int(serviceClassID))
	}
	return serviceClassName
}
