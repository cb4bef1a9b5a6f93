-- A fleet has three control keys, in one cluster slot:
--
--   state    a hash: the epoch, the number of the last write (head), and when each
--            instance's read lease ends. Being one key, it is kept or lost as a whole.
--   notices  a stream of the latest writes
--   tags     a hash: for each slot of tags, the number of its last invalidation
local HOLDER = 'instance:'

-- open returns the state. If that is missing, damaged or from another server,
-- nobody knows who holds a read lease, and a new epoch begins: readers drop
-- everything, and writers first wait until any unknown lease has ended.
local function open(state, longestLease, keep)
  -- Coming first, this write also lets the script go on in a Redis that is full.
  redis.call('PEXPIRE', state, keep)
  local s = redis.pcall('HMGET', state, 'server', 'epoch', 'head', 'longest', 'began', 'feedTime')
  if s[1] == server then
    return {epoch = s[2], head = tonumber(s[3]), longest = tonumber(s[4]), began = tonumber(s[5]), feedTime = s[6] or '0'}
  end
  local epoch, longest = string.sub(redis.sha1hex(nonce .. micros .. state), 1, 16), math.max(longestLease, tonumber(s[4] or '0'))
  -- The old master may go on granting leases for half a lease after a promotion.
  local quiet = now + (promoted and 1.5 or 1) * longest
  redis.call('DEL', state, state .. ':notices', state .. ':tags')
  redis.call('HSET', state, 'server', server, 'epoch', epoch, 'head', 0, 'longest', 0, 'began', whole(now), 'quiet', whole(quiet))
  redis.call('PEXPIRE', state, keep)
  return {epoch = epoch, head = 0, longest = 0, began = now, feedTime = '0'}
end

-- holders returns when each live read lease ends, and when writes may first be
-- acknowledged. It removes the leases that have run out.
local function holders(state)
  local all, live, quiet = redis.call('HGETALL', state), {}, 0
  for i = 1, #all, 2 do
    local name, value = all[i], all[i + 1]
    if name == 'quiet' then
      quiet = tonumber(value)
    elseif string.sub(name, 1, #HOLDER) == HOLDER then
      if tonumber(value) > now then live[name] = tonumber(value) else redis.call('HDEL', state, name) end
    end
  end
  return live, quiet
end

-- openTags makes sure that the table of tags belongs to this epoch. If Redis has
-- evicted it, any tag may have been invalidated, which is what slot 0 stands for.
local function openTags(state, s, keep)
  local tags = state .. ':tags'
  if redis.pcall('HGET', tags, 'epoch') ~= s.epoch then
    redis.call('DEL', tags)
    redis.call('HSET', tags, 'epoch', s.epoch, '0', redis.call('HGET', state, 'lastTag') or '0')
  end
  redis.call('PEXPIRE', tags, keep)
  return tags
end
