-- Records how far the feed of the origin's commits has been relayed, and elects
-- the instance that goes on. Progress from another epoch is ignored, because its
-- notices are not in this log.
return each(function(state, me, longestLease, keep, term, epoch, position, readAt, head)
  local s = open(state, tonumber(longestLease), keep)
  if epoch == s.epoch and tonumber(readAt) >= tonumber(s.feedTime) then
    redis.call('HSET', state, 'feedPosition', position, 'feedTime', readAt)
    if tonumber(head) > tonumber(redis.call('HGET', state, 'feedHead') or '0') then redis.call('HSET', state, 'feedHead', head) end
  end
  local feed = redis.call('HMGET', state, 'relay', 'relayEnds', 'feedPosition', 'feedHead')
  local elected = term ~= '0' and (feed[1] == me or now >= tonumber(feed[2] or '0'))
  if elected then redis.call('HSET', state, 'relay', me, 'relayEnds', whole(now + term)) end
  return {s.epoch, elected and 'elected' or '', feed[3] or '', feed[4] or '0'}
end)
