-- All of a user, or of a room, is one hash. One key moves between cluster nodes in one step and expires as a whole.
-- Changes are held back until `commit`, so a function that fails changes nothing. Times are microseconds on Redis's
-- clock. `SETTINGS` is written in front of these files by layout.cpp.
--
-- Making and growing tables is most of what a call costs. A `nil` in a constructor reserves room.

local Record = {}

local SECOND = 1000000

-- `format` has the `pack` and `unpack` of the field `head`.
function Record.open(key, format)
  local time = redis.call('TIME')
  local head = redis.call('HGET', key, 'head')
  return {
    key = key,
    now = time[1] * SECOND + time[2],
    format = format,
    head = format.unpack(head),
    is_new = not head,
    changes = {},
  }
end

-- Gives false for a field that is not there.
function Record.get(record, field)
  local changed = record.changes[field]
  if changed ~= nil then return changed end
  return redis.call('HGET', record.key, field)
end

-- `value` false deletes.
function Record.put(record, field, value)
  record.changes[field] = value
end

-- Lua passes only a few thousand arguments at a time.
local function call_in_parts(command, key, arguments)
  if #arguments <= 2000 then return redis.call(command, key, unpack(arguments)) end
  for first = 1, #arguments, 2000 do
    redis.call(command, key, unpack(arguments, first, math.min(first + 1999, #arguments)))
  end
end

-- Writes the changes, and keeps the record for at least `lifetime`.
function Record.commit(record, lifetime)
  local head = record.head
  local extends = head.kept_until < record.now + lifetime
  if extends then head.kept_until = record.now + lifetime + 600 * SECOND end

  local set, count, deleted = { 'head', record.format.pack(head), nil, nil, nil, nil }, 2, nil
  for field, value in pairs(record.changes) do
    if value then
      set[count + 1], set[count + 2], count = field, value, count + 2
    else
      deleted = deleted or {}
      deleted[#deleted + 1] = field
    end
  end
  call_in_parts('HSET', record.key, set)
  if deleted then call_in_parts('HDEL', record.key, deleted) end
  if extends then redis.call('PEXPIREAT', record.key, math.ceil(head.kept_until / 1000)) end
end

-- Memos are values that last a while: by default, the idempotency window. `memo:NAME` holds one, and `memos:N` lists
-- them in the order in which they are to be looked at again.

function Record.recall(record, name)
  local memo = Record.get(record, 'memo:' .. name)
  if not memo then return nil end
  local ends, value = cmsgpack.unpack(memo)
  return ends > record.now and value or nil
end

local function list_memo(record, name)
  local ends = record.now + SETTINGS.idempotency_window
  local memos = record.head.memos or { first = 1, last = 0, first_ends = ends }
  memos.last = memos.last + 1
  record.head.memos = memos
  Record.put(record, 'memos:' .. memos.last, cmsgpack.pack(ends, name))
end

function Record.remember(record, name, value, lifetime)
  if not Record.get(record, 'memo:' .. name) then list_memo(record, name) end
  Record.put(record, 'memo:' .. name, cmsgpack.pack(record.now + (lifetime or SETTINGS.idempotency_window), value))
end

function Record.expire_memos(record)
  local memos = record.head.memos
  if not memos or memos.first_ends > record.now then return end
  for index = memos.first, math.min(memos.last, memos.first + 20000) do
    local name
    memos.first_ends, name = cmsgpack.unpack(Record.get(record, 'memos:' .. index))
    if memos.first_ends > record.now then return end
    if Record.recall(record, name) then list_memo(record, name) else Record.put(record, 'memo:' .. name, false) end
    Record.put(record, 'memos:' .. index, false)
    memos.first = index + 1
  end
  if memos.first > memos.last then record.head.memos = nil end
end
