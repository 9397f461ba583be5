-- For wrk with one thread. The arguments are BODY_BYTES, and then `send SECONDS` or `receive MESSAGES`.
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
local worker, body, receives, extent, started
local asked, answered = 0, 0
-- Global, so that `done` can read them.
seconds, changed = 0, 0

local function now()
  ffi.C.clock_gettime(CLOCK_MONOTONIC, moment)
  return tonumber(moment.seconds) + tonumber(moment.nanoseconds) / 1e9
end

local function has_more()
  if receives then return asked < extent end
  return now() - started < extent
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
  if not receives then wrk.headers['Content-Type'] = 'application/octet-stream' end
  started = now()
end

-- wrk calls it before each request.
function delay()
  if has_more() then
    asked = asked + 1
    return 0
  end
  if answered == asked then
    seconds = now() - started
    ffi.C.kill(ffi.C.getpid(), SIGINT)
  end
  return FOR_GOOD_MS
end

function response(_, _, answer)
  answered = answered + 1
  if receives and answer ~= body then changed = changed + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout + worker:get('changed')
  print(string.format('{"sent":%d,"failed":%d,"seconds":%f,"p50Us":%d,"p99Us":%d}',
    summary.requests, failed, worker:get('seconds'), latency:percentile(50), latency:percentile(99)))
end
