// This scores a JSON list of records, in which a float is its text in a list.
package main

import (
	"encoding/json"
	"example/scorer"
	"os"
	"strconv"
)

func main() {
	var records []map[string]any
	if err := scorer.SelfCheck(); err != nil {
		panic(err)
	}
	if err := json.NewDecoder(os.Stdin).Decode(&records); err != nil {
		panic(err)
	}
	var answers []any
	for _, record := range records {
		for name, cell := range record {
			if list, ok := cell.([]any); ok {
				record[name], _ = strconv.ParseFloat(list[0].(string), 64)
			}
		}
		score, err := scorer.Score(record)
		if alert, _ := scorer.IsAnomaly(record); err == nil {
			answers = append(answers, []any{score, alert})
		} else {
			answers = append(answers, err.Error())
		}
	}
	json.NewEncoder(os.Stdout).Encode(answers)
}
