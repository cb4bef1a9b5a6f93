-- Moves a page of the writes of key format v1 into the queue. Returns the next cursor.
return each(handler(function(cursor)
  local page = redis.pcall('HSCAN', legacy, cursor, 'COUNT', 200)
  if page.err then return '0' end
  if #page[2] > 0 then
    evenIfFull()
    beginWriting()
  end
  for i = 1, #page[2], 2 do adopt(page[2][i]) end
  return page[1]
end))
