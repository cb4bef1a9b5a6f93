-- For values that live outside Redis, a lease is never filled. It stays as the
-- version of the key for as long as it is read, and a write revokes it. The
-- reply's first letter is a fence.State.
return each(function(guard, ttl)
  local current = read('GET', guard)
  if isLiveLease(current) then
    settling = false
    redis.call('PEXPIRE', guard, ttl) -- SET could bring back a version that a write has revoked.
    return 'T' .. current
  end
  if string.sub(current, 1, 1) == HELD then return 'H' end
  if settling then return 'S' end
  redis.call('SET', guard, newLease(), 'PX', ttl)
  return 'G' .. newLease()
end)
