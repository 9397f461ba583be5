#pragma once

#include <aos2/client.hpp>

#include <proton/connection.hpp>

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace aos2 {

using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

struct Peer {
  /// `host:port`.
  std::string authority;
  bool secure;
};

/// What the application's threads and Proton's thread share. One mutex guards all of a client. Proton's objects
/// count their references without a lock, so only its thread may copy, use or destroy them.
struct Hub {
  explicit Hub(Options given) : options(std::move(given)) {}

  /// Has Proton's thread look for work, if there is a connection.
  void wake() {
    if (!connection || woken) return;
    woken = true;
    connection.wake();
  }

  void check_usable() const {
    if (closing) throw Error(ErrorCode::closed, "The client is closed");
    if (failure) throw *failure;
  }

  const Options options;
  std::mutex mutex;
  /// Set while logged in.
  proton::connection connection;
  std::string peer;
  /// Why the last connection ended, or the last attempt at one.
  std::optional<Error> loss;
  /// Why there will be no more connections.
  std::optional<Error> failure;
  bool woken = false;
  bool closing = false;
};

/// The cap keeps `milliseconds::max()` from overflowing the clock.
inline Clock::time_point deadline_after(std::chrono::milliseconds timeout) {
  constexpr std::chrono::milliseconds century = std::chrono::hours(24 * 365 * 100);
  return Clock::now() + std::min(timeout, century);
}

}  // namespace aos2
