-- Returns 0 while the guard begins with `expected`. After that it returns the mailbox.
return each(function(guard, mailbox, expected, mailboxTTL)
  if string.sub(read('GET', guard), 1, #expected) ~= expected then
    return 'M' .. read('GET', mailbox)
  end
  if expected ~= HELD and redis.call('PEXPIRE', mailbox, mailboxTTL) == 0 then
    redis.call('SET', mailbox, '', 'PX', mailboxTTL)
  end
  return 0
end)
