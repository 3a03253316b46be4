// This scores two hosts with the package that `fifc export --target go` wrote.
package main

import (
	"example/scorer"
	"fmt"
	"log"
)

func main() {
	for _, bytesOut := range []int{10_000, 9_000_000} {
		host := map[string]any{"requests": 80, "bytes_out": bytesOut, "post_rate": 0.1, "protocol": "https"}
		score, err := scorer.Score(host)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("score %.3f, alert %t\n", score, score > scorer.Threshold)
	}
}
