package notice

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stackyard/stackyard/internal/testenv"
)

var hostile = Notice{
	Title:   "<!channel> " + strings.Repeat("&", 200),
	Message: "<@U024BE7LH> *bold* [click](https://evil.example) {{DATE(2020-01-01T00:00:00Z)}} <at>all</at>",
	Details: []string{strings.Repeat("é<", 5000), "second"},
	Link:    "https://stackyard.example/runs/run_1",
}

// Slack's limits are 150 characters for a header and 3000 for a section. Only mrkdwn text formats, and only <…> pings.
func TestSlackGetsUsersTextAsPlainTextWithinItsLimits(t *testing.T) {
	body, err := hostile.Slack()
	testenv.Must(t, err)
	var message slackMessage
	testenv.Must(t, json.Unmarshal(body, &message))
	last := len(message.Blocks) - 1
	testenv.Equal(t, "the link", message.Blocks[last].Text, slackText{Type: "mrkdwn", Text: "<" + hostile.Link + "|Open in Stackyard>"})
	testenv.Equal(t, "the fallback formats or pings", message.Mrkdwn || strings.Contains(message.Text, "<"), false)
	for _, block := range message.Blocks[:last] {
		limit := map[string]int{"header": 150, "section": 3000}[block.Type]
		testenv.Equal(t, "type", block.Text.Type, "plain_text")
		testenv.Equal(t, "it fits", utf8.RuneCountInString(block.Text.Text) <= limit, true)
		testenv.Equal(t, "it can ping", strings.Contains(block.Text.Text, "<"), false)
	}
}

// Teams takes 28 KB. A TextBlock reads Markdown, and any text reads {{DATE()}}.
func TestTeamsGetsUsersTextAsRunsWithinItsLimit(t *testing.T) {
	body, err := hostile.Teams()
	testenv.Must(t, err)
	testenv.Equal(t, "it fits", len(body) < 28_000, true)
	testenv.Contains(t, string(body), `"type":"message"`, `"contentType":"application/vnd.microsoft.card.adaptive"`, `"type":"TextRun"`, hostile.Link)
	for _, active := range []string{`"TextBlock"`, "{{", "msteams"} {
		testenv.Equal(t, "it has "+active, strings.Contains(string(body), active), false)
	}
}
