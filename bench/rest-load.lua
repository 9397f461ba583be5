-- For wrk with one thread. The arguments are BODY_BYTES, and then `send SECONDS` or `receive MESSAGES LINK...`,
-- with the `msg-consume-next` of a pull consumer for each connection.
-- It ends wrk when the last answer has come, so that no request is left in doubt.
local ffi = require('ffi')
ffi.cdef([[
  struct moment { long seconds; long nanoseconds; };
  int clock_gettime(int clock, struct moment *moment);
  int getpid(void);
  int kill(int pid, int signal);
]])

local CLOCK_MONOTONIC = 1
local SIGINT = 2
local FOR_GOOD_MS = 3600000
local moment = ffi.new('struct moment')
local NO_MESSAGE = 503
local worker, body, receives, extent, started, finished, links
local asked, answered = 0, 0
-- Global, so that `done` can read them.
seconds, changed, empty = 0, 0, 0

local function now()
  ffi.C.clock_gettime(CLOCK_MONOTONIC, moment)
  return tonumber(moment.seconds) + tonumber(moment.nanoseconds) / 1e9
end

local function has_more()
  if receives then return answered - empty < extent end
  return now() - started < extent
end

-- wrk does not say which connection asks, so each takes the link that has been free for longest.
local function pull()
  -- wrk calls it once at the start, and sends nothing.
  local link = asked == 0 and links[1] or table.remove(links, 1)
  return wrk.format(nil, link:match('^http://[^/]+(.*)'))
end

function setup(thread)
  worker = thread
end

function init(args)
  receives, extent = args[2] == 'receive', tonumber(args[3])
  math.randomseed(1)
  local bytes = {}
  for index = 1, tonumber(args[1]) do bytes[index] = string.char(math.random(0, 255)) end
  body = table.concat(bytes)
  wrk.method = 'POST'
  wrk.body = receives and '' or body
  if receives then
    links, request = { unpack(args, 4) }, pull
    wrk.headers['Accept-Wait'] = '1'
  else
    wrk.headers['Content-Type'] = 'application/octet-stream'
  end
  started = now()
end

-- wrk calls it before each request.
function delay()
  if has_more() then
    asked = asked + 1
    return 0
  end
  if answered == asked then
    seconds = finished - started
    ffi.C.kill(ffi.C.getpid(), SIGINT)
  end
  return FOR_GOOD_MS
end

function response(status, headers, answer)
  answered = answered + 1
  if receives then table.insert(links, (assert(headers['msg-consume-next'], answer))) end
  -- All consumers are asked until the end, as any may hold the last message. Their last wait is not timed.
  if receives and status == NO_MESSAGE then
    empty = empty + 1
    return
  end
  finished = now()
  if receives and answer ~= body then changed = changed + 1 end
end

function done(summary, latency)
  local errors, waits = summary.errors, worker:get('empty')
  local refused = errors.status - waits
  local failed = errors.connect + errors.read + errors.write + errors.timeout + refused + worker:get('changed')
  print(string.format('{"sent":%d,"failed":%d,"seconds":%f,"p50Us":%d,"p99Us":%d}',
    summary.requests - waits, failed, worker:get('seconds'), latency:percentile(50), latency:percentile(99)))
end
