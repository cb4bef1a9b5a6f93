package redisserver_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
)

// The test runs itself again as the parent that is killed.
func TestAServerDiesWithAKilledParent(t *testing.T) {
	const asParent = "STAMPEDE_TEST_AS_PARENT"
	if os.Getenv(asParent) != "" {
		fmt.Println(testbed.Redis(t).Addr)
		_, _ = io.Copy(io.Discard, os.Stdin) // It waits here to be killed.
		return
	}
	testbed.Program(t, redisserver.Program)
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	parent.Env = append(os.Environ(), asParent+"=1", "TMPDIR="+t.TempDir())
	_, err := parent.StdinPipe()
	testbed.Must(t, err)
	output, err := parent.StdoutPipe()
	testbed.Must(t, err)
	testbed.Must(t, parent.Start())
	addr, err := bufio.NewReader(output).ReadString('\n')
	testbed.Must(t, err)
	conn, err := net.Dial("tcp", strings.TrimSpace(addr))
	testbed.Must(t, err)
	defer conn.Close()

	testbed.Must(t, parent.Process.Kill())
	_ = parent.Wait() // It reports the kill.
	testbed.Eventually(t, "the server is gone", func() bool {
		_, err := fmt.Fprint(conn, "PING\r\n")
		return err != nil
	})
}
