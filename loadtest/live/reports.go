package live

import (
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"time"
)

const (
	reportFile    = "report.html"
	listedReports = 20
	// A report has its style inline, and no script.
	reportPolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; " + noEmbedding
)

// reportParts are the kinds of file that Stampede writes into a report's folder.
var reportParts = []string{".html", ".png", ".csv", ".json", ".md", ".bin"}

type reportLink struct {
	Name  string `json:"name"`
	URL   string `json:"url"`
	saved time.Time
}

func linkTo(name string) reportLink {
	return reportLink{Name: name, URL: "/live/reports/" + url.PathEscape(name) + "/" + reportFile}
}

func (p *Page) listReports(w http.ResponseWriter, _ *http.Request) error {
	links, err := newestReports(p.config.Results)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // the first save makes the folder
		return err
	}
	return answer(w, http.StatusOK, append([]reportLink{}, links...))
}

func newestReports(results string) (links []reportLink, err error) {
	root, err := os.OpenRoot(results)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if info, err := root.Stat(path.Join(entry.Name(), reportFile)); err == nil {
			link := linkTo(entry.Name())
			link.saved = info.ModTime()
			links = append(links, link)
		}
	}
	slices.SortFunc(links, func(a, b reportLink) int { return b.saved.Compare(a.saved) })
	return links[:min(len(links), listedReports)], err
}

func (p *Page) serveReport(w http.ResponseWriter, r *http.Request) error {
	missing := refuse(http.StatusNotFound, "no such report")
	file, err := openReportPart(p.config.Results, r.PathValue("name"), r.PathValue("file"))
	if err != nil {
		return missing
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return missing
	}
	w.Header().Set("Content-Security-Policy", reportPolicy)
	http.ServeContent(w, r, info.Name(), info.ModTime(), file)
	return nil
}

// openReportPart opens nothing outside a folder that holds a report, whatever
// the names are and wherever links lead.
func openReportPart(results, name, part string) (*os.File, error) {
	if !slices.Contains(reportParts, path.Ext(part)) {
		return nil, fs.ErrNotExist
	}
	root, err := os.OpenRoot(results)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	folder, err := root.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if _, err := folder.Stat(reportFile); err != nil {
		return nil, err
	}
	return folder.Open(part)
}
