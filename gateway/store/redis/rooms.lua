-- A chat room. `m` and an index holds an id and then its JSON, and `i` and the id leads back to it. In its head, `last`
-- is the last index, `as_of` the last that has been dropped, and `size` the bytes of those between. `gone` has the
-- packed indexes of the entries that are no posts, and `opener` any user whose share of rooms it counts for. For a post
-- with a client's key, `c` and the key holds its id, and `n` and its index the key.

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
-- index is 0 and the message only its id. While a room's deletion is under way, it gives -1.
register('post', function(keys, arguments)
  local room, scope, message, opener, client_key = open(keys[1], arguments[1]), unpack(arguments, 3)
  local most_messages, window = decode('<dd', arguments[2])
  local first = scope ~= '' and recall(room, scope) or client_key ~= '' and call('HGET', room.key, 'c' .. client_key)
  if first then
    -- `WAIT` speaks only for what its connection wrote, and the first attempt may not have reached a replica.
    write(room)
    local index = tonumber(call('HGET', room.key, 'i' .. first) or 0)
    return { index, message_at(room, index) or first, room.born, 1 }
  end
  if room.last == 0 then
    if tonumber(call('HGET', room.key, 'closed_until') or 0) > room.now then return { -1 } end
    room.born = tick(room.least)
    call('HSET', room.key, 'opener', opener)
  end
  for _ = 1, min(room.last + 1 - room.as_of - most_messages, 16) do
    room.as_of = room.as_of + 1
    local oldest, its_key = unpack(call('HMGET', room.key, 'm' .. room.as_of, 'n' .. room.as_of))
    if its_key then call('HDEL', room.key, 'c' .. its_key, 'n' .. room.as_of) end
    call('HDEL', room.key, 'm' .. room.as_of, 'i' .. id_in(oldest))
    room.size = room.size - #oldest
  end
  forget_keys(room, 16)
  if scope ~= '' then remember(room, scope, id_in(message), window) end
  if client_key ~= '' then
    call('HSET', room.key, 'c' .. client_key, id_in(message), 'n' .. room.last + 1, client_key)
  end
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
  -- At every 256th deletion, it forgets those that the room has dropped.
  if #gone % 4096 < 16 then
    gone = string.gsub(gone, '........', function(each) return decode('<d', each) <= room.as_of and '' end)
  end
  room.size = room.size - #post + #remains
  add_entry(room, entry, 'm' .. index, remains, 'gone', gone .. encode('<dd', index, room.last + 1))
  return 1
end, { 'allow-oom' })

-- Gives whether there was such a room, and its opener. For a few minutes it leaves the newest idempotency keys, so that
-- no retry brings a post back. No post gets in until `reopen_room`, or for two seconds.
register('delete_room', function(keys, arguments)
  local room, kept = open(keys[1], arguments[1]), {}
  if room.last == 0 then return { 0 } end
  local opener = call('HGET', room.key, 'opener')
  for at = max(room.first_key, room.next_key - 256), room.next_key - 1 do
    local scope = string.sub(call('HGET', room.key, 'q' .. at), 9)
    kept[scope] = recall(room, scope) or nil
  end
  call('UNLINK', room.key)
  room = open(room.key)
  for scope, id in pairs(kept) do remember(room, scope, id, room.lifetime) end
  write(room, 'closed_until', room.now + 2 * SECOND)
  call('SPUBLISH', room.channel, '0 ')
  return { 1, opener }
end, { 'allow-oom' })

register('reopen_room', function(keys, arguments)
  local room = open(keys[1], arguments[1])
  if room.last + room.next_key == 0 then call('UNLINK', room.key) else call('HDEL', room.key, 'closed_until') end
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
