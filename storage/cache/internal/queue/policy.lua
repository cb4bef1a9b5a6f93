-- An allkeys policy evicts keys that have no TTL, and so accepted writes. INFO
-- shows the policy even where CONFIG is forbidden.
if type(replication) == 'string' then -- miniredis evicts nothing.
  local policy = field(redis.call('INFO', 'memory'), 'maxmemory_policy') or 'not shown'
  if policy ~= 'noeviction' and string.sub(policy, 1, 9) ~= 'volatile-' then
    return redis.error_reply('UNSUITABLE its maxmemory-policy is ' .. policy .. ', so it may evict queued writes: choose noeviction or a volatile one')
  end
end
