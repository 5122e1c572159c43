// Exercise leaves and re-enters functions in every way that Go's runtime can, and prints what comes of it.
package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
)

func main() {
	for _, exercise := range []func() any{switches, grows, collects, panics, jumps, aliases, libraries} {
		fmt.Println(exercise())
	}
}

// switches is resumed inside nested loops.
func switches() any {
	numbers, sums := make(chan int), make([]int, 3)
	var group sync.WaitGroup
	group.Go(func() {
		defer close(numbers)
		for i := range 20 {
			for j := i; j > 0; j-- {
				if numbers <- i * j; j%3 == 0 {
					runtime.Gosched()
					continue
				}
				numbers <- -j
			}
		}
	})
	count := 0
	for n := range numbers {
		sums[count%3], count = sums[count%3]*31+n, count+1
	}
	group.Wait()
	return sums
}

// grows moves its stack while pointers lead into it.
func grows() any {
	var descend func(depth int, above *[8]int) int
	descend = func(depth int, above *[8]int) (sum int) {
		here := *above
		for i := range here {
			if here[i] += depth ^ i; i == 3 && depth > 0 {
				sum += descend(depth-1, &here)
			}
			above[i] ^= here[i]
		}
		return sum + here[depth%8]
	}
	return descend(5000, new([8]int))
}

func collects() any {
	type node struct {
		next *node
		text string
	}
	kept := map[int]*node{}
	for i := range 200_000 {
		if kept[i%97] = (&node{kept[i%89], strings.Repeat("x", i%200)}); i%1000 == 0 {
			clear(kept)
		}
	}
	total := 0
	for _, n := range kept {
		for ; n != nil; n = n.next {
			total += len(n.text)
		}
	}
	return total
}

func panics() any {
	var nothing *struct{ a, b int }
	short, zero := []int{1}, len(strings.TrimSpace(" "))
	var seen []string
	for _, fault := range []func(){
		func() { nothing.b++ },
		func() { short[zero+1]++ },
		func() { short = short[:zero+9] },
		func() { short[0] /= zero },
		func() { _ = any(zero).(string) },
		func() { panic("on purpose") },
	} {
		func() {
			defer func() {
				runtime.Gosched()
				_, _, line, _ := runtime.Caller(3)
				seen = append(seen, fmt.Sprint(recover(), line))
			}()
			fault()
		}()
	}
	return seen
}

// jumps has a loop with two ways in.
func jumps() any {
	n, steps := len(strings.Repeat("x", 27)), 0
	if n%2 == 1 {
		goto odd
	}
even:
	if n, steps = n/2, steps+1; n%2 == 0 {
		goto even
	}
odd:
	if n == 1 {
		return steps
	}
	n, steps = 3*n+1, steps+1
	goto even
}

type pair struct{ a, b int }

//go:noinline
func redirect(p *pair, through **pair, to *pair) int {
	if through == nil {
		through = &p
	}
	first := p.a
	*through = to
	return 10*first + p.b
}

// aliases changes an argument through a pointer between two uses.
func aliases() any {
	return []int{redirect(&pair{1, 2}, nil, &pair{3, 4}), redirect(&pair{1, 2}, new(*pair), &pair{3, 4})}
}

func libraries() any {
	random, counts := rand.New(rand.NewPCG(1, 2)), map[string]float64{}
	for range 2000 {
		counts[fmt.Sprintf("%x", random.Int32N(40))] += random.NormFloat64()
	}
	text, _ := json.Marshal(counts)
	return []any{
		slices.Sorted(maps.Keys(counts)), regexp.MustCompile(`"1\w":-?(\d+)`).FindAllString(string(text), -1),
		new(big.Int).Exp(big.NewInt(7), big.NewInt(200), nil),
	}
}
