package sizing

const (
	// localOverhead is what the cache package counts for a local copy, besides its
	// key and value.
	localOverhead = 400
	// decodedFactor is about how much larger a value is in memory than encoded.
	decodedFactor = 2
	// redisOverhead is about what Redis takes for a key with a TTL, besides the key
	// and the value, together with our own prefix and header.
	redisOverhead = 200

	assumedValueBytes = 1024
	mebibyte          = 1 << 20
)

func (m model) valueSize() ValueSize {
	value := ValueSize{Bytes: m.ValueBytes, Basis: "as given"}
	if value.Bytes == 0 {
		value = ValueSize{Bytes: min(m.log.MeanValueBytes(), MaxValueBytes), Basis: "the mean size of a key's answer in the log"}
	}
	if value.Bytes == 0 {
		value = ValueSize{Bytes: assumedValueBytes, Basis: "assumed, since the log has no sizes"}
	}
	value.EntryBytes = localOverhead + m.log.MeanKeyBytes() + decodedFactor*value.Bytes
	return value
}

// wholeMebibytes rounds up.
func wholeMebibytes(bytes int64) int64 { return (bytes + mebibyte - 1) / mebibyte }
