-- Returns the value, unless it begins with `unwanted`. Failing that, it grants a
-- fill lease, or says why it cannot. The reply's first letter is a fence.State.
local lease = newLease()
local granted = 'G' .. lease

return each(function(value, guard, build, unwanted, leaseTTL, respectBackoff)
  local stored = read('HGET', value, build)
  if #stored > #server + 1 and string.sub(stored, 1, #server) == server then
    settling = false
    if unwanted == '' or string.sub(stored, #server + 2, #server + 1 + #unwanted) ~= unwanted then
      return 'C' .. string.sub(stored, #server + 1)
    end
  end
  if settling then return 'S' end

  local set = redis.pcall('SET', guard, lease, 'NX', 'PX', leaseTTL)
  if set and not set.err then return granted end

  local current = read('GET', guard)
  if string.sub(current, 1, 1) == HELD then return 'H' end
  if isLiveLease(current) then return 'T' .. current end
  if current == BACKOFF and respectBackoff == '1' then return 'B' end
  if redis.pcall('SET', guard, lease, 'PX', leaseTTL).err then return 'F' end
  return granted
end)
