// Command shoplog prints the access log of a made-up shop, in nginx's combined
// format. The same flags give the same log. It is the example in docs/sizing.md,
// and the input of the test of speed.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"time"
)

const browser = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"

func main() {
	lines := flag.Int("lines", 100_000, "lines to print")
	products := flag.Uint64("products", 20_000, "products in the shop")
	rate := flag.Float64("rate", 10, "requests a second, outside the sale")
	flag.Parse()
	if *products == 0 || !(*rate > 0) {
		log.Fatal("-products and -rate must be above 0")
	}
	if err := write(os.Stdout, *lines, *products, *rate); err != nil {
		log.Fatal(err)
	}
}

func write(to io.Writer, lines int, products uint64, rate float64) error {
	random := rand.New(rand.NewPCG(1, 2))
	popularity := rand.NewZipf(random, 1.2, 4, products-1)
	out := bufio.NewWriterSize(to, 1<<20)
	now := time.Date(2026, time.March, 1, 9, 0, 0, 0, time.UTC)
	for line := range lines {
		product, pace := popularity.Uint64()+1, rate
		// A short sale triples the traffic, and half of that is for one product.
		if math.Abs(float64(line)/float64(lines)-0.6) < 0.02 {
			if pace *= 3; random.IntN(2) == 0 {
				product = 42
			}
		}
		now = now.Add(time.Duration(random.ExpFloat64() / pace * float64(time.Second)))

		method, target, size := "GET", fmt.Sprint("/products/", product), 2000+product*7919%4000
		switch kind := random.IntN(1000); {
		case kind < 5:
			method = "PUT"
		case kind < 100:
			target, size = "/static/shop.css", 18_000
		}
		// Servers log a request when it ends, so a slow one appears out of order.
		began := now.Add(-time.Duration(random.ExpFloat64() * float64(100*time.Millisecond)))
		fmt.Fprintf(out, "203.0.113.%d - - [%s] \"%s %s HTTP/1.1\" 200 %d \"-\" %q\n",
			1+random.IntN(254), began.Format("02/Jan/2006:15:04:05 -0700"), method, target, size, browser)
	}
	return out.Flush()
}
