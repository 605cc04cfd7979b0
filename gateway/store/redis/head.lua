-- A log or a room is one hash, so that it moves between cluster nodes in one step and expires as a whole. Its field
-- `head` has its counters. Times are microseconds on the gateways' clocks. No function has a rule of delivery, and none
-- does more than a few hundred things.

local NEVER, SECOND = 2 ^ 53, 1000000
local SHORT_HEAD, LONG_HEAD = '<dddddddddddd', '<dddddddddddddddddddd'

-- Gives positions. It only rises, and gateways raise it to what they have seen elsewhere, so positions order the
-- messages of all logs. After a pause in the calls this may be a new primary, so it leaps past whatever the last one
-- gave and did not replicate. Just after `LOADED_AT` it must not, since another release's clock may be in use as well.
local clock, last_call = 0, LOADED_AT

local function tick(floor)
  clock = clock < floor and floor or clock + 1
  return clock
end

-- Making tables and looking up globals is much of what a call would cost, so these are used again. Globals are out of
-- reach while the library loads, and `read_context`, which comes first in each call, sets them.
local head, fields, notices, call, encode, decode, min, max = {}, {}, {}

-- A function's first argument: the time, the least position to give, for how long to keep its key (0 leaves that as it
-- is), and what makes the key's name that of its channel.
local function read_context(bytes)
  if not call then call, encode, decode, min, max = redis.call, struct.pack, struct.unpack, math.min, math.max end
  local now, floor, lifetime, at = decode('<ddd', bytes)
  if now > last_call + 2 * SECOND then clock = max(clock, now + 10 * SECOND) end
  last_call = max(last_call, now)
  return now, floor, lifetime, string.sub(bytes, at)
end

local function last_counters(bytes)
  if #bytes > 96 then return decode('<dddddddd', bytes, 97) else return 0, 0, 0, 0, 0, 0, 0, 0 end
end

-- A log's size is the weight of its entries. `soonest` is the least time from an append to when it was due, since the
-- last tidying. `owners` adds up a number for each hold's user. `first_key` and `next_key` are the ends of a queue.
-- The last eight counters are left out while all are 0. Only a call's first log needs the context.
local function open(key, context)
  local log = head
  if context then log.now, log.least, log.lifetime, log.suffix = read_context(context) end
  log.bytes = call('HGET', key, 'head') or encode(SHORT_HEAD, 0, 0, 0, 0, 0, 0, 0, 0, 0, NEVER, NEVER, 0)
  log.born, log.last, log.version, log.as_of, log.added, log.size, log.tidy_at, log.count, log.readers, log.due,
    log.soonest, log.kept_until = decode(SHORT_HEAD, log.bytes)
  log.internal, log.internal_until, log.owners, log.receipts, log.waiting, log.first_key, log.next_key, log.retains =
    last_counters(log.bytes)
  log.key, log.channel, log.floor = key, key .. log.suffix, max(log.least, log.last + 1, log.as_of + 1)
  return log
end

-- Writes the head, and any other fields and values.
local function write(log, ...)
  local extends = log.lifetime > 0 and log.kept_until < log.now + 0.9 * log.lifetime
  if extends then log.kept_until = log.now + log.lifetime end
  local is_long =
    log.internal + log.internal_until + log.owners + log.receipts + log.waiting + log.next_key + log.retains > 0
  call('HSET', log.key, 'head', encode(is_long and LONG_HEAD or SHORT_HEAD, log.born, log.last, log.version, log.as_of,
    log.added, log.size, log.tidy_at, log.count, log.readers, log.due, log.soonest, log.kept_until, log.internal,
    log.internal_until, log.owners, log.receipts, log.waiting, log.first_key, log.next_key, log.retains), ...)
  if extends then call('PEXPIRE', log.key, math.ceil(log.lifetime / 1000)) end
end

-- Idempotency keys. `k` and a scope has when it ends and its value, and `q` and a number lists the scopes in order.
local function recall(log, scope)
  local kept = call('HGET', log.key, 'k' .. scope)
  return kept and decode('<d', kept) > log.now and string.sub(kept, 9)
end

local function remember(log, scope, value, window)
  local ends = encode('<d', log.now + window)
  call('HSET', log.key, 'k' .. scope, ends .. value, 'q' .. log.next_key, ends .. scope)
  log.next_key = log.next_key + 1
end

-- Forgets up to `most` that have ended, and gives when the next one does.
local function forget_keys(log, most)
  while log.first_key < log.next_key do
    local listed = call('HGET', log.key, 'q' .. log.first_key)
    local ends, scope = decode('<d', listed), string.sub(listed, 9)
    if ends > log.now or most == 0 then return ends end
    if not recall(log, scope) then call('HDEL', log.key, 'k' .. scope) end
    call('HDEL', log.key, 'q' .. log.first_key)
    log.first_key, most = log.first_key + 1, most - 1
  end
  return NEVER
end
