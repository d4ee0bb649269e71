// Writes times.json with the cron library that Kubernetes uses: go run . > times.json
package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata"

	"github.com/robfig/cron/v3"
)

var anywhere = []string{
	"0/15 * * * *", "20/15 * * * *", "0 0/6 * * *", "*/90 * * * *", "0 */25 * * *", "5-50/20 3,15 * * *",
	"0 9 */1 * 1-5", "0 9 * * 1-5", "0 9 */2 * 1-5", "0 9 1-31 * 1", "0 9 13 * 5", "0 9 13 * */1", "0 9 13 * */2",
	"0 9 *,5 * 1", "0 9 ? * MON", "0 9 15 * ?", "? ? ? ? ?", "0 0 1 JAN-jun/2 *", "0 0 * feb Sun", "0 0 * * 1/2",
	"0 0 * * wed/2", "0 0 31 * *", "0 0 29 2 *", "0 0 31 2 1", "07 08 * * *", "0  3   * * *", "0,,30 3 * * *",
	"0 0 10/10 * *", "0 0 1 3/4 *", "@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly",
	"@every 1h", "@every 1h30m", "@every 90s", "@every 1.5h", "@every 100ms",
}

var atClockChanges = []string{"30 2 * * *", "30 1 * * *", "0 3 * * *", "*/20 1-3 * * *", "0 * * * *", "0 9 * * 0"}

var clockChanges = [][2]string{
	{"Europe/Berlin", "2026-03-28T00:00:00Z"}, {"Europe/Berlin", "2026-10-24T23:50:00Z"},
	{"America/New_York", "2026-03-08T05:10:00Z"}, {"America/New_York", "2026-11-01T04:10:00Z"},
	{"Australia/Sydney", "2026-04-04T14:10:00Z"}, {"Asia/Kathmandu", "2026-06-01T00:00:00Z"},
}

var refused = []string{
	"60 * * * *", "0 24 * * *", "0 0 0 * *", "0 0 32 * *", "0 0 * 13 *", "0 0 * * 8", "*/0 * * * *", "5-1 * * * *",
	"1-2-3 * * * *", "1/2/3 * * * *", "* * * *", "0 0 * foo *", "-1 * * * *", "@reboot", "@every", "@every 5", "0 0 30 2 *",
}

// A case with no times is one that Kubernetes refuses, or that never comes due.
func line(expression, zone, from string) string {
	times := []string{}
	if schedule, err := cron.ParseStandard("TZ=" + zone + " " + expression); err == nil {
		at, _ := time.Parse(time.RFC3339, from)
		for at = schedule.Next(at); !at.IsZero() && len(times) < 6; at = schedule.Next(at) {
			times = append(times, at.UTC().Format(time.RFC3339))
		}
	}
	text, _ := json.Marshal([]any{expression, zone, from, times})
	return string(text)
}

func main() {
	lines := []string{}
	for _, expression := range append(anywhere, refused...) {
		lines = append(lines, line(expression, "UTC", "2026-01-29T22:41:07Z"))
	}
	for _, expression := range atClockChanges {
		for _, change := range clockChanges {
			lines = append(lines, line(expression, change[0], change[1]))
		}
	}
	fmt.Printf("[\n%s\n]\n", strings.Join(lines, ",\n"))
}
