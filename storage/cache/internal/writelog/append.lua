-- Logs a notice and publishes it. The head advances by the notice's size, so the
-- log is bounded in keys and not only in entries. The reply is the notice's
-- header, when writes may first be acknowledged, and then each holder of a read
-- lease with the end of that lease.
return each(function(state, longestLease, keep, confirmTo, size, body, tagSlots, logLength)
  local s, notices = open(state, tonumber(longestLease), keep), state .. ':notices'
  local from, to = whole(s.head), whole(s.head + size)
  redis.call('HSET', state, 'head', to)

  if tagSlots ~= '' then
    local tags = openTags(state, s, keep)
    redis.call('HSET', state, 'lastTag', to)
    for slot in string.gmatch(tagSlots, '%d+') do redis.call('HSET', tags, slot, to) end
  end

  local header = table.concat({s.epoch, from, to, confirmTo}, ' ')
  local notice = header .. '\n' .. body
  local oldest = whole(math.max(s.head - logLength, 0)) .. '-0'
  if type(redis.pcall('XADD', notices, 'MINID', '~', oldest, to .. '-0', from, notice)) ~= 'string' then
    redis.call('DEL', notices) -- It is damaged. Readers who needed it will find a gap.
  end
  redis.call('PEXPIRE', notices, 60000 + s.longest)
  redis.pcall('PUBLISH', state .. ':all', notice)

  local live, quiet = holders(state)
  local reply = {header, quiet}
  for id, ends in pairs(live) do
    reply[#reply + 1] = id
    reply[#reply + 1] = ends
  end
  return reply
end)
