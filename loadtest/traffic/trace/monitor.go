package trace

import (
	"bytes"
	"errors"
	"strings"
)

// MonitorFormat is how Log.Formats names the output of redis-cli MONITOR.
const MonitorFormat = "Redis's MONITOR"

// command says what a Redis command does, and to which of its arguments.
type command struct {
	write bool
	// step is 0 if only the first argument is a key, 1 if all are, and 2 if every second one is.
	step int
}

var commands = func() map[string]command {
	byName := map[string]command{}
	for kind, names := range map[command]string{
		{}: "get getex getrange strlen getbit hget hmget hgetall hkeys hvals hlen hexists lrange lindex llen " +
			"smembers sismember smismember scard srandmember zrange zrevrange zrangebyscore zrevrangebyscore " +
			"zscore zmscore zrank zrevrank zcard zcount json.get",
		{step: 1}: "mget",
		{write: true}: "set setex psetex setnx getset getdel append setrange setbit incr incrby incrbyfloat decr decrby " +
			"hset hsetnx hmset hdel hincrby hincrbyfloat lpush rpush lpop rpop lset lrem ltrim linsert " +
			"sadd srem spop zadd zrem zincrby zpopmin zpopmax zremrangebyscore zremrangebyrank json.set json.del",
		{write: true, step: 1}: "del unlink",
		{write: true, step: 2}: "mset msetnx",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name], byName[strings.ToUpper(name)] = kind, kind
		}
	}
	return byName
}()

var errNotACommand = errors.New(`it is not a time, a [client] and a "command"`)

// monitorLog reads the output of redis-cli MONITOR. Commands that neither read
// nor change a value, such as PING and EXPIRE, are passed over. What a script
// does appears on lines of its own.
//
//	1772355600.107412 [0 203.0.113.9:60866] "GET" "product:7"
func monitorLog() *format {
	return &format{name: MonitorFormat, timed: true, parse: func(line []byte, add func(entry)) error {
		if string(line) == "OK" { // Redis's answer to MONITOR itself
			return nil
		}
		stamp, rest, _ := bytes.Cut(line, []byte(" ["))
		_, rest, _ = bytes.Cut(rest, []byte(`] "`))
		at, timed := parseUnix(bytes.TrimPrefix(stamp, []byte("+")))
		name, rest, closed := cutQuoted(rest)
		if !timed || !closed {
			return errNotACommand
		}
		kind, known := commands[string(name)]
		if !known {
			kind, known = commands[strings.ToLower(string(name))]
		}
		for i := 0; known && (i == 0 || kind.step > 0 && len(rest) > 0); i++ {
			var argument []byte
			if argument, rest, closed = cutQuoted(bytes.TrimPrefix(rest, []byte(` "`))); !closed {
				return errCutOff
			}
			if i%max(kind.step, 1) == 0 {
				add(entry{target: argument, at: at, write: kind.write})
			}
		}
		return nil
	}}
}
