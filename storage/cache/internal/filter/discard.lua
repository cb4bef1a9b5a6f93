-- Lets every key pass until the next build. That neither overlaps the last one
-- nor follows it at once, however often the filter is discarded.
return each(function(filter)
  local state, bits, note = read(filter)
  if state == READY then
    rest(filter, math.min(tonumber(note) - now, redis.call('PTTL', filter)))
  elseif state == BUILDING then
    local ttl = math.max(redis.call('PTTL', filter), 1)
    redis.call('DEL', filter)
    redis.call('SET', filter, header(VOID, bits, note), 'PX', whole(ttl))
  end
  return 0
end)
