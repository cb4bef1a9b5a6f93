-- Every script begins with this file. It works out which server the script is
-- running on, and defines `each`, which runs a handler for a batch of calls.

local trusted, nonce, calls = ARGV[1], ARGV[2], tonumber(ARGV[3])

local function field(info, name)
  local _, colon = string.find(info, '\n' .. name .. ':', 1, true)
  return colon and string.match(info, '^[^\r]*', colon + 1)
end

-- `server` names this master for as long as its data has only moved forward. It
-- changes at a restart and at a promotion, but not at a backup. Whatever was
-- stored under another name may have missed a delete, and does not count.
-- `micros` is the server's clock, as text.
local server, promoted, micros
local info = redis.pcall('INFO', 'server')
if type(info) == 'string' then
  local replication = redis.call('INFO', 'replication')
  local run, role, formerMaster = field(info, 'run_id'), field(replication, 'role'), field(replication, 'master_replid2')
  if not (run and role and formerMaster) then
    return redis.error_reply('UNSUITABLE its INFO lacks run_id, role or master_replid2, so a failover would go unnoticed')
  end
  if role ~= 'master' then
    return redis.error_reply('READONLY this server is a replica, and may hold values that a write removed')
  end
  -- Redis forgets a promotion after an hour without replicas, but not what it received as one.
  local received = field(redis.call('INFO', 'stats'), 'total_net_repl_input_bytes') or ''
  server = string.sub(redis.sha1hex(run .. formerMaster .. received), 1, 16)
  promoted = string.find(formerMaster, '[^0]') ~= nil
  micros = field(info, 'server_time_usec')
elseif type(redis.pcall('INFO', 'clients')) == 'string' then
  -- Only miniredis has no server section. It has no replicas and no snapshots either.
  server, promoted = '0000000000000000', false
else
  return redis.error_reply('UNSUITABLE scripts may not call INFO, so a failover would go unnoticed')
end
if not micros then
  local time = redis.call('TIME')
  micros = time[1] .. string.format('%06d', tonumber(time[2]))
end

-- `now` is the server's clock in milliseconds.
local now = tonumber(string.sub(micros, 1, -4))

-- whole writes a large number without an exponent.
local function whole(n) return string.format('%.0f', n) end

-- A server that has just replaced another is settling. Some writers may still
-- be talking to the old one, or have yet to notice that their holds are gone,
-- so nothing may be stored. The caller ends this by trusting the server after a
-- while. A script ends it when it finds that somebody else already has.
local settling = server ~= trusted and (promoted or trusted ~= '')

-- each calls handle with the keys and then the arguments of each call. One call
-- that fails does not fail the others.
local function each(handle)
  local keysEach, argsEach = #KEYS / calls, (#ARGV - 3) / calls
  local replies, given = {server, 0, now}, {}
  for call = 0, calls - 1 do
    for i = 1, keysEach do given[i] = KEYS[call * keysEach + i] end
    for i = 1, argsEach do given[keysEach + i] = ARGV[3 + call * argsEach + i] end
    local ok, reply = pcall(handle, unpack(given))
    if not ok then reply = '!' .. tostring(type(reply) == 'table' and reply.err or reply) end
    replies[call + 4] = reply
  end
  replies[2] = settling and 1 or 0
  return replies
end
