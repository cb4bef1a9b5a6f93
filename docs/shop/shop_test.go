package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// TestMain lets this test binary stand in for the shop's, which spares a second build.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_THE_SHOP") != "" {
		main()
		return
	}
	m.Run()
}

// startReplica runs the shop as a process, and returns its URL and a way to end it.
func startReplica(t *testing.T, postgres, redis string) (url string, stop func() error) {
	process := exec.CommandContext(t.Context(), os.Args[0])
	process.Env = append(os.Environ(), "RUN_THE_SHOP=1", "LISTEN=127.0.0.1:0", "DATABASE_URL="+postgres, "REDIS_URL="+redis+"?read_timeout=30s")
	process.Stderr = os.Stderr
	output, err := process.StdoutPipe()
	testbed.Must(t, err)
	testbed.Must(t, process.Start())
	url, err = bufio.NewReader(output).ReadString('\n')
	testbed.Must(t, err)
	return strings.TrimSpace(url), func() error {
		testbed.Must(t, process.Process.Signal(syscall.SIGTERM))
		return process.Wait()
	}
}

func TestTwoReplicasOnRealServers(t *testing.T) {
	postgres, redis := testbed.Postgres(t), "redis://"+testbed.Redis(t).Addr
	a, stopA := startReplica(t, postgres, redis)
	b, stopB := startReplica(t, postgres, redis)
	listing := func(url string) (page []Product) {
		t.Helper()
		testbed.Must(t, json.Unmarshal([]byte(testbed.Expect(t, http.StatusOK, http.MethodGet, url+"/categories/tea", "").Body), &page))
		return page
	}
	importTea := func(url string, count int, firstPrice int64) {
		products := make([]Product, count)
		for i := range products {
			products[i] = Product{SKU: fmt.Sprint("sku-", i), Category: "tea", PriceCents: firstPrice + int64(i)}
		}
		body, err := json.Marshal(products)
		testbed.Must(t, err)
		testbed.Expect(t, http.StatusOK, http.MethodPost, url+"/products", string(body))
	}
	productQueries := func(url string) float64 {
		return testbed.Metrics(t, url)[`stampede_cache_loads_total{cache="products",strategy="coherent"}`]
	}

	importTea(a+"/acme", 3000, 100)
	importTea(a+"/globex", 1, 900)
	testbed.Equal(t, "products on a page", len(listing(b+"/acme")), pageSize)
	testbed.Equal(t, "queries for a cold page", productQueries(b), 1)
	listing(a + "/acme")
	testbed.Equal(t, "queries for that page on the other replica", productQueries(a), 0)
	testbed.Equal(t, "the same SKU of another tenant", listing(b + "/globex")[0].PriceCents, 900)

	testbed.Expect(t, http.StatusOK, http.MethodPost, a+"/acme/prices", `{"sku-2999": 1, "sku-0": 2}`)
	page := listing(b + "/acme")
	testbed.Equal(t, "the page after a transaction", fmt.Sprint(page[:2]), "[{acme sku-2999 tea 1} {acme sku-0 tea 2}]")
	testbed.Expect(t, http.StatusServiceUnavailable, http.MethodPost, a+"/acme/prices", `{"sku-2999": 5, "sku-0": -1}`)
	testbed.Equal(t, "the price after a rollback", listing(b + "/acme")[0].PriceCents, 1)

	importTea(a+"/acme", 3000, 500)
	testbed.Equal(t, "the price after an import", listing(b + "/acme")[0].PriceCents, 500)

	testbed.Expect(t, http.StatusOK, http.MethodDelete, a+"/acme", "")
	testbed.Equal(t, "products of a dropped tenant", len(listing(b+"/acme")), 0)
	before := productQueries(b)
	testbed.Equal(t, "products of another tenant", len(listing(b+"/globex")), 1)
	testbed.Equal(t, "queries for them", productQueries(b), before)

	testbed.Must(t, stopA())
	testbed.Must(t, stopB())
}

// oneProduct is a Database with one product, and no server.
type oneProduct struct {
	Database
	product Product
}

func (*oneProduct) Migrate(context.Context) error { return nil }

func (*oneProduct) Cheapest(context.Context, string) ([]string, error) {
	return []string{"acme/green"}, nil
}

func (db *oneProduct) Products(context.Context, []string) (map[string]Product, error) {
	return map[string]Product{"acme/green": db.product}, nil
}

func (db *oneProduct) SetPrices(_ context.Context, centsByKey map[string]int64) error {
	db.product.PriceCents = centsByKey["acme/green"]
	return nil
}

func TestWithoutServers(t *testing.T) {
	client, err := cache.Connect(miniredis.RunT(t).Addr())
	testbed.Must(t, err)
	defer client.Close()
	shop, err := Open(t.Context(), &oneProduct{product: Product{"acme", "green", "tea", 100}}, client)
	testbed.Must(t, err)
	defer shop.Close(t.Context())

	testbed.Must(t, shop.Reprice(t.Context(), map[string]int64{"acme/green": 120}))
	page, err := shop.Listing(t.Context(), "acme", "tea")
	testbed.Must(t, err)
	testbed.Equal(t, "the price", page[0].PriceCents, 120)
}

func TestEveryRecipeIsTakenFromTheShop(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile(name)
		testbed.Must(t, err)
		return string(text)
	}
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	files, err := filepath.Glob("*.go")
	testbed.Must(t, err)
	var source string
	for _, name := range files {
		source += words(read(name))
	}
	recipes := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindAllStringSubmatch(read("../recipes.md"), -1)
	if len(recipes) < 7 {
		t.Fatalf("found only %d recipes", len(recipes))
	}
	for _, recipe := range recipes {
		if !strings.Contains(source, words(recipe[1])) {
			t.Errorf("the shop does not have this recipe:\n%s", recipe[1])
		}
	}
}
