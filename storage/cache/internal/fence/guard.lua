-- A cache key has up to three Redis keys:
--
--   value    a hash with one field for each build of the program
--   guard    a string that says who may fill the value, or that nobody may
--   mailbox  the result of a load that could not be stored, for those who waited for it
--
-- The first letter of the guard says what it is.
local LEASE = 'L'   -- then the server's name and a unique text
local HELD = 'H'    -- then "token=deadline;" for each writer
local BACKOFF = 'B' -- the last load failed

-- read treats a key of the wrong type as absent.
local function read(...)
  local found = redis.pcall(...)
  return type(found) == 'string' and found or ''
end

-- A lease from another server may have been revoked there, and does not count.
local liveLease = LEASE .. server
local function isLiveLease(guard) return string.sub(guard, 1, #liveLease) == liveLease end

-- Each run of a script grants leases of its own, even if the same command arrives twice.
local function newLease() return liveLease .. nonce .. micros end
