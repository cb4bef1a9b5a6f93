-- A filter is two Redis keys:
--
--   filter    a header, then the bits. Being one key, it is kept or lost as a whole.
--   pending   a sorted set of the keys that writers are about to create, by when they will have
--
-- The header is the server's name, a letter, the number of bits, and a note.
local BUILDING = 'B' -- The note is the builder's token.
local VOID = 'V'     -- It was discarded during its build, whose token is the note.
local READY = 'R'    -- The note is the time before which no other build should begin.
local RESTING = 'W'  -- There is no filter, and no build should begin until this key expires.

local HEADER_SIZE, HASHES = 48, 8

local function header(state, bits, note)
  return server .. state .. string.format('%15s%16s', bits, note)
end

-- read returns nothing for a filter of another server, which may have missed some keys.
local function read(filter)
  local found = redis.pcall('GETRANGE', filter, 0, HEADER_SIZE - 1)
  if type(found) ~= 'string' or #found < HEADER_SIZE or string.sub(found, 1, #server) ~= server then return end
  return string.match(found, '^(.) *(%d+) *(%S*)$', #server + 1)
end

-- position is where the nth bit of a key is, given the key's two hashes.
local function position(first, second, n, bits)
  return whole(8 * HEADER_SIZE + (tonumber(first) + n * tonumber(second)) % tonumber(bits))
end

local function rest(filter, millis)
  redis.call('DEL', filter) -- Deleting first also lets the script go on in a Redis that is full.
  if millis > 0 then redis.call('SET', filter, header(RESTING, '0', ''), 'PX', whole(millis)) end
end

-- tend drops the writers that are done, and returns for how long this server has
-- heard of all. The start of that time is the negative score of the server's name.
local function tend(pending)
  local hour = 3600 * 1000
  if type(redis.pcall('ZREMRANGEBYSCORE', pending, 0, whole(now))) ~= 'number' then redis.call('DEL', pending) end
  redis.call('ZADD', pending, 'NX', whole(-now), server)
  redis.call('PEXPIRE', pending, hour)
  return now + tonumber(redis.call('ZSCORE', pending, server))
end
