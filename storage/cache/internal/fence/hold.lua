-- Removes the value, revokes any fill lease, and sets one writer's hold to last
-- for `ttl`. A `ttl` of 0 releases it. Other writers' holds stay as they are.
-- Returns 1 if this writer's hold was in place.
--
-- A batch can be one writer with a thousand keys, or a thousand writers of one key.
-- So each guard is read once, changed as a draft, and written once. An error while
-- reading or writing fails the whole batch.

-- holdsIn returns the deadline of each hold that has not run out, by token.
local function holdsIn(text)
  local holds = {}
  if text and string.sub(text, 1, 1) == HELD then
    for token, deadline in string.gmatch(string.sub(text, 2), '([^=]*)=(%d+);') do
      if tonumber(deadline) > now then holds[token] = tonumber(deadline) end
    end
  end
  return holds
end

-- textOf returns the text of a guard with these holds, and how long it must last.
local function textOf(holds)
  local text, parts, latest = HELD, {}, now
  for token, deadline in pairs(holds) do
    parts[#parts + 1], latest = token .. '=' .. whole(deadline) .. ';', math.max(latest, deadline)
    if #parts == 1000 then text, parts = text .. table.concat(parts), {} end -- miniredis cannot join many more at once.
  end
  return text .. table.concat(parts), whole(latest - now)
end

-- 1. Read. One command for all keys takes a fraction of the time of one for each.
local values, guards, stored, repeated = {}, {}, {}, {}
for call = 1, calls do values[call], guards[call] = KEYS[2 * call - 1], KEYS[2 * call] end
redis.call('DEL', unpack(values)) -- Deleting first also lets the script go on in a Redis that is full.
for call, text in ipairs(redis.call('MGET', unpack(guards))) do
  local guard = guards[call]
  if stored[guard] ~= nil then repeated[guard] = true end
  stored[guard] = text -- It is false if there is no guard.
end

-- 2. Change. The keys of one write nearly all need the same change, and then share a draft.
local drafts, last = {}, {}
local replies = each(function(_, guard, token, ttl)
  if not repeated[guard] and last.stored == stored[guard] and last.token == token and last.ttl == ttl then
    drafts[guard] = last.draft
    return last.wasHeld
  end
  local draft = drafts[guard] or {holds = holdsIn(stored[guard])}
  local wasHeld = draft.holds[token] and 1 or 0
  if ttl ~= '0' then
    draft.holds[token] = now + tonumber(ttl)
  else
    draft.holds[token] = nil
  end
  drafts[guard] = draft
  if not repeated[guard] then last = {stored = stored[guard], token = token, ttl = ttl, draft = draft, wasHeld = wasHeld} end
  return wasHeld
end)

-- 3. Write.
local emptied = {}
for guard, draft in pairs(drafts) do
  if not draft.text then draft.text, draft.lasts = textOf(draft.holds) end
  if draft.text ~= HELD then
    redis.call('SET', guard, draft.text, 'PX', draft.lasts)
  elseif stored[guard] then
    emptied[#emptied + 1] = guard
  end
end
if #emptied > 0 then redis.call('DEL', unpack(emptied)) end
return replies
