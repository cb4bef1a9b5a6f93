-- Says whether a key is 'absent', or 'maybe' there, or that the filter is 'missing' and should be built.
return each(function(filter, _, first, second)
  local state, bits = read(filter)
  if state ~= READY then return state and 'maybe' or 'missing' end
  for n = 0, HASHES - 1 do
    if redis.call('GETBIT', filter, position(first, second, n, bits)) == 0 then return 'absent' end
  end
  return 'maybe'
end)
