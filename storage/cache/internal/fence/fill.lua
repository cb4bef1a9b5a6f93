-- Ends a lease. If no write has revoked it, this stores the result for `ttl`, or
-- with a `ttl` of 0 removes the older value. A result that is not stored goes to
-- the mailbox, which exists only if somebody is waiting.
return each(function(value, guard, mailbox, lease, build, head, rest, ttl)
  if read('GET', guard) == lease and isLiveLease(lease) then
    redis.call('DEL', guard)
    if ttl == '0' then
      redis.pcall('HDEL', value, build)
    else
      if type(redis.pcall('HSET', value, build, server .. head)) ~= 'number' then
        redis.call('DEL', value) -- It had the wrong type.
        redis.call('HSET', value, build, server .. head)
      end
      if rest ~= '' then redis.call('HSET', value, build .. ':whole', rest) end
      return redis.call('PEXPIRE', value, ttl)
    end
  end
  local result = rest ~= '' and rest or string.sub(head, 2)
  redis.pcall('SET', mailbox, lease .. ' ' .. build .. ' ' .. result, 'XX', 'KEEPTTL')
  return 0
end)
