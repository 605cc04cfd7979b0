-- The rules of core/mailbox.cpp, restated. The contract tests run against both. A device is a mailbox with an `id`, and
-- is connected while it has a `holder`.

local Mailbox = {}

local ACKED, EXPIRED, REPLACED, DROPPED = 0, 1, 2, 3 -- As `Fate`.
local OVERFLOW, RESET, EXPIRY = 1, 2, 3 -- As `Gap`.
local VOIDED = -1
local UNDELIVERED_KEPT = 32
local OUTBOX_BYTES = 1048576

-- Something for the gateway to do in another slot. user_calls.cpp reads these.
local function note(user, ...)
  if user.notes then user.notes[#user.notes + 1] = { ... } else user.notes = { { ... } } end
end

local function body_field(position)
  return string.format('body:%d', position)
end

function Mailbox.make(user)
  user.head.mailboxes = user.head.mailboxes + 1
  return { number = user.head.mailboxes, lanes = {}, size = 0, bytes = 0, last_seq = 0, last_sent = 0 }
end

local function valid_seq(mailbox, seq, sent)
  return seq > 0 and (sent or seq > mailbox.last_sent) and seq or 0
end

-- An expiry is stored as an overflow with a mark, since older gateways on this Redis know no third reason.
function Mailbox.raise_gap(mailbox, reason)
  if mailbox.gap and mailbox.gap.reason == RESET and mailbox.gap.seq == 0 then return end
  if reason ~= EXPIRY then
    mailbox.gap = { reason = reason, seq = 0 }
  elseif not mailbox.gap or mailbox.gap.seq ~= 0 then
    mailbox.gap = { reason = OVERFLOW, seq = 0, is_expiry = true }
  end
end

-- For an entry that is about to go unacknowledged. Whether the client got a numbered one shows when it next
-- acknowledges or connects.
local function note_loss(mailbox, entry, sent, reason)
  local seq = valid_seq(mailbox, entry.seq, sent)
  if seq == 0 or (mailbox.holder and not sent) then return Mailbox.raise_gap(mailbox, reason) end
  mailbox.only_expired = reason == EXPIRY and (mailbox.only_expired or not mailbox.dropped_seq) or nil
  mailbox.dropped_seq = math.max(mailbox.dropped_seq or 0, seq)
end

-- A receipt stays in the record until a gateway confirms that it has published it.
local function add_receipt(user, mailbox, entry, fate)
  local receipts = user.head.receipts or { first = 1, last = 0 }
  if receipts.first > receipts.last then receipts.since = user.now end
  receipts.last = receipts.last + 1
  user.head.receipts = receipts
  local device, app = mailbox.device or '', mailbox.app or ''
  Record.put(user, 'receipt:' .. receipts.last, cmsgpack.pack(fate, device, app, entry.label))
  note(user, 'receipt', receipts.last, fate, device, app, entry.label)
end

-- For an entry that is not in a lane.
local function see_off(user, mailbox, entry, fate)
  Record.put(user, body_field(entry.position), false)
  if user.is_internal then return end
  user.left = user.left or {}
  user.left[#user.left + 1] = fate
  user.left[#user.left + 1] = user.now - (entry.expires - entry.ttl)
  if entry.receipt then add_receipt(user, mailbox, entry, fate) end
  if fate ~= ACKED and mailbox.id then
    local count = mailbox.undelivered
    mailbox.undelivered = count + 1
    Record.put(user, string.format('undelivered:%d:%d', mailbox.number, count % UNDELIVERED_KEPT),
      cmsgpack.pack(entry.label, user.now, entry.seq ~= 0 and 1 or 0, fate))
  end
end

function Mailbox.remove(user, mailbox, entry, fate)
  Lanes.unlink(user, mailbox, entry)
  see_off(user, mailbox, entry, fate)
end

local function remove_expired(user, mailbox, entry, sent)
  if user.is_queue and not (sent and mailbox.holder) then user.missed = (user.missed or 0) + 1 end
  if entry.has_default_ttl and mailbox.id and (user.is_relay or not user.is_queue) then
    note_loss(mailbox, entry, sent, EXPIRY)
  end
  Mailbox.remove(user, mailbox, entry, EXPIRED)
end

function Mailbox.expire(user, mailbox)
  if not mailbox.next_expiry or user.now < mailbox.next_expiry then return end
  local soonest
  Lanes.walk(user, mailbox, function(entry, sent, lane)
    if entry.expires <= user.now then return remove_expired(user, mailbox, entry, sent) end
    soonest = math.min(soonest or entry.expires, entry.expires)
    return not lane.expires_out_of_order
  end)
  mailbox.next_expiry = soonest
end

local function give_number(mailbox, had)
  if valid_seq(mailbox, had, false) == 0 then
    mailbox.last_seq = mailbox.last_seq + 1
    had = mailbox.last_seq
  end
  mailbox.last_sent = had
  return had
end

-- Numbers the next thing to send, and gives its number, its gap or 0, its expiry, its body and a gap's `is_expiry`.
local function take_next(user, mailbox)
  local gap = mailbox.gap
  if gap and not gap.sent then
    gap.seq, gap.sent = give_number(mailbox, gap.seq), true
    return gap.seq, gap.reason, 0, '', gap.is_expiry
  end
  for number = 1, 3 do
    local lane = mailbox.lanes[number]
    if lane and lane.cursor < lane.free then
      local seq, position, expires = Lanes.advance(user, mailbox, number, give_number)
      if seq then return seq, 0, expires, Record.get(user, body_field(position)) end
      remove_expired(user, mailbox, Lanes.load(user, mailbox, number, lane.cursor), false)
      -- One gap does for all that have expired.
      Mailbox.expire(user, mailbox)
      return take_next(user, mailbox)
    end
  end
end

local function outbox_field(mailbox, index)
  return string.format('outbox:%d:%d', mailbox.number, index)
end

-- A function cannot write to the socket, so what a full mailbox would write first waits in the outbox, as sent.
-- Gives whether the device is keeping up.
local function buffer_ahead(user, mailbox)
  local outbox = mailbox.outbox or { first = 1, last = 0, bytes = 0 }
  if outbox.bytes >= OUTBOX_BYTES or user.now - (mailbox.untaken_since or user.now) > SECOND then return false end
  local seq, gap, expires, body, is_expiry = take_next(user, mailbox)
  if not seq then return false end
  outbox.last, outbox.bytes = outbox.last + 1, outbox.bytes + #body
  mailbox.outbox = outbox
  Record.put(user, outbox_field(mailbox, outbox.last), cmsgpack.pack(seq, gap, expires, body, is_expiry))
  return true
end

-- As `take_next`.
function Mailbox.take(user, mailbox)
  local outbox = mailbox.outbox
  if not outbox then return take_next(user, mailbox) end
  local field = outbox_field(mailbox, outbox.first)
  local seq, gap, expires, body, is_expiry = cmsgpack.unpack(Record.get(user, field))
  Record.put(user, field, false)
  outbox.first, outbox.bytes = outbox.first + 1, outbox.bytes - #body
  if outbox.first > outbox.last then mailbox.outbox = nil end
  return seq, gap, expires, body, is_expiry
end

local function make_room(user, mailbox, limits)
  Mailbox.expire(user, mailbox)
  while mailbox.size > limits.messages or mailbox.bytes > limits.bytes do
    local number = mailbox.lanes[3] and 3 or mailbox.lanes[2] and 2 or 1
    local lane = mailbox.lanes[number]
    local sent = lane.head < lane.cursor
    if sent or not (mailbox.holder and buffer_ahead(user, mailbox)) then
      local entry = Lanes.load(user, mailbox, number, lane.head)
      note_loss(mailbox, entry, sent, OVERFLOW)
      Mailbox.remove(user, mailbox, entry, DROPPED)
    end
  end
end

-- A label is an id, and then the type and the trail as format_1.hpp writes a list of texts.
local function trail_of(entry)
  local at, length = 38, 0
  for _ = 1, 2 do
    local scale, byte = 1
    at, length = at + length, 0
    repeat
      byte = string.byte(entry.label, at)
      at, length, scale = at + 1, length + byte % 128 * scale, scale * 128
    until byte < 128
  end
  return string.sub(entry.label, at)
end

local function id_time_of(entry)
  return string.sub(entry.label, 1, 18)
end

local function last_mark_of(entry)
  return string.match(trail_of(entry), '[^,]*$')
end

-- As core/late_arrivals.hpp.
local function is_overtaken_by(entry, held)
  if id_time_of(entry) >= id_time_of(held) then return false end
  local mark = last_mark_of(entry)
  return mark == 'f' or (string.sub(mark, 1, 1) == 'g' and trail_of(entry) ~= trail_of(held))
end

-- The memo lists the 32 most recent keys, each as a space, its hash, and the 18 characters of an id that give its time.
local function comes_late(user, mailbox, entry)
  if entry.dedup == '' or entry.topic ~= '' then return false end
  local memo, key, time = 'keys:' .. mailbox.number, ' ' .. Lanes.key_hash(mailbox, entry), id_time_of(entry)
  local keys = Record.recall(user, memo) or ''
  local _, key_end = string.find(keys, key, 1, true)
  if key_end then
    if time < string.sub(keys, key_end + 1, key_end + 18) and last_mark_of(entry) == 'f' then return true end
    keys = string.sub(keys, 1, key_end - 9) .. string.sub(keys, key_end + 19)
  end
  Record.remember(user, memo, string.sub(keys, -31 * 27) .. key .. time, SETTINGS.max_ttl)
  return false
end

-- Removes what `entry` replaces under the dedup key of `scope`. False, with no change, if that is the newer one.
function Mailbox.replace(user, mailbox, scope, entry)
  local held = Lanes.find_duplicate(user, mailbox, scope)
  if not held then return true end
  if is_overtaken_by(entry, held) then return false end
  if held.expires <= user.now then
    remove_expired(user, mailbox, held, held.index < mailbox.lanes[held.lane].cursor)
  else
    Mailbox.remove(user, mailbox, held, REPLACED)
  end
  return true
end

-- Queues an entry that has its position, its expiry and its body in place.
function Mailbox.requeue(user, mailbox, entry)
  entry.seq = 0
  if comes_late(user, mailbox, entry) or not Mailbox.replace(user, mailbox, entry, entry) then
    return see_off(user, mailbox, entry, REPLACED)
  end
  Lanes.append(user, mailbox, entry)
  local limits = user.is_queue and SETTINGS.queue or SETTINGS.mailbox
  if mailbox.size > limits.messages or mailbox.bytes > limits.bytes then make_room(user, mailbox, limits) end
end

function Mailbox.push(user, mailbox, entry, body)
  user.head.position = user.head.position + 1
  entry.position, entry.expires = user.head.position, user.now + entry.ttl
  Record.put(user, body_field(entry.position), body)
  Mailbox.requeue(user, mailbox, entry)
end

-- False, with no change, if `seq` was never given.
function Mailbox.ack(user, mailbox, seq)
  if seq > mailbox.last_seq then return false end
  if seq == 0 then return true end
  local function is_acknowledged(had, sent)
    local valid = valid_seq(mailbox, had, sent)
    return valid ~= 0 and valid <= seq
  end
  if mailbox.dropped_seq and mailbox.dropped_seq <= seq then mailbox.dropped_seq, mailbox.only_expired = nil, nil end
  if mailbox.gap and is_acknowledged(mailbox.gap.seq, mailbox.gap.sent) then mailbox.gap = nil end
  Lanes.walk(user, mailbox, function(entry, sent)
    if is_acknowledged(entry.seq, sent) then return Mailbox.remove(user, mailbox, entry, ACKED) end
    return sent or entry.seq == 0 or seq <= mailbox.last_sent
  end)
  return true
end

-- Starts a connection once everything up to `handled` is acknowledged. Gives whether a number that is kept will be
-- sent ahead of a lower one. With `is_reset`, `handled` is not one of this mailbox's numbers, and all of those are void.
function Mailbox.open(user, mailbox, handled, is_reset)
  if is_reset then
    handled = math.max(mailbox.last_seq, handled)
    mailbox.last_seq = handled
    Mailbox.raise_gap(mailbox, RESET)
  elseif mailbox.dropped_seq then
    Mailbox.raise_gap(mailbox, mailbox.only_expired and EXPIRY or OVERFLOW)
  end
  mailbox.dropped_seq, mailbox.only_expired = nil, nil
  local gap = mailbox.gap
  if gap then gap.seq, gap.sent = valid_seq(mailbox, gap.seq, gap.sent), nil end
  local highest, overtakes = gap and gap.seq or 0, false
  Lanes.walk(user, mailbox, function(entry, sent)
    if valid_seq(mailbox, entry.seq, sent) ~= 0 then
      highest, overtakes = math.max(highest, entry.seq), overtakes or entry.seq < highest
    elseif entry.seq > 0 then
      entry.seq = VOIDED
      Lanes.save(user, mailbox, entry)
    end
    return entry.seq == 0
  end)
  for _, lane in pairs(mailbox.lanes) do lane.cursor = lane.head end
  mailbox.last_sent = handled
  return overtakes
end

function Mailbox.close(user, mailbox)
  local outbox = mailbox.outbox or { first = 1, last = 0 }
  for index = outbox.first, outbox.last do Record.put(user, outbox_field(mailbox, index), false) end
  mailbox.holder, mailbox.outbox, mailbox.untaken_since = nil, nil, nil
end

-- Unlinks the entries for which `is_chosen` holds, and adds them to `entries`.
function Mailbox.extract(user, mailbox, is_chosen, entries)
  Lanes.walk(user, mailbox, function(entry)
    if not is_chosen(entry) then return end
    Lanes.unlink(user, mailbox, entry)
    entries[#entries + 1] = entry
  end)
end

-- Removes entries as dropped, without a gap.
function Mailbox.revoke(user, mailbox, is_chosen)
  Lanes.walk(user, mailbox, function(entry)
    if is_chosen(entry) then Mailbox.remove(user, mailbox, entry, DROPPED) end
  end)
end
