-- A chat room. `m` and an index holds an id and then its JSON, and `i` and the id leads back to it. In its head, `last`
-- is the last index, `as_of` the last that has been deleted, and `size` the bytes of those between.

local ID_TEXT_BYTES = 36
local function message_at(room, index) return call('HGET', room.key, 'm' .. index) end

-- Gives the index, or 0 for a repeat, and the message.
register('post', function(keys, arguments)
  local room, scope, message = open(keys[1], arguments[1]), arguments[3], arguments[4]
  local most_messages, window = decode('<dd', arguments[2])
  local first = scope ~= '' and recall(room, scope)
  if first then
    -- `WAIT` speaks only for what its connection wrote, and the first attempt may not have reached a replica.
    write(room)
    return { 0, first }
  end
  room.last, room.size = room.last + 1, room.size + #message
  for _ = 1, min(room.last - room.as_of - most_messages, 16) do
    room.as_of = room.as_of + 1
    local oldest = message_at(room, room.as_of)
    call('HDEL', room.key, 'm' .. room.as_of, 'i' .. string.sub(oldest, 1, ID_TEXT_BYTES))
    room.size = room.size - #oldest
  end
  forget_keys(room, 16)
  if scope ~= '' then remember(room, scope, message, window) end
  write(room, 'm' .. room.last, message, 'i' .. string.sub(message, 1, ID_TEXT_BYTES), room.last)
  call('SPUBLISH', room.channel, room.last .. ' ' .. message)
  return { room.last, message }
end, {})

-- Reads `limit` messages from 'newest', or 'before' or 'after' an id, or after an 'index'. Gives the index before the
-- first and that of the last, and as many of the messages as fill `bytes`; or -1 if the room does not have the place.
register('history', function(keys, arguments)
  local room = open(keys[1], arguments[1])
  local limit, side, place, bytes = tonumber(arguments[2]), arguments[3], arguments[4], tonumber(arguments[5])
  local dropped, last = room.as_of, room.last
  local index = side == 'newest' and last + 1
    or tonumber(side == 'index' and place or call('HGET', room.key, 'i' .. place))
  if not index or index < dropped or (side == 'index' and index > last) then return { -1 } end
  local after = index
  if side == 'newest' or side == 'before' then last, after = index - 1, max(index - 1 - limit, dropped) end
  local result = { after, min(last, after + limit) }
  for each = after + 1, result[2] do
    result[#result + 1] = message_at(room, each)
    bytes = bytes - #result[#result]
    if bytes <= 0 then break end
  end
  return result
end, { 'no-writes' })

-- Takes the index and id of a message that was heard of. Gives 1 if the room still goes on from it, and then the last
-- index and id. A room that is being watched is kept.
register('watch_room', function(keys, arguments)
  local room, heard, id = open(keys[1], arguments[1]), arguments[2], arguments[3]
  if room.last > 0 and room.kept_until < room.now + 0.9 * room.lifetime then write(room) end
  local goes_on = tonumber(heard) <= room.as_of or call('HGET', room.key, 'i' .. id) == heard
  return { goes_on and 1 or 0, room.last, string.sub(message_at(room, room.last) or '', 1, ID_TEXT_BYTES) }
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
