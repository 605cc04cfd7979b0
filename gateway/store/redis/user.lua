-- A user's devices, and the mailbox that waits for one: the rules of core/shard.cpp, restated.

local User = {}

local REPLACED_BY_ANOTHER, REVOKED, VANISHED = 0, 1, 7 -- As `CloseReason`.

local DAY = 86400 * SECOND

local function everything() return true end

function User.matches(device, entry)
  return (entry.device == '' or entry.device == device.device) and (entry.app == '' or entry.app == device.app)
end

function User.find_device(user, id)
  local devices = user.head.devices
  for index = 1, #devices do
    if devices[index].id == id then return devices[index] end
  end
end

function User.context_of(user, device)
  return Record.get(user, 'context:' .. device.number) or ''
end

-- False until a client has asked for it. This is the epoch of `hello`; `device.epoch` orders connections.
function User.epoch_of(user, device)
  return Record.get(user, 'epoch:' .. device.number)
end

function User.set_epoch(user, device, epoch)
  Record.put(user, 'epoch:' .. device.number, epoch)
end

function User.disconnect(user, device, reason)
  Mailbox.close(user, device)
  if user.is_internal then return end
  note(user, 'disconnected', device.device, device.app, User.context_of(user, device), reason)
end

-- Ends a connection that its gateway does not know to be over.
function User.detach(user, device, reason)
  if not device.holder then return end
  note(user, 'check', device.holder)
  if reason == REVOKED then Record.remember(user, 'revoked:' .. device.holder, '') end
  User.disconnect(user, device, reason)
end

function User.remove_device(user, device)
  User.detach(user, device, REVOKED)
  Mailbox.revoke(user, device, everything)
  Topics.assign(user, device, {})
  Record.put(user, 'context:' .. device.number, false)
  User.set_epoch(user, device, false)
  for slot = 0, math.min(device.undelivered, UNDELIVERED_KEPT) - 1 do
    Record.put(user, string.format('undelivered:%d:%d', device.number, slot), false)
  end
  for index, each in ipairs(user.head.devices) do
    if each == device then return table.remove(user.head.devices, index) end
  end
end

local function makes_way_before(a, b)
  if (a.holder == nil) ~= (b.holder == nil) then return a.holder == nil end
  if a.ephemeral ~= b.ephemeral then return a.ephemeral end
  return a.last_seen < b.last_seen
end

function User.add_device(user, id, name, app, ephemeral)
  local devices = user.head.devices
  while #devices >= SETTINGS.user_devices do
    local weakest = devices[1]
    for _, device in ipairs(devices) do
      if makes_way_before(device, weakest) then weakest = device end
    end
    User.remove_device(user, weakest)
  end
  local device = Mailbox.make(user)
  device.id, device.device, device.app, device.ephemeral, device.last_seen = id, name, app, ephemeral, user.now
  device.handed, device.epoch, device.leased_until = 0, 0, 0
  device.last_ack, device.round_trip, device.undelivered = 0, 0, 0
  devices[#devices + 1] = device
  return device
end

function User.touch(user, device)
  device.last_seen = user.now
  Topics.renew(user, device)
end

-- A device that has only subscribed has yet to claim what waits.
function User.replace_waiting(user, device, entry)
  if not user.head.waiting or entry.dedup == '' then return end
  for _, name in ipairs({ device.device, '' }) do
    for _, app in ipairs({ device.app, '' }) do
      Mailbox.replace(user, user.head.waiting, { device = name, app = app, dedup = entry.dedup }, entry)
    end
  end
end

local function newest_memo(name, app, dedup)
  return 'newest:' .. cmsgpack.pack(name, app, dedup)
end

-- Under a dedup key that a waiting message has, notes the newest message to each address. That one may have gone by the
-- time that a device claims the older.
function User.note_key(user, entry, waits)
  if not user.head.waiting or entry.dedup == '' or entry.topic ~= '' then return end
  if Record.recall(user, 'waits:' .. entry.dedup) then
    local memo = newest_memo(entry.device, entry.app, entry.dedup)
    local newest = Record.recall(user, memo)
    if not (newest and is_overtaken_by(entry, newest)) then
      Record.remember(user, memo, { position = entry.position, label = entry.label }, SETTINGS.max_ttl)
    end
  end
  if waits then Record.remember(user, 'waits:' .. entry.dedup, '', SETTINGS.max_ttl) end
end

local function is_superseded(user, device, entry)
  if entry.dedup == '' then return false end
  for _, name in ipairs({ device.device, '' }) do
    for _, app in ipairs({ device.app, '' }) do
      local newest = Record.recall(user, newest_memo(name, app, entry.dedup))
      if newest and newest.position > entry.position and not is_overtaken_by(newest, entry) then return true end
    end
  end
  return false
end

function User.claim_waiting(user, device, handled)
  local waiting = user.head.waiting
  if not waiting then return end
  Mailbox.expire(user, waiting)
  local entries = {}
  Mailbox.extract(user, waiting, function(entry) return User.matches(device, entry) end, entries)
  local is_new = handled == 0 and device.last_ack == 0
  if waiting.gap and (#entries > 0 or is_new) then Mailbox.raise_gap(device, waiting.gap.reason) end
  if #entries == 0 then return end
  for _, entry in ipairs(entries) do entry.is_superseded = is_superseded(user, device, entry) end
  Mailbox.extract(user, device, everything, entries)
  table.sort(entries, function(a, b) return a.position < b.position end)
  for _, entry in ipairs(entries) do
    if entry.is_superseded then see_off(user, device, entry, REPLACED) else Mailbox.requeue(user, device, entry) end
  end
end

function User.expire(user)
  for _, device in ipairs(user.head.devices) do Mailbox.expire(user, device) end
  local waiting = user.head.waiting
  if not waiting then return end
  Mailbox.expire(user, waiting)
  if waiting.size == 0 and (not waiting.gap or waiting.keep_until <= user.now) then user.head.waiting = nil end
end

-- When a connected device's gateway counts as dead, or another is forgotten.
local function deadline_of(device)
  if device.holder then return device.leased_until end
  return device.last_seen + (device.ephemeral and SETTINGS.ephemeral_ttl or SETTINGS.device_ttl)
end

local function open_user(key)
  local user = Record.open(key, Head)
  local mark = string.byte(key, SETTINGS.user_name_at)
  if mark >= 254 then
    user.is_internal, user.is_queue = true, mark == 255
    user.is_relay = string.sub(key, SETTINGS.user_name_at, SETTINGS.user_name_at + 6) == '\255relay:'
  end
  local devices = user.head.devices
  for index = #devices, 1, -1 do
    local device = devices[index]
    if device.holder and deadline_of(device) <= user.now then User.detach(user, device, VANISHED) end
    if deadline_of(device) <= user.now then User.remove_device(user, device) end
  end
  return user
end

-- When there will next be something to sweep; infinity if the record holds nothing.
local function next_due(user)
  local head, due = user.head, math.huge
  for index = 1, #head.devices do
    local device = head.devices[index]
    due = math.min(due, deadline_of(device), device.next_expiry or due)
  end
  if head.waiting then due = math.min(due, head.waiting.next_expiry or head.waiting.keep_until) end
  if head.memos then due = math.min(due, head.memos.first_ends + 30 * SECOND) end
  if head.receipts and head.receipts.first <= head.receipts.last then due = math.min(due, user.now + 10 * SECOND) end
  return due
end

-- The second for the agenda. A far one is brought forward to midnight, or each connection would leave a member there
-- for a week. It is after the member being swept, which is about to be removed, even if that node's clock is ahead.
local function agenda_second(user, due)
  local midnight = due - due % DAY
  if midnight > user.now then due = midnight end
  return math.max(math.ceil(math.max(due, user.now + 1) / SECOND), (user.swept_second or 0) + 1)
end

-- Makes a Redis function of `act(user, arguments)`. It answers with the result, the notes, and the fate and age of each
-- message that left. `head.due` is when the agenda should bring the user up; if that passes unmet, it is noted again.
function User.operation(act)
  return function(keys, arguments)
    local user = open_user(keys[1])
    local result = act(user, arguments)
    if user.missed then note(user, 'missed', user.missed) end
    local head, due = user.head, next_due(user)
    if due == math.huge then
      if not user.is_new then redis.call('UNLINK', user.key) end
    else
      due = agenda_second(user, due)
      if due < head.due or head.due < user.now / SECOND - 60 then
        head.due, user.must_be_swept = due, true
      end
      if user.must_be_swept then note(user, 'due', head.due) end
      Record.commit(user, SETTINGS.user_lifetime)
    end
    return { result, user.notes or false, user.left }
  end
end
