-- Returns the key's version, and then its queued write if it has one.
return each(handler(function(key)
  local stamp, build, data = current(key)
  if not stamp then return {versionOf(nil)} end
  return {stamp, build, data or hget(values, key) or ''}
end))
