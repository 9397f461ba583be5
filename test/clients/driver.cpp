// The C++ client behind the lines that drivers.ts describes.
#include <aos2/client.hpp>

#include <iostream>
#include <mutex>
#include <sstream>

namespace {

using Words = std::map<std::string, std::string>;
using List = std::vector<std::string>;

const char* const CODES[] = {"refused", "timed-out", "disconnected", "undeliverable", "closed"};
const char* const NOTICES[] = {"delivered", "undeliverable", "expired"};

std::mutex changes_mutex;
List changes;
std::vector<aos2::Delivery> held;
std::unique_ptr<aos2::Client> client;
Words given;

List split(const std::string& text, char separator) {
  List parts;
  std::istringstream input(text);
  for (std::string part; std::getline(input, part, separator);) parts.push_back(part);
  return parts;
}

std::string join(const List& parts) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ",") + part;
  return text;
}

std::string code_of(const aos2::Error& error) { return CODES[static_cast<int>(error.code)]; }
std::string truth(bool value) { return value ? "true" : "false"; }
int number(const char* name) { return std::stoi(given.at(name)); }
std::chrono::milliseconds duration(const char* name) { return std::chrono::milliseconds(number(name)); }

aos2::Message message() {
  aos2::Bytes bytes;
  const std::string& hex = given["hex"];
  for (std::size_t at = 0; at < hex.size(); at += 2) bytes.push_back(std::stoi(hex.substr(at, 2), nullptr, 16));
  aos2::Message message = given.count("text") ? aos2::Message(given["text"]) : aos2::Message(bytes);
  if (given.count("asText")) message.body = std::string(bytes.begin(), bytes.end());
  message.type = given["type"];
  message.dedup_id = given["dedupId"];
  message.receipt = given.count("receipt");
  if (given.count("priority")) message.priority = number("priority");
  if (given.count("ttlMs")) message.ttl = duration("ttlMs");
  if (!given.count("typed")) return message;
  message.properties = {{"text", "вагон"}, {"flag", true}, {"int", 57}, {"long", std::int64_t(1) << 40},
                        {"double", 0.5}, {"not-a.name", -1}};
  return message;
}

void connect() {
  aos2::Options options{split(given["urls"], ','), given["user"], given["password"]};
  if (given.count("timeoutMs")) options.timeout = duration("timeoutMs");
  if (given.count("idleTimeoutMs")) options.idle_timeout = duration("idleTimeoutMs");
  if (given.count("prefetch")) options.prefetch = number("prefetch");
  options.tls = {given["ca"], given["cert"], given["key"]};
  options.on_connection_change = [](const std::optional<aos2::Error>& loss) {
    std::lock_guard lock(changes_mutex);
    changes.push_back(loss ? code_of(*loss) : "back");
  };
  client = std::make_unique<aos2::Client>(options);
}

Words burst() {
  std::vector<std::future<std::string>> sends;
  for (int index = 0, count = number("count"); index < count; index++) {
    std::string text = std::to_string(index);
    const bool odd = text == given["oddOne"];
    text.resize(number(odd && given.count("oddSize") ? "oddSize" : "size"), ' ');
    sends.push_back(client->send_async(given[odd && given.count("oddTo") ? "oddTo" : "to"], text));
  }
  List failures;
  for (std::size_t index = 0; index < sends.size(); index++) {
    try {
      sends[index].get();
    } catch (const aos2::Error& error) {
      failures.push_back(std::to_string(index) + ":" + code_of(error));
    }
  }
  return {{"failures", join(failures)}};
}

Words receive() {
  auto got = client->receive(given["from"], duration("timeoutMs"));
  if (!got) return {};
  std::string hex;
  for (std::uint8_t byte : got->bytes()) hex += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  List properties;
  for (const auto& [name, value] : got->properties()) {
    std::ostringstream text;
    std::visit([&](const auto& each) { text << std::boolalpha << each; }, value);
    properties.push_back(name + ":" + text.str());
  }
  Words words{{"handle", std::to_string(held.size())}, {"id", got->id()}, {"from", got->from()}, {"to", got->to()},
              {"path", join(got->path())}, {"type", got->type()}, {"priority", std::to_string(got->priority())},
              {"redelivered", truth(got->redelivered())}, {"reason", got->reason()}, {"hex", hex},
              {"correlationId", got->correlation_id()}, {"properties", join(properties)}};
  if (auto notice = got->notice()) words.insert({{"notice", NOTICES[int(notice->kind)]}, {"ref", notice->ref}});
  held.push_back(std::move(*got));
  return words;
}

Words settle() {
  List settled;
  for (const std::string& handle : split(given["handles"], ',')) {
    aos2::Delivery& each = held.at(std::stoi(handle));
    const std::string outcome = split(given["outcomes"], ',').at(settled.size());
    if (outcome == "reject") settled.push_back(truth(each.reject(given["reason"])));
    else settled.push_back(truth(outcome == "release" ? each.release() : each.acknowledge()));
  }
  return {{"settled", join(settled)}};
}

Words consume() {
  List seen;
  for (int left = number("count"); left > 0; left--) {
    aos2::Delivery got = client->receive(std::chrono::seconds(30)).value();
    got.acknowledge();
    const std::string text = got.text();
    seen.push_back(text.substr(0, text.find(' ')) + (got.redelivered() ? "*" : ""));
  }
  return {{"seen", join(seen)}};
}

Words run(const std::string& call) try {
  if (call == "send") return {{"messageId", client->send(given["to"], message())}};
  if (call == "request") return {{"text", client->request(given["to"], message(), duration("timeoutMs")).text()}};
  if (call == "burst") return burst();
  if (call == "receive") return receive();
  if (call == "settle") return settle();
  if (call == "consume") return consume();
  if (call == "connect") connect();
  if (call == "reply") client->reply(held.at(number("handle")), message());
  if (call == "close") client->close();
  std::lock_guard lock(changes_mutex);
  return call == "changes" ? Words{{"changes", join(changes)}} : Words{};
} catch (const aos2::Error& error) {
  return {{"code", code_of(error)}, {"message", error.what()}, {"condition", error.condition},
          {"dedupId", error.dedup_id}};
} catch (const std::invalid_argument& error) {
  return {{"code", "invalid"}, {"message", error.what()}};
}

}  // namespace

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    given.clear();
    for (const auto& word : split(line, '\t')) given[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    for (const auto& [name, value] : run(given["call"])) std::cout << name << '=' << value << '\t';
    std::cout << std::endl;
  }
}
