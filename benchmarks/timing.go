// This prints the best nanoseconds a row for scorer.Score, on a JSON list of rows.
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
	var rows []map[string]any
	if err := json.NewDecoder(os.Stdin).Decode(&rows); err != nil {
		panic(err)
	}
	best := math.Inf(1)
	for run := 0; run < 5; run++ {
		start := time.Now()
		for _, row := range rows {
			if _, err := scorer.Score(row); err != nil {
				panic(err)
			}
		}
		best = math.Min(best, float64(time.Since(start))/float64(len(rows)))
	}
	fmt.Println(best)
}
