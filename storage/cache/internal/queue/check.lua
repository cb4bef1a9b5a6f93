-- Does nothing, once the parts before it have found the server suitable.
return each(function() return 0 end)
