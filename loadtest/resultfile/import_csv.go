package resultfile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/csv"
	"errors"
	"io"
	"net/http"
	"net/textproto"
	"strconv"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// The columns of Vegeta's CSV that a run needs.
const (
	csvTimestamp, csvCode, csvLatency = 0, 1, 2
	csvError, csvAttack               = 5, 7
	csvMethod, csvURL, csvHeaders     = 9, 10, 11
	csvColumns                        = 12
)

// newCSVDecoder reuses its buffers and skips bodies. Vegeta's own allocates
// several kilobytes for each result, which takes most of a large file's time.
func newCSVDecoder(file io.Reader) vegeta.Decoder {
	records := csv.NewReader(file)
	records.FieldsPerRecord, records.TrimLeadingSpace, records.ReuseRecord = csvColumns, true, true
	headerText := bufio.NewReader(nil)
	return func(result *vegeta.Result) error {
		record, err := records.Read()
		if err != nil {
			return err
		}
		timestamp, timestampErr := strconv.ParseInt(record[csvTimestamp], 10, 64)
		code, codeErr := strconv.ParseUint(record[csvCode], 10, 16)
		latency, latencyErr := strconv.ParseInt(record[csvLatency], 10, 64)
		text, textErr := base64.StdEncoding.DecodeString(record[csvHeaders])
		var header textproto.MIMEHeader
		if len(text) > 0 {
			headerText.Reset(bytes.NewReader(text))
			if header, err = textproto.NewReader(headerText).ReadMIMEHeader(); errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF // the headers are cut off: this is not the end of a whole file
			}
		}
		*result = vegeta.Result{
			Timestamp: time.Unix(0, timestamp), Code: uint16(code), Latency: time.Duration(latency), Headers: http.Header(header),
			Error: record[csvError], Attack: record[csvAttack], Method: record[csvMethod], URL: record[csvURL],
		}
		return cmp.Or(timestampErr, codeErr, latencyErr, textErr, err)
	}
}
