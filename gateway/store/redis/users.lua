-- What is kept for each user beside the user's log: shares of the store, and read marks.

-- The bytes that one user has published, under the minute by which they expire. Gives 0 if more would pass the most, and
-- otherwise counts them.
register('charge_publish', function(keys, arguments)
  local now, held, kept = read_context(arguments[1]), 0, redis.call('HGETALL', keys[1])
  local bytes, most, minute = decode('<ddd', arguments[2])
  for at = 1, #kept, 2 do
    if kept[at] * 60 * SECOND <= now then call('HDEL', keys[1], kept[at]) else held = held + kept[at + 1] end
  end
  if held + bytes > most then return 0 end
  call('HINCRBY', keys[1], minute, bytes)
  keep(keys[1], arguments[1])
  return 1
end, { 'allow-oom' })

-- What one user's tokens have posted: the bytes in each room, which cannot be more than the room has, the `bytes` in
-- all, and how many `rooms` they have opened. Gives which of those a post would pass, or else counts it.
register('charge_post', function(keys, arguments)
  local _, _, lifetime = read_context(arguments[1])
  local bytes, room_size, opens, most_bytes, most_rooms = decode('<ddBdd', arguments[2])
  local kept = call('HMGET', keys[1], 'r' .. arguments[3], 'bytes', 'rooms')
  local own = min(kept[1] or 0, room_size) + bytes
  local all, rooms = (kept[2] or 0) - (kept[1] or 0) + own, (kept[3] or 0) + (kept[1] and 0 or opens)
  if all > most_bytes then return 'bytes' end
  if opens == 1 and rooms > most_rooms then return 'rooms' end
  call('HSET', keys[1], 'r' .. arguments[3], own, 'bytes', all, 'rooms', rooms)
  call('PEXPIRE', keys[1], math.ceil(lifetime / 1000), 'NX')
  return ''
end, {})

-- For a room that the user had opened, and that has been deleted.
register('refund_room', function(keys, arguments)
  local bytes = redis.call('HGET', keys[1], 'r' .. arguments[2])
  if not bytes then return end
  redis.call('HDEL', keys[1], 'r' .. arguments[2])
  redis.call('HINCRBY', keys[1], 'bytes', 0 - bytes)
  redis.call('HINCRBY', keys[1], 'rooms', -1)
end, { 'allow-oom' })

-- A user's read marks: for each room, when it was born and an index. Gives the index that it then has.
register('move_mark', function(keys, arguments)
  local _, _, lifetime = read_context(arguments[1])
  local room, mark = arguments[2], arguments[3]
  local born, index = decode('<dd', mark)
  local old_born, old_index = decode('<dd', call('HGET', keys[1], room) or mark)
  if old_born == born and old_index > index then return old_index end
  call('HSET', keys[1], room, mark)
  call('PEXPIRE', keys[1], math.ceil(lifetime / 1000))
  return index
end, { 'allow-oom' })
