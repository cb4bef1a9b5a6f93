package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

type answer struct {
	status int
	header http.Header
	body   string
}

// call sends one request. Anything but a 2xx answer is an error.
func call(ctx context.Context, method, url, body string) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %s", method, url, response.Status, strings.TrimSpace(string(content)))
	}
	return answer{response.StatusCode, response.Header, string(content)}, err
}
