-- Removes the value, revokes any fill lease, and sets one writer's hold to last
-- for `ttl`. A `ttl` of 0 releases it. Other writers' holds stay as they are.
-- Returns 1 if this writer's hold was in place.

-- withHold works out a guard's next text, and how long that must last.
local function withHold(current, token, ttl)
  local holds, latest, wasHeld = '', now, 0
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
  return {current = current, token = token, ttl = ttl, text = holds ~= '' and HELD .. holds or '', lasts = whole(latest - now), wasHeld = wasHeld}
end

-- One command for the keys of all calls takes a fraction of the time of one for each.
local values, guards = {}, {}
for call = 1, calls do values[call], guards[call] = KEYS[2 * call - 1], KEYS[2 * call] end
redis.call('DEL', unpack(values)) -- Deleting first also lets the script go on in a Redis that is full.
local stored = {} -- the text of each guard that exists
for call, text in ipairs(redis.call('MGET', unpack(guards))) do
  if text then stored[guards[call]] = text end
end

local change = {}
local replies = each(function(_, guard, token, ttl)
  local current = stored[guard] or ''
  -- The keys of one write nearly all need the same change.
  if change.current ~= current or change.token ~= token or change.ttl ~= ttl then
    change = withHold(current, token, ttl)
  end
  if change.text ~= '' then redis.call('SET', guard, change.text, 'PX', change.lasts) end
  if change.text ~= current then stored[guard] = change.text end
  return change.wasHeld
end)

local emptied = {}
for guard, text in pairs(stored) do
  if text == '' then emptied[#emptied + 1] = guard end
end
if #emptied > 0 then redis.call('DEL', unpack(emptied)) end
return replies
