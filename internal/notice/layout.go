package notice

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"
)

// Text returns the notice as the body of a mail.
func (n Notice) Text() string {
	paragraphs := []string{n.Message, strings.Join(n.Details, "\n"), n.Link}
	return strings.Join(slices.DeleteFunc(paragraphs, func(text string) bool { return text == "" }), "\n\n") + "\n"
}

// clipped returns text with at most this many characters.
func clipped(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

type slackMessage struct {
	Text        string       `json:"text"` // for notifications
	Mrkdwn      bool         `json:"mrkdwn"`
	UnfurlLinks bool         `json:"unfurl_links"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji *bool  `json:"emoji,omitempty"`
}

// slackEscaper replaces the three characters with which Slack's mentions and links are written.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slackPlain returns a block whose text can neither ping nor format. The limit counts the escapes too.
func slackPlain(blockType, text string, limit int) slackBlock {
	for most := limit; utf8.RuneCountInString(slackEscaper.Replace(text)) > limit; most -= max(1, most/10) {
		text = clipped(text, most)
	}
	return slackBlock{Type: blockType, Text: slackText{Type: "plain_text", Text: slackEscaper.Replace(text), Emoji: new(false)}}
}

// Slack returns the notice as the body for an incoming webhook, in Block Kit.
func (n Notice) Slack() ([]byte, error) {
	const maxHeader, maxSection = 150, 3000
	header := slackPlain("header", n.Title, maxHeader)
	message := slackMessage{Text: header.Text.Text, Blocks: []slackBlock{header}}
	for _, text := range []string{n.Message, strings.Join(n.Details, "\n")} {
		if text != "" { // Slack refuses an empty block
			message.Blocks = append(message.Blocks, slackPlain("section", text, maxSection))
		}
	}
	link := slackText{Type: "mrkdwn", Text: "<" + slackEscaper.Replace(n.Link) + "|Open in Stackyard>"}
	message.Blocks = append(message.Blocks, slackBlock{Type: "section", Text: link})
	return json.Marshal(message)
}

type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string       `json:"contentType"`
	Content     adaptiveCard `json:"content"`
}

type adaptiveCard struct {
	Schema  string       `json:"$schema"`
	Type    string       `json:"type"`
	Version string       `json:"version"`
	Body    []cardText   `json:"body"`
	Actions []cardAction `json:"actions"`
}

// A cardText is a RichTextBlock, whose runs, unlike a TextBlock, are not read as Markdown.
type cardText struct {
	Type    string    `json:"type"`
	Inlines []cardRun `json:"inlines"`
}

type cardRun struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Weight string `json:"weight,omitempty"`
}

type cardAction struct {
	Type  string `json:"type"`
	Title string `json:"title"`
	URL   string `json:"url"`
}

// paragraph parts two opening braces, with which a card's functions for dates and times begin.
func paragraph(text string, most int, weight string) cardText {
	text = strings.ReplaceAll(clipped(text, most), "{{", "{\u200b{")
	return cardText{Type: "RichTextBlock", Inlines: []cardRun{{Type: "TextRun", Text: text, Weight: weight}}}
}

// Teams returns the notice as the body for a workflow's webhook, as an Adaptive Card. The texts' lengths keep it under 28 KB.
func (n Notice) Teams() ([]byte, error) {
	card := adaptiveCard{
		Schema:  "http://adaptivecards.io/schemas/adaptive-card.json",
		Type:    "AdaptiveCard",
		Version: "1.4",
		Body:    []cardText{paragraph(n.Title, 200, "Bolder")},
		Actions: []cardAction{{Type: "Action.OpenUrl", Title: "Open in Stackyard", URL: n.Link}},
	}
	if n.Message != "" {
		card.Body = append(card.Body, paragraph(n.Message, 1200, ""))
	}
	for _, line := range n.Details {
		card.Body = append(card.Body, paragraph(line, 2500/len(n.Details), ""))
	}
	attachment := teamsAttachment{ContentType: "application/vnd.microsoft.card.adaptive", Content: card}
	return json.Marshal(teamsMessage{Type: "message", Attachments: []teamsAttachment{attachment}})
}
