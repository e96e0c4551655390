// Waits for a line, then fails in the way that its argument names.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime/debug"
)

func deep(depth int) int { return deep(depth+1) + 1 } // overflow

func main() {
	fmt.Println("ready")
	fmt.Scanln()
	switch os.Args[1] {
	case "panic":
		panic("planted") // panic
	case "nil":
		var missing *int
		fmt.Println(*missing) // nil
	case "deadlock":
		<-make(chan int) // deadlock
	case "goroutine":
		go func() { panic("planted") }() // goroutine
		fmt.Scanln()
	case "again":
		defer func() { panic(recover()) }()
		panic("planted") // again
	case "overflow":
		debug.SetMaxStack(1 << 20)
		deep(0)
	case "handled":
		log.Fatal("fatal error: cannot open notes.txt")
	}
}
