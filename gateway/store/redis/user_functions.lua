-- What gateways ask about one user. Each function's key is the user's record.

-- `register` is written in front of these files. Only what adds messages is refused while Redis is out of memory.
local function user_function(name, act)
  register(name, User.operation(act), name == 'enqueue' and {} or { 'allow-oom' })
end

-- Reads a count and as many topics, from `at`. A count of -1 is no list.
local function read_topics(arguments, at, token)
  local count = tonumber(arguments[at])
  if count < 0 then return nil, at + 1 end
  local topics = {}
  for index = at + 1, at + count do topics[arguments[index]] = token end
  return topics, at + count + 1
end

-- Gives the mailboxes that a message is for.
local function recipients_of(user, entry, topics_by_device)
  local head, mailboxes = user.head, {}
  for _, device in ipairs(head.devices) do
    if entry.topic == '' then
      if User.matches(device, entry) then
        mailboxes[#mailboxes + 1] = device
        User.replace_waiting(user, device, entry)
      end
    elseif entry.topic ~= '$relay/loss' then
      topics_by_device[device] = topics_by_device[device] or Topics.of(user, device)
      if Topics.any_covers(topics_by_device[device], entry.topic) then mailboxes[#mailboxes + 1] = device end
    end
  end
  if #mailboxes > 0 or entry.topic ~= '' then return mailboxes end
  head.waiting = head.waiting or Mailbox.make(user)
  head.waiting.keep_until = math.max(head.waiting.keep_until or 0, user.now + entry.ttl)
  return { head.waiting }
end

-- Takes the lost topic, and the facts and body of the notice.
user_function('pass_on_loss', function(user, arguments)
  for _, device in ipairs(user.head.devices) do
    if Topics.any_overlaps(Topics.of(user, device), arguments[1]) then
      if user.is_relay then
        Mailbox.push(user, device, Lanes.make_entry(arguments[2]), arguments[3])
      else
        Mailbox.raise_gap(device, OVERFLOW)
      end
      if device.holder then device.untaken_since = device.untaken_since or user.now end
      note(user, 'reached', device.holder or '', device.size)
    end
  end
  return 0
end)

-- For each message: its idempotency scope or '', its facts and its body. Gives '' for each, or a repeat's first id.
user_function('enqueue', function(user, arguments)
  local first_ids, topics_by_device, reached = {}, {}, {}
  for at = 1, #arguments, 3 do
    local scope, entry = arguments[at], Lanes.make_entry(arguments[at + 1])
    local first_id = scope ~= '' and Record.recall(user, scope)
    first_ids[#first_ids + 1] = first_id or ''
    if first_id then
      -- The first attempt may have died before it woke anyone.
      for _, device in ipairs(user.head.devices) do reached[device] = true end
    else
      if scope ~= '' then Record.remember(user, scope, string.sub(entry.label, 1, 36)) end
      local mailboxes = recipients_of(user, entry, topics_by_device)
      for _, mailbox in ipairs(mailboxes) do
        Mailbox.push(user, mailbox, entry, arguments[at + 2])
        reached[mailbox] = true
      end
      User.note_key(user, entry, mailboxes[1] == user.head.waiting)
    end
    if entry.receipt then user.must_be_swept = true end
  end
  for mailbox in pairs(reached) do
    if mailbox.holder then mailbox.untaken_since = mailbox.untaken_since or user.now end
    note(user, 'reached', mailbox.holder or '', mailbox.size)
  end
  return first_ids
end)

-- Drops the subscriptions that a credential does not cover, with what they queued.
local function apply_topics(user, device, topics, allowed)
  if not allowed then return topics and Topics.assign(user, device, topics) end
  local kept, lost = Topics.of(user, device), {}
  for topic in pairs(kept) do
    if not Topics.any_covers(allowed, topic) then kept[topic], lost[topic] = nil, true end
  end
  topics = topics or kept
  Topics.assign(user, device, topics)
  Mailbox.revoke(user, device, function(entry)
    if entry.topic == '' then return false end
    local is_lost = Topics.any_covers(lost, entry.topic) and not Topics.any_covers(topics, entry.topic)
    return is_lost or not Topics.any_covers(allowed, entry.topic)
  end)
end

-- Gives the connection's epoch, which is higher than any earlier one's, and 1 if its takes must reach a replica.
-- An epoch of 0 refuses `seq`. A client that asks for `hello` has a `fresh` epoch for the device, in case that needs
-- one, and is also given the device's epoch and topics.
user_function('connect', function(user, arguments)
  local id, name, app, ephemeral, context, holder, seq, token, claimed, fresh = unpack(arguments, 1, 10)
  local topics, at = read_topics(arguments, 11, token)
  seq, ephemeral = tonumber(seq), ephemeral == '1'
  local device = User.find_device(user, id)
  if seq > math.max(device and device.last_seq or 0, SETTINGS.max_unknown_seq) then return { 0 } end
  device = device or User.add_device(user, id, name, app, ephemeral)
  User.detach(user, device, REPLACED_BY_ANOTHER)
  device.ephemeral = ephemeral
  Record.put(user, 'context:' .. device.number, context)
  local is_foreign = claimed ~= '' and claimed ~= User.epoch_of(user, device)
  local is_reset = is_foreign or not Mailbox.ack(user, device, seq)
  if is_reset and not is_foreign then User.set_epoch(user, device, false) end
  if not is_reset and seq > 0 then device.last_ack = user.now end
  Mailbox.expire(user, device)
  apply_topics(user, device, topics, (read_topics(arguments, at, true)))
  User.claim_waiting(user, device, seq)
  local overtakes = Mailbox.open(user, device, seq, is_reset)
  device.holder, device.handed, device.leased_until = holder, 0, user.now + SETTINGS.lease
  device.epoch = math.max(device.epoch + 1, user.now)
  User.touch(user, device)
  if not user.is_internal then note(user, 'connected', name, app, context) end
  if fresh == '' then return { device.epoch, overtakes and 1 or 0, '', {} } end
  if not User.epoch_of(user, device) then User.set_epoch(user, device, fresh) end
  return { device.epoch, overtakes and 1 or 0, User.epoch_of(user, device), Topics.list(Topics.of(user, device)) }
end)

user_function('disconnect', function(user, arguments)
  local device = User.find_device(user, arguments[1])
  if not device or device.holder ~= arguments[2] then return 0 end
  User.disconnect(user, device, tonumber(arguments[3]))
  User.touch(user, device)
  return 1
end)

-- Renews the lease, and numbers about `budget` bytes. `handed` is the last number that the gateway got: another one
-- here means that an answer was lost, or that a failover went back in time. Gives the state, and then the deliveries.
user_function('take', function(user, arguments)
  local id, holder, epoch, handed, budget, round_trip = unpack(arguments)
  local device = User.find_device(user, id)
  if not device or device.holder ~= holder or device.handed ~= tonumber(handed) then
    if Record.recall(user, 'revoked:' .. holder) then return { 'revoked' } end
    return { device and device.epoch > tonumber(epoch) and 'replaced' or 'lost' }
  end
  device.leased_until = user.now + SETTINGS.lease
  if round_trip ~= '0' then device.round_trip = tonumber(round_trip) end
  User.touch(user, device)
  local result = { 'more', nil, nil, nil, nil }
  budget = tonumber(budget)
  if budget > 0 then device.untaken_since = user.now end
  while budget > 0 do
    local seq, gap, expires, body, is_expiry = Mailbox.take(user, device)
    if not seq then
      result[1], device.untaken_since = 'done', nil
      break
    end
    if is_expiry then gap = EXPIRY end
    local count = #result
    result[count + 1], result[count + 2], result[count + 3], result[count + 4] = seq, gap, expires - user.now, body
    device.handed, budget = seq, budget - #body
  end
  return result
end)

-- Gives the highest number that the device was given, and how many messages are pending; nothing for a wrong epoch.
user_function('ack', function(user, arguments)
  local device, seq = User.find_device(user, arguments[1]), tonumber(arguments[2])
  if arguments[3] ~= '' and arguments[3] ~= (device and User.epoch_of(user, device)) then return {} end
  if not device then return { 0, 0 } end
  if Mailbox.ack(user, device, seq) then
    Mailbox.expire(user, device)
    if seq > 0 then device.last_ack = user.now end
    User.touch(user, device)
  end
  return { device.last_seq, device.size }
end)

-- Gives the topics that the change makes. With too many, it has not been made.
user_function('change_topics', function(user, arguments)
  local id, name, app, ephemeral, kind, topic, token = unpack(arguments)
  local device = User.find_device(user, id)
  local topics = device and Topics.of(user, device) or {}
  if kind == 'read' or (kind == 'remove' and not device) then return Topics.list(topics) end
  local is_covered = kind == 'add' and not topics[topic] and Topics.any_covers(topics, topic)
  if not is_covered then
    for held in pairs(topics) do
      if Topics.covers(topic, held) then topics[held] = nil end
    end
    if kind == 'add' then topics[topic] = token end
  end
  local list = Topics.list(topics)
  local is_refused = kind == 'add' and #list > SETTINGS.subscriptions
  if is_covered or is_refused then note(user, 'unindex', topic, token) end
  if is_refused then return list end
  device = device or User.add_device(user, id, name, app, ephemeral == '1')
  Topics.assign(user, device, topics)
  User.touch(user, device)
  return list
end)

user_function('confirm_renewed', function(user, arguments)
  local device = User.find_device(user, arguments[1])
  if device and device.indexed_at then device.indexed_at = math.max(device.indexed_at, tonumber(arguments[2])) end
  return 0
end)

user_function('confirm_receipts', function(user, arguments)
  local receipts = user.head.receipts
  if not receipts then return 0 end
  for _, number in ipairs(arguments) do Record.put(user, 'receipt:' .. number, false) end
  while receipts.first <= receipts.last and not Record.get(user, 'receipt:' .. receipts.first) do
    receipts.first, receipts.since = receipts.first + 1, user.now
  end
  return 0
end)

local function report_device(user, device, with_pending)
  local undelivered, pending, count = {}, {}, device.undelivered
  for index = math.max(0, count - UNDELIVERED_KEPT), count - 1 do
    local field = string.format('undelivered:%d:%d', device.number, index % UNDELIVERED_KEPT)
    undelivered[#undelivered + 1] = { cmsgpack.unpack(Record.get(user, field)) }
  end
  if with_pending then
    Lanes.walk(user, device, function(entry)
      pending[#pending + 1] = { entry.label, entry.expires - entry.ttl, entry.seq ~= 0 and 1 or 0, ACKED }
    end)
  end
  return {
    device.id, device.device, device.app, User.context_of(user, device), Topics.list(Topics.of(user, device)),
    device.ephemeral and 1 or 0, device.holder or '', device.last_seen, device.last_ack, device.round_trip,
    device.size, undelivered, pending,
  }
end

user_function('report', function(user, arguments)
  User.expire(user)
  local devices = {}
  for index, device in ipairs(user.head.devices) do
    devices[index] = report_device(user, device, device.id == arguments[1])
  end
  return { user.head.waiting and user.head.waiting.size or 0, devices }
end)

user_function('forget', function(user, arguments)
  local device = User.find_device(user, arguments[1])
  if device then User.remove_device(user, device) end
  return device and 1 or 0
end)

-- Takes the second that the agenda had. Also hands out again the receipts that some gateway took and never confirmed.
user_function('sweep', function(user, arguments)
  local receipts = user.head.receipts
  if receipts and receipts.since < user.now - 5 * SECOND then
    for number = receipts.first, math.min(receipts.last, receipts.first + 5000) do
      local receipt = Record.get(user, 'receipt:' .. number)
      if receipt then note(user, 'receipt', number, cmsgpack.unpack(receipt)) end
    end
  end
  User.expire(user)
  Record.expire_memos(user)
  user.head.due, user.swept_second = 0, tonumber(arguments[1])
  return 0
end)
