-- The field `head` of a user's record: the counters, and each device with the ends of its lanes. Every call reads and
-- writes it, so what is usual has a fixed layout, which costs a fraction of MessagePack's tables. A member that is not
-- named here is not kept. Where one may be nil, that is stored as 0 or ''.

local Head = {}

local USER = '<ddddI4I4c0'
local DEVICE = '<ddddddddddddddddBBI4c0I4c0I4c0I4c0I4c0'
local LANE = '<BdddddB'

local function unpack_device(bytes, from)
  local number, size, used, last_seq, last_sent, handed, epoch, last_seen, leased_until, last_ack, round_trip,
    undelivered, next_expiry, dropped_seq, indexed_at, untaken_since, ephemeral, lane_count, id, name, app, holder,
    rare, at = struct.unpack(DEVICE, bytes, from)
  local lanes = { nil, nil, nil }
  for _ = 1, lane_count do
    local priority, head, cursor, tail, free, last_expiry, out_of_order
    priority, head, cursor, tail, free, last_expiry, out_of_order, at = struct.unpack(LANE, bytes, at)
    lanes[priority] = {
      head = head, cursor = cursor, tail = tail, free = free, last_expiry = last_expiry,
      expires_out_of_order = out_of_order == 1,
    }
  end
  local device = {
    number = number, size = size, bytes = used, last_seq = last_seq, last_sent = last_sent, handed = handed,
    epoch = epoch, last_seen = last_seen, leased_until = leased_until, last_ack = last_ack, round_trip = round_trip,
    undelivered = undelivered, ephemeral = ephemeral == 1, id = id, device = name, app = app, lanes = lanes,
  }
  if next_expiry ~= 0 then device.next_expiry = next_expiry end
  if dropped_seq ~= 0 then device.dropped_seq = dropped_seq end
  if indexed_at ~= 0 then device.indexed_at = indexed_at end
  if untaken_since ~= 0 then device.untaken_since = untaken_since end
  if holder ~= '' then device.holder = holder end
  if rare ~= '' then device.gap, device.outbox, device.only_expired = cmsgpack.unpack(rare) end
  return device, at
end

local function pack_device(device)
  local lanes, lane_count = '', 0
  for priority = 1, 3 do
    local lane = device.lanes[priority]
    if lane then
      lane_count = lane_count + 1
      lanes = lanes .. struct.pack(LANE, priority, lane.head, lane.cursor, lane.tail, lane.free, lane.last_expiry,
        lane.expires_out_of_order and 1 or 0)
    end
  end
  local id, name, app, holder = device.id, device.device, device.app, device.holder or ''
  local gap, outbox, only_expired = device.gap, device.outbox, device.only_expired
  local rare = (gap or outbox or only_expired) and cmsgpack.pack(gap, outbox, only_expired) or ''
  return struct.pack(DEVICE, device.number, device.size, device.bytes, device.last_seq, device.last_sent, device.handed,
    device.epoch, device.last_seen, device.leased_until, device.last_ack, device.round_trip, device.undelivered,
    device.next_expiry or 0, device.dropped_seq or 0, device.indexed_at or 0, device.untaken_since or 0,
    device.ephemeral and 1 or 0, lane_count, #id, id, #name, name, #app, app, #holder, holder, #rare, rare), lanes
end

-- `bytes` is false for a user that has no record.
function Head.unpack(bytes)
  if not bytes then return { kept_until = 0, due = 0, position = 0, mailboxes = 0, devices = {} } end
  local kept_until, due, position, mailboxes, device_count, rare, at = struct.unpack(USER, bytes)
  local devices = { nil }
  for index = 1, device_count do devices[index], at = unpack_device(bytes, at) end
  local head = { kept_until = kept_until, due = due, position = position, mailboxes = mailboxes, devices = devices }
  if rare ~= '' then head.waiting, head.memos, head.receipts = cmsgpack.unpack(rare) end
  return head
end

function Head.pack(head)
  local waiting, memos, receipts, devices = head.waiting, head.memos, head.receipts, head.devices
  local rare = (waiting or memos or receipts) and cmsgpack.pack(waiting, memos, receipts) or ''
  local bytes = struct.pack(USER, head.kept_until, head.due, head.position, head.mailboxes, #devices, #rare, rare)
  if #devices == 1 then
    local device, lanes = pack_device(devices[1])
    return bytes .. device .. lanes
  end
  local parts = { bytes }
  for index = 1, #devices do parts[2 * index], parts[2 * index + 1] = pack_device(devices[index]) end
  return table.concat(parts)
end
