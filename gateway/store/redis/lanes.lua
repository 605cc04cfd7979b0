-- A mailbox's entries: a linked list for each priority, in the fields `entry:MAILBOX:LANE:INDEX`. A lane that is empty
-- is not there. Its last entry's `next` is `free`, the index that the next one will get, and those before `cursor` were
-- sent on the last connection. The message itself is in `body:POSITION`, which only gateways read.

local Lanes = {}

local LINKS, LINKS_BYTES = '<ddddd', 40

-- `facts` is what the rules need of a message, as values.cpp packs it.
function Lanes.make_entry(facts)
  local ttl_ms, size, lane, receipt, topic, dedup, device, app, label, after =
    struct.unpack('<I4I4BBI4c0I4c0I4c0I4c0I4c0', facts)
  return {
    facts = facts, ttl = ttl_ms * 1000, size = size, lane = lane, receipt = receipt == 1, topic = topic, dedup = dedup,
    device = device, app = app, label = label, index = 0, prev = 0, next = 0, seq = 0, position = 0, expires = 0,
    has_default_ttl = string.byte(facts, after) == 1,
  }
end

local function entry_field(mailbox, lane, index)
  return string.format('entry:%d:%d:%d', mailbox.number, lane, index)
end

-- In the mailbox that waits for a device, messages for different devices do not replace each other.
local function dedup_field(mailbox, entry)
  local scope = mailbox.id and cmsgpack.pack(entry.topic) or cmsgpack.pack(entry.device, entry.app)
  return string.format('dedup:%d:', mailbox.number) .. scope .. entry.dedup
end

function Lanes.load(user, mailbox, lane, index)
  local bytes = Record.get(user, entry_field(mailbox, lane, index))
  local entry = Lanes.make_entry(string.sub(bytes, LINKS_BYTES + 1))
  entry.prev, entry.next, entry.seq, entry.position, entry.expires = struct.unpack(LINKS, bytes)
  entry.index = index
  return entry
end

function Lanes.save(user, mailbox, entry)
  local links = struct.pack(LINKS, entry.prev, entry.next, entry.seq, entry.position, entry.expires)
  Record.put(user, entry_field(mailbox, entry.lane, entry.index), links .. entry.facts)
end

-- Moves the cursor past its entry, which gets the number `give(mailbox, seq)`, and gives that number and the entry's
-- position and expiry. If the entry has expired it does nothing. Every delivery comes this way, so it reads no facts.
function Lanes.advance(user, mailbox, number, give)
  local lane = mailbox.lanes[number]
  local field = entry_field(mailbox, number, lane.cursor)
  local bytes = Record.get(user, field)
  local prev, next, seq, position, expires = struct.unpack(LINKS, bytes)
  if expires <= user.now then return nil end
  lane.cursor, seq = next, give(mailbox, seq)
  Record.put(user, field, struct.pack(LINKS, prev, next, seq, position, expires) .. string.sub(bytes, LINKS_BYTES + 1))
  return seq, position, expires
end

-- Eight characters that stand for the entry's dedup key.
function Lanes.key_hash(mailbox, entry)
  return string.sub(redis.sha1hex(dedup_field(mailbox, entry)), 1, 8)
end

-- The entry that `entry` would replace, if there is one.
function Lanes.find_duplicate(user, mailbox, entry)
  local place = entry.dedup ~= '' and Record.get(user, dedup_field(mailbox, entry))
  return place and Lanes.load(user, mailbox, cmsgpack.unpack(place))
end

function Lanes.append(user, mailbox, entry)
  local lane = mailbox.lanes[entry.lane] or { head = 1, cursor = 1, tail = 0, free = 1, last_expiry = 0 }
  mailbox.lanes[entry.lane] = lane
  entry.index, entry.prev, entry.next = lane.free, lane.tail, lane.free + 1
  lane.tail, lane.free = entry.index, entry.next
  if entry.expires < lane.last_expiry then lane.expires_out_of_order = true end
  lane.last_expiry = entry.expires
  if not mailbox.next_expiry or entry.expires < mailbox.next_expiry then mailbox.next_expiry = entry.expires end
  mailbox.size, mailbox.bytes = mailbox.size + 1, mailbox.bytes + entry.size
  Lanes.save(user, mailbox, entry)
  if entry.dedup ~= '' then Record.put(user, dedup_field(mailbox, entry), cmsgpack.pack(entry.lane, entry.index)) end
end

local function relink(user, mailbox, lane, index, link, target)
  local neighbour = Lanes.load(user, mailbox, lane, index)
  neighbour[link] = target
  Lanes.save(user, mailbox, neighbour)
end

-- The head's `prev` is never read, so removing from the front touches no other entry.
function Lanes.unlink(user, mailbox, entry)
  local lane = mailbox.lanes[entry.lane]
  if entry.index == lane.head then
    lane.head = entry.next
  else
    relink(user, mailbox, entry.lane, entry.prev, 'next', entry.next)
    if entry.next == lane.free then
      lane.tail = entry.prev
    else
      relink(user, mailbox, entry.lane, entry.next, 'prev', entry.prev)
    end
  end
  if lane.cursor == entry.index then lane.cursor = entry.next end
  if lane.head == lane.free then mailbox.lanes[entry.lane] = nil end
  mailbox.size, mailbox.bytes = mailbox.size - 1, mailbox.bytes - entry.size
  if mailbox.size == 0 then mailbox.next_expiry = nil end
  Record.put(user, entry_field(mailbox, entry.lane, entry.index), false)
  if entry.dedup ~= '' then Record.put(user, dedup_field(mailbox, entry), false) end
end

-- Calls `visit(entry, sent, lane)` in the order of sending. It may unlink the entry; true passes over the lane's rest.
function Lanes.walk(user, mailbox, visit)
  for number = 1, 3 do
    local lane = mailbox.lanes[number]
    local index = lane and lane.head
    while lane and index < lane.free do
      local entry = Lanes.load(user, mailbox, number, index)
      if visit(entry, index < lane.cursor, lane) then break end
      index = entry.next
    end
  end
end
