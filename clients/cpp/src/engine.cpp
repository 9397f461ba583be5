#include "engine.hpp"

#include "connection.hpp"

#include <climits>
#include <fstream>
#include <random>

namespace aos2 {
namespace {

constexpr std::chrono::milliseconds RETRY_DELAY_MIN{50};
constexpr std::chrono::milliseconds RETRY_DELAY_MAX{2000};
constexpr int PREFETCH_MAX = 65'536;

/// The messages never quote the URL, which may hold a password.
Peer peer_of(const std::string& url) {
  const bool secure = url.rfind("amqps://", 0) == 0;
  const std::string scheme = secure ? "amqps://" : "amqp://";
  if (url.find('@') != std::string::npos) {
    throw std::invalid_argument("leave the user and password out of the URL; give them separately");
  }
  const std::string peer = url.rfind(scheme, 0) == 0 ? url.substr(scheme.size()) : "";
  const std::string authority = peer.substr(0, peer.find_first_of("/?"));
  if (authority.empty() || authority.front() == ':') {
    throw std::invalid_argument("write a URL such as amqp://127.0.0.1:5672 or amqps://host:5671");
  }
  const bool has_port = authority.back() != ']' && authority.find(':') != std::string::npos;
  return {has_port ? authority : authority + (secure ? ":5671" : ":5672"), secure};
}

void check_tls(const Tls& tls, const Peer& peer) {
  if (tls.cert.empty() != tls.key.empty()) throw std::invalid_argument("Give a certificate together with its key");
  for (const std::string& file : {tls.ca, tls.cert, tls.key}) {
    if (file.empty()) continue;
    if (!peer.secure) throw std::invalid_argument("With TLS options, every URL must start with amqps://");
    if (!std::ifstream(file)) throw std::invalid_argument("Cannot read " + file);
  }
}

}  // namespace

Engine::Engine(Options given) : Parts(std::move(given)) {
  if (options.urls.empty() || options.user.empty() || (options.password.empty() && options.tls.cert.empty())) {
    throw std::invalid_argument("Give at least one URL, a user and a password or a certificate");
  }
  check_range("timeout in ms", options.timeout.count(), 1, INT_MAX);
  check_range("idle_timeout in ms", options.idle_timeout.count(), 1, INT_MAX);
  check_range("prefetch", options.prefetch, 0, PREFETCH_MAX);
  for (const std::string& url : options.urls) check_tls(options.tls, peers_.emplace_back(peer_of(url)));
  auto connected = first_connection_.get_future();
  thread_ = std::thread([this] { keep_connected(); });
  try {
    connected.get();
  } catch (...) {
    thread_.join();
    throw;
  }
}

void Engine::close() {
  std::call_once(joined_, [this] {
    Lock lock(mutex);
    closing = true;
    end_waits(Error(ErrorCode::closed, "The client was closed before the reply came"));
    wake();
    lock.unlock();
    thread_.join();
  });
  Lock lock(mutex);
  if (inboxes.empty() || loss->code == ErrorCode::closed) return;
  const std::string doubt = "; the messages acknowledged last may be delivered again";
  throw Error(ErrorCode::disconnected, loss->what() + doubt);
}

void Engine::keep_connected() {
  bool was_open = false;
  Error cause = next_connection([this] { first_connection_.set_value(); }, was_open);
  if (!was_open) return first_connection_.set_exception(std::make_exception_ptr(cause));
  for (auto delay = RETRY_DELAY_MIN; cause.code == ErrorCode::disconnected && !is_finished();) {
    if (was_open) report(cause);
    delay = was_open ? RETRY_DELAY_MIN : std::min(2 * delay, RETRY_DELAY_MAX);
    if (pause(delay)) cause = next_connection([this] { report(std::nullopt); }, was_open);
  }
  if (cause.code == ErrorCode::refused) report(cause);
  Lock lock(mutex);
  failure = cause;
  outbox.fail(cause);
  end_waits(cause);
}

/// Tries the URLs in turn, and returns when the connection that it got has ended, or when it got none.
Error Engine::next_connection(const std::function<void()>& on_open, bool& was_open) {
  std::string causes;
  was_open = false;
  for (std::size_t tried = 0; tried < peers_.size() && !is_finished(); tried++) {
    Connection attempt(*this, peers_[next_++ % peers_.size()], on_open);
    const Error cause = attempt.run();
    was_open = attempt.was_open();
    if (was_open || cause.code == ErrorCode::refused) return cause;
    causes += (causes.empty() ? "" : "; ") + std::string(cause.what());
  }
  return {ErrorCode::disconnected, causes};
}

/// Returns false if there is no need to go on.
bool Engine::pause(std::chrono::milliseconds delay) {
  // At random, so that a node's subscribers do not all return at one moment.
  const std::chrono::milliseconds jitter(std::random_device{}() % (delay.count() / 2));
  const auto until = deadline_after(delay - jitter);
  while (!is_finished()) {
    if (Clock::now() >= until) return true;
    std::this_thread::sleep_until(std::min(until, deadline_after(TICK)));
  }
  return false;
}

/// Also ends the sends whose time is up.
bool Engine::is_finished() {
  Lock lock(mutex);
  outbox.expire();
  return closing && outbox.empty();
}

void Engine::report(const std::optional<Error>& cause) const {
  if (options.on_connection_change) options.on_connection_change(cause);
}

}  // namespace aos2
