// This prints the best nanoseconds a row for ScoreValues and for Score, on a JSON list of rows.
package main

import (
	"encoding/json"
	"example/scorer"
	"fmt"
	"math"
	"os"
	"time"
)

func main() {
	var lists [][]any
	if err := json.NewDecoder(os.Stdin).Decode(&lists); err != nil {
		panic(err)
	}
	maps := make([]map[string]any, len(lists))
	for row, cells := range lists {
		maps[row] = make(map[string]any, len(cells))
		for position, name := range scorer.Features {
			maps[row][name] = cells[position]
		}
	}
	printBest(len(lists), func(row int) (float64, error) { return scorer.ScoreValues(lists[row]...) })
	printBest(len(maps), func(row int) (float64, error) { return scorer.Score(maps[row]) })
}

func printBest(rows int, score func(int) (float64, error)) {
	best := math.Inf(1)
	for run := 0; run < 10; run++ {
		start := time.Now()
		for row := 0; row < rows; row++ {
			if _, err := score(row); err != nil {
				panic(err)
			}
		}
		best = math.Min(best, float64(time.Since(start))/float64(rows))
	}
	fmt.Println(best)
}
