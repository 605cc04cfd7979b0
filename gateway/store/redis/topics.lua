-- Subscriptions. A device's are a table from topic to token, in `topics:MAILBOX`; that is the truth. The sorted set of
-- a topic only says which users to ask. A gateway adds TOKEN .. USER there before it subscribes, and removes it after
-- it is told to. Each attempt has a new token, so a late removal never undoes a later subscription.

local Topics = {}

function Topics.covers(held, topic)
  if held == '*' then return string.sub(topic, 1, 1) ~= '$' end
  return held == topic or string.sub(topic, 1, #held + 1) == held .. '/'
end

function Topics.any_covers(topics, topic)
  if topics[topic] or (topics['*'] and Topics.covers('*', topic)) then return true end
  local slash = string.find(topic, '/', 1, true)
  while slash do
    if topics[string.sub(topic, 1, slash - 1)] then return true end
    slash = string.find(topic, '/', slash + 1, true)
  end
  return false
end

function Topics.any_overlaps(topics, topic)
  for held in pairs(topics) do
    if Topics.covers(held, topic) or Topics.covers(topic, held) then return true end
  end
  return false
end

function Topics.of(user, device)
  return device.indexed_at and cmsgpack.unpack(Record.get(user, 'topics:' .. device.number)) or {}
end

function Topics.list(topics)
  local list = {}
  for topic in pairs(topics) do list[#list + 1] = topic end
  return list
end

function Topics.assign(user, device, topics)
  local keeps_any = false
  for topic, token in pairs(Topics.of(user, device)) do
    if topics[topic] == token then keeps_any = true else note(user, 'unindex', topic, token) end
  end
  local is_empty = next(topics) == nil
  Record.put(user, 'topics:' .. device.number, not is_empty and cmsgpack.pack(topics))
  if not keeps_any then device.indexed_at = not is_empty and user.now or nil end
end

-- The sets' members expire, so a device that is seen has its own renewed long before.
function Topics.renew(user, device)
  if not device.indexed_at or user.now - device.indexed_at < SETTINGS.index_renewal then return end
  local members = {}
  for topic, token in pairs(Topics.of(user, device)) do members[#members + 1] = { topic, token } end
  note(user, 'renew', device.id, user.now, members)
end
