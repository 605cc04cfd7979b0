-- Who is on one topic: a sorted set whose scores are all 0. For each loop that has a user it has `c`, the user and the
-- loop, and `l`, the loop and the user. `u` and the user is there for as long as any has.

-- Adds '+' or '-' and the user to `changes`, if that is so for all loops together.
local function set_present(key, loop, user, is_present, changes)
  local claims = 'c' .. encode('>I4', #user) .. user
  if is_present then
    call('ZADD', key, 0, claims .. loop, 0, 'l' .. loop .. user)
    if call('ZADD', key, 0, 'u' .. user) == 1 then changes[#changes + 1] = '+' .. user end
  else
    call('ZREM', key, claims .. loop, 'l' .. loop .. user)
    local is_last = call('ZLEXCOUNT', key, '[' .. claims, '(' .. claims .. '\255') == 0
    if is_last and call('ZREM', key, 'u' .. user) == 1 then changes[#changes + 1] = '-' .. user end
  end
end

-- Takes a loop, and then users in the same form as the changes that it gives.
register('set_presence', function(keys, arguments)
  local _, _, lifetime = read_context(arguments[1])
  local changes = {}
  for at = 3, #arguments do
    set_present(keys[1], arguments[2], string.sub(arguments[at], 2), string.sub(arguments[at], 1, 1) == '+', changes)
  end
  call('PEXPIRE', keys[1], math.ceil(lifetime / 1000))
  return changes
end, { 'allow-oom' })

-- Removes some of a dead loop's users. Gives how many, and the changes.
register('end_presence', function(keys, arguments)
  read_context(arguments[1])
  local own, changes = 'l' .. arguments[2], {}
  local found = call('ZRANGE', keys[1], '[' .. own, '(' .. own .. '\255', 'BYLEX', 'LIMIT', 0, 128)
  for _, each in ipairs(found) do set_present(keys[1], arguments[2], string.sub(each, #own + 1), false, changes) end
  return { #found, changes }
end, { 'allow-oom' })

-- Gives the count, and so many members after a user.
register('read_presence', function(keys, arguments)
  return { redis.call('ZLEXCOUNT', keys[1], '[u', '(v'),
    redis.call('ZRANGE', keys[1], '(u' .. arguments[2], '(v', 'BYLEX', 'LIMIT', 0, arguments[3]) }
end, { 'no-writes' })
