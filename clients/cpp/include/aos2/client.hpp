#pragma once

#include <aos2/error.hpp>
#include <aos2/message.hpp>

#include <future>

namespace aos2 {

/// PEM files, which are read for each connection. The node's certificate is always verified.
struct Tls {
  /// Who may have signed the node's certificate. If it is empty, the CAs that the system trusts may.
  std::string ca = {};
  /// The subscriber's own certificate, and its unencrypted key.
  std::string cert = {};
  std::string key = {};
};

struct Options {
  /// The ways to one node, such as its active process and its standby: `amqps://host:5671`. Tried in turn.
  std::vector<std::string> urls;
  /// The subscriber's address or login.
  std::string user;
  /// If it is empty, the certificate in `tls` logs in.
  std::string password = {};
  /// How long a send waits for its confirmation, across reconnects.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
  /// A connection that is silent for this long counts as lost.
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(12);
  /// Messages fetched ahead of `receive`, for each queue; 0 fetches only what is asked for.
  int prefetch = 100;
  /// For the application's log: called with the cause when the connection is lost, and without when it is back.
  /// It runs on the client's thread, so it must neither throw nor call the client.
  std::function<void(const std::optional<Error>& loss)> on_connection_change = {};
  /// For `amqps://` URLs.
  Tls tls = {};
};

class Engine;

/// A subscriber's connection to its node, which comes back by itself after a loss. Any thread may call it. It throws
/// `Error`, or `std::invalid_argument` for what it can tell is wrong by itself. Where a method takes `to`, that is one
/// address, or several with commas between.
class Client {
 public:
  /// Throws if no URL answers at the first try, or if the login is refused.
  explicit Client(Options options);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  /// Closes, but cannot report a failure.
  ~Client();

  /// Returns once the node has stored the message, with the id that a notice about it will have as correlation id.
  std::string send(const std::string& to, const Message& message);
  /// As `send`, in the order of the calls. It waits only while 2,048 messages are unconfirmed.
  [[nodiscard]] std::future<std::string> send_async(const std::string& to, const Message& message);

  /// From the queue that the user names.
  std::optional<Delivery> receive(std::chrono::milliseconds timeout);
  /// Gives nothing on the timeout, or when the client is closed meanwhile.
  std::optional<Delivery> receive(const std::string& from, std::chrono::milliseconds timeout);

  /// Returns the first reply, which is acknowledged already.
  Received request(const std::string& to, const Message& message, std::chrono::milliseconds timeout);
  /// Sends to the request's reply-to, or else to its sender. It does not acknowledge the request.
  std::string reply(const Received& request, const Message& message);

  /// Waits for the sends that are under way. After a `receive`, it throws unless the node confirms the close.
  void close();

 private:
  std::shared_ptr<Engine> engine_;
};

}  // namespace aos2
