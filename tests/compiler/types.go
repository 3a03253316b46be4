// This prints the scores of one row in several of Go's types, and then of rows with a blank size.
package main

import (
	"database/sql"
	"encoding/json"
	"example/scorer"
	"fmt"
	"time"
)

type status string

func main() {
	seen := time.Date(2024, 1, 10, 12, 30, 0, 0, time.FixedZone("Tokyo", 9*3600))
	five := float32(5)
	for _, cells := range [][]any{
		{5, uint16(404), seen},
		{&five, status("404"), &seen},
		{json.Number("5"), []byte("404"), sql.NullTime{Time: seen, Valid: true}},
		{(*float64)(nil), 404, seen},
		{sql.NullFloat64{}, 404, seen},
	} {
		score, err := scorer.ScoreValues(cells...)
		if err != nil {
			panic(err)
		}
		fmt.Println(score)
	}
}
