-- The logs of users and topics. Besides `head`, their fields are:
--   `e` and a position      an entry's notice: when the log was born, the position before, its own, and the entry
--   `summary`               what a gateway's last replay came to, which lists the entries that it has kept
--   `devices`               the ids of a user's devices; `d` and an id is a device's tag and record
--   `h`, a token, a user    a hold on a topic
-- Positions come packed, 8 bytes each.

local ID_BYTES, TAG_BYTES, LEASE_BYTES = 16, 40, 32
local ENTRY_OVERHEAD, LEAST_GROWTH = 128, 65536
local SAVED, TRIMMED, CONFLICT, HELD_BY_ANOTHER = 0, 1, 2, 3
local MAY_REPLACE, RETAINS = 1, 2

-- Writes a log, or deletes one that has nothing. Listeners are told when it is made and when it goes.
local function commit(log, ...)
  local is_empty = log.readers + log.count + log.waiting + log.retains == 0 and log.first_key == log.next_key
  if is_empty ~= (log.born == 0) then
    log.born, log.tidy_at = is_empty and 0 or tick(log.floor), LEAST_GROWTH
    call('SPUBLISH', log.channel, encode('<ddd', log.born, 0, 0))
  end
  if is_empty then call('UNLINK', log.key) else write(log, ...) end
end

local function delete_entries(log, positions)
  for at = 8, #positions, 8 do fields[at / 8] = 'e' .. string.sub(positions, at - 7, at) end
  if #positions > 0 then log.count = log.count - call('HDEL', log.key, unpack(fields, 1, #positions / 8)) end
  if log.count == 0 then log.size, log.receipts = 0, 0 end
end

-- Gives the time if it is earlier than the log's, and otherwise 0.
local function lower_due(log, due)
  if due >= log.due then return 0 end
  log.due = due
  return due
end

-- A topic's log comes with no lifetime, since only its holds and what it retains keep it. Gives 0 if it takes nothing.
-- Otherwise it gives any new due time, how full the log is, whether it took them for no reader, and the index and first
-- id of each repeat; or just 1, if none of that is news.
local function append_to(log, arguments, first, items, due, window, lifetime, has_receipts, retaining)
  if log.readers == 0 and lifetime == 0 and (retaining ~= MAY_REPLACE or log.retains == 0) then return 0 end
  if retaining == RETAINS then log.retains = 1 end
  if log.born == 0 then log.born, log.tidy_at = tick(log.floor), LEAST_GROWTH end
  local count, repeats = 0, ''
  for at = first, first + 2 * items - 1, 2 do
    local scope, entry = arguments[at], arguments[at + 1]
    local first_id = scope ~= '' and recall(log, scope)
    if first_id then
      repeats = repeats .. encode('<d', (at - first) / 2) .. first_id
    else
      if scope ~= '' then
        remember(log, scope, string.sub(entry, 9, 8 + ID_BYTES), window)
        due = min(due, forget_keys(log, 2) + 60 * SECOND)
      end
      local position, weight = tick(log.floor), #entry + ENTRY_OVERHEAD
      count = count + 1
      notices[count] = encode('<ddd', log.born, log.last, position) .. entry
      fields[2 * count - 1], fields[2 * count] = encode('<c1d', 'e', position), notices[count]
      log.last, log.count, log.size, log.added = position, log.count + 1, log.size + weight, log.added + weight
    end
  end
  -- Any entry may push out one that wants a receipt. A long log waits longer, since it is replayed whole.
  if log.count > 1 and log.receipts + has_receipts > 0 then due = min(due, log.now + SECOND + 256 * log.count) end
  log.receipts, log.soonest = max(log.receipts, has_receipts), min(log.soonest, due - log.now)
  due, log.lifetime = lower_due(log, due), lifetime
  write(log, unpack(fields, 1, 2 * count))
  call('SPUBLISH', log.channel, count == 1 and notices[1] or table.concat(notices, '', 1, count))
  local unread = log.readers == 0 and retaining or 0
  if due + unread == 0 and log.size < log.tidy_at and repeats == '' then return 1 end
  return encode('<ddd', due, log.size / log.tidy_at, unread) .. repeats
end

-- For each log it takes how many messages follow, with their facts, and then a scope, or '', and an entry for each.
local function append(keys, arguments)
  local results, at = {}, 2
  for index, key in ipairs(keys) do
    local log = open(key, index == 1 and arguments[1])
    local items, due, window, lifetime, receipts, retaining = decode('<ddddBB', arguments[at])
    results[index] = append_to(log, arguments, at + 1, items, due, window, lifetime, receipts, retaining)
    at = at + 1 + 2 * items
  end
  return { clock, results }
end

register('append', append, {})
register('append_event', append, { 'allow-oom' })

-- Gives the head; if the caller wants them and has another version, the summary and the devices, with '' for those
-- that do not fit; where the walk goes on; how many of the positions it has looked at; and the notice of each entry.
register('read', function(keys, arguments)
  local log, positions = open(keys[1], arguments[1]), arguments[3]
  local wants_summary, version, walk_from, after, payload_bytes = decode('<Bdddd', arguments[2])
  local result, bytes_left = { log.bytes, false, false, 0, 0 }, 262144
  if wants_summary == 1 and version ~= log.version then
    local summary, ids = unpack(call('HMGET', log.key, 'summary', 'devices'))
    result[2], result[3], positions = summary or '', {}, ''
    for id in string.gmatch(ids or '', string.rep('.', ID_BYTES)) do
      local device = bytes_left > 0 and call('HGET', log.key, 'd' .. id) or ''
      result[3][#result[3] + 1], bytes_left = { id, device }, bytes_left - #device
    end
    if walk_from > 0 then walk_from = log.last end
  end

  local function has_room() return bytes_left > 0 and #result < 256 end
  local function add(position)
    local stored = call('HGET', log.key, encode('<c1d', 'e', position))
    if not stored then return 0 end
    local _, previous, _, header, payload = decode('<dddI4I4', stored)
    result[#result + 1] = payload > payload_bytes and string.sub(stored, 1, 48 + header) or stored
    bytes_left = bytes_left - #stored
    return previous
  end
  local walk_to = max(after, log.as_of)
  while walk_from > walk_to and has_room() do walk_from = add(walk_from) end
  result[4] = walk_from > walk_to and walk_from or 0
  while 8 * result[5] < #positions and has_room() do
    add((decode('<d', positions, 8 * result[5] + 1)))
    result[5] = result[5] + 1
  end
  return result
end, { 'no-writes' })

-- A holder's save. Gives the outcome, any new due time and the size, as the next function does.
register('save_device', function(keys, arguments)
  local log, id, lease, device, trash = open(keys[1], arguments[1]), unpack(arguments, 3)
  local due, trash_weight, tidied_to = decode('<ddd', arguments[2])
  local holder = string.sub(call('HGET', log.key, 'd' .. id) or '', 1, LEASE_BYTES)
  if holder ~= lease then return { string.find(holder, '%S') and HELD_BY_ANOTHER or CONFLICT } end
  local trims = log.readers == 1 and log.waiting == 0 and log.as_of >= tidied_to
  if trims then
    log.size = max(log.size - trash_weight, 0)
    log.tidy_at = min(log.tidy_at, 2 * log.size + LEAST_GROWTH)
    delete_entries(log, trash)
  end
  due = lower_due(log, due)
  write(log, 'd' .. id, device)
  return { trims and TRIMMED or SAVED, due, log.size }
end, { 'allow-oom' })

-- Takes a summary or '', positions to delete, and then each device's id, old tag, and new bytes or ''. It also
-- gives whether more idempotency keys have ended than it has forgotten, as the next function does.
register('save_log', function(keys, arguments)
  local log, summary, trash = open(keys[1], arguments[1]), arguments[3], arguments[4]
  local version, due, as_of, size, added, receipts, waiting, retains = decode('<dddddBBB', arguments[2])
  if version ~= log.version then return { CONFLICT } end
  for at = 5, #arguments, 3 do
    local tag = string.sub(call('HGET', log.key, 'd' .. arguments[at]) or '', 1, TAG_BYTES)
    if tag ~= arguments[at + 1] then return { CONFLICT } end
  end

  local ids, next_end = call('HGET', log.key, 'devices') or '', NEVER
  for at = 5, #arguments, 3 do
    local id, old_tag, device = unpack(arguments, at, at + 2)
    if device == '' then
      ids = string.gsub(ids, string.rep('.', ID_BYTES), { [id] = '' })
      call('HDEL', log.key, 'd' .. id)
    else
      if old_tag == '' then ids = ids .. id end
      call('HSET', log.key, 'd' .. id, device)
    end
    log.readers = #ids / ID_BYTES
  end
  if summary ~= '' then
    if as_of >= log.last then log.soonest, log.receipts, log.retains = NEVER, 0, retains end
    log.as_of, log.size, log.waiting = as_of, size + max(log.added - added, 0), waiting
    log.tidy_at, log.receipts = 2 * size + LEAST_GROWTH, max(log.receipts, receipts)
    next_end = forget_keys(log, 256)
    log.due = min(log.now + max(log.soonest, SECOND), max(next_end, log.now) + 60 * SECOND, NEVER)
    delete_entries(log, trash)
    call('HSET', log.key, 'summary', summary)
  end
  log.version, log.due = tick(log.floor), min(log.due, due)
  commit(log, 'devices', ids)
  return { SAVED, log.born > 0 and log.due or 0, log.size, next_end <= log.now }
end, { 'allow-oom' })

register('drop', function(keys, arguments)
  local log = open(keys[1], arguments[1])
  local next_end = forget_keys(log, 256)
  delete_entries(log, arguments[2])
  commit(log)
  return next_end <= log.now
end, { 'allow-oom' })

-- Gives when the log was born.
register('hold', function(keys, arguments)
  local log, owner, is_internal = open(keys[1], arguments[1]), decode('<dB', arguments[2])
  if call('HSETNX', log.key, 'h' .. arguments[3], '') == 1 then
    log.readers, log.internal, log.owners = log.readers + 1, log.internal + is_internal, (log.owners + owner) % 2 ^ 52
  end
  commit(log)
  return log.born
end, { 'allow-oom' })

-- A part of the gateway may still have messages pending there, for as long as any can live.
register('unhold', function(keys, arguments)
  local log, owner, is_internal, longest_ttl = open(keys[1], arguments[1]), decode('<dBd', arguments[2])
  if call('HDEL', log.key, 'h' .. arguments[3]) == 0 then return end
  log.readers, log.internal, log.owners = log.readers - 1, log.internal - is_internal, (log.owners - owner) % 2 ^ 52
  if is_internal == 1 then log.internal_until = log.now + longest_ttl end
  commit(log)
end, { 'allow-oom' })
