-- Extends an instance's read lease, or with a lease of 0 gives it up. The reply
-- is a status line. If the instance has missed something it is a list: that
-- line, then "notices" and those after `applied`, or "reset" and the table of tags.
return each(function(state, me, lease, longestLease, keep, epoch, applied, backlogLimit)
  local s = open(state, tonumber(longestLease), keep)
  lease, applied = tonumber(lease), tonumber(applied)
  if lease == 0 then
    redis.call('HDEL', state, me)
  else
    if redis.call('HSET', state, me, whole(now + lease)) == 1 then holders(state) end
    if lease > s.longest then
      s.longest = lease
      redis.call('HSET', state, 'longest', lease)
    end
  end
  if settling and now - s.began >= math.max(s.longest, tonumber(longestLease)) then settling = false end

  local status = string.format('%s %d %d %s', s.epoch, s.head, s.longest, s.feedTime)
  if epoch == s.epoch and applied == s.head then return status end

  if epoch == s.epoch and s.head - applied <= tonumber(backlogLimit) then
    local reply, missed = {status, 'notices'}, redis.pcall('XRANGE', state .. ':notices', whole(applied + 1), '+')
    local first, last = missed[1], missed[#missed]
    if first and first[2][1] == whole(applied) and last[1] == whole(s.head) .. '-0' then
      for i, entry in ipairs(missed) do reply[i + 2] = entry[2][2] end
      return reply
    end
  end
  local reply = {status, 'reset'}
  for i, word in ipairs(redis.call('HGETALL', openTags(state, s, keep))) do reply[i + 2] = word end
  return reply
end)
