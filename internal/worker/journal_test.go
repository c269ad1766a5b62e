package worker

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestJournalNeverWaitsAndCutsLinesButNoSteps(t *testing.T) {
	const sent, earlier = 20_000, 5
	var (
		lines []record.Line
		steps int
	)
	database := make(chan struct{})
	j := newJournal(earlier, func(batch []record.Line, stepBatch []engine.Step) {
		<-database
		lines, steps = append(lines, batch...), steps+len(stepBatch)
	})
	for i := range sent {
		j.add(engine.Message{Text: fmt.Sprintf("%01000d", i), Step: &engine.Step{Address: fmt.Sprint(i)}})
	}
	close(database)
	j.close()

	testenv.Equal(t, "steps", steps, sent)
	next := 0
	for i, line := range lines {
		testenv.Equal(t, "number", int(line.Number), earlier+1+i)
		if cut := 0; line.Step == nil {
			_, err := fmt.Sscanf(line.Text, "[… %d lines cut …]", &cut)
			testenv.Must(t, err)
			next += cut
		} else {
			testenv.Equal(t, "line", line.Step.Address, fmt.Sprint(next))
			next++
		}
	}
	testenv.Equal(t, "lines kept or counted as cut", next, sent)
	testenv.Equal(t, "lines kept", len(lines) < (logHead+logTail)/1000, true)
}

func TestCutThroughASecretLeavesNoHalfOfIt(t *testing.T) {
	var text string
	j := newJournal(0, func(lines []record.Line, _ []engine.Step) { text = lines[0].Text })
	j.use(seal.NewMask("SECRETSECRET"))
	j.add(engine.Message{Text: strings.Repeat("x", lineHead-6) + "SECRETSECRET" + strings.Repeat("x", 200_000) + "end"})
	j.close()
	testenv.Contains(t, text, "bytes cut", "xend")
	testenv.Equal(t, "a half is left", strings.Contains(text, "SECRET"), false)
}

func TestLogUnderItsLimitIsKeptWholeHoweverManyItsLines(t *testing.T) {
	kept := 0
	j := newJournal(0, func(lines []record.Line, _ []engine.Step) { kept += len(lines) })
	for range 100_000 {
		j.add(engine.Message{Text: strings.Repeat("a", 39)})
	}
	j.close()
	if kept != 100_000 {
		t.Fatalf("kept %d lines", kept)
	}
}
