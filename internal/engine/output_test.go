package engine

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/testenv"
)

const stream = `{"@level":"info","@message":"a.b: Creating...","type":"apply_start","hook":{"resource":{"addr":"a.b"},"action":"create"}}
panic: not JSON

{"@level":"info","@message":"done","type":"apply_complete","hook":{"resource":{"addr":"a.b"},"action":"create","id_value":"7"}}` + "\r\n" +
	`{"@level":"error","@message":"Error: Bad","type":"diagnostic","diagnostic":{"severity":"error","summary":"Bad","detail":"Why.",` +
	`"address":"a.c","range":{"filename":"main.tf","start":{"line":3}},"snippet":{"code":"password = hunter2"}}}`

func TestMessagesDoNotDependOnHowTheStreamIsSplit(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		var got []Message
		out := newOutput(func(m Message) { got = append(got, m) })
		for rest := stream; rest != ""; {
			n, err := out.stdout.Write([]byte(rest[:rapid.IntRange(1, len(rest)).Draw(t, "size")]))
			testenv.Must(t, err)
			rest = rest[n:]
		}
		out.close()
		testenv.Equal(t, "messages", got, []Message{
			{Level: "info", Text: "a.b: Creating...", Step: &Step{Address: "a.b", Action: "create", Stage: Begun}},
			{Level: "warn", Text: "panic: not JSON"},
			{Level: "info", Text: "done", Step: &Step{Address: "a.b", Action: "create", Stage: Finished, ID: "7"}},
			{Level: "error", Text: "Error: Bad (a.c, main.tf:3): Why."},
		})
		testenv.Equal(t, "problems", out.problems, []string{"Bad (a.c, main.tf:3): Why."})
	})
}

func TestEndlessLineIsCutAndTheNextIsWhole(t *testing.T) {
	var got []string
	out := newOutput(func(m Message) { got = append(got, m.Text) })
	_, err := out.stdout.Write([]byte(strings.Repeat("x", maxLine+99) + "\nnext\n"))
	testenv.Must(t, err)
	testenv.Equal(t, "ends of the lines", []string{got[0][maxLine-1:], got[1]}, []string{"x [… 100 bytes cut]", "next"})
}

func FuzzOutput(f *testing.F) {
	f.Add([]byte(`{"@level":"info","@message":"a","type":"apply_start","hook":{"resource":{"addr":"a.b"}}}`+"\r\n"+
		`{"@level":"error","diagnostic":{"severity":"error","summary":"Output refers to sensitive values","range":{"filename":"a","start":{"line":1}}}}`), 7)
	f.Fuzz(func(t *testing.T, stream []byte, size int) {
		read := func(size int) (messages []Message) {
			out := newOutput(func(m Message) { messages = append(messages, m) })
			for chunk := range slices.Chunk(stream, max(1, size)) {
				_, _ = out.stdout.Write(chunk) // it never fails
			}
			out.close()
			return messages
		}
		testenv.Equal(t, "messages, however the stream is cut", read(size), read(len(stream)))
	})
}

func TestActionsAndLaterShapesAreReadAsMessages(t *testing.T) {
	var got []Message
	out := newOutput(func(m Message) { got = append(got, m) })
	_, err := out.stdout.Write([]byte(
		`{"@level":"info","@message":"Action started","type":"action_start","hook":{"action":{"addr":"module.c.action.a.b"}}}` + "\n" +
			`{"@level":"info","@message":"News","type":"later","hook":[1]}` + "\n" +
			`{"@level":"warn","@message":"Warning: Old","diagnostic":{"severity":"warning","summary":"Old","detail":"Why."}}` + "\n"))
	testenv.Must(t, err)
	testenv.Equal(t, "messages", got, []Message{
		{Level: "info", Text: "Action started", Step: &Step{Address: "module.c.action.a.b", Action: "invoke", Stage: Begun}},
		{Level: "info", Text: "News"},
		{Level: "warn", Text: "Warning: Old: Why.", Warning: "Old: Why."},
	})
}

func TestDumpedStateIsKeptWholeAndNeverLogged(t *testing.T) {
	state := `{"secret":"` + strings.Repeat("s", 2*maxLine) + `"}`
	out := newOutput(func(m Message) { t.Errorf("logged %.80s", m.Text) })
	for part := range slices.Chunk([]byte(string(stateDump)+`,"state":`+state+`,"type":"log"}`+"\n"), 32<<10) {
		_, _ = out.stdout.Write(part)
	}
	if string(out.state) != state {
		t.Fatalf("kept %d bytes of %d", len(out.state), len(state))
	}
}
