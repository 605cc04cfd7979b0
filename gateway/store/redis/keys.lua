-- The keys that belong to no log or room.

local function keep(key, context) redis.call('PEXPIRE', key, select(3, read_context(context)) / 1000) end

-- An agenda is a sorted set of names, by the millisecond at which each is due. 'LT' never puts one off. Gives how
-- many are new.
register('schedule', function(keys, arguments)
  local added = redis.call('ZADD', keys[1], unpack(arguments, 2))
  keep(keys[1], arguments[1])
  return added
end, { 'allow-oom' })

-- A name that is claimed stays as '!' and the name, which returns if its claimant dies. So finishing it never undoes
-- what has been scheduled since.
register('claim_due', function(keys, arguments)
  local now = read_context(arguments[1])
  local names = redis.call('ZRANGE', keys[1], 0, math.floor(now / 1000), 'BYSCORE', 'LIMIT', 0, 64)
  for index, name in ipairs(names) do
    names[index] = string.gsub(name, '^!', '')
    redis.call('ZADD', keys[1], arguments[2], '!' .. names[index])
    if names[index] == name then redis.call('ZREM', keys[1], name) end
  end
  return names
end, { 'allow-oom' })

-- Takes how many pages a ring has and the bytes that fill one, and then rings' letters, each with bytes to add. A
-- letter's field counts that ring's pages, and the letter and a number is a page.
register('add_to_rings', function(keys, arguments)
  local key, pages, page_bytes = keys[1], struct.unpack('<dd', arguments[2])
  for at = 3, #arguments, 2 do
    local ring = arguments[at]
    local last = tonumber(redis.call('HGET', key, ring) or 0)
    local page = redis.call('HGET', key, ring .. last % pages) or ''
    if #page >= page_bytes then last, page = last + 1, '' end
    redis.call('HSET', key, ring, last, ring .. last % pages, page .. arguments[at + 1])
  end
  keep(key, arguments[1])
end, {})

-- Sets a key unless it has another value, which it gives. With no lifetime it deletes it instead.
register('claim', function(keys, arguments)
  local _, _, lifetime = read_context(arguments[1])
  local value = redis.call('GET', keys[1]) or arguments[2]
  if value ~= arguments[2] then return value end
  if lifetime == 0 then redis.call('DEL', keys[1]) else redis.call('SET', keys[1], value, 'PX', lifetime / 1000) end
  return value
end, { 'allow-oom' })

-- As `SET`, also when Redis is full.
register('put', function(keys, arguments) return redis.call('SET', keys[1], unpack(arguments, 2)) end, { 'allow-oom' })

-- As `HSET`, also when Redis is full.
register('put_field', function(keys, arguments)
  redis.call('HSET', keys[1], arguments[2], arguments[3])
  keep(keys[1], arguments[1])
end, { 'allow-oom' })

-- Gives the stored `VERSION IDENTITY`, which the first gateway sets. It also takes the place of a third argument.
register('format', function(keys, arguments)
  local format = redis.call('SET', keys[1], arguments[2], 'NX', 'GET') or arguments[2]
  if format == arguments[3] then format = redis.call('SET', keys[1], arguments[2]) and arguments[2] end
  keep(keys[1], arguments[1])
  return format
end, { 'allow-oom' })

-- Gives the store's run and the clock. A new run begins if the stored one is older than the caller's, or is no newer
-- than one in which the caller has found a loss.
register('run', function(keys, arguments)
  local _, floor, lifetime = read_context(arguments[1])
  local known, lost = struct.unpack('<dd', arguments[2])
  local run, highest = struct.unpack('<dd', redis.call('GET', keys[1]) or struct.pack('<dd', 0, 0))
  tick(max(floor, highest))
  if run < known or run <= lost then run = tick(known + 1) end
  redis.call('SET', keys[1], struct.pack('<dd', run, clock), 'PX', math.ceil(lifetime / 1000))
  return { run, clock }
end, { 'allow-oom' })

-- Each primary has a witness, which counts the batches written there: those of all loops, and each loop's own. A count
-- below one that was confirmed shows a loss. Gives both as they were and the clock, adds `step`, keeps a signature.
register('witness', function(keys, arguments)
  local _, floor = read_context(arguments[1])
  local loop, step, signature = unpack(arguments, 2)
  if signature then redis.call('HSET', keys[1], '@' .. loop, signature) end
  local all, own = redis.call('HINCRBY', keys[1], 'all', step), redis.call('HINCRBY', keys[1], loop, step)
  keep(keys[1], arguments[1])
  return { all - step, own - step, tick(floor) }
end, { 'allow-oom' })

register('clock', function(_, arguments) return tick((select(2, read_context(arguments[1])))) end, { 'no-writes' })

-- Redis refuses a function that may write whenever it would refuse a publish.
register('probe', function() return 0 end, {})
