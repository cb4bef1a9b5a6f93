-- Every script begins with this file. It works out which server the script is
-- running on, and defines `each`, which runs a handler for a batch of calls.

local trusted, trustedHistory, nonce, calls, argsEach = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])

local function field(info, name)
  local _, colon = string.find(info, '\n' .. name .. ':', 1, true)
  return colon and string.match(info, '^[^\r]*', colon + 1)
end

-- `server` names this master for as long as its data has only moved forward. It
-- changes at a restart and at a promotion. Whatever was stored under another
-- name may have missed a delete, and does not count.
--
-- `history` is Redis's replication id. That changes at a backup too, so it would
-- make a poor name. But it is quick to read, and while it stays, so does the name.
local server, history, promoted
local replication = redis.pcall('INFO', 'replication')
if type(replication) == 'string' then
  local role, formerMaster = field(replication, 'role'), field(replication, 'master_replid2')
  if role and role ~= 'master' then
    return redis.error_reply('READONLY this server is a replica, and may hold values that a write removed')
  end
  history = field(replication, 'master_replid')
  if history == trustedHistory then
    server = trusted
  else
    local run = field(redis.call('INFO', 'server'), 'run_id')
    if not (run and role and history and formerMaster) then
      return redis.error_reply('UNSUITABLE its INFO lacks run_id, role, master_replid or master_replid2, so a failover would go unnoticed')
    end
    -- Redis forgets a promotion after an hour without replicas, but not what it received as one.
    local received = field(redis.call('INFO', 'stats'), 'total_net_repl_input_bytes') or ''
    server = string.sub(redis.sha1hex(run .. formerMaster .. received), 1, 16)
  end
  promoted = formerMaster ~= '0000000000000000000000000000000000000000'
elseif type(redis.pcall('INFO', 'server')) ~= 'string' and type(redis.pcall('INFO', 'clients')) == 'string' then
  -- Only miniredis has no server section. It has no replicas and no snapshots either.
  server, history, promoted = '0000000000000000', '', false
else
  return redis.error_reply('UNSUITABLE scripts may not call INFO replication, so a failover would go unnoticed')
end

-- `micros` is the server's clock as text, and `now` is that in milliseconds.
-- Some hosted services forbid TIME in scripts.
local time = redis.pcall('TIME')
local micros = time and time[1] and time[1] .. string.sub('00000' .. time[2], -6) or field(redis.call('INFO', 'server'), 'server_time_usec')
local now = tonumber(string.sub(micros, 1, -4))

-- whole writes a large number without an exponent.
local function whole(n) return string.format('%d', n) end

-- A server that has just replaced another is settling. Some writers may still
-- be talking to the old one, or have yet to notice that their holds are gone,
-- so nothing may be stored. The caller ends this by trusting the server after a
-- while. A script ends it when it finds that somebody else already has.
local settling = server ~= trusted and (promoted or trusted ~= '')

-- each calls handle with the keys and then the arguments of each call. One call
-- that fails does not fail the others. If all calls have the same arguments, those
-- are sent only once.
local function each(handle)
  local keysEach, argsSent = #KEYS / calls, #ARGV - 5
  local replies, given = {server, 0, now, history}, {}
  for call = 0, calls - 1 do
    for i = 1, keysEach do given[i] = KEYS[call * keysEach + i] end
    if call * argsEach < argsSent then
      for i = 1, argsEach do given[keysEach + i] = ARGV[5 + call * argsEach + i] end
    end
    local ok, reply = pcall(handle, unpack(given))
    if not ok then reply = '!' .. tostring(type(reply) == 'table' and reply.err or reply) end
    replies[call + 5] = reply
  end
  replies[2] = settling and 1 or 0
  return replies
end
