-- Extends a lease, unless it has been revoked or has gone to a successor.
return each(function(guard, lease, ttl)
  return read('GET', guard) == lease and redis.call('PEXPIRE', guard, ttl) or 0
end)
