-- Removes the value, revokes any fill lease, and sets one writer's hold to last
-- for `ttl`. A `ttl` of 0 releases it. Other writers' holds stay as they are.
-- Returns 1 if this writer's hold was in place.
return each(function(value, guard, token, ttl)
  redis.call('DEL', value) -- Deleting first also lets the script go on in a Redis that is full.
  local current, wasHeld = read('GET', guard), 0
  local holds, latest = '', 0
  if string.sub(current, 1, 1) == HELD then
    for holder, deadline in string.gmatch(string.sub(current, 2), '([^=]*)=(%d+);') do
      if tonumber(deadline) > now then
        if holder == token then
          wasHeld = 1
        else
          holds, latest = holds .. holder .. '=' .. deadline .. ';', math.max(latest, tonumber(deadline))
        end
      end
    end
  end
  if ttl ~= '0' then
    local deadline = now + tonumber(ttl)
    holds, latest = holds .. token .. '=' .. whole(deadline) .. ';', math.max(latest, deadline)
  end
  if holds ~= '' then
    redis.call('SET', guard, HELD .. holds, 'PX', whole(latest - now))
  elseif current ~= '' then
    redis.call('DEL', guard)
  end
  return wasHeld
end)
