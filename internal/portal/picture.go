package portal

import (
	"fmt"

	"github.com/stackyard/stackyard/internal/stack"
)

const (
	pictureWidth = 600
	boxWidth     = 250
	boxHeight    = 44
	boxPitch     = 54
)

// A drawing has stacks on the left, what they use on the right, and a curve for each use.
type drawing struct {
	about  string // for those who cannot see it
	boxes  []box
	curves []string
	height int
}

type box struct {
	id, name, note string
	x, y           int
	shared         bool
	isHidden       bool // the person cannot open its page
}

type use struct{ user, used box }

func drawComponents(links []stack.Link) drawing {
	uses := make([]use, len(links))
	for i, link := range links {
		note := link.Item + ", " + string(link.Status)
		if link.Shared {
			note += ", shared"
		}
		uses[i].user = box{id: link.StackID, name: link.StackName, note: "stack"}
		uses[i].used = box{id: link.ComponentID, name: link.Name, note: note, shared: link.Shared}
	}
	return layOut(uses, "Stacks on the left, and their components on the right")
}

func layOut(uses []use, about string) drawing {
	d := drawing{about: about}
	columns := [2]map[string]int{{}, {}} // each box's y, by stack
	place := func(column int, b box) (middle int) {
		if _, isPlaced := columns[column][b.id]; !isPlaced {
			b.x = 1 + column*(pictureWidth-boxWidth-2)
			b.y = 1 + len(columns[column])*boxPitch
			columns[column][b.id] = b.y
			d.boxes = append(d.boxes, b)
			d.height = max(d.height, b.y+boxHeight+1)
		}
		return columns[column][b.id] + boxHeight/2
	}
	for _, u := range uses {
		from := place(0, u.user)
		to := place(1, u.used)
		d.curves = append(d.curves, fmt.Sprintf("M%d %d C%[3]d %[2]d %[3]d %[5]d %[4]d %[5]d", boxWidth+1, from, pictureWidth/2, pictureWidth-boxWidth-1, to))
	}
	return d
}

// clipped fits a text into a box, since SVG wraps none. It leaves out the middle: names and ids that belong together begin alike.
func clipped(text string, runes int) string {
	if all := []rune(text); len(all) > runes {
		head := runes / 4
		return string(all[:head]) + "…" + string(all[len(all)-(runes-head-1):])
	}
	return text
}
