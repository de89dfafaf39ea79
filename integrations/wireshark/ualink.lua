-- SPDX-License-Identifier: Apache-2.0
-- Dissects the frames of ualink_eth.ko, raw or in UDP: version 2 of
-- Documentation/reference/transport.md.
--
--   tshark -X lua_script:integrations/wireshark/ualink.lua -r CAPTURE

local ETHERTYPE, SIGNAL_TPID, UDP_PORT, VERSION = 0x88b5, 0x88b6, 1021, 2
-- Offsets here start at the version: after the ESUN header, or at the UDP payload.
local ESUN_BYTES, HEADER_BYTES, CRC_BYTES, TAG_BYTES = 4, 30, 4, 16
local ENCRYPTED = 0x02
local IDS_AT, ID_MASK, ID_WANTS_SIGNAL = 6, 0x03ff, 0x8000
local WINDOW, READ, WRITE, ATOMIC, FETCH_ATOMIC, SKIP, SIGNAL = 1, 2, 3, 4, 5, 6, 7
local COMPARE_AND_SWAP = 10

local types = { "IMPORT", "IMPORT_REPLY", "REQUEST", "PROBE", "ACK", "RESET" }
-- Those of a switch's reduction engine: <linux/ualink_engine.h>.
local ENGINE_ID, FIRST_ENGINE_TYPE = 0xffff, 16
local engine_types = {
  "QUERY", "CONTRIBUTION", "POLL", "OFFER", "RESULT", "WAITING", "MISSING", "FULL", "REFUSED",
}
for index, name in ipairs(engine_types) do types[FIRST_ENGINE_TYPE + index - 1] = name end
local kinds = { "WINDOW", "READ", "WRITE", "ATOMIC", "FETCH_ATOMIC", "SKIP", "SIGNAL" }
local atomics = {
  "add", "and", "or", "xor", "signed min", "signed max", "unsigned min", "unsigned max", "swap",
  "compare-and-swap",
}
local statuses = {
  [0] = "done", [4] = "out of range", [5] = "misaligned", [6] = "denied", [7] = "no such window",
  [10] = "contended",
}

local ualink = Proto("ualink", "UALink transactions over Ethernet (ualink_eth)")
local field, width = {}, {}

local function number(name, bytes, label, display, names, mask)
  local make = ProtoField["uint" .. bytes * 8]
  field[name], width[name] = make("ualink." .. name, label, display or base.DEC, names, mask), bytes
end

number("esun", 4, "ESUN header", base.HEX)
number("esun.revision", 4, "Revision", base.DEC, nil, 0xc0000000)
number("esun.flow_valid", 4, "Flow label valid", base.DEC, nil, 0x20000000)
number("esun.class", 4, "Class of service", base.DEC, nil, 0x1c000000)
number("esun.ecn", 4, "ECN", base.DEC, nil, 0x03000000)
number("esun.flow", 4, "Flow label", base.HEX, nil, 0x00ffff00)
number("esun.ttl", 4, "TTL", base.DEC, nil, 0x000000f0)
number("esun.wants_signal", 4, "Wants a signal", base.DEC, nil, 0x00000004)
number("signal", 2, "Signal", base.HEX)
number("signal.type", 2, "Type", base.DEC, nil, 0xe000)
number("signal.value", 2, "Queue (32 KiB)", base.DEC, nil, 0x0f80)
number("signal.locator", 2, "Locator", base.DEC, nil, 0x007e)
number("udp.wants_signal", 2, "Wants a signal", base.DEC, nil, ID_WANTS_SIGNAL)
number("udp.value", 2, "Queue (32 KiB)", base.DEC, nil, 0x7c00)
number("udp.locator", 2, "Locator", base.DEC, nil, 0xfc00)
number("echo", 2, "Echoed signal", base.HEX)
number("ping_features", 1, "Features", base.HEX)
number("version", 1, "Version")
number("type", 1, "Type", base.DEC, types)
number("flags", 1, "Flags", base.HEX)
number("flags.ack_now", 1, "ACK_NOW", base.DEC, nil, 0x01)
number("flags.encrypted", 1, "ENCRYPTED", base.DEC, nil, ENCRYPTED)
number("flags.ecn_echo", 1, "ECN_ECHO", base.DEC, nil, 0x04)
number("lane", 1, "Lane", base.DEC, nil, 0xf0)
number("key_slot", 1, "Key slot", base.DEC, nil, 0x0f)
number("length", 2, "Body length")
number("src", 2, "Source ID", base.DEC, nil, ID_MASK)
number("dst", 2, "Destination ID", base.DEC, nil, ID_MASK)
number("vpod", 4, "vPod")
number("incarnation", 8, "Incarnation")
number("counter", 8, "Counter")
number("epoch", 8, "Epoch", base.HEX)
number("token", 8, "Token", base.HEX)
number("context", 8, "Context", base.HEX)
number("stamp", 8, "Stamp (ns)")
number("features", 4, "Features", base.HEX)
number("window_length", 8, "Window length")
number("status", 1, "Status", base.DEC, statuses)
number("rights", 1, "Rights", base.HEX)
number("floor", 8, "Floor")
number("sequence", 8, "Sequence")
number("era", 4, "Era")
number("after", 2, "After")
number("ping", 1, "Ping")
number("base", 8, "Base")
number("ran", 8, "Ran", base.HEX)
number("kept", 8, "Kept", base.HEX)
number("credit", 2, "Credit")
number("limit", 2, "Longest body of the port")
number("count", 1, "Transactions in the result")
number("maps", 1, "Maps")
number("kind", 1, "Record", base.DEC, kinds)
number("atomic", 1, "Atomic operation", base.DEC, atomics)
number("size", 2, "Size")
number("address", 8, "Address")
number("operand", 8, "Operand", base.HEX)
number("compare", 8, "Compare", base.HEX)
number("store_end", 8, "End of the store")
number("mute", 8, "Distance to the signal")
number("position", 2, "Position of the switch")
number("slots", 2, "Slots")
number("chunk", 2, "Bytes in a chunk")
number("group", 8, "Group", base.HEX)
number("index", 4, "Chunk")
number("stream", 2, "Stream")
number("rank", 2, "Rank")
number("ranks", 2, "Ranks")
number("datatype", 1, "Data type", base.DEC,
  { "int32", "uint32", "int64", "uint64", "float64", "float32", "bfloat16", "float16" })
number("reduction", 1, "Reduction", base.DEC, { "sum", "product", "min", "max" })
number("crc", 4, "CRC-32C", base.HEX)
field.handle = ProtoField.bytes("ualink.handle", "Handle")
field.data = ProtoField.bytes("ualink.data", "Data")
field.ciphertext = ProtoField.bytes("ualink.ciphertext", "Encrypted body")
field.tag = ProtoField.bytes("ualink.tag", "Tag")
width.handle, width.tag = 16, TAG_BYTES
ualink.fields = field

local problem = {
  malformed = ProtoExpert.new("ualink.malformed", "Malformed or cut short",
    expert.group.MALFORMED, expert.severity.ERROR),
  bad_crc = ProtoExpert.new("ualink.bad_crc", "Bad CRC",
    expert.group.CHECKSUM, expert.severity.ERROR),
  unsupported = ProtoExpert.new("ualink.unsupported", "Unknown version or type",
    expert.group.UNDECODED, expert.severity.WARN),
}
ualink.experts = problem

local crc_table = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do
    crc = bit.bxor(bit.rshift(crc, 1), bit.band(crc, 1) == 1 and 0x82f63b78 or 0)
  end
  crc_table[byte] = crc
end

local function crc32c(bytes)
  local crc = bit.bnot(0)
  for at = 1, #bytes do
    crc = bit.bxor(bit.rshift(crc, 8), crc_table[bit.band(bit.bxor(crc, bytes:byte(at)), 0xff)])
  end
  return bit.bnot(crc) % 0x100000000
end

local function padded(length)
  return length + -length % 8
end

-- Walks from `at` to `limit`. Taking more than there is raises `problem.malformed`.
local function reader(tvb, at, limit)
  local self = {}

  function self.left()
    return limit - at
  end

  function self.take(length)
    if length > limit - at then error(problem.malformed) end
    at = at + length
    return tvb(at - length, length)
  end

  -- Adds fields by name, skips so many bytes for a number, and returns the ranges by name.
  function self.fields(tree, layout)
    local ranges = {}
    for _, name in ipairs(layout) do
      ranges[name] = self.take(width[name] or name)
      if field[name] then tree:add(field[name], ranges[name]) end
    end
    return ranges
  end

  return self
end

-- Returns whether the record was a transaction.
local function record(body, tree)
  local head = body.take(8)
  local kind, atomic, size = head(0, 1):uint(), head(1, 1):uint(), head(2, 2):uint()
  local item = tree:add(field.kind, head(0, 1))
  if not kinds[kind] then error(problem.malformed) end
  if kind == WINDOW then
    body.fields(item, { "handle" })
    return false
  elseif kind == SKIP then
    body.fields(item, { "mute" })
    return true
  end

  item:add(field.size, head(2, 2))
  local address = body.fields(item, { "address" }).address
  item:append_text(string.format(", %d bytes at %s", size, tostring(address:uint64())))
  if kind == WRITE and size > 0 then
    item:add(field.data, body.take(padded(size))(0, size))
  elseif kind == ATOMIC or kind == FETCH_ATOMIC or kind == SIGNAL then
    item:add(field.atomic, head(1, 1))
    item:add_le(field.operand, body.take(8))
    if atomic == COMPARE_AND_SWAP or kind == SIGNAL then
      item:add_le(field.compare, body.take(8))
    end
    if kind == SIGNAL then body.fields(item, { "store_end" }) end
  elseif kind == READ and size == 0 then
    error(problem.malformed)
  end
  return true
end

-- Each dissects one type of body, and may return more for the Info column.
local bodies = {}

function bodies.IMPORT(body, tree)
  body.fields(tree, { "epoch", "token", "handle", "stamp", "features", 4 })
end

function bodies.IMPORT_REPLY(body, tree)
  local got = body.fields(tree,
    { "epoch", "token", "context", "window_length", "stamp", "features", "status", "rights", 2 })
  return statuses[got.status:uint()]
end

function bodies.PROBE(body, tree)
  local got = body.fields(tree, { "context", "floor", 8, "stamp", "era", 2, "ping", "ping_features" })
  return got.ping:uint() ~= 0 and "ping" or "floor " .. tostring(got.floor:uint64())
end

function bodies.REQUEST(body, tree)
  local got = body.fields(tree, { "context", "floor", "sequence", "stamp", "era", "after", 2 })
  local transactions = 0
  while body.left() > 0 do
    if record(body, tree) then transactions = transactions + 1 end
  end
  return string.format("sequence %s, transactions %d", tostring(got.sequence:uint64()), transactions)
end

function bodies.ACK(body, tree)
  local got = body.fields(tree,
    { "context", "base", "sequence", "stamp", "credit", "limit", "count", "maps", "echo" })
  local count = got.count:uint()
  for _ = 1, got.maps:uint() do body.fields(tree, { "ran", "kept" }) end
  for _ = 1, count do body.fields(tree, { "status" }) end
  if count % 8 > 0 then body.take(-count % 8) end
  -- Only the request says where one transaction's data ends and the next begins.
  if count > 0 and body.left() > 0 then tree:add(field.data, body.take(body.left())) end
  return string.format("base %s, results %d", tostring(got.base:uint64()), count)
end

function bodies.RESET(body, tree)
  body.fields(tree, { "context" })
  if body.left() > 0 then body.fields(tree, { "echo", 6 }) end
end

local function engine_offer(body, tree)
  body.fields(tree, { "position", "slots", "chunk" })
end

local function engine_chunk(body, tree)
  local got = body.fields(tree,
    { "group", "sequence", "index", "stream", "size", "rank", "ranks", "datatype", "reduction", 2 })
  if body.left() > 0 then tree:add(field.data, body.take(got.size:uint())) end
  return string.format("chunk %d, rank %d of %d", got.index:uint(), got.rank:uint(), got.ranks:uint())
end

for _, name in ipairs(engine_types) do bodies[name] = engine_chunk end
bodies.QUERY, bodies.OFFER = engine_offer, engine_offer

-- Returns what follows the tag.
local function dissect_signal(tvb, tree)
  local tag = reader(tvb, 0, tvb:len())
  local signal = tag.take(2)
  local item = tree:add(field.signal, signal)
  for _, name in ipairs({ "type", "value", "locator" }) do item:add(field["signal." .. name], signal) end
  if tag.take(2):uint() ~= ETHERTYPE then error(problem.unsupported) end
  if tag.left() == 0 then error(problem.malformed) end
  return tag.take(tag.left()):tvb()
end

-- In UDP, the bits above the two IDs may hold a signal. Returns the IDs as the CRC covers them.
local function dissect_ids(header, tree, in_udp)
  local source, destination = header.src:uint(), header.dst:uint()
  if not in_udp or bit.band(source, ID_WANTS_SIGNAL) == 0 then return source, destination end
  tree:add(field["udp.wants_signal"], header.src)
  tree:add(field["udp.value"], header.src)
  tree:add(field["udp.locator"], header.dst)
  return bit.band(source, ID_MASK), bit.band(destination, ID_MASK)
end

local function dissect_esun(tvb, tree)
  local esun = reader(tvb, 0, tvb:len()).take(ESUN_BYTES)
  local item = tree:add(field.esun, esun)
  for _, name in ipairs({ "revision", "flow_valid", "class", "ecn", "flow", "ttl", "wants_signal" }) do
    item:add(field["esun." .. name], esun)
  end
  if tvb:len() == ESUN_BYTES then error(problem.malformed) end
end

local function name_of(id)
  return id == ENGINE_ID and "engine" or tostring(id)
end

-- Returns the frame's length.
local function dissect(tvb, info, tree, in_udp)
  local frame = reader(tvb, 0, tvb:len())
  if frame.fields(tree, { "version" }).version:uint() ~= VERSION then error(problem.unsupported) end
  local header = frame.fields(tree,
    { "type", "flags", "lane", "length", "src", "dst", "vpod", "incarnation", "counter" })
  tree:add(field.key_slot, header.lane)
  for _, name in ipairs({ "ack_now", "encrypted", "ecn_echo" }) do
    tree:add(field["flags." .. name], header.flags)
  end
  local name, length = types[header.type:uint()], header.length:uint()
  local source, destination = dissect_ids(header, tree, in_udp)
  info:set(string.format("%s -> %s %s", name_of(source), name_of(destination), name or "?"))
  if not name then error(problem.unsupported) end
  if bit.band(header.flags:uint(), ENCRYPTED) ~= 0 then
    info:append(string.format(": encrypted, slot %d", header.lane:uint() % 16))
    if length == 0 then error(problem.malformed) end
    tree:add(field.ciphertext, frame.take(length))
    frame.fields(tree, { "tag" })
    return HEADER_BYTES + length + TAG_BYTES
  end

  local body_end = HEADER_BYTES + length
  if body_end + CRC_BYTES <= tvb:len() then
    local crc = tvb(body_end, CRC_BYTES)
    local item = tree:add_le(field.crc, crc)
    local bytes = tvb:raw(0, body_end)
    local ids = Struct.pack(">I2I2", source, destination)
    if crc32c(bytes:sub(1, IDS_AT) .. ids .. bytes:sub(IDS_AT + #ids + 1)) ~= crc:le_uint() then
      item:add_proto_expert_info(problem.bad_crc)
      info:append(" [bad CRC]")
    end
  end

  local summary = bodies[name](reader(tvb, HEADER_BYTES, math.min(body_end, tvb:len())), tree)
  if summary then info:append(": " .. summary) end
  if body_end + CRC_BYTES > tvb:len() then error(problem.malformed) end
  return body_end + CRC_BYTES
end

-- With segmentation offload, a capture has several frames in one UDP packet.
local function dissect_packet(tvb, pinfo, tree)
  if pinfo.dst_port ~= UDP_PORT then
    if pinfo.match_uint == SIGNAL_TPID then tvb = dissect_signal(tvb, tree) end
    dissect_esun(tvb, tree)
    dissect(tvb(ESUN_BYTES):tvb(), pinfo.cols.info, tree)
    return
  end
  local at = 0
  repeat
    at = at + dissect(tvb(at):tvb(), pinfo.cols.info, tree, true)
  until at >= tvb:len()
end

function ualink.dissector(tvb, pinfo, root)
  pinfo.cols.protocol = "UALink"
  local tree = root:add(ualink, tvb())
  local ok, reason = pcall(dissect_packet, tvb, pinfo, tree)
  if ok then return end
  if type(reason) == "string" then error(reason, 0) end
  tree:add_proto_expert_info(reason)
end

DissectorTable.get("ethertype"):add(ETHERTYPE, ualink)
DissectorTable.get("ethertype"):add(SIGNAL_TPID, ualink)
DissectorTable.get("udp.port"):add(UDP_PORT, ualink)
