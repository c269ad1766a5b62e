package store

import (
	"cmp"
	"strconv"

	"github.com/stackyard/stackyard/internal/fault"
)

// A Page asks for a part of a list. The zero Page is the first hundred.
type Page struct {
	Cursor string
	Limit  int32
}

// A List is a part of a list, with the cursor of the next part if there is one.
type List[T any] struct {
	Items []T
	Next  string
}

// Size is how many items the page holds.
func (p Page) Size() int32 { return cmp.Or(p.Limit, 100) }

// Rows is how many rows to fetch: one more than Size, to learn whether the list goes on.
func (p Page) Rows() int32 { return p.Size() + 1 }

// Number reads the cursor of a list that is ordered by number.
func (p Page) Number() (int64, error) {
	n, err := strconv.ParseInt(cmp.Or(p.Cursor, "0"), 10, 64)
	if err != nil || n < 0 {
		return 0, fault.New(fault.Invalid, "The cursor %.40q is not valid for this list. Pass next_cursor unchanged.", p.Cursor)
	}
	return n, nil
}

// NewList turns the rows fetched for a page into its items.
func NewList[Row, T any](p Page, rows []Row, cursor func(Row) string, item func(Row) (T, error)) (List[T], error) {
	var list List[T]
	if size := int(p.Size()); len(rows) > size {
		rows, list.Next = rows[:size], cursor(rows[size-1])
	}
	for _, row := range rows {
		v, err := item(row)
		if err != nil {
			return List[T]{}, err
		}
		list.Items = append(list.Items, v)
	}
	return list, nil
}

// All returns the items of every page of a list.
func All[T any](list func(Page) (List[T], error)) (items []T, err error) {
	for page := (Page{Limit: 1000}); ; {
		found, err := list(page)
		items = append(items, found.Items...)
		if err != nil || found.Next == "" {
			return items, err
		}
		page.Cursor = found.Next
	}
}
