-- Extends a claim on one key. Returns 0 if another claim has taken the key over.
return each(handler(function(key, token, ttl, landing)
  local state = load(key)
  if not (state and state.claims[token]) then return 1 end -- It has reported on this key.
  if state.holder ~= token then return 0 end
  evenIfFull()
  local expires = clock + tonumber(ttl)
  state.claims[token].lands = expires + tonumber(landing)
  schedule(key, state)
  redis.call('ZADD', due, whole(expires), key)
  return 1
end))
