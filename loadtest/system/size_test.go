//go:build unix

package system

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic/sizing"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/catalog"
)

var shoplog = buildOnce("shoplog", module+"/loadtest/traffic/shoplog")

func openSize(t *testing.T, dir string) (result sizing.Result) {
	t.Helper()
	testbed.Must(t, json.Unmarshal([]byte(readFile(t, dir, sizing.File)), &result))
	return result
}

func TestSizeSavesNothingPrivateAndKeysStayText(t *testing.T) {
	t.Parallel()
	line := `198.51.100.77 - ann [01/Mar/2026:09:00:%02d +0000] "GET /<script>alert(1)</script>?token=` + secret + ` HTTP/1.1" 200 512` + "\n"
	log := "junk from 198.51.100.77\n"
	for i := range 200 {
		log += fmt.Sprintf(line, i/4)
	}
	dir := t.TempDir()
	cmd := command(t, stampede(t), "size", "-", "--out", dir)
	cmd.Stdin = strings.NewReader(log)
	output := succeed(t, cmd)
	for _, want := range []string{"Skipped 1 line. The first is standard input, line 1", "cache.Config[Product]{", "stampede attack memory --trace -"} {
		testbed.Contains(t, output, want)
	}
	keepsSecret(t, "the output", output)
	filesKeepSecret(t, dir)
	testbed.Equal(t, "files", strings.Join(filesIn(t, dir), " "), "report.html size.json size.png")
	if saved := readFile(t, dir, "report.html") + readFile(t, dir, sizing.File); strings.Contains(saved, "198.51") || strings.Contains(saved, "<script") {
		t.Error("an address or a key's markup was saved")
	}
	testbed.Equal(t, "the hottest key", openSize(t, dir).HotKeys[0], sizing.HotKey{Key: "/<script>alert(1)</script>?token=…", Reads: 200, Line: 2})
}

func TestAReplayLandsWhereSizePredicts(t *testing.T) {
	t.Parallel()
	log := writeFile(t, "shop.log", succeed(t, command(t, shoplog(t), "-lines", "1500", "-products", "300", "-rate", "1")))
	dir := t.TempDir()
	succeed(t, command(t, stampede(t), "size", log, "--match", `^/products/(\d+)`, "--ttl", "10m", "--out", dir))
	predicted := openSize(t, dir)

	measured, _ := saved(t, "attack", "memory", "--trace", log, "--match", `^/products/(\d+)`, "--speed", "300", "--ttl", "2s", "--load-time", "0")
	arm := measured.Arms[0]
	sentAsPlanned(t, arm, predicted.Reads+predicted.Writes)
	testbed.Contains(t, measured.Command, "--speed 300")
	if memory := arm.Totals.Memory; memory == nil || memory.Entries == 0 || memory.Bytes < memory.Entries || memory.Evictions != 0 {
		t.Errorf("the memory is %+v", memory)
	}
	hitRatio := 1 - float64(*arm.Totals.OriginLoads)/float64(predicted.Reads)
	if want := predicted.ByTTL[0].HitRatio; !arm.Totals.Lagged && math.Abs(hitRatio-want) > 0.02 {
		t.Errorf("the replay hit %.3f, and size said %.3f", hitRatio, want)
	}
}

func TestAReplayContactsNoHostOfTheLog(t *testing.T) {
	t.Parallel()
	named := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the replay called a host of the log") }))
	defer named.Close()
	log := writeFile(t, "urls.txt", strings.Repeat(named.URL+"/a?token="+secret+"\n", 20))
	measured, dir := saved(t, "attack", "simple", "--trace", log, "--rate", "100", "--load-time", "0")
	sentAsPlanned(t, measured.Arms[0], 20)
	filesKeepSecret(t, dir)
}

func TestAMillionKeysExistForTheirTestAlone(t *testing.T) {
	t.Parallel()
	url := serve(t, storage.Addresses{}, 1, "--load-time", "0")[0].URL
	for _, flags := range [][]string{{"--keys", "1000000"}, {"--keys", "20000", "--bloom"}} {
		measured, _ := saved(t, append([]string{"attack", "leased", "--target", url, "--writes", "10%", "--rate", "200", "--duration", "1s"}, flags...)...)
		if totals := measured.Arms[0].Totals; totals.Codes[http.StatusNotFound]+totals.Outcomes[run.ServerError] > 0 || totals.Codes[http.StatusCreated] == 0 {
			t.Errorf("%v: the answers were %v", flags, totals.Codes)
		}
	}
	testbed.Expect(t, http.StatusNotFound, "GET", url+"/simple/"+catalog.Key(catalog.SmallID(catalog.SmallItems)), "")
}
