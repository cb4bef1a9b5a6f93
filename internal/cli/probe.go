package cli

import (
	"errors"
	"net/http"
	"time"
)

type probeCmd struct {
	URL string `arg:""`
}

func (c *probeCmd) Run() error {
	response, err := (&http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{}}).Get(c.URL)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}
