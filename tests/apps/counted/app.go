// Reads keys. The marks say what a run with enough keys must, and must not, have covered.
package main

import (
	"fmt"
	"os"
)

func unused() {
	fmt.Println("unused") // never
}

func main() {
	fmt.Println("a: add  q: quit") // runs
	keys := make([]byte, 4096)
	for {
		count, err := os.Stdin.Read(keys)
		if err != nil || string(keys[:count]) == "q" {
			return
		}
		if string(keys[:count]) == "a" {
			fmt.Println("added") // runs
		}
		if len(os.Args) > 9 {
			unused() // never
		}
	}
}
