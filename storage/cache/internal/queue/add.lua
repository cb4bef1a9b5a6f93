-- Queues a write and returns its stamp, unless the key's version is not the expected one.
-- With none expected, it replaces only a write of the same build.
return each(handler(function(key, build, data, expected, limit, presence)
  local queued, queuedBy = current(key)
  if expected == '' then
    if queued and queuedBy ~= build then return 'changed' end
  elseif expected ~= versionOf(queued) then
    return 'changed'
  end
  beginWriting()
  adopt(key)
  if not hget(states, key) and redis.call('HLEN', states) >= tonumber(limit) then return 'full' end
  -- Stamps follow the server's clock, but go on rising if that steps back.
  local stamp = whole(math.max(tonumber(micros), number('stamp') + 1))
  replace(key, stamp, build, data)
  redis.call('HSET', builds, build, whole(clock + tonumber(presence)))
  return stamp
end))
