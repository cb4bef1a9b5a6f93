package storage

// Embedded stands for a backend that runs inside Stampede itself.
const Embedded = "embedded"

// Environment says which backends a result was measured on.
type Environment struct {
	// Redis and Database are Embedded or the server's version.
	Redis    string `json:"redis"`
	Database string `json:"database"`
}

// Real reports whether both backends are real servers.
func (e Environment) Real() bool {
	return e.Redis != Embedded && e.Database != Embedded
}

func (e Environment) String() string {
	return "Redis: " + e.Redis + ", database: " + e.Database
}
