-- A queue is these Redis keys, all in one cluster slot and none with a TTL:
--
--   values    a hash from each key to the bytes of its latest write
--   states    a hash from each key to the JSON described below
--   due       a sorted set of the keys, by when a flusher should next look at them
--   unsaved   a sorted set of the keys, by the first stamp that the origin may lack
--   builds    a hash from each build to the time until which it counts as running
--   meta      a hash of clocks and counters, which outlives the writes
--   legacy    the hash in which key format v1 queued writes, and legacyLock, its flusher's lock
--
-- A state has:
--
--   stamp     orders the writes to the key
--   build     the build that accepted the write
--   claims    each claim that has not reported yet: the stamp that it took, and until when that should land
--   holder    the claim that is saving the key now, and `began`, when it was made
--   savedAt   when the last successful save of this write began
--   unsure    until when a failed save of this write may still land
--   risk      until when an older write may still land, which calls for saving this one again
--   aside     set if the write cannot be saved, so that reads pass it by
--   dropped   set if the write was handed back to the program

local STAMP_SIZE = 16
-- New writes are due this much earlier, so that they come before all that have failed.
local HEAD_START = 1e13
-- How long a key's last write is kept for a flusher that may only be paused.
local LONGEST_PAUSE = 24 * 3600 * 1000

local values, states, due, unsaved, builds, meta, legacy, legacyLock
-- `clock` is in milliseconds. Unlike `now` it never steps back.
local clock

-- hget treats a key of the wrong type as empty.
local function hget(hash, name)
  local found = redis.pcall('HGET', hash, name)
  return type(found) == 'string' and found
end

local function number(name) return tonumber(hget(meta, name) or '0') end

local function load(key)
  local state = hget(states, key)
  return state and cjson.decode(state)
end

-- handler wraps a function that takes the arguments after the queue's keys.
local function handler(handle)
  return function(...)
    values, states, due, unsaved, builds, meta, legacy, legacyLock = ...
    clock = math.max(now + number('offset'), number('clock'))
    return handle(select(9, ...))
  end
end

-- beginWriting records the clock, and removes whatever is no part of a queue.
local function beginWriting()
  for name, count in pairs({[values] = 'HLEN', [states] = 'HLEN', [builds] = 'HLEN', [meta] = 'HLEN', [due] = 'ZCARD', [unsaved] = 'ZCARD'}) do
    if type(redis.pcall(count, name)) ~= 'number' then redis.call('DEL', name) end
  end
  redis.call('HSET', meta, 'clock', whole(clock), 'offset', whole(clock - now))
end

-- A Redis that is full needs its queue flushed most of all. It lets a script go
-- on writing once that has begun with a delete.
local function evenIfFull() redis.pcall('HDEL', meta, '') end

local function riskOf(state)
  local risk = state.risk or 0
  for _, claim in pairs(state.claims) do
    if claim.stamp ~= state.stamp then risk = math.max(risk, claim.lands) end
  end
  return risk
end

-- A write is finished once it was saved after every older one had landed.
local function isFinished(state)
  return state.dropped or (state.savedAt ~= nil and state.savedAt >= riskOf(state))
end

-- current returns the stamp and build of the write that readers must see, if
-- any. For a write of key format v1 it also returns the bytes.
local function current(key)
  local state, old = load(key), hget(legacy, key)
  local oldStamp = old and string.sub(old, 1, STAMP_SIZE)
  if oldStamp and tonumber(oldStamp) and not (state and tonumber(state.stamp) >= tonumber(oldStamp)) then
    return oldStamp, '', string.sub(old, STAMP_SIZE + 1)
  end
  if state and not state.aside and not isFinished(state) then return state.stamp, state.build end
end

-- versionOf changes whenever the key may have. With no queued write that is
-- whenever any write leaves the queue, since it may have been this key's.
local function versionOf(stamp) return stamp or 'left ' .. whole(number('left')) end

-- schedule stores a state, and works out when the key is next due. It removes
-- a finished write once no save of that key can be under way.
local function schedule(key, state)
  local finished = isFinished(state)
  if finished or state.aside then
    if redis.call('ZREM', unsaved, key) == 1 then redis.call('HINCRBY', meta, 'left', 1) end
  else
    redis.call('ZADD', unsaved, 'NX', state.stamp, key)
  end
  if finished then
    local keepUntil = state.unsure or 0
    for token, claim in pairs(state.claims) do
      if claim.lands + LONGEST_PAUSE <= clock then
        state.claims[token] = nil
      else
        keepUntil = math.max(keepUntil, claim.lands + LONGEST_PAUSE)
      end
    end
    if state.dropped then keepUntil = math.max(keepUntil, riskOf(state)) end
    if keepUntil <= clock then
      redis.call('HDEL', values, key)
      redis.call('HDEL', states, key)
      redis.call('ZREM', due, key)
      if redis.call('EXISTS', states) == 0 then redis.call('DEL', builds) end
      return
    end
    redis.call('ZADD', due, whole(keepUntil), key)
  elseif not state.holder then
    local at = state.savedAt and riskOf(state) or state.retryAt or clock - HEAD_START
    redis.call('ZADD', due, whole(at), key)
  end
  redis.call('HSET', states, key, cjson.encode(state))
end

-- replace makes a write the key's latest.
local function replace(key, stamp, build, data)
  local old = load(key) or {claims = {}}
  local state = {
    stamp = stamp, build = build, claims = old.claims, holder = old.holder, began = old.began,
    risk = math.max(old.risk or 0, old.unsure or 0),
  }
  redis.call('HSET', values, key, data)
  redis.call('HSET', meta, 'stamp', whole(math.max(number('stamp'), tonumber(stamp))))
  local wasDue = tonumber(redis.call('ZSCORE', due, key) or '0')
  schedule(key, state)
  -- A key that is written all the time keeps its place in the line.
  if wasDue < 0 then redis.call('ZADD', due, whole(wasDue), key) end
end

-- adopt moves a write of key format v1 into the queue. Its build is empty.
local function adopt(key)
  if not hget(legacy, key) then return end
  local stamp, _, data = current(key)
  if data then
    replace(key, stamp, '', data)
    local lockedFor = redis.call('PTTL', legacyLock)
    if lockedFor > 0 then -- An older program may be saving this write right now.
      local state = load(key)
      state.unsure = clock + lockedFor + 12000 -- its default timeout, and a margin
      schedule(key, state)
    end
  end
  redis.call('HDEL', legacy, key)
end

local function isRunning(build) return tonumber(hget(builds, build) or '0') > clock end
