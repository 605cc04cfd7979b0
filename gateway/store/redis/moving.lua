-- For moving in from format 1, or from a file.

-- Takes an importer's name, and then fields and values; gives 0 if the key is not that importer's. With no fields, it
-- claims a key that has no head. The call that starts with `head` ends the claim, so no log in use is written over.
register('import', function(keys, arguments)
  local key, importer, field = keys[1], arguments[2], arguments[3]
  if not field and not redis.call('HGET', key, 'head') then redis.call('HSET', key, 'importer', importer) end
  keep(key, arguments[1])
  if redis.call('HGET', key, 'importer') ~= importer then return 0 end
  if field then redis.call('HSET', key, unpack(arguments, 3)) end
  if field == 'head' then redis.call('HDEL', key, 'importer') end
  return 1
end, { 'allow-oom' })

-- Gives a hash of format 1 a head on which that release's functions fail, and counts its fields.
register('freeze', function(keys)
  local head = redis.call('HGET', keys[1], 'frozen') or redis.call('HGET', keys[1], 'head')
  if head then redis.call('HSET', keys[1], 'frozen', head, 'head', '\193') end
  return redis.call('HLEN', keys[1])
end, { 'allow-oom' })

-- Leaves a string for ten minutes, on which they fail too. `SET` alone would free a large key at once.
register('retire', function(keys)
  redis.call('UNLINK', keys[1])
  return redis.call('SET', keys[1], 'migrated', 'EX', 600)
end, { 'allow-oom' })
