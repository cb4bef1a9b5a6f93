-- Sets the bits of some keys, in whatever size the filter has. Without a filter
-- the next build will list the keys. Unless `within` is 0 they do not exist yet,
-- so that build finds them in `pending` instead.
return each(function(filter, pending, hashes, within)
  local state, bits = read(filter)
  local deadline = now + tonumber(within)
  tend(pending)
  for member, first, second in string.gmatch(hashes, '((%d+),(%d+))') do
    if within ~= '0' and deadline > tonumber(redis.call('ZSCORE', pending, member) or '0') then
      redis.call('ZADD', pending, whole(deadline), member)
    end
    if state == READY or state == BUILDING then
      for n = 0, HASHES - 1 do redis.call('SETBIT', filter, position(first, second, n, bits), 1) end
    end
  end
  return 0
end)
