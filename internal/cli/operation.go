package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) stackDo() *cobra.Command {
	var flags runFlags
	command := s.command("do STACK OPERATION", "Run one of the operations that a stack's item offers", 2, func(ctx context.Context, args []string) error {
		return s.startRun(ctx, args[0], flags, func(*api.Stack) (api.NewRun, error) {
			return api.NewRun{Action: api.ActionUpdate, Operation: args[1]}, nil
		})
	})
	flags.register(command, "")
	return command
}

func (s *session) stackOperations() *cobra.Command {
	return s.command("operations STACK", "List a stack's operations, with their schedules", 1, func(ctx context.Context, args []string) error {
		return list(s, "The stack's version has no operations.", "NAME LABEL DOES SCHEDULE", func(*string) ([]api.Operation, string, error) {
			found, err := s.ListOperationsWithResponse(ctx, args[0])
			if err != nil {
				return nil, "", err
			}
			return found.JSON200.Items, "", nil
		}, func(o api.Operation) []string {
			return []string{o.Name, o.Label, effectOf(o), describeSchedule(o.Schedule)}
		})
	})
}

func effectOf(o api.Operation) string {
	var effects []string
	add := func(verb string, names ...string) {
		if list := strings.Join(names, ", "); list != "" {
			effects = append(effects, verb+" "+list)
		}
	}
	add("asks for", o.Inputs...)
	add("sets", o.Sets...)
	add("replaces", o.Replace...)
	add("invokes", o.Invoke)
	return strings.Join(effects, "; ")
}

func describeSchedule(schedule *api.Schedule) string {
	if schedule == nil {
		return "-"
	}
	text := schedule.Cron + " in " + schedule.TimeZone + "; next at " + when(schedule.NextAt) + "."
	if schedule.HeldBecause != "" {
		return text + " It is late: " + schedule.HeldBecause
	}
	if schedule.MissedBecause != "" {
		return text + " It did not run at " + ever(schedule.LastAt) + ": " + schedule.MissedBecause
	}
	return text
}

func (s *session) stackSchedule() *cobra.Command {
	var request api.NewSchedule
	command := s.command("schedule STACK OPERATION --cron CRON --time-zone ZONE", "Run an operation on a schedule", 2, func(ctx context.Context, args []string) error {
		saved, err := s.SetScheduleWithResponse(ctx, args[0], args[1], nil, request)
		if err != nil {
			return err
		}
		operations := saved.JSON200.Items
		return s.result(saved.JSON200, func() {
			if i := slices.IndexFunc(operations, func(o api.Operation) bool { return o.Name == args[1] }); i >= 0 {
				s.say(unstyled, "Scheduled %s: %s", args[1], describeSchedule(operations[i].Schedule))
			}
		})
	})
	command.Flags().StringVar(&request.Cron, "cron", "", "minute, hour, day of the month, month and weekday, as in '0 19 * * MON-FRI'")
	command.Flags().StringVar(&request.TimeZone, "time-zone", "", "such as Europe/Berlin or UTC")
	_ = command.MarkFlagRequired("cron") // both were just defined
	_ = command.MarkFlagRequired("time-zone")
	return command
}

func (s *session) stackUnschedule() *cobra.Command {
	return s.command("unschedule STACK OPERATION", "End an operation's schedule", 2, func(ctx context.Context, args []string) error {
		deleted, err := s.DeleteScheduleWithResponse(ctx, args[0], args[1], nil)
		if err != nil {
			return err
		}
		return s.result(deleted.JSON200, func() { s.say(unstyled, "%s has no schedule any more.", args[1]) })
	})
}
