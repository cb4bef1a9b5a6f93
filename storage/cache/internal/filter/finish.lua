-- Ends a build. The listed bits are merged with those that writers set meanwhile.
-- A build that failed has none.
return each(function(filter, _, scratch, token, listed, life, pause)
  local state, bits, note = read(filter)
  if note ~= token then return 0 end
  if state == VOID or listed == '' then
    rest(filter, tonumber(pause))
    return 0
  end
  redis.call('SET', scratch, listed)
  redis.call('BITOP', 'OR', filter, filter, scratch)
  redis.call('DEL', scratch)
  redis.call('SETRANGE', filter, 0, header(READY, bits, whole(now + tonumber(pause))))
  return redis.call('PEXPIRE', filter, life)
end)
