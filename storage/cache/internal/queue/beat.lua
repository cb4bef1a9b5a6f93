-- Records that a build is running, and asks every instance to flush if `hurry` is set.
-- Returns the clock, the count of such requests, the first unsaved stamp and the number of keys.
return each(handler(function(build, presence, hurry)
  local function size(hash)
    local n = redis.pcall('HLEN', hash)
    return type(n) == 'number' and n or 0
  end
  local keys, first = size(states) + size(legacy), '0'
  if keys > 0 then
    evenIfFull()
    beginWriting()
    redis.call('HSET', builds, build, whole(clock + tonumber(presence)))
    if hurry == '1' then redis.call('HINCRBY', meta, 'hurried', 1) end
    first = whole(tonumber(redis.call('ZRANGE', unsaved, 0, 0, 'WITHSCORES')[2] or '0'))
  end
  return {whole(clock), whole(number('hurried')), first, whole(keys)}
end))
