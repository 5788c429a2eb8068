// Pair times whole processes for scripts/bench-hook. It runs them in turn, so
// that a busy moment on the machine falls on all alike.
//
//	pair RUNS INPUT SUBJECT...
//
// A subject is a name, a program and its arguments, one a line. For each it
// prints the name, the median in milliseconds, that as a multiple
// of the first one's, and the peak memory in MiB.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func main() {
	const warmUp = 3
	runs, err := strconv.Atoi(os.Args[1])
	if err != nil || runs < 1 {
		log.Fatalf("%q is not a number of runs", os.Args[1])
	}
	subjects := os.Args[3:]
	times, peaks := make([][]float64, len(subjects)), make([]float64, len(subjects))
	for run := range warmUp + runs {
		for _, i := range rand.Perm(len(subjects)) { // or each would always follow the same other
			if took, peak := measure(strings.Split(subjects[i], "\n")[1:], os.Args[2]); run >= warmUp {
				times[i], peaks[i] = append(times[i], took), max(peaks[i], peak)
			}
		}
	}
	for i, subject := range subjects {
		slices.Sort(times[i])
		name, _, _ := strings.Cut(subject, "\n")
		fmt.Printf("%-16s %8.2f %8.2f %8.1f\n", name, times[i][runs/2], times[i][runs/2]/times[0][runs/2], peaks[i])
	}
}

func measure(argv []string, input string) (milliseconds, mebibytes float64) {
	stdin, err := os.Open(input)
	if err != nil {
		log.Fatal(err)
	}
	defer stdin.Close()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stderr = stdin, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		log.Fatalf("%s: %v", argv[0], err)
	}
	took := time.Since(start)
	runtime.GC() // a child's peak is never below this program's size
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	return took.Seconds() * 1000, peak / 1024
}
