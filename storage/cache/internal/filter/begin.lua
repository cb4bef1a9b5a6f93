-- Begins a build, unless the filter is there or on its way. Only an `eager` builder
-- cuts a rest short. Returns a word, or for how long the server has heard of all writers.
return each(function(filter, pending, token, bits, ttl, eager)
  local state = read(filter)
  if state then settling = false end
  if settling then return 'settling' end
  if state and not (state == RESTING and eager == '1') then return 'taken' end
  local heard = tend(pending)
  redis.call('SET', filter, header(BUILDING, bits, token), 'PX', ttl)
  return heard
end)
