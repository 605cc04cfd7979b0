-- A chat room. `m` and an index holds an id and then its JSON, and `i` and the id leads back to it. In its head, `last`
-- is the last index, `as_of` the last that has been dropped, and `size` the bytes of those between. `gone` has the
-- packed indexes of the entries that are no posts, and `opener` any user whose share of rooms it counts for.

local ID_TEXT_BYTES = 36
local function message_at(room, index) return call('HGET', room.key, 'm' .. index) end

local function id_in(message) return string.sub(message, 1, ID_TEXT_BYTES) end

-- Writes the room with its next entry, and any other fields and values.
local function add_entry(room, entry, ...)
  room.last, room.size = room.last + 1, room.size + #entry
  write(room, 'm' .. room.last, entry, 'i' .. id_in(entry), room.last, ...)
  call('SPUBLISH', room.channel, room.last .. ' ' .. entry)
end

-- Gives the index, the message, when the room was born, and 1 for a repeat. If the room has dropped the first, the
-- index is 0 and the message only its id.
register('post', function(keys, arguments)
  local room, scope, message, opener = open(keys[1], arguments[1]), unpack(arguments, 3)
  local most_messages, window = decode('<dd', arguments[2])
  local first = scope ~= '' and recall(room, scope)
  if first then
    -- `WAIT` speaks only for what its connection wrote, and the first attempt may not have reached a replica.
    write(room)
    local index = tonumber(call('HGET', room.key, 'i' .. first) or 0)
    return { index, message_at(room, index) or first, room.born, 1 }
  end
  if room.last == 0 then
    room.born = tick(room.least)
    call('HSET', room.key, 'opener', opener)
  end
  for _ = 1, min(room.last + 1 - room.as_of - most_messages, 16) do
    room.as_of = room.as_of + 1
    local oldest = message_at(room, room.as_of)
    call('HDEL', room.key, 'm' .. room.as_of, 'i' .. id_in(oldest))
    room.size = room.size - #oldest
  end
  forget_keys(room, 16)
  if scope ~= '' then remember(room, scope, id_in(message), window) end
  add_entry(room, message)
  return { room.last, message, room.born, 0 }
end, {})

-- Takes what is to be left of a post, and the entry that tells of it. Gives 0 if the room does not have the post.
register('delete_post', function(keys, arguments)
  local room, remains, entry = open(keys[1], arguments[1]), arguments[2], arguments[3]
  local index = tonumber(call('HGET', room.key, 'i' .. id_in(remains)))
  if not index then return 0 end
  local post, gone = message_at(room, index), call('HGET', room.key, 'gone') or ''
  if post == remains then
    write(room)
    return 1
  end
  if #gone % 4096 < 16 then
    gone = string.gsub(gone, '........', function(each) return decode('<d', each) <= room.as_of and '' end)
  end
  room.size = room.size - #post + #remains
  add_entry(room, entry, 'm' .. index, remains, 'gone', gone .. encode('<dd', index, room.last + 1))
  return 1
end, { 'allow-oom' })

-- Gives whether there was such a room, and its opener.
register('delete_room', function(keys, arguments)
  local room = open(keys[1], arguments[1])
  local opener = call('HGET', room.key, 'opener')
  if call('UNLINK', room.key) == 0 then return { 0 } end
  call('SPUBLISH', room.channel, '0 ')
  return { 1, opener }
end, { 'allow-oom' })

-- Gives the id and size of the message at an index.
register('peek', function(keys, arguments)
  local message = redis.call('HGET', keys[1], 'm' .. arguments[2]) or ''
  return { id_in(message), #message }
end, { 'no-writes' })

-- Reads `limit` messages from 'newest', or 'before' or 'after' an id, or after an 'index'. Gives the index before the
-- first, that of the last, `gone` if it is wanted, and as many of the messages as fill `bytes`; or -1 if the room does
-- not have the place.
register('history', function(keys, arguments)
  local room = open(keys[1], arguments[1])
  local limit, side, place, bytes = tonumber(arguments[2]), arguments[3], arguments[4], tonumber(arguments[5])
  local dropped, last = room.as_of, room.last
  local index = side == 'newest' and last + 1
    or tonumber(side == 'index' and place or call('HGET', room.key, 'i' .. place))
  if not index or index < dropped or (side == 'index' and index > last) then return { -1 } end
  local after = index
  if side == 'newest' or side == 'before' then last, after = index - 1, max(index - 1 - limit, dropped) end
  local result = { after, min(last, after + limit), arguments[6] == '1' and call('HGET', room.key, 'gone') or '' }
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
  return { goes_on and 1 or 0, room.last, id_in(message_at(room, room.last) or '') }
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
