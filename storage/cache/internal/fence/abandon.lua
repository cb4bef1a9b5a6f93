-- Ends a lease that has nothing to store. If its load failed, those who wait for it are told.
return each(function(guard, mailbox, lease, backoff, failed)
  if read('GET', guard) == lease then
    redis.call('DEL', guard)
    if backoff ~= '0' then redis.call('SET', guard, BACKOFF, 'PX', backoff) end
  end
  if failed == '1' then redis.pcall('SET', mailbox, lease .. ' failed ', 'XX', 'KEEPTTL') end
  return 0
end)
