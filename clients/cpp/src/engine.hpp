#pragma once

#include "parts.hpp"

#include <thread>

namespace aos2 {

/// The thread that keeps a connection to one of the URLs, until the login is refused or the client is closed.
class Engine : public Parts {
 public:
  /// Tries each URL once.
  explicit Engine(Options options);
  void close();

 private:
  void keep_connected();
  Error next_connection(const std::function<void()>& on_open, bool& was_open);
  bool pause(std::chrono::milliseconds delay);
  bool is_finished();
  void report(const std::optional<Error>& cause) const;

  std::vector<Peer> peers_;
  std::size_t next_ = 0;
  std::promise<void> first_connection_;
  std::thread thread_;
  std::once_flag joined_;
};

}  // namespace aos2
