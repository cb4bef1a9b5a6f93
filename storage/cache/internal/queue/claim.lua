-- Claims a page of the writes that were due at `asOf`: new ones, or else those
-- that are to be tried again. It leaves those of another build to that build,
-- for as long as it runs. Returns how many keys it looked at and how many it
-- left, then the key, stamp, build and bytes of each write.
local MAX_BYTES = 4 * 1024 * 1024

return each(handler(function(token, build, asOf, again, skip, count, ttl, landing)
  local from, to = '-inf', whole(tonumber(asOf) - HEAD_START)
  if again == '1' then from, to = '0', asOf end
  local keys = redis.call('ZRANGEBYSCORE', due, from, to, 'LIMIT', skip, count)
  local reply, left, bytes = {whole(#keys), '0'}, 0, 0
  if #keys == 0 then return reply end
  evenIfFull()
  beginWriting()
  for _, key in ipairs(keys) do
    local state = load(key)
    if not state then
      redis.call('ZREM', due, key)
      redis.call('ZREM', unsaved, key)
    elseif isFinished(state) then
      schedule(key, state)
    elseif state.build ~= build and isRunning(state.build) then
      left = left + 1
    elseif bytes < MAX_BYTES then
      local data, expires = hget(values, key) or '', clock + tonumber(ttl)
      state.holder, state.began = token, clock
      state.claims[token] = {stamp = state.stamp, lands = expires + tonumber(landing)}
      schedule(key, state)
      redis.call('ZADD', due, whole(expires), key)
      for _, part in ipairs({key, state.stamp, state.build, data}) do reply[#reply + 1] = part end
      bytes = bytes + #data
    end
  end
  reply[2] = whole(left)
  return reply
end))
