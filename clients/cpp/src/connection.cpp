#include "connection.hpp"

#include "tls.hpp"

#include <proton/connection_options.hpp>
#include <proton/container.hpp>
#include <proton/sasl.hpp>
#include <proton/session.hpp>
#include <proton/transport.hpp>

namespace aos2 {

Error Connection::run() {
  deadline_ = deadline_after(parts_.options.idle_timeout);
  proton::container container(*this);
  auto running = std::async(std::launch::async, [&] {
    try {
      container.run();
    } catch (const std::exception& error) {
      lose(error.what());
    }
    lose("it hung up");
  });
  bool stopped = false;
  while (running.wait_for(TICK) != std::future_status::ready) {
    if (!is_overdue() || stopped) continue;
    stopped = true;
    container.stop(proton::error_condition("aos2:timeout", "it did not answer in time"));
  }
  return *cause_;
}

/// Also ends the sends whose time is up.
bool Connection::is_overdue() {
  Lock lock(parts_.mutex);
  parts_.outbox.expire();
  const bool is_wanted = !parts_.closing || !parts_.outbox.empty();
  if (!was_open_) return !is_wanted || Clock::now() > deadline_;
  if (is_wanted) deadline_ = deadline_after(parts_.options.timeout + TICK);
  return Clock::now() > deadline_;
}

void Connection::on_container_start(proton::container& container) {
  const Options& given = parts_.options;
  proton::connection_options options;
  // Proton would keep only the last section of a body that has several.
  options.desired_capabilities({"aos2:one-body-section"});
  options.idle_timeout(proton::duration(given.idle_timeout.count())).sasl_enabled(true).sasl_allow_insecure_mechs(true);
  if (given.password.empty()) options.sasl_allowed_mechs("EXTERNAL");
  else options.user(given.user).password(given.password).sasl_allowed_mechs("PLAIN");
  if (secure_) options.ssl_client_options(ssl_options_of(given.tls));
  container.connect((secure_ ? "amqps://" : "amqp://") + peer_, options);
}

void Connection::on_connection_open(proton::connection& connection) {
  {
    Lock lock(parts_.mutex);
    was_open_ = true;
    deadline_ = deadline_after(parts_.options.timeout + TICK);
    parts_.connection = connection;
    parts_.peer = peer_;
    parts_.loss.reset();
    parts_.wake();
  }
  on_open_();
}

void Connection::on_connection_wake(proton::connection& connection) {
  Lock lock(parts_.mutex);
  parts_.woken = false;
  if (!parts_.connection || close_sent_ || !parts_.pump()) return;
  close_sent_ = true;
  connection.close();
}

void Connection::on_connection_close(proton::connection& connection) {
  const proton::error_condition error = connection.error();
  if (close_sent_ && error.empty()) end(Error(ErrorCode::closed, "The client is closed"));
  else lose("it closed the connection" + (error.empty() ? "" : ": " + error.description()));
}

void Connection::on_session_close(proton::session& session) {
  lose("it ended a session");
  session.connection().close();
}

void Connection::on_transport_close(proton::transport& transport) {
  const bool by_certificate = parts_.options.password.empty();
  const auto outcome = transport.sasl().outcome();
  // PERM is Proton's own verdict when EXTERNAL is not on offer, as the node has not accepted the certificate.
  if (!was_open_ && (outcome == proton::sasl::AUTH || (by_certificate && outcome == proton::sasl::PERM))) {
    const std::string proof = by_certificate ? "certificate" : "password";
    const std::string text = " refused the login of " + parts_.options.user + "; check the name and the " + proof;
    end(Error(ErrorCode::refused, peer_ + text, "amqp:unauthorized-access"));
  }
  lose(transport.error().empty() ? "it hung up" : transport.error().description());
}

void Connection::lose(const std::string& cause) {
  end(Error(ErrorCode::disconnected, "No connection to " + peer_ + ": " + cause));
}

void Connection::end(const Error& cause) {
  Lock lock(parts_.mutex);
  if (cause_) return;
  cause_ = cause;
  parts_.disconnected(cause);
}

}  // namespace aos2
