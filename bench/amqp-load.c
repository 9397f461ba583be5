/* A neutral AMQP 1.0 load driver on Qpid Proton C, cheap enough to leave the CPU to the broker.
 *
 *   cc -O2 amqp-load.c -o amqp-load -lqpid-proton
 *   amqp-load -s user:pass@127.0.0.1:5672/TARGET -r user:pass@127.0.0.1:5672/SOURCE -n 200000 -b 500
 *
 * -s and -r may each repeat (one connection each). Of R receivers, number k modulo R expects the k-th sender's
 * messages. If one sender has several receivers, each subscribes durably and expects them all.
 * Leave out -r to fill queues, and later -s, with the same -i, -n and -b, to drain them.
 *   -n messages per sender        -d seconds to send for, instead of -n
 *   -b body bytes                 -w unconfirmed sends per sender
 *   -u give each message a unique id, in the property of this name
 *   -z bodies of text, not random bytes
 *   -a application properties of mixed types
 *   -p random priorities; order is then checked within each
 *   -l lockstep: send only when the previous message is both confirmed and received
 *   -c speak TLS, and verify the broker against the CA in this file
 *   -i number of this run         -t seconds without progress before giving up
 * Messages are durable, sent unsettled and acknowledged one by one. The last 24 bytes of a body hold
 * run, sender, sequence number and send time. Prints one JSON line, and exits 1 on any loss, duplicate, reordering,
 * refusal, changed body or property, or message meant for someone else.
 */
#define _GNU_SOURCE
#include <inttypes.h>
#include <proton/condition.h>
#include <proton/connection.h>
#include <proton/delivery.h>
#include <proton/link.h>
#include <proton/message.h>
#include <proton/proactor.h>
#include <proton/sasl.h>
#include <proton/session.h>
#include <proton/ssl.h>
#include <proton/transport.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { ENDS_MAX = 1024, PRIORITIES = 10, CREDIT = 1000, POOL = 1 << 24 };
enum { TICK_MS = 20, LINGER_NS = 100000000, CLOSE_SECONDS = 5 };
/* Latencies are counted by the microsecond up to FINE_US, and by the millisecond beyond. */
enum { FINE_US = 100000, BUCKETS = 2 * FINE_US, SECONDS_MAX = 3600 };
static const uint64_t SECOND = 1000000000;
static const char ID_BLANK[] = "................................";

typedef struct { uint32_t run, sender; uint64_t sequence, sent_ns; } stamp_t;
typedef struct {
  char user[128], password[128], host[128], address[256];
  bool sends;
  uint32_t index;
  uint64_t next, confirmed;
  pn_connection_t *connection;
  pn_link_t *link;
} end_t;

static end_t senders[ENDS_MAX], receivers[ENDS_MAX];
/* For each way from a sender to a receiver, and each priority: the lowest sequence number that may come next. */
static uint64_t awaited[ENDS_MAX][PRIORITIES];
static uint32_t sender_count, receiver_count, attached, closed, run, property_count;
static uint64_t count = 100000, body = 500, window = 1000, duration_ns, patience_ns = 60 * SECOND;
static const char *id_key;
static bool lockstep, text, priorities, fans_out;
static enum { ATTACHING, RUNNING, LINGERING, CLOSING, DONE, BROKEN } phase;
static uint64_t sent, confirmed, received, refused, duplicated, reordered, corrupt, foreign, started_ns, progress_ns;
static uint64_t delivery_latency[BUCKETS], confirm_latency[BUCKETS], by_second[SECONDS_MAX];
static char *wire, *wire_id, *wire_priority, *inbox, *pool;
static size_t wire_size, properties_size, inbox_size;

static uint64_t now_ns(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * SECOND + t.tv_nsec;
}

/* The finaliser of SplitMix64: looks random, and never maps two inputs to one output. */
static uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

/* Consecutive bodies do not overlap, so compressing a batch gains nothing. */
static const char *body_of(stamp_t stamp) { return pool + (scramble(stamp.sender) + stamp.sequence * body) % POOL; }

static uint8_t priority_of(uint64_t sequence) { return priorities ? scramble(sequence) % PRIORITIES : 0; }

/* The text is XML with changing numbers, which gzip brings to about a seventh. */
static void fill_pool(void) {
  enum { LINE_BYTES_MAX = 128 };
  pool = malloc(POOL + body + LINE_BYTES_MAX);
  for (size_t i = 0; i < POOL + body;) {
    uint64_t dice = scramble(i);
    if (!text) memcpy(pool + i, &dice, sizeof dice), i += sizeof dice;
    else i += sprintf(pool + i, "<wagon number=\"%u\" station=\"%u\"><cargo tonnes=\"%u\">coal</cargo></wagon>\n",
                      (uint32_t)dice % 100000000, (uint32_t)(dice >> 32) % 50 * 1009, (uint32_t)(dice >> 48) % 70);
  }
}

static void put_text(pn_data_t *data, const char *value) { pn_data_put_string(data, pn_bytes(strlen(value), value)); }

static void put_properties(pn_data_t *properties) {
  pn_data_put_map(properties);
  pn_data_enter(properties);
  /* The first value differs from message to message. */
  put_text(properties, id_key ? id_key : "reference"), put_text(properties, ID_BLANK);
  for (uint32_t i = 1; i < property_count; i++) {
    char word[32];
    uint64_t dice = scramble(i);
    sprintf(word, "field%u", i), put_text(properties, word);
    switch (i % 6) {
    case 0: pn_data_put_int(properties, dice); break;
    case 1: pn_data_put_long(properties, dice); break;
    case 2: pn_data_put_bool(properties, dice & 1); break;
    case 3: pn_data_put_double(properties, dice / 1e15); break;
    case 4: sprintf(word, "станция %u", (uint16_t)dice), put_text(properties, word); break;
    default: sprintf(word, "%" PRIx64, dice), put_text(properties, word);
    }
  }
  pn_data_exit(properties);
}

static void encode_template(void) {
  size_t data_prefix_size = body < 256 ? 5 : 8;
  pn_message_t *message = pn_message();
  pn_message_set_durable(message, true);
  pn_message_set_inferred(message, true);
  if (priorities) pn_message_set_priority(message, 9);
  if (id_key || property_count) put_properties(pn_message_properties(message));
  pn_data_put_binary(pn_message_body(message), pn_bytes(body, pool));
  wire = malloc(wire_size = body + 256 + 64 * property_count);
  pn_message_encode(message, wire, &wire_size);
  /* In the header: true, and the ubyte 9. */
  if (priorities) wire_priority = (char *)memmem(wire, wire_size, "\x41\x50\x09", 3) + 2;
  if (id_key || property_count) wire_id = memmem(wire, wire_size, ID_BLANK, strlen(ID_BLANK));
  if (property_count) properties_size = wire + wire_size - body - data_prefix_size - wire_id;
}

/* Ids are unordered, like UUIDs: ascending ones would flatter an index. */
static void write_id(stamp_t stamp) {
  uint64_t halves[] = {scramble(stamp.sequence), scramble((uint64_t)stamp.run << 32 | stamp.sender)};
  for (int i = 0; i < 32; i++) wire_id[i] = "0123456789abcdef"[halves[i / 16] >> i % 16 * 4 & 15];
}

static bool time_is_up(uint64_t now) { return duration_ns && now - started_ns >= duration_ns; }

static void pump(end_t *end) {
  if (phase != RUNNING) return;
  while (pn_link_credit(end->link) > 0 && end->next < count && end->next - end->confirmed < window) {
    stamp_t stamp = {run, end->index, end->next, now_ns()};
    if (time_is_up(stamp.sent_ns) || (lockstep && awaited[end->index][0] < end->next)) return;
    memcpy(wire + wire_size - body, body_of(stamp), body - sizeof stamp);
    memcpy(wire + wire_size - sizeof stamp, &stamp, sizeof stamp);
    if (wire_id) write_id(stamp);
    if (priorities) *wire_priority = priority_of(stamp.sequence);
    uint64_t tag[] = {stamp.sent_ns, stamp.sequence};
    pn_delivery(end->link, pn_dtag((char *)tag, sizeof tag));
    pn_link_send(end->link, wire, wire_size);
    pn_link_advance(end->link);
    end->next++, sent++;
  }
}

static void note_progress(uint64_t *histogram, uint64_t sent_ns, bool completes_message) {
  progress_ns = now_ns();
  uint64_t us = (progress_ns - sent_ns) / 1000, bucket = us < FINE_US ? us : FINE_US + (us - FINE_US) / 1000;
  histogram[bucket < BUCKETS ? bucket : BUCKETS - 1]++;
  uint64_t second = (progress_ns - started_ns) / SECOND;
  if (completes_message && started_ns && second < SECONDS_MAX) by_second[second]++;
}

static void confirm(end_t *end, pn_delivery_t *delivery) {
  /* One delivery can raise several events, and only settlement is final. */
  if (!pn_delivery_updated(delivery) || !pn_delivery_settled(delivery)) return;
  pn_delivery_clear(delivery);
  uint64_t sent_ns;
  memcpy(&sent_ns, pn_delivery_tag(delivery).start, sizeof sent_ns);
  note_progress(confirm_latency, sent_ns, !receiver_count);
  if (pn_delivery_remote_state(delivery) == PN_ACCEPTED) end->confirmed++, confirmed++;
  else refused++;
  pn_delivery_settle(delivery);
  pump(end);
}

/* A broker may add properties of its own, before or after these. */
static bool has_properties(stamp_t stamp, size_t size) {
  write_id(stamp);
  const char *found = memmem(inbox, size, wire_id, strlen(ID_BLANK));
  return found && found + properties_size <= inbox + size && !memcmp(found, wire_id, properties_size);
}

static void verify(end_t *end, size_t size) {
  if (size < body) { corrupt++; return; }
  stamp_t stamp;
  memcpy(&stamp, inbox + size - sizeof stamp, sizeof stamp);
  bool is_mine = fans_out ? !stamp.sender : stamp.sender < ENDS_MAX && stamp.sender % receiver_count == end->index;
  if (stamp.run != run || !is_mine || stamp.sequence >= count) { foreign++; return; }
  uint8_t priority = priority_of(stamp.sequence);
  uint64_t *next = &awaited[fans_out ? end->index : stamp.sender][priority];
  while (priority_of(*next) != priority) ++*next;
  if (memcmp(inbox + size - body, body_of(stamp), body - sizeof stamp)) corrupt++;
  else if (property_count && !has_properties(stamp, size - body)) corrupt++;
  else if (stamp.sequence < *next) duplicated++;
  else if (stamp.sequence > *next) reordered++; /* Or its predecessor is lost. */
  else {
    ++*next, received++;
    note_progress(delivery_latency, stamp.sent_ns, true);
  }
}

/* Reads from the link's current delivery on, which need not be the one that raised the event. */
static void take_all(end_t *end) {
  for (pn_delivery_t *delivery; (delivery = pn_link_current(end->link));) {
    if (!pn_delivery_aborted(delivery)) {
      if (pn_delivery_partial(delivery)) break;
      size_t size = pn_delivery_pending(delivery);
      if (size > inbox_size) inbox = realloc(inbox, inbox_size = size);
      pn_link_recv(end->link, inbox, size);
      verify(end, size);
      pn_delivery_update(delivery, PN_ACCEPTED);
    }
    pn_delivery_settle(delivery);
  }
  if (pn_link_credit(end->link) <= CREDIT / 2) pn_link_flow(end->link, CREDIT - pn_link_credit(end->link));
  if (lockstep) pn_connection_wake(senders[end->index].connection);
}

static void open_link(end_t *end) {
  pn_session_t *session = pn_session(end->connection);
  pn_session_open(session);
  end->link = end->sends ? pn_sender(session, "load-out") : pn_receiver(session, "load-in");
  pn_terminus_set_address(end->sends ? pn_link_target(end->link) : pn_link_source(end->link), end->address);
  if (fans_out && !end->sends) {
    pn_terminus_set_durability(pn_link_source(end->link), PN_DELIVERIES);
    pn_terminus_set_expiry_policy(pn_link_source(end->link), PN_EXPIRE_NEVER);
  }
  pn_link_set_snd_settle_mode(end->link, PN_SND_UNSETTLED);
  pn_link_open(end->link);
  if (!end->sends) pn_link_flow(end->link, CREDIT);
}

static void wake_all(void) {
  for (uint32_t i = 0; i < sender_count; i++) pn_connection_wake(senders[i].connection);
  for (uint32_t i = 0; i < receiver_count; i++) pn_connection_wake(receivers[i].connection);
}

static void fail(const char *what, pn_condition_t *condition) {
  if (phase >= CLOSING) return;
  phase = BROKEN;
  if (!condition || !pn_condition_is_set(condition)) fprintf(stderr, "%s\n", what);
  else fprintf(stderr, "%s: %s: %s\n", what, pn_condition_get_name(condition), pn_condition_get_description(condition));
}

/* Lingering gives a late duplicate time to show; a clean close lets the last acknowledgements reach the broker. */
static void tick(void) {
  uint64_t now = now_ns(), idle_ns = now - progress_ns;
  bool all_sent = sent == sender_count * count || time_is_up(now);
  uint64_t expected = !receiver_count ? 0 : !sender_count ? receiver_count * count : fans_out ? receiver_count * sent : sent;
  if (phase == RUNNING && all_sent && confirmed == sent && received == expected) phase = LINGERING;
  else if (phase == LINGERING && idle_ns > LINGER_NS) phase = CLOSING, wake_all();
  else if (phase == CLOSING && idle_ns > CLOSE_SECONDS * SECOND) phase = DONE;
  else if (idle_ns > patience_ns) fail("no progress: messages are lost, or the broker has stalled", NULL);
}

static void handle(pn_event_t *event) {
  pn_connection_t *connection = pn_event_connection(event);
  end_t *end = connection ? pn_connection_get_context(connection) : NULL;
  switch (pn_event_type(event)) {
  case PN_CONNECTION_INIT: open_link(end); break;
  case PN_LINK_REMOTE_OPEN:
    progress_ns = now_ns();
    if (++attached == sender_count + receiver_count) phase = RUNNING, started_ns = progress_ns, wake_all();
    break;
  case PN_CONNECTION_WAKE:
    if (phase == CLOSING) pn_connection_close(connection);
    /* fall through */
  case PN_LINK_FLOW: if (end->sends) pump(end); break;
  case PN_DELIVERY: end->sends ? confirm(end, pn_event_delivery(event)) : take_all(end); break;
  case PN_LINK_REMOTE_DETACH:
  case PN_LINK_REMOTE_CLOSE: fail("link closed", pn_link_remote_condition(pn_event_link(event))); break;
  case PN_SESSION_REMOTE_CLOSE: fail("session ended", pn_session_remote_condition(pn_event_session(event))); break;
  case PN_CONNECTION_REMOTE_CLOSE: fail("connection closed", pn_connection_remote_condition(connection)); break;
  case PN_TRANSPORT_CLOSED:
    fail("connection lost", pn_transport_condition(pn_event_transport(event)));
    if (++closed == attached && phase == CLOSING) phase = DONE;
    break;
  case PN_PROACTOR_TIMEOUT: tick(), pn_proactor_set_timeout(pn_event_proactor(event), TICK_MS); break;
  default: break;
  }
  if (refused || duplicated || reordered || corrupt || foreign) phase = BROKEN;
}

static void add_end(const char *spec, bool sends) {
  uint32_t index = sends ? sender_count++ : receiver_count++;
  end_t *end = (sends ? senders : receivers) + index;
  if (index == ENDS_MAX ||
      sscanf(spec, "%127[^:]:%127[^@]@%127[^/]/%255s", end->user, end->password, end->host, end->address) != 4) {
    fprintf(stderr, "expected up to %d of user:pass@host:port/address, got %s\n", ENDS_MAX, spec);
    exit(2);
  }
  end->sends = sends, end->index = index;
}

static void dial(pn_proactor_t *proactor, end_t *end, const char *ca) {
  /* The container names a durable subscription, which a later run takes over. */
  char container[64];
  snprintf(container, sizeof container, "load-%d-%c%u", fans_out ? 0 : getpid(), end->sends ? 's' : 'r', end->index);
  end->connection = pn_connection();
  pn_connection_set_context(end->connection, end);
  pn_connection_set_container(end->connection, container);
  pn_connection_set_user(end->connection, end->user);
  pn_connection_set_password(end->connection, end->password);
  pn_connection_open(end->connection);
  pn_transport_t *transport = pn_transport();
  if (ca) {
    pn_ssl_domain_t *domain = pn_ssl_domain(PN_SSL_MODE_CLIENT);
    if (!domain || pn_ssl_domain_set_trusted_ca_db(domain, ca) ||
        pn_ssl_domain_set_peer_authentication(domain, PN_SSL_VERIFY_PEER, NULL) ||
        pn_ssl_init(pn_ssl(transport), domain, NULL)) {
      fprintf(stderr, "cannot set up TLS with %s\n", ca);
      exit(2);
    }
  }
  pn_sasl_allowed_mechs(pn_sasl(transport), "PLAIN");
  pn_sasl_set_allow_insecure_mechs(pn_sasl(transport), true);
  pn_proactor_connect2(proactor, end->connection, transport, end->host);
}

static uint64_t percentile_us(const uint64_t *histogram, uint64_t total, uint64_t percent) {
  uint64_t bucket = 0;
  for (uint64_t seen = histogram[0]; seen * 100 < total * percent && bucket < BUCKETS - 1;) seen += histogram[++bucket];
  return bucket < FINE_US ? bucket : FINE_US + (bucket - FINE_US) * 1000;
}

static void print_count(const char *name, uint64_t value) { printf(",\"%s\":%" PRIu64, name, value); }

static void print_result(void) {
  double seconds = started_ns ? (progress_ns - started_ns) / 1e9 : 0;
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("{\"ok\":%s,\"rate\":%.1f,\"seconds\":%.3f,\"cpuSeconds\":%.2f", phase == DONE ? "true" : "false",
         seconds ? (receiver_count ? received : confirmed) / seconds : 0, seconds,
         usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
  print_count("sent", sent), print_count("confirmed", confirmed), print_count("received", received);
  print_count("refused", refused), print_count("duplicated", duplicated), print_count("reordered", reordered);
  print_count("corrupt", corrupt), print_count("foreign", foreign);
  print_count("p50Us", percentile_us(delivery_latency, received, 50));
  print_count("p99Us", percentile_us(delivery_latency, received, 99));
  print_count("confirmP50Us", percentile_us(confirm_latency, confirmed, 50));
  printf(",\"bySecond\":[");
  for (int i = 0; i < seconds && i < SECONDS_MAX; i++) printf("%s%" PRIu64, i ? "," : "", by_second[i]);
  printf("]}\n");
}

int main(int argc, char **argv) {
  pn_proactor_t *proactor = pn_proactor();
  const char *ca = NULL;
  run = now_ns();
  for (int option; (option = getopt(argc, argv, "s:r:n:d:b:w:u:za:plc:i:t:")) != -1;) {
    if (option == 's' || option == 'r') add_end(optarg, option == 's');
    else if (option == 'n') count = atoll(optarg);
    else if (option == 'd') duration_ns = atof(optarg) * SECOND, count = UINT64_MAX / ENDS_MAX;
    else if (option == 'b') body = atoll(optarg);
    else if (option == 'w') window = atoll(optarg);
    else if (option == 'u') id_key = optarg;
    else if (option == 'z') text = true;
    else if (option == 'a') property_count = atoi(optarg);
    else if (option == 'p') priorities = true;
    else if (option == 'l') lockstep = true;
    else if (option == 'c') ca = optarg;
    else if (option == 'i') run = atoll(optarg);
    else if (option == 't') patience_ns = atof(optarg) * SECOND;
    else return 2;
  }
  fans_out = sender_count == 1 && receiver_count > 1;
  bool fits = sender_count ? fans_out || sender_count >= receiver_count : receiver_count && !duration_ns;
  if (!fits || (lockstep && (sender_count != receiver_count || priorities)) || body < sizeof(stamp_t))
    return fprintf(stderr, "needs no more -r than -s, or at most one -s; -s for -d; pairs and no -p for -l; -b of 24 or more\n"), 2;
  if (lockstep) window = 1;
  fill_pool();
  encode_template();
  for (uint32_t i = 0; i < sender_count; i++) dial(proactor, senders + i, ca);
  for (uint32_t i = 0; i < receiver_count; i++) dial(proactor, receivers + i, ca);

  progress_ns = now_ns();
  pn_proactor_set_timeout(proactor, TICK_MS);
  while (phase < DONE) {
    pn_event_batch_t *batch = pn_proactor_wait(proactor);
    for (pn_event_t *event; phase < DONE && (event = pn_event_batch_next(batch));) handle(event);
    pn_proactor_done(proactor, batch);
  }
  print_result();
  return phase != DONE;
}
