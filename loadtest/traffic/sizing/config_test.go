package sizing

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
)

func TestTheConfigCompilesAndIsAccepted(t *testing.T) {
	program := `package main

import (
	"context"
	"time"

	"github.com/stampede/stampede/storage/cache"
)

type Product struct{ Name string }

func loadProduct(context.Context, string) (Product, error) { return Product{}, nil }

func main() {
	client, _ := cache.Connect("redis://" + REDIS)
`
	for _, advice := range []*Advice{
		size(t, asCSV(shop(2000, 500, 50)), Options{LoadTime: 4 * time.Second, Capacity: 40}).Advice,
		size(t, asCSV(shop(2000, 5, 50)), Options{TTLs: []time.Duration{1500 * time.Microsecond}}).Advice,
		size(t, strings.Repeat("a\nb\n", 100), Options{}).Advice,
	} {
		program += "{\n" + advice.Config + "\nif err != nil { panic(err) }\nproducts.Close(context.Background())\n}\n"
	}
	path := filepath.Join(t.TempDir(), "main.go")
	program = strings.Replace(program, "REDIS", strconv.Quote(miniredis.RunT(t).Addr()), 1) + "}\n"
	if err := os.WriteFile(path, []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), "go", "run", path).CombinedOutput(); err != nil {
		t.Errorf("%v: %s\n%s", err, out, program)
	}
}
