-- Takes a claim's report on one key. `result` is a queue.Result. For `linger`
-- from now the save may still land, and if `running` is set it has not even returned.
local ASIDE_RETRY = 60 * 1000

return each(handler(function(key, token, result, linger, running)
  local state = load(key)
  local claim = state and state.claims[token]
  if not claim then return 0 end
  evenIfFull()
  beginWriting()
  local held, latest, lands = state.holder == token, claim.stamp == state.stamp, clock + tonumber(linger)
  if running == '0' then state.claims[token] = nil end
  if held then state.holder = nil end

  if not latest then
    -- Without the key to itself, this claim may have landed on top of the latest write.
    if result ~= 'untried' then state.risk = math.max(state.risk or 0, held and lands or lands + 1) end
    if result == 'saved' and redis.call('ZSCORE', unsaved, key) then
      redis.call('ZADD', unsaved, 'XX', whole(tonumber(claim.stamp) + 1), key)
    end
  else
    if linger ~= '0' then state.unsure = math.max(state.unsure or 0, lands) end
    if result == 'dropped' then
      state.dropped = true
    elseif held and result == 'saved' then
      state.savedAt, state.aside = state.began, nil
    elseif held and result == 'aside' then
      state.savedAt, state.aside, state.retryAt = nil, true, clock + ASIDE_RETRY
    elseif held then
      state.savedAt, state.retryAt = nil, clock + 1
    end
  end
  schedule(key, state)
  return 0
end))
