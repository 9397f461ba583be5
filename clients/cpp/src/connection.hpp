#pragma once

#include "parts.hpp"

namespace aos2 {

/// One attempt to connect, and the connection if it succeeds. Proton's own reconnection is not used: it would keep the
/// links but forget their unconfirmed messages.
class Connection : private proton::messaging_handler {
 public:
  /// `on_open` is called without the mutex.
  Connection(Parts& parts, const Peer& peer, std::function<void()> on_open)
      : parts_(parts), peer_(peer.authority), secure_(peer.secure), on_open_(std::move(on_open)) {}

  /// Returns the cause of the end: `closed` if the node has answered a close, and so stored the acknowledgements.
  Error run();
  bool was_open() const { return was_open_; }

 private:
  void on_container_start(proton::container&) override;
  void on_connection_open(proton::connection&) override;
  void on_connection_wake(proton::connection&) override;
  void on_connection_close(proton::connection&) override;
  void on_session_close(proton::session&) override;
  void on_transport_close(proton::transport&) override;
  /// The handlers of the closes that follow an error deal with it.
  void on_error(const proton::error_condition&) override {}

  bool is_overdue();
  void lose(const std::string& cause);
  void end(const Error& cause);

  Parts& parts_;
  const std::string peer_;
  const bool secure_;
  const std::function<void()> on_open_;
  Clock::time_point deadline_;
  bool was_open_ = false;
  bool close_sent_ = false;
  std::optional<Error> cause_;
};

/// How often timeouts are looked at.
constexpr std::chrono::milliseconds TICK{50};

}  // namespace aos2
