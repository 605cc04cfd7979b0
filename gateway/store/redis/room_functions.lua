-- A chat room. `message:INDEX` holds an id and then its JSON, and `index:ID` leads back to it.

local ID_BYTES = 36

local RoomHead = {}

function RoomHead.pack(head) return cmsgpack.pack(head) end
function RoomHead.unpack(bytes) return bytes and cmsgpack.unpack(bytes) or { kept_until = 0, dropped = 0, last = 0 } end

-- Gives the index, or 0 for a repeat, and the message. In a cluster, the channel has the key's name and slot.
register('post', function(keys, arguments)
  local room, scope, message, channel = Record.open(keys[1], RoomHead), unpack(arguments)
  local first = scope ~= '' and Record.recall(room, scope)
  if first then
    -- `WAIT` speaks only for what its connection wrote, and the first attempt may not have reached a replica.
    Record.commit(room, SETTINGS.room_lifetime)
    return { 0, first }
  end
  local head = room.head
  head.last = head.last + 1
  Record.put(room, 'message:' .. head.last, message)
  Record.put(room, 'index:' .. string.sub(message, 1, ID_BYTES), head.last)
  while head.last - head.dropped > SETTINGS.room_messages do
    head.dropped = head.dropped + 1
    local field = 'message:' .. head.dropped
    Record.put(room, 'index:' .. string.sub(Record.get(room, field), 1, ID_BYTES), false)
    Record.put(room, field, false)
  end
  Record.expire_memos(room)
  if scope ~= '' then Record.remember(room, scope, message) end
  Record.commit(room, SETTINGS.room_lifetime)
  redis.call('SPUBLISH', channel, head.last .. ' ' .. message)
  return { head.last, message }
end, {})

-- Reads `limit` messages from 'newest', or 'before' or 'after' an id, or after an 'index'. Gives the index before the
-- first and that of the last, and as many of the messages as fill `bytes`; or -1 if the room does not have the place.
register('history', function(keys, arguments)
  local room = Record.open(keys[1], RoomHead)
  local limit, side, place, bytes = tonumber(arguments[1]), arguments[2], arguments[3], tonumber(arguments[4])
  local dropped, last = room.head.dropped, room.head.last
  local index = side == 'newest' and last + 1
    or tonumber(side == 'index' and place or Record.get(room, 'index:' .. place))
  if not index or index < dropped or (side == 'index' and index > last) then return { -1 } end
  local after = index
  if side == 'newest' or side == 'before' then
    last, after = index - 1, math.max(index - 1 - limit, dropped)
  end
  local result = { after, math.min(last, after + limit) }
  for each = after + 1, result[2] do
    result[#result + 1] = Record.get(room, 'message:' .. each)
    bytes = bytes - #result[#result]
    if bytes <= 0 then break end
  end
  return result
end, { 'no-writes' })

-- Takes the index and id of a message that was heard of. Gives 1 if the room still goes on from it, and then the last
-- index and id. A room that is being watched is kept.
register('watch_room', function(keys, arguments)
  local room, heard = Record.open(keys[1], RoomHead), tonumber(arguments[1])
  if not room.is_new and room.head.kept_until < room.now + SETTINGS.room_lifetime then
    Record.commit(room, SETTINGS.room_lifetime)
  end
  local last = room.head.last
  local goes_on = heard <= room.head.dropped or Record.get(room, 'index:' .. arguments[2]) == arguments[1]
  return { goes_on and 1 or 0, last, string.sub(Record.get(room, 'message:' .. last) or '', 1, ID_BYTES) }
end, { 'allow-oom' })
